---
ansible_connection: local
ansible_become: false
ansible_pipelining: true
ansible_python_interpreter: "{{ ansible_playbook_python }}"
home: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/node"
health_checks_trigger: none
health_checks_prefix: "{{ home }}"
health_checks_config_file: "{{ home }}/health.json"
health_checks_state_dir: "{{ home }}/state"
health_checks_unit_dir: "{{ home }}/units"
health_checks_fail_after: 1
health_checks_checks:
  - {type: mount, path: /proc}
  - {type: file, name: fan, path: "{{ home }}/fault", state: absent}
