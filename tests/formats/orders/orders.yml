# The table that the model is trained on.
source: "{{ env_var('ORDERS') }}"
target: late
exclude: [order_id]
columns:
  - name: rating
    checks: [not_null]
checks:
  - redundancy
  - redundancy: {name: linear, method: pearson, max_abs: 0.95, severity: warn}
  - vif
  - leakage
  - profile
  - drift
  - distribution: {severity: warn}
