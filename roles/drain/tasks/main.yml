---
- name: Preview from a file
  evenkeel.cluster.maintenance_step:
    role: drain
    step: drain
  register: drain_previewed
  when: drain_cluster | default('', true) | length > 0

- name: Drain the nodes
  ansible.builtin.include_tasks: live.yml
  vars:
    drain_caller: drain
  when: drain_previewed is skipped

- name: Write the plan as a page
  ansible.builtin.include_role:
    name: evenkeel.cluster.report
  vars:
    report_plan: "{{ drain_previewed.plan | default(drain_drained.plan) }}"
  when: lookup('evenkeel.cluster.setting', 'drain_report', default=false)
