---
requires_ansible: ">=2.18.0"
action_groups:
  proxmox:
    - cluster_info
    - maintenance_step
    - migrate
    - node_hold
    - node_hold_info
