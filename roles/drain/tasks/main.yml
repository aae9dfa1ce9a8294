---
- name: Preview from a file
  evenkeel.cluster.maintenance_step:
    role: drain
    step: drain
  register: drain_previewed
  when: drain_cluster | default('', true) | length > 0

- name: Drain the nodes
  when: drain_previewed is skipped
  vars:
    drain_caller: drain
  block:
    - name: Prepare
      ansible.builtin.import_tasks: prepare.yml

    - name: Empty the nodes
      ansible.builtin.import_tasks: empty.yml

    - name: Publish the plan for a later job
      evenkeel.cluster.plan_artifact:
        plan: "{{ drain_drained.plan }}"
        pending: "{{ drain_drained is changed }}"
      when: drain_publish | bool and ansible_check_mode

- name: Write the plan as a page
  ansible.builtin.include_role:
    name: evenkeel.cluster.report
  vars:
    report_plan: "{{ drain_previewed.plan | default(drain_drained.plan) }}"
  when: drain_report | bool
