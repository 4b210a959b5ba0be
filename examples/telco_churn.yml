# A yes/no target among mostly categorical features. Needs --vars '{path: ...}'.
source: "{{ var('path') }}"
target: Churn
method: pearson
exclude: [customerID]

columns:
  - name: customerID
    checks: [unique]
  - name: TotalCharges
    checks:
      - not_null: {where: tenure > 0}
  - name: tenure
    checks:
      - correlation: {sign: negative, max_p: 0.001}
      - target_trend: {bins: [-.inf, 2, 12, .inf], direction: decreasing}
  - name: Contract
    levels: [Month-to-month, One year, Two year]
    checks:
      - correlation: {sign: negative}

checks:
  - redundancy
  - leakage
  - drop_impact
