---
# Four unequal nodes. The first two are crowded, and the last was added recently.
version: 1
name: demo
nodes:
  - {name: pve1, memory: 128GiB, cpus: 32, host_used: 4GiB}
  - {name: pve2, memory: 128GiB, cpus: 32, host_used: 4GiB}
  - {name: pve3, memory: 64GiB, cpus: 16, host_used: 3GiB}
  - {name: pve4, memory: 128GiB, cpus: 32, host_used: 3GiB}
guests:
  - {vmid: 100, name: db-primary, node: pve1, memory: 32GiB, used: 30GiB, cpus: 8, cpu: 0.4, tags: [plb_anti_affinity_db]}
  - {vmid: 101, name: db-replica, node: pve2, memory: 32GiB, used: 28GiB, cpus: 8, cpu: 0.2, tags: [plb_anti_affinity_db]}
  - {vmid: 102, name: search, node: pve1, memory: 24GiB, used: 21GiB, cpus: 6, cpu: 0.3}
  - {vmid: 103, name: web1, node: pve1, memory: 8GiB, used: 7GiB, cpus: 4, cpu: 0.2, ha: true, pool: shop}
  - {vmid: 104, name: web2, node: pve2, memory: 8GiB, used: 7GiB, cpus: 4, cpu: 0.2, ha: true, pool: shop}
  - {vmid: 105, name: ci-runner, node: pve1, memory: 16GiB, used: 14GiB, cpus: 8, cpu: 0.5}
  - {vmid: 106, name: gpu-worker, node: pve1, memory: 16GiB, cpus: 4, config: {hostpci0: "0000:41:00.0"}}
  - {vmid: 107, name: mail, node: pve2, memory: 12GiB, used: 10GiB, cpus: 4, ha: true}
  - {vmid: 108, name: files, node: pve2, memory: 16GiB, used: 15GiB, cpus: 4, storage: local-lvm, disk: 200GiB}
  - {vmid: 109, name: analytics, node: pve2, memory: 24GiB, used: 22GiB, cpus: 8, cpu: 0.3}
  - {vmid: 110, name: licences, node: pve3, memory: 4GiB, used: 3GiB, tags: [plb_pin_pve3]}
  - {vmid: 111, name: staging, node: pve3, memory: 16GiB, used: 13GiB, cpus: 4}
  - {vmid: 112, name: monitoring, node: pve4, memory: 8GiB, used: 6GiB, cpus: 4, cpu: 0.2}
  - {vmid: 113, name: old-intranet, node: pve2, memory: 4GiB, status: stopped}
  - {vmid: 200, name: dns1, type: lxc, node: pve1, memory: 1GiB, used: 512MiB, cpus: 1, tags: [plb_anti_affinity_dns]}
  - {vmid: 201, name: dns2, type: lxc, node: pve3, memory: 1GiB, used: 512MiB, cpus: 1, tags: [plb_anti_affinity_dns]}
  - {vmid: 202, name: cache, type: lxc, node: pve1, memory: 16GiB, used: 12GiB, pool: shop}
  - {vmid: 203, name: wiki, type: lxc, node: pve1, memory: 8GiB, used: 6GiB}
  - {vmid: 204, name: git, type: lxc, node: pve2, memory: 12GiB, used: 9GiB, cpus: 4}
  - {vmid: 205, name: proxy, type: lxc, node: pve3, memory: 4GiB, used: 2GiB}
  - {vmid: 900, name: debian-template, node: pve1, memory: 2GiB, template: true}
ha_rules:
  - {name: web-apart, type: resource-affinity, positive: false, vmids: [103, 104]}
