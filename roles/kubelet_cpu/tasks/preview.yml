---
- name: Plan the kubelet's CPU policy
  ansible.builtin.import_tasks: call.yml
  check_mode: true
  vars:
    _kubelet_cpu_previews: true

- name: Show the kubelet's CPU policy
  ansible.builtin.debug:
    msg: "{{ kubelet_cpu_result.preview }}"
