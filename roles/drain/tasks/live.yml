---
- name: Prepare
  ansible.builtin.import_tasks: prepare.yml

- name: Empty the nodes
  ansible.builtin.import_tasks: empty.yml

- name: Publish the plan for a later job
  evenkeel.cluster.plan_artifact:
    plan: "{{ drain_drained.plan }}"
    pending: "{{ drain_drained is changed }}"
  when: ansible_check_mode and lookup('evenkeel.cluster.setting', 'drain_publish', 'evenkeel_publish', default=false)
