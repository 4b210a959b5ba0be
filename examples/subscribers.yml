# 100 features, with the test rows held against the training rows. Write the table first: python examples/make_data.py
extends: team.yml
source: "{{ var('folder', 'data') }}/subscribers.csv"
reference: {where: "split = 'train'"}
target: churned
exclude: [customer_id, "*_at", split]

segments:
  plan: {column: plan}

columns:
  - name: "lag_*"
    checks: [{not_null: {max_fraction: 0.05}}, {accepted_range: {min: 0}}]
  - name: ["*_[0-9]*d", age]
    checks: [not_null, {accepted_range: {min: 0}}]
  - name: "region_*"
    checks: [{accepted_values: {values: [0, 1]}}]
  - name: country
    checks: [{matches: {pattern: "[A-Z]{2}"}}]

checks:
  - redundancy:  # replaces the team's
      allow: ["lag_*", "visits_*", "orders_*", "tickets_*", "refunds_*", "searches_*", "shares_*"]
  - overlap: {key: customer_id, time: seen_at}
  - unique_key: {columns: [customer_id, seen_at]}
  - freshness: {column: loaded_at, max_age: 2 days}
  - expression: {name: windows_nest, sql: orders_7d <= orders_28d AND orders_28d <= orders_90d}
  - expression:
      name: one_region
      sql: >
        region_a + region_b + region_c + region_d + region_e + region_f + region_g + region_h
        + region_i + region_j + region_k + region_l = 1
  - aggregate: {name: churn_rate, sql: avg(churned), min: 0.1, max: 0.4, by: plan}
