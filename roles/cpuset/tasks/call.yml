---
- name: Plan or set the CPUs of units and interrupts
  evenkeel.cluster.cpuset:
    reserved: "{{ omit if cpuset_reserved in [none, ''] else cpuset_reserved }}"
    shared: "{{ omit if cpuset_shared in [none, ''] else cpuset_shared }}"
    exclusive: "{{ omit if cpuset_exclusive in [none, ''] else cpuset_exclusive }}"
    near_nic: "{{ omit if cpuset_near_nic in [none, ''] else cpuset_near_nic }}"
    cpu_plan: "{{ omit if cpuset_cpu_plan in [none, ''] else cpuset_cpu_plan }}"
    state: "{{ omit if cpuset_state in [none, ''] else cpuset_state }}"
    system: "{{ omit if cpuset_system in [none, ''] else cpuset_system }}"
    user: "{{ omit if cpuset_user in [none, ''] else cpuset_user }}"
    units: "{{ (cpuset_units | from_yaml if cpuset_units is string else cpuset_units) or omit }}"
    interrupts: "{{ omit if cpuset_interrupts in [none, ''] else cpuset_interrupts }}"
    kernel_arguments: "{{ omit if cpuset_kernel_arguments in [none, ''] else cpuset_kernel_arguments }}"
  register: cpuset_result
  changed_when: cpuset_result is changed and (ansible_check_mode or not _cpuset_previews | default(false))
