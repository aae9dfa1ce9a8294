---
- name: Start without reports
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove those of an earlier run
      ansible.builtin.file:
        path: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/{{ item }}.html"
        state: absent
      loop: [check, real]
