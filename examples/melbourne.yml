# Gaps, outliers and a category of 314 suburbs. Needs --vars '{path: ...}'.
source: "{{ var('path') }}"
target: Price

segments:
  type: {column: Type}

columns:
  - name: BuildingArea
    checks:
      - correlation: {strength: moderate}
      - correlation: {strength: weak, method: pearson, name: outliers_hide_it}
  - name: Distance
    checks:
      - stable_correlation: {by: type, max_spread: 0.2, severity: warn}

checks:
  - redundancy: {severity: warn}
  - drop_impact
