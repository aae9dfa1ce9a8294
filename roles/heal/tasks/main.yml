---
- name: Prepare
  ansible.builtin.import_role:
    name: evenkeel.cluster.drain
    tasks_from: prepare
  vars:
    drain_caller: heal

- name: Heal
  block:
    # First, since a node that is back in service has room for the others' guests.
    - name: Restore the nodes that the checks have released
      ansible.builtin.include_role:
        name: evenkeel.cluster.restore
        tasks_from: refill
      vars:
        restore_caller: heal
      when: drain_prepared.context.to_restore | length > 0
  always:
    - name: Empty the nodes that the checks hold
      ansible.builtin.include_role:
        name: evenkeel.cluster.drain
        tasks_from: empty
      vars:
        drain_caller: heal
      when: drain_prepared.context.to_drain | length > 0
