---
drain_publish: "{{ evenkeel_publish | default(false, true) }}"
drain_report: false
drain_rules: "{{ evenkeel_rules | default([], true) }}"
drain_domains: "{{ evenkeel_domains | default({}, true) }}"
