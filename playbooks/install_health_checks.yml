---
- name: Install the health checks
  hosts: "{{ health_checks_hosts | default('all', true) }}"
  become: true
  gather_facts: false
  roles:
    - evenkeel.cluster.health_checks
