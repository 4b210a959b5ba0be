# Twelve houses. `make audit` runs this spec; houses.baseline.yml holds the findings accepted so far.
source: ../examples/houses.csv
target: sale_price

columns:
  - name: sq_footage
    checks:
      - not_null
      - correlation: {sign: positive, strength: strong, max_p: 0.05}
  - name: dist_city_km
    checks:
      - correlation: {sign: negative, min_abs: 0.5}

checks:
  - redundancy: {max_abs: 0.85}
