---
- name: Report the capacity of a Proxmox VE cluster
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.capacity
