---
- name: Drain, work on and restore each Proxmox VE node in turn
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.rolling_maintenance
