# A wide table of body measurements, with a leak in it. Fails on purpose. Needs --vars '{path: ...}'.
source: {path: "{{ var('path') }}", encoding: latin-1}
target: Weightlbs
method: pearson
exclude: [subjectid]

checks:
  - leakage
  - redundancy: {max_abs: 0.9, severity: warn}
  - drop_impact: {model: forest}
