---
- name: Report the capacity of a Proxmox VE cluster
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  module_defaults:
    group/evenkeel.cluster.proxmox: "{{ evenkeel_api | default({}) }}"
  roles:
    - evenkeel.cluster.capacity
