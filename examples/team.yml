# What every audit of a team starts from. It has no source, so it is not run by itself.
checks:
  - redundancy: {max_abs: 0.85}
  - leakage
  - profile
  - drift
  - distribution: {severity: warn}
