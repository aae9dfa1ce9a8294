---
- name: Partition the hosts' CPUs
  hosts: "{{ partition_cpus_hosts | default('all', true) }}"
  become: true
  gather_facts: false
  roles:
    - evenkeel.cluster.partition_cpus
