# Signs, redundancy and size segments on a table small enough to check by eye.
source: houses.csv
target: sale_price

segments:
  size: {column: sq_footage, bins: [0, 800, 1000, 2000], labels: [Small, Medium, Large]}

columns:
  - name: sq_footage
    checks:
      - correlation: {sign: positive, strength: strong, max_p: 0.05}
      - target_trend: {by: size, direction: increasing}
  - name: property_age_yrs
    checks:
      - correlation: {sign: negative, min_abs: 0.5}
      - stable_correlation: {by: size, max_spread: 0.5, severity: warn}

checks:
  - redundancy: {max_abs: 0.85, keep: [sq_footage], severity: warn}
