---
# Frozen: later releases must still open this file.
version: 1
name: lab
nodes:
  - {name: pve1, memory: 64GiB, cpus: 16, host_used: 1GiB}
  - {name: pve2, pve: "8.4", bandwidth: 120MiB}
guests:
  - {vmid: 100, node: pve1, memory: 16GiB, used: 8GiB, ha: {group: front}}
  - {vmid: 101, node: pve1, type: lxc, memory: 1024, storage: nas}
storages:
  - {name: nas, type: nfs}
ha_groups:
  - {name: front, nodes: {pve1: 2, pve2: 1}}
faults:
  - {kind: fail_migration, vmid: 101}
