---
restore_rules: "{{ evenkeel_rules | default([], true) }}"
restore_domains: "{{ evenkeel_domains | default({}, true) }}"
