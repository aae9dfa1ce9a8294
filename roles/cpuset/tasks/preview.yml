---
- name: Plan the CPUs of units and interrupts
  ansible.builtin.import_tasks: call.yml
  check_mode: true
  vars:
    _cpuset_previews: true

- name: Show the CPUs of units and interrupts
  ansible.builtin.debug:
    msg: "{{ cpuset_result.preview }}"
