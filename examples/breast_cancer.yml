# Keeps the features whose |r| reaches 0.5, then measures what that costs. Run make_data.py first.
source: "{{ var('folder', 'data') }}/breast_cancer.csv"
target: {column: diagnosis, positive: malignant}
method: pearson

checks:
  - relevance: {min_abs: 0.5, severity: warn}
  - drop_impact: {model: linear, metric: accuracy, max_loss: 0.04}
