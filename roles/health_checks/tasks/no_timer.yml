---
- name: Look for the timer
  ansible.builtin.stat:
    path: "{{ _health_checks_unit_dir }}/evenkeel-health.timer"
    get_checksum: false
  register: health_checks_timer

- name: Take the timer away
  when: health_checks_timer.stat.exists
  block:
    - name: Stop the timer
      ansible.builtin.systemd_service:
        name: evenkeel-health.timer
        enabled: false
        state: stopped

    - name: Delete the units
      ansible.builtin.file:
        path: "{{ _health_checks_unit_dir }}/{{ item }}"
        state: absent
      loop: [evenkeel-health.service, evenkeel-health.timer]

    - name: Let systemd forget them
      ansible.builtin.systemd_service:
        daemon_reload: true
