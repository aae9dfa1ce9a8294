---
- name: Place
  ansible.builtin.import_playbook: evenkeel.cluster.place

- name: Report the capacity
  ansible.builtin.import_playbook: evenkeel.cluster.capacity
