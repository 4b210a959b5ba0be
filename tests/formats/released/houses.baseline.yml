# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here.
version: 1
target: sale_price
method: spearman

features:
  - {feature: crime_rate_score, type: number, r: -0.965035, n: 12, selected: true}
  - {feature: dist_city_km, type: number, r: -0.972028, n: 12, selected: false}
  - {feature: garden_size_sqm, type: number, r: 0.972028, n: 12, selected: false}
  - {feature: nearest_school_km, type: number, r: -0.804196, n: 12, selected: true}
  - {feature: num_bathrooms, type: number, r: 0.925550, n: 12, selected: true}
  - {feature: num_bedrooms, type: number, r: 0.966212, n: 12, selected: true}
  - {feature: property_age_yrs, type: number, r: -0.958042, n: 12, selected: true}
  - {feature: sq_footage, type: number, r: 1.000000, n: 12, selected: true}

redundancy:
  - {pair: [crime_rate_score, dist_city_km], r: 0.993007, reason: present at first}
  - {pair: [crime_rate_score, garden_size_sqm], r: -0.993007, reason: present at first}
  - {pair: [dist_city_km, garden_size_sqm], r: -1.000000, reason: present at first}
  - {pair: [dist_city_km, property_age_yrs], r: 0.972028, reason: present at first}
  - {pair: [dist_city_km, sq_footage], r: -0.972028, reason: present at first}
  - {pair: [garden_size_sqm, property_age_yrs], r: -0.972028, reason: present at first}
  - {pair: [garden_size_sqm, sq_footage], r: 0.972028, reason: present at first}
  - {pair: [crime_rate_score, dist_city_km], r: 0.993007, check: 2, reason: "it's #2: see \"notes\""}
  - {pair: [crime_rate_score, garden_size_sqm], r: -0.993007, check: 2, reason: "it's #2: see \"notes\""}
  - {pair: [dist_city_km, garden_size_sqm], r: -1.000000, check: 2, reason: "it's #2: see \"notes\""}
  - {pair: [crime_rate_score, dist_city_km], r: 0.985946, check: 3, method: pearson, reason: "größer als gedacht"}

vif:
  - {feature: crime_rate_score, vif: 105.795414, reason: the model is regularised}
  - {feature: dist_city_km, vif: 138.882414, reason: the model is regularised}
  - {feature: property_age_yrs, vif: 117.846930, reason: the model is regularised}

near:
  - {pair: [crime_rate_score, num_bedrooms], r: -0.966212}
  - {pair: [crime_rate_score, property_age_yrs], r: 0.965035}
  - {pair: [crime_rate_score, sq_footage], r: -0.965035}
  - {pair: [dist_city_km, num_bedrooms], r: -0.966212}
  - {pair: [garden_size_sqm, num_bedrooms], r: 0.966212}
  - {pair: [num_bedrooms, property_age_yrs], r: -0.966212}
  - {pair: [num_bedrooms, sq_footage], r: 0.966212}
  - {pair: [property_age_yrs, sq_footage], r: -0.958042}
  - {pair: [dist_city_km, property_age_yrs], r: 0.972028, check: 2}
  - {pair: [dist_city_km, sq_footage], r: -0.972028, check: 2}
  - {pair: [garden_size_sqm, property_age_yrs], r: -0.972028, check: 2}
  - {pair: [garden_size_sqm, sq_footage], r: 0.972028, check: 2}
  - {pair: [crime_rate_score, property_age_yrs], r: 0.969771, check: 3, method: pearson}
  - {pair: [dist_city_km, property_age_yrs], r: 0.984022, check: 3, method: pearson}
  - {pair: [garden_size_sqm, num_bedrooms], r: 0.975093, check: 3, method: pearson}
  - {pair: [garden_size_sqm, sq_footage], r: 0.980915, check: 3, method: pearson}
  - {pair: [num_bedrooms, sq_footage], r: 0.970039, check: 3, method: pearson}
