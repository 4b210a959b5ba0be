# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 1
target: "${TARGET}"
method: spearman

features:
  - {feature: copy, type: number, r: 0.080863, n: 40, selected: true}
  - {feature: "lag_${N}", type: number, r: -0.125328, n: 40, selected: true}
  - {feature: "${TAG}", type: number, r: 0.080863, n: 40, selected: false}

redundancy:
  # agreed
  - {pair: [copy, "${TAG}"], r: 1.000000, reason: "for the ${TAG} team"}

vif:

near:
