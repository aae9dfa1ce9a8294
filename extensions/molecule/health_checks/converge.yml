---
- name: Install the agent
  ansible.builtin.import_playbook: evenkeel.cluster.install_health_checks

- name: See what was written
  hosts: node
  gather_facts: false
  tasks:
    - name: Only a real run writes
      ansible.builtin.assert:
        that: (home is exists) != ansible_check_mode
