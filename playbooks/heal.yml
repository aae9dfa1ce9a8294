---
- name: Move guests off the Proxmox VE nodes that health checks hold, and back
  hosts: "{{ evenkeel_clusters | default('localhost', true) }}"
  connection: local
  gather_facts: false
  roles:
    - evenkeel.cluster.heal
