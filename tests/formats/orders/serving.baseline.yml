# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 2
target: late
# note 3 above
method: spearman  # note 3 beside

# note 5 above
accepted_changes:  # note 5 beside
  # note 6 above
  - {name: load, of: features, reason: "spare capacity, since Müller's change #2"}  # note 6 beside
  # note 7 above
  - {name: load, of: profiles, reason: "spare capacity, since Müller's change #2"}  # note 7 beside
  # note 8 above
  - {name: minutes, of: profiles, reason: the feed is in seconds now}  # note 8 beside

overlap:
  # note 11 above
  - {features: [key], value: 0.029126, reason: twelve canary orders}  # note 11 beside

redundancy:

# note 15 above
vif:  # note 15 beside

checks:
  - {id: overlap, type: overlap, arguments: "key=[order_id]"}

features:
  - {feature: carrier, type: category, r: 0.000000, n: 400, of: 400, selected: true}
  - {feature: km, type: number, r: 0.355841, n: 400, of: 400, selected: true}
  # note 23 above
  - {feature: load, type: number, r: -0.400325, n: 412, of: 412, selected: true, differs: {drift: 0.4341}}  # note 23 beside
  - {feature: minutes, type: number, r: 0.518231, n: 400, of: 400, selected: true}
  - {feature: rating, type: number, r: -0.037673, n: 364, of: 400, selected: true}
  - {feature: volume, type: number, r: -0.046559, n: 400, of: 400, selected: true}
  - {feature: weight, type: number, r: -0.034437, n: 400, of: 400, selected: true}

near:

table:
  - {count: duplicates, n: 0, of: 400}
  - {count: rows, n: 400}

profiles:
  - {column: carrier, rows: 400, missing: 0, levels: {post: 195, courier: 120, locker: 85}, other: 0}
  - {column: km, rows: 400, missing: 0, upto: {5.9: 4, 8.3: 11, 8.9: 20, 10.9: 41, 11.8: 60, 13: 80, 14.2: 100, 15.4: 122, 16.4: 141, 17.4: 162, 18.4: 180, 19.6: 202, 20.4: 222, 21.6: 240, 22.8: 262, 24.3: 280, 26.2: 300, 28: 321, 30.3: 340, 31.7: 360, 40.3: 380, 49.7: 390, 58: 396}, other: 5, links: {minutes: [0.582, 400], late: [0.356, 400]}}
  - {column: late, rows: 400, missing: 0, upto: {0: 258, 1: 400}, at: {0: 258, 1: 142}, other: 0, links: {load: [-0.400, 412], minutes: [0.518, 400], km: [0.356, 400]}}
  - {column: load, differs: {profile: 0.434}, rows: 412, missing: 0, upto: {3.02: 5, 3.38: 11, 3.66: 21, 3.94: 44, 4.16: 63, 4.31: 85, 4.45: 104, 4.55: 124, 4.66: 145, 4.81: 166, 4.91: 189, 5.01: 207, 5.12: 227, 5.24: 249, 5.37: 269, 5.49: 289, 5.66: 309, 5.88: 330, 6.14: 351, 6.38: 371, 6.78: 392, 7.01: 402, 7.27: 409}, other: 5, links: {late: [-0.400, 412]}}
  # note 40 above
  - {column: minutes, differs: {distribution: 1, profile: 30}, rows: 412, missing: 0, upto: {900: 7, 960: 11, 1140: 26, 1260: 43, 1320: 55, 1380: 70, 1440: 85, 1500: 109, 1560: 133, 1620: 155, 1680: 175, 1740: 201, 1800: 227, 1860: 249, 1920: 283, 1980: 305, 2040: 329, 2100: 344, 2160: 354, 2220: 371, 2400: 393, 2640: 405, 2760: 408}, at: {1320: 12, 1380: 15, 1440: 15, 1500: 24, 1560: 24, 1620: 22, 1680: 20, 1740: 26, 1800: 26, 1860: 22, 1920: 34, 1980: 22, 2040: 24, 2100: 15, 2160: 10, 2220: 17}, other: 9, links: {km: [0.608, 412], late: [0.536, 412]}}  # note 40 beside
  - {column: rating, rows: 400, missing: 36, upto: {1: 77, 2: 153, 3: 218, 4: 300, 5: 364}, at: {1: 77, 2: 76, 3: 65, 4: 82, 5: 64}, other: 0}
  - {column: volume, rows: 400, missing: 0, upto: {22.1: 5, 24.5: 10, 27.7: 20, 30.4: 40, 32.6: 60, 34: 81, 35.3: 101, 36.1: 120, 36.9: 141, 38.1: 160, 39.3: 185, 39.7: 200, 40.8: 220, 42.1: 241, 42.8: 261, 43.8: 280, 44.8: 302, 46.3: 321, 48: 341, 49: 360, 51.8: 380, 53.5: 390, 56.1: 396}, other: 7, links: {weight: [0.832, 400]}}
  - {column: weight, rows: 400, missing: 0, upto: {4.8: 4, 5.8: 10, 6.7: 22, 7.3: 41, 7.9: 63, 8.3: 88, 8.6: 104, 9: 126, 9.2: 140, 9.5: 166, 9.7: 183, 9.9: 202, 10.2: 225, 10.4: 240, 10.7: 262, 11.1: 282, 11.4: 302, 11.7: 325, 11.8: 339, 11.9: 346, 12.5: 361, 13.4: 380, 14: 391, 14.5: 397}, at: {8.3: 10, 9.5: 11, 9.9: 12, 11.8: 14}, other: 9, links: {volume: [0.832, 400]}}
# note at the end
