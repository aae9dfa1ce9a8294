---
- name: Set the CPUs of units and interrupts
  ansible.builtin.include_tasks: call.yml
  when: cpuset_result.change_due and not ansible_check_mode

- name: Say that a reboot is due
  ansible.builtin.debug:
    msg: Reboot {{ inventory_hostname }} for its kernel arguments to take effect.
  when: cpuset_result.reboot_required
