---
rolling_maintenance_publish: "{{ evenkeel_publish | default(false, true) }}"
rolling_maintenance_rules: "{{ evenkeel_rules | default([], true) }}"
rolling_maintenance_domains: "{{ evenkeel_domains | default({}, true) }}"
