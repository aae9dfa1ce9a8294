---
- name: Work on the node
  when: rolling_maintenance_turn.work
  block:
    - name: Wait until quorum and Ceph can spare the node
      evenkeel.cluster.maintenance_step:
        role: rolling_maintenance
        step: spare
        context: "{{ rolling_maintenance_context }}"
        node: "{{ rolling_maintenance_node }}"

    - name: Empty the node
      ansible.builtin.import_role:
        name: evenkeel.cluster.drain
        tasks_from: empty
      vars:
        drain_caller: rolling_maintenance
        drain_turn: "{{ rolling_maintenance_node }}"

    - name: Check once more, and set noout
      evenkeel.cluster.maintenance_step:
        role: rolling_maintenance
        step: begin
        context: "{{ rolling_maintenance_context }}"
        node: "{{ rolling_maintenance_node }}"
      register: rolling_maintenance_begun

    - name: Run the tasks
      ansible.builtin.include_tasks:
        file: "{{ drain_surveyed.tasks_file }}"
        apply:
          delegate_to: "{{ rolling_maintenance_begun.host }}"
          # The play's own connection is local. The inventory's setting for the host still wins.
          connection: "{{ rolling_maintenance_begun.connection }}"
      when: rolling_maintenance_context.hands_on

- name: Wait until all is healthy, and clear noout
  evenkeel.cluster.maintenance_step:
    role: rolling_maintenance
    step: end
    context: "{{ rolling_maintenance_context }}"
    node: "{{ rolling_maintenance_node }}"

- name: Restore the node
  ansible.builtin.import_role:
    name: evenkeel.cluster.restore
    tasks_from: refill
  vars:
    restore_caller: rolling_maintenance
    restore_turn: "{{ rolling_maintenance_node }}"
