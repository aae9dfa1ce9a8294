---
heal_partial: true
heal_rules: "{{ evenkeel_rules | default([], true) }}"
heal_domains: "{{ evenkeel_domains | default({}, true) }}"
