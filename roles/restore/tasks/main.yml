---
- name: Prepare
  ansible.builtin.import_role:
    name: evenkeel.cluster.drain
    tasks_from: prepare
  vars:
    drain_caller: restore

- name: Restore the nodes
  ansible.builtin.import_tasks: refill.yml
  vars:
    restore_caller: restore
