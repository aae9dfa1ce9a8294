---
proxmox_api:
  hosts: [pve01.example.org]
  user: balancer@pve
  pass: hunter2-password
  token_id: balancer
  token_secret: hunter2-token
proxmox_cluster:
  ignore_nodes: [pve4]
  maintenance_nodes: [pve3]
  overprovisioning: true
balancing:
  enable: true
  method: memory
  mode: assigned
  balanciness: 8
  memory_threshold: 40
  cpu_threshold: 60
  balance_types: [vm, ct]
  with_local_disks: false
  parallel: true
  parallel_jobs: 3
  ignore_guests: [router]
  node_resource_reserve:
    defaults:
      memory: 4
    pve1:
      memory: 6
      cpu: 2
  pools:
    Shop:
      type: affinity
    databases:
      type: anti-affinity
      pin: [pve1, pve2]
      strict: false
service:
  daemon: true
