---
- name: Look for processes and interrupts on the wrong CPUs
  evenkeel.cluster.cpu_drift_info:
  register: partition_cpus_drift

- name: Report the drift
  ansible.builtin.assert:
    that: partition_cpus_drift.drift | length == 0
    success_msg: No drift.
    fail_msg: "{{ partition_cpus_drift.drift or 'No drift.' }}"
