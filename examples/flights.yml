# What `feataudit init flights_may.csv --target late` drafts, less its signs, with the source moved on to June.
source: "flights_{{ var('month', 'june') }}.csv"
target: late
exclude: [flight_id]

columns:
  - name: late
    checks: [not_null, {accepted_values: {values: [0, 1]}}]
  - name: flight_id
    checks: [unique]

checks:
  - redundancy: {max_abs: 0.85}
  - leakage
  - profile
  - drift
  - distribution: {severity: warn}
