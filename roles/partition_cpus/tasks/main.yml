---
- name: Audit the partition
  ansible.builtin.include_tasks: audit.yml
  when: partition_cpus_audit | bool

- name: Make the partition
  ansible.builtin.include_tasks: partition.yml
  when: not partition_cpus_audit | bool
