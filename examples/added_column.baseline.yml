# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 2
target: sale_price
method: spearman

features:
  - {feature: crime_rate_score, type: number, r: -0.965035, n: 12, selected: false}
  - {feature: dist_city_km, type: number, r: -0.972028, n: 12, selected: false}
  - {feature: garden_size_sqm, type: number, r: 0.972028, n: 12, selected: false}
  - {feature: nearest_school_km, type: number, r: -0.804196, n: 12, selected: true}
  - {feature: num_bathrooms, type: number, r: 0.925550, n: 12, selected: false}
  - {feature: num_bedrooms, type: number, r: 0.966212, n: 12, selected: false}
  - {feature: property_age_yrs, type: number, r: -0.958042, n: 12, selected: false}
  - {feature: sq_footage, type: number, r: 1.000000, n: 12, selected: true}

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

near:

checks:
  - {id: redundancy, type: redundancy}
