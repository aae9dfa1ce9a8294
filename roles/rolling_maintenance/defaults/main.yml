---
rolling_maintenance_publish: "{{ evenkeel_publish | default(false, true) }}"
