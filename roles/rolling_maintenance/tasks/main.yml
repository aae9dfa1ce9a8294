---
- name: Prepare
  ansible.builtin.import_role:
    name: evenkeel.cluster.drain
    tasks_from: prepare
  vars:
    drain_caller: rolling_maintenance

- name: Publish the plan for a later job
  evenkeel.cluster.plan_artifact:
    plan: "{{ drain_prepared.plan }}"
    pending: "{{ drain_prepared is changed }}"
  when:
    - lookup('evenkeel.cluster.setting', 'rolling_maintenance_publish', 'evenkeel_publish', default=false)
    - ansible_check_mode

- name: Work on the nodes
  when: not ansible_check_mode
  block:
    # By position: Ansible would merge the turns of two clusters' nodes of the same name, and so change their order.
    - name: Take each node in turn
      ansible.builtin.include_tasks: turn.yml
      loop: "{{ range(drain_prepared.context.turns | length) | list }}"
      loop_control:
        loop_var: rolling_maintenance_position
        label: "{{ drain_prepared.context.turns[rolling_maintenance_position].node }}"
      vars:
        rolling_maintenance_context: "{{ drain_prepared.context }}"
        rolling_maintenance_turn: "{{ drain_prepared.context.turns[rolling_maintenance_position] }}"
        rolling_maintenance_node: "{{ rolling_maintenance_turn.node }}"

    - name: Finish the round
      evenkeel.cluster.maintenance_step:
        role: rolling_maintenance
        step: close
        context: "{{ drain_prepared.context }}"
