---
- name: See whether this baseline is installed
  ansible.builtin.slurp:
    src: "{{ _health_checks_config_file }}"
  register: health_checks_installed
  failed_when: false
  no_log: true

- name: Describe the healthy host
  evenkeel.cluster.health_info:
    baseline: true
  delegate_to: "{{ health_checks_baseline_from }}"
  register: health_checks_reference
  when: >-
    lookup('evenkeel.cluster.setting', 'health_checks_baseline_refresh', default=false)
    or ('"from": ' ~ health_checks_baseline_from | to_json) not in health_checks_installed.content | default('') | b64decode
