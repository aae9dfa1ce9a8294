---
- name: Partition the CPUs
  ansible.builtin.import_playbook: evenkeel.cluster.partition_cpus
  vars:
    partition_cpus_reserved: "2"
    partition_cpus_shared: ""
