---
rebalance_cluster: ""
rebalance_apply: true
rebalance_approved_plan: ""
rebalance_publish: "{{ evenkeel_publish | default(false, true) }}"
rebalance_report: false
rebalance_rules: "{{ evenkeel_rules | default([], true) }}"
rebalance_domains: "{{ evenkeel_domains | default({}, true) }}"
