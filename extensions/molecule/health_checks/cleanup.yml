---
- name: Start from nothing
  hosts: node
  gather_facts: false
  tasks:
    - name: Remove what an earlier run left
      ansible.builtin.file:
        path: "{{ home }}"
        state: absent
