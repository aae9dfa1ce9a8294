---
- name: Set the VMs' pins
  ansible.builtin.include_tasks: call.yml
  when: guest_affinity_result.change_due and not ansible_check_mode
