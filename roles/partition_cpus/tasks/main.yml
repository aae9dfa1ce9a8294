---
- name: Audit the partition
  ansible.builtin.include_tasks: audit.yml
  when: lookup('evenkeel.cluster.setting', 'partition_cpus_audit', default=false)

- name: Make the partition
  ansible.builtin.include_tasks: partition.yml
  when: not lookup('evenkeel.cluster.setting', 'partition_cpus_audit', default=false)
