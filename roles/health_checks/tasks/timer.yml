---
- name: Start the timer
  ansible.builtin.systemd_service:
    name: evenkeel-health.timer
    enabled: true
    state: "{{ 'restarted' if health_checks_agent.units_changed else 'started' }}"
    daemon_reload: "{{ health_checks_agent.units_changed }}"
  # In check mode the units may not exist yet.
  when: not (ansible_check_mode and health_checks_agent.units_changed)
