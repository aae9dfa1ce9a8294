---
- name: Empty and hold nodes of a Proxmox VE cluster
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.drain
