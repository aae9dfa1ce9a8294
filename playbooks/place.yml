---
- name: Place new guests on a Proxmox VE cluster
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  module_defaults:
    group/evenkeel.cluster.proxmox: "{{ evenkeel_api | default({}) }}"
  roles:
    - evenkeel.cluster.place
