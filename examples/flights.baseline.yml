# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 2
target: late
method: spearman

redundancy:

vif:

checks:
  - {id: leakage, type: leakage}
  - {id: redundancy, type: redundancy}

features:
  - {feature: air_time, type: number, r: 0.204814, n: 800, of: 800, selected: true}
  - {feature: aircraft, type: category, r: 0.000000, n: 800, of: 800, selected: true}
  - {feature: distance_km, type: number, r: 0.274053, n: 800, of: 800, selected: true}
  - {feature: stops, type: number, r: 0.048435, n: 800, of: 800, selected: true}
  - {feature: wind_kmh, type: number, r: 0.376213, n: 800, of: 800, selected: true}

near:

table:
  - {count: duplicates, n: 0, of: 800}
  - {count: rows, n: 800}

profiles:
  - {column: air_time, rows: 800, missing: 0, upto: {49: 9, 56: 20, 62: 42, 67: 71, 70: 83, 77: 122, 82: 155, 83: 164, 89: 201, 94: 236, 95: 240, 99: 272, 101: 283, 106: 312, 108: 322, 115: 362, 123: 405, 129: 441, 137: 480, 149: 521, 159: 563, 170: 602, 187: 641, 204: 680, 232: 720, 274: 760, 330: 780, 440: 791}, at: {67: 10, 82: 12, 89: 10, 94: 10, 99: 14, 106: 13}, far: [0, 1], other: 9, links: {distance_km: [0.767, 800], late: [0.205, 800]}}
  - {column: aircraft, rows: 800, missing: 0, levels: {narrow: 484, regional: 195, wide: 121}, other: 0}
  - {column: distance_km, rows: 800, missing: 0, upto: {270: 7, 332: 20, 405: 40, 485: 81, 531: 120, 577: 161, 634: 201, 682: 240, 743: 282, 777: 320, 843: 360, 898: 400, 950: 444, 1014: 482, 1074: 520, 1157: 560, 1258: 600, 1356: 640, 1480: 678, 1700: 721, 2110: 760, 2295: 780, 2510: 792}, other: 5, links: {air_time: [0.767, 800], late: [0.274, 800]}}
  - {column: late, rows: 800, missing: 0, upto: {0: 606, 1: 800}, at: {0: 606, 1: 194}, other: 0, links: {wind_kmh: [0.376, 800], distance_km: [0.274, 800], air_time: [0.205, 800]}}
  - {column: stops, rows: 800, missing: 0, upto: {0: 505, 1: 714, 2: 800}, at: {0: 505, 1: 209, 2: 86}, other: 0}
  - {column: wind_kmh, rows: 800, missing: 0, upto: {7.4: 9, 8.9: 22, 10.3: 41, 12: 81, 13.2: 122, 14.8: 160, 15.7: 204, 16.3: 238, 16.4: 243, 17.4: 281, 18.6: 325, 19.4: 360, 20.5: 406, 21.9: 445, 23.1: 480, 24.6: 526, 25.6: 561, 27.4: 604, 29.2: 640, 31.9: 680, 35.9: 720, 40.8: 760, 47.2: 780, 59: 791}, at: {16.3: 10}, other: 9, links: {late: [0.376, 800]}}
