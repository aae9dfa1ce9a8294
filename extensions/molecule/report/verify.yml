---
- name: Read the reports
  hosts: localhost
  gather_facts: false
  vars:
    folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
  tasks:
    - name: Check mode wrote the same page as the real run
      ansible.builtin.assert:
        that:
          - "'Rebalance plan for lab' in lookup('ansible.builtin.file', folder ~ '/check.html')"
          - lookup('ansible.builtin.file', folder ~ '/check.html') == lookup('ansible.builtin.file', folder ~ '/real.html')
