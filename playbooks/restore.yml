---
- name: Release drained Proxmox VE nodes and bring their guests back
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.restore
