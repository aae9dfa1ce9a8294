---
place_cluster: ""
place_create: false
place_vm_options: {}
place_container_options: {}
place_rules: "{{ evenkeel_rules | default([], true) }}"
place_domains: "{{ evenkeel_domains | default({}, true) }}"
