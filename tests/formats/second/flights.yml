source: "{{ env_var('FLIGHTS') }}"
target: late
exclude: [flight_id]
derived:
  claim: late * 100
  air_hours: air_time / 60
checks: [redundancy, vif, leakage, profile, drift, distribution]
