---
capacity_cluster: ""
capacity_require_failover: false
capacity_shapes: []
capacity_add_nodes: []
capacity_rules: "{{ evenkeel_rules | default([], true) }}"
capacity_domains: "{{ evenkeel_domains | default({}, true) }}"
