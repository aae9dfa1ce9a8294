---
- name: Write the units
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "{{ health_checks_unit_dir }}/{{ item }}"
    mode: "0644"
  loop: [evenkeel-health.service, evenkeel-health.timer]
  register: health_checks_units

- name: Start the timer
  ansible.builtin.systemd_service:
    name: evenkeel-health.timer
    enabled: true
    state: "{{ 'restarted' if health_checks_units is changed else 'started' }}"
    daemon_reload: "{{ health_checks_units is changed }}"
  # In check mode the units may not exist yet.
  when: not (ansible_check_mode and health_checks_units is changed)
