---
# Shared with rolling_maintenance and heal. restore_caller names the role whose variables apply.
- name: Release the hold
  evenkeel.cluster.maintenance_step:
    role: "{{ restore_caller }}"
    step: release
    context: "{{ drain_prepared.context }}"
    node: "{{ restore_turn | default(omit) }}"
  register: restore_released

- name: End HA maintenance
  ansible.builtin.import_role:
    name: evenkeel.cluster.drain
    tasks_from: ha_maintenance
  vars:
    drain_commands: "{{ restore_released.commands }}"

- name: Bring the guests back
  evenkeel.cluster.maintenance_step:
    role: "{{ restore_caller }}"
    step: bring_back
    context: "{{ drain_prepared.context }}"
    previous: "{{ restore_released }}"
  register: restore_returned
  when: restore_released.nodes | length > 0
