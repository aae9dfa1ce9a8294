---
- name: Verify that the host has no partition
  hosts: all
  gather_facts: false
  tasks:
    - name: Observe it
      ansible.builtin.script: observe
      register: seen
      changed_when: false

    - name: Check that it has every CPU and none of our files
      ansible.builtin.assert:
        that: seen.stdout | from_yaml | combine(expected) == seen.stdout | from_yaml
        fail_msg: "{{ seen.stdout_lines }}"
      vars:
        expected: {system: 0-7, init: 0-7, interrupts: ff, policy: none, vm: "", files: 0}
