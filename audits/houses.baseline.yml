# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 2
target: sale_price
method: spearman

redundancy:
  - {pair: [crime_rate_score, dist_city_km], r: 0.993007, reason: twelve rows of a teaching table}
  - {pair: [crime_rate_score, garden_size_sqm], r: -0.993007, reason: twelve rows of a teaching table}
  - {pair: [crime_rate_score, num_bathrooms], r: -0.925550, reason: twelve rows of a teaching table}
  - {pair: [crime_rate_score, num_bedrooms], r: -0.966212, reason: twelve rows of a teaching table}
  - {pair: [crime_rate_score, property_age_yrs], r: 0.965035, reason: twelve rows of a teaching table}
  - {pair: [crime_rate_score, sq_footage], r: -0.965035, reason: twelve rows of a teaching table}
  - {pair: [dist_city_km, garden_size_sqm], r: -1.000000, reason: twelve rows of a teaching table}
  - {pair: [dist_city_km, num_bathrooms], r: -0.925550, reason: twelve rows of a teaching table}
  - {pair: [dist_city_km, num_bedrooms], r: -0.966212, reason: twelve rows of a teaching table}
  - {pair: [dist_city_km, property_age_yrs], r: 0.972028, reason: twelve rows of a teaching table}
  - {pair: [dist_city_km, sq_footage], r: -0.972028, reason: twelve rows of a teaching table}
  - {pair: [garden_size_sqm, num_bathrooms], r: 0.925550, reason: twelve rows of a teaching table}
  - {pair: [garden_size_sqm, num_bedrooms], r: 0.966212, reason: twelve rows of a teaching table}
  - {pair: [garden_size_sqm, property_age_yrs], r: -0.972028, reason: twelve rows of a teaching table}
  - {pair: [garden_size_sqm, sq_footage], r: 0.972028, reason: twelve rows of a teaching table}
  - {pair: [num_bathrooms, num_bedrooms], r: 0.879719, reason: twelve rows of a teaching table}
  - {pair: [num_bathrooms, property_age_yrs], r: -0.925550, reason: twelve rows of a teaching table}
  - {pair: [num_bathrooms, sq_footage], r: 0.925550, reason: twelve rows of a teaching table}
  - {pair: [num_bedrooms, property_age_yrs], r: -0.966212, reason: twelve rows of a teaching table}
  - {pair: [num_bedrooms, sq_footage], r: 0.966212, reason: twelve rows of a teaching table}
  - {pair: [property_age_yrs, sq_footage], r: -0.958042, reason: twelve rows of a teaching table}

vif:

checks:
  - {id: redundancy, type: redundancy}

features:
  - {feature: crime_rate_score, type: number, r: -0.965035, n: 12, of: 12, selected: false}
  - {feature: dist_city_km, type: number, r: -0.972028, n: 12, of: 12, selected: false}
  - {feature: garden_size_sqm, type: number, r: 0.972028, n: 12, of: 12, selected: false}
  - {feature: nearest_school_km, type: number, r: -0.804196, n: 12, of: 12, selected: true}
  - {feature: num_bathrooms, type: number, r: 0.925550, n: 12, of: 12, selected: false}
  - {feature: num_bedrooms, type: number, r: 0.966212, n: 12, of: 12, selected: false}
  - {feature: property_age_yrs, type: number, r: -0.958042, n: 12, of: 12, selected: false}
  - {feature: sq_footage, type: number, r: 1.000000, n: 12, of: 12, selected: true}

near:

table:
  - {count: duplicates, n: 0, of: 12}
  - {count: rows, n: 12}

profiles:
  - {column: crime_rate_score, rows: 12, missing: 0, upto: {22: 3, 28: 4, 31: 5, 35: 6, 38: 7, 42: 8, 51: 9}, other: 1}
  - {column: dist_city_km, rows: 12, missing: 0, upto: {1.8: 3, 2.1: 4, 2.5: 5, 3.2: 6, 3.9: 7, 4.2: 8, 5.8: 9}, other: 1}
  - {column: garden_size_sqm, rows: 12, missing: 0, upto: {25: 3, 35: 4, 45: 5, 50: 6, 60: 7, 75: 8, 80: 9}, other: 1}
  - {column: nearest_school_km, rows: 12, missing: 0, upto: {0.7: 3, 0.8: 4, 0.9: 5, 1.1: 6, 1.2: 7, 1.3: 8, 1.5: 9}, far: [0, 2], other: 1}
  - {column: num_bathrooms, rows: 12, missing: 0, other: 12}
  - {column: num_bedrooms, rows: 12, missing: 0, upto: {3: 7}, far: [3, 5], other: 4}
  - {column: property_age_yrs, rows: 12, missing: 0, upto: {6: 3, 8: 4, 12: 5, 15: 6, 18: 7, 25: 8, 31: 9}, other: 1}
  - {column: sale_price, rows: 12, missing: 0, upto: {255: 3, 265: 4, 285: 5, 290: 6, 310: 7, 320: 8, 340: 9}, far: [0, 1], other: 1}
  - {column: sq_footage, rows: 12, missing: 0, upto: {720: 3, 780: 4, 850: 5, 870: 6, 940: 7, 980: 8, 1020: 9}, other: 1}
