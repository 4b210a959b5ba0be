source: "{{ env_var('HOUSES') }}"
target: sale_price
segments:
  size: {column: sq_footage, bins: [0, 800, 1000, 2000]}
columns:
  - name: num_bedrooms
    checks: [unique: {severity: warn}]
checks:
  - redundancy: {max_abs: 0.97}
  - redundancy: {max_abs: 0.99}
  - redundancy: {name: linear, method: pearson, max_abs: 0.985}
  - vif: {max: 100}
  - drop_impact: {max_loss: 1}
