# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 2
target: late
method: spearman

accepted_changes:
  - {name: air_time, of: profiles, reason: the feed is in seconds now}

leakage:
  - {features: [claim], value: 1.000000, reason: present in May}

redundancy:
  - {pair: [air_hours, air_time], r: 1.000000, reason: present in May}

vif:
  - {feature: air_hours, vif: .inf, reason: present in May}
  - {feature: air_time, vif: .inf, reason: present in May}

checks:
  - {id: leakage, type: leakage}
  - {id: redundancy, type: redundancy}
  - {id: vif, type: vif}

features:
  - {feature: air_hours, type: number, r: 0.204814, n: 800, of: 800, selected: true}
  - {feature: air_time, type: number, r: 0.204814, n: 800, of: 800, selected: false}
  - {feature: aircraft, type: category, r: 0.000000, n: 800, of: 800, selected: true}
  - {feature: claim, type: number, r: 1.000000, n: 800, of: 800, selected: false}
  - {feature: distance_km, type: number, r: 0.274053, n: 800, of: 800, selected: true}
  - {feature: distance_miles, type: number, r: 0.266470, n: 800, of: 800, selected: false}
  - {feature: stops, type: number, r: 0.048435, n: 800, of: 800, selected: true}
  - {feature: wind_kmh, type: number, r: 0.376213, n: 800, of: 800, selected: true}

near:
  - {pair: [distance_km, distance_miles], r: 1.000000}

table:
  - {count: duplicates, n: 0, of: 800}
  - {count: rows, n: 800}

profiles:
  - {column: air_hours, rows: 800, missing: 0, upto: {0.817: 9, 0.933: 15, 1.033: 34, 1.1166667: 71, 1.167: 83, 1.283: 116, 1.3666667: 155, 1.383: 155, 1.4833333: 201, 1.5666667: 236, 1.583: 236, 1.65: 272, 1.683: 277, 1.7666667: 312, 1.8: 322, 1.917: 362, 2.05: 405, 2.15: 441, 2.283: 479, 2.483: 517, 2.65: 563, 2.83: 599, 3.12: 641, 3.4: 680, 3.87: 720, 4.57: 760, 5.5: 780, 7.35: 792}, at: {1.1166667: 10, 1.3666667: 12, 1.4833333: 10, 1.5666667: 10, 1.65: 14, 1.7666667: 13}, far: [0, 1], other: 9, links: {air_time: [1.000, 800], distance_km: [0.767, 800], late: [0.205, 800]}}
  - {column: air_time, rows: 800, missing: 0, upto: {3000: 8, 3300: 23, 3660: 43, 4080: 83, 4560: 123, 4920: 167, 5220: 200, 5340: 215, 5640: 241, 5880: 271, 6000: 284, 6240: 318, 6300: 323, 6840: 361, 7320: 400, 7740: 447, 8100: 480, 8640: 522, 9360: 561, 10440: 601, 11640: 640, 12840: 681, 14640: 722, 17760: 761, 19400: 780, 24000: 791}, at: {5340: 11, 5880: 12, 6240: 10, 7740: 11}, far: [0, 1], other: 9, links: {air_hours: [1.000, 800], distance_km: [0.768, 800], late: [0.208, 800]}}
  - {column: aircraft, rows: 800, missing: 0, levels: {narrow: 484, regional: 195, wide: 121}, other: 0}
  - {column: claim, rows: 800, missing: 0, upto: {0: 606, 100: 800}, at: {0: 606, 100: 194}, other: 0, links: {wind_kmh: [0.376, 800], distance_km: [0.274, 800], late: [1.000, 800]}}
  - {column: distance_km, rows: 800, missing: 0, upto: {270: 7, 332: 20, 405: 40, 485: 81, 531: 120, 577: 161, 634: 201, 682: 240, 743: 282, 777: 320, 843: 360, 898: 400, 950: 444, 1014: 482, 1074: 520, 1157: 560, 1258: 600, 1356: 640, 1480: 678, 1700: 721, 2110: 760, 2295: 780, 2510: 792}, other: 5, links: {air_hours: [0.767, 800], air_time: [0.767, 800], late: [0.274, 800]}}
  - {column: distance_miles, rows: 800, missing: 0, upto: {162: 7, 217: 21, 250: 38, 293: 81, 327: 120, 357: 160, 394: 200, 429: 242, 461: 277, 495: 321, 528: 358, 577: 401, 610: 441, 643: 480, 680: 519, 723: 558, 779: 601, 847: 639, 930: 679, 1037: 719, 1204: 759, 1370: 779, 1780: 791}, other: 6, links: {distance_km: [1.000, 800], air_hours: [0.768, 800], late: [0.266, 800]}}
  - {column: late, rows: 800, missing: 0, upto: {0: 606, 1: 800}, at: {0: 606, 1: 194}, other: 0, links: {claim: [1.000, 800], wind_kmh: [0.376, 800], distance_km: [0.274, 800]}}
  - {column: stops, rows: 800, missing: 0, upto: {0: 505, 1: 714, 2: 800}, at: {0: 505, 1: 209, 2: 86}, other: 0}
  - {column: wind_kmh, rows: 800, missing: 0, upto: {7.4: 9, 8.9: 22, 10.3: 41, 12: 81, 13.2: 122, 14.8: 160, 15.7: 204, 16.3: 238, 16.4: 243, 17.4: 281, 18.6: 325, 19.4: 360, 20.5: 406, 21.9: 445, 23.1: 480, 24.6: 526, 25.6: 561, 27.4: 604, 29.2: 640, 31.9: 680, 35.9: 720, 40.8: 760, 47.2: 780, 59: 791}, at: {16.3: 10}, other: 9, links: {claim: [0.376, 800], late: [0.376, 800]}}
