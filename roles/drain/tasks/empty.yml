---
- name: Plan the drain, hold the nodes and move their guests
  evenkeel.cluster.maintenance_step:
    role: "{{ drain_caller }}"
    step: drain
    context: "{{ drain_prepared.context }}"
    node: "{{ drain_turn | default(omit) }}"
  register: drain_drained

- name: Start HA maintenance
  ansible.builtin.import_tasks: ha_maintenance.yml
  vars:
    drain_commands: "{{ drain_drained.commands }}"

- name: Check that the nodes are really empty
  evenkeel.cluster.maintenance_step:
    role: "{{ drain_caller }}"
    step: confirm
    context: "{{ drain_prepared.context }}"
    node: "{{ drain_turn | default(omit) }}"
    previous: "{{ drain_drained }}"
  register: drain_confirmed
  when: not ansible_check_mode
