---
- name: Remove the partition
  ansible.builtin.import_playbook: evenkeel.cluster.partition_cpus
  vars:
    partition_cpus_state: absent
