# The price was built from area per room and the log of the distance. Run make_data.py first.
source: "{{ var('folder', 'data') }}/synthetic_houses.csv"
target: price
method: pearson

derived:
  area_per_room: area / rooms
  log_distance: ln(1 + distance)

columns:
  - name: area_per_room
    checks:
      - correlation: {sign: positive, min_abs: 0.6}
      - adds_value
  - name: log_distance
    checks:
      - correlation: {sign: negative, min_abs: 0.6}
      - adds_value

checks:
  - relevance: {max_p: 0.05, allow: [rooms], severity: warn}
  - drop_impact
