# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 1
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
  - {pair: [crime_rate_score, dist_city_km], r: 0.993007, reason: format 1}
  - {pair: [crime_rate_score, garden_size_sqm], r: -0.993007, reason: format 1}
  - {pair: [crime_rate_score, num_bathrooms], r: -0.925550, reason: format 1}
  - {pair: [crime_rate_score, num_bedrooms], r: -0.966212, reason: format 1}
  - {pair: [crime_rate_score, property_age_yrs], r: 0.965035, reason: format 1}
  - {pair: [crime_rate_score, sq_footage], r: -0.965035, reason: format 1}
  - {pair: [dist_city_km, garden_size_sqm], r: -1.000000, reason: format 1}
  - {pair: [dist_city_km, num_bathrooms], r: -0.925550, reason: format 1}
  - {pair: [dist_city_km, num_bedrooms], r: -0.966212, reason: format 1}
  - {pair: [dist_city_km, property_age_yrs], r: 0.972028, reason: format 1}
  - {pair: [dist_city_km, sq_footage], r: -0.972028, reason: format 1}
  - {pair: [garden_size_sqm, num_bathrooms], r: 0.925550, reason: format 1}
  - {pair: [garden_size_sqm, num_bedrooms], r: 0.966212, reason: format 1}
  - {pair: [garden_size_sqm, property_age_yrs], r: -0.972028, reason: format 1}
  - {pair: [garden_size_sqm, sq_footage], r: 0.972028, reason: format 1}
  - {pair: [num_bathrooms, num_bedrooms], r: 0.879719, reason: format 1}
  - {pair: [num_bathrooms, property_age_yrs], r: -0.925550, reason: format 1}
  - {pair: [num_bathrooms, sq_footage], r: 0.925550, reason: format 1}
  - {pair: [num_bedrooms, property_age_yrs], r: -0.966212, reason: format 1}
  - {pair: [num_bedrooms, sq_footage], r: 0.966212, reason: format 1}
  - {pair: [property_age_yrs, sq_footage], r: -0.958042, reason: format 1}

vif:
  - {feature: crime_rate_score, vif: 105.795414, reason: format 1}
  - {feature: dist_city_km, vif: 138.882414, reason: format 1}
  - {feature: garden_size_sqm, vif: 92.870578, reason: format 1}
  - {feature: nearest_school_km, vif: 17.456463, reason: format 1}
  - {feature: num_bathrooms, vif: 26.877101, reason: format 1}
  - {feature: num_bedrooms, vif: 52.687256, reason: format 1}
  - {feature: property_age_yrs, vif: 117.846930, reason: format 1}
  - {feature: sq_footage, vif: 38.303505, reason: format 1}

near:
