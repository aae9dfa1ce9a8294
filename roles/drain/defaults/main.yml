---
drain_publish: "{{ evenkeel_publish | default(false, true) }}"
drain_report: false
