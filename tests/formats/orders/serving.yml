source: "{{ env_var('ORDERS') }}"
reference: "{{ env_var('TRAINING') }}"
target: late
exclude: [order_id, refund, miles]
checks: [profile, drift, distribution, overlap: {key: order_id}]
