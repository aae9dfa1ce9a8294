---
- name: Rebalance a Proxmox VE cluster
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.rebalance
