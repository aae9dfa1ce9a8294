---
- name: Plan the VMs' pins
  ansible.builtin.import_tasks: call.yml
  check_mode: true
  vars:
    _guest_affinity_previews: true

- name: Show the VMs' pins
  ansible.builtin.debug:
    msg: "{{ guest_affinity_result.preview }}"
