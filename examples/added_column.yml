# Fails on purpose. The baseline beside it was taken before the table gained nearest_school_miles.
source: houses_with_miles.csv
target: sale_price

checks:
  - redundancy: {max_abs: 0.85}
