#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: placement_plan
short_description: Choose a Proxmox VE node for each new guest
description:
  - Places a batch of new guests within the nodes' capacity, storage, bridges and rules. It calls no API and creates
    nothing. The same input gives the same placement.
  - A new guest counts at its full size. A guest that exists already, going by its name, is reported where it is.
  - Where some guests cannot be placed, the task fails. It names them, says what each node lacks, and tells a
    placement that is proven impossible from one that was not found.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.planning
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: The placement is always printed.
options:
  guests:
    description:
      - The guests wanted, up to 50,000. Each has a C(name), C(memory) and C(cpus). Memory is a size such as V(8GiB),
        and a bare number is MiB.
      - C(count) makes that many guests, named C(NAME-1), C(NAME-2) and so on.
      - 'C(disks) is a list of entries such as C({storage: local-lvm, size: 32GiB}), or C(local-lvm:32) in GiB.'
      - C(nics) is a list of bridges, one for each interface, or just a number of interfaces.
      - C(tags) and C(pool) let rules select the guest. C(mappings) lists the mapped devices that it needs, such as
        V(pci:gpu). C(type) is V(qemu), the default, or V(lxc). C(vmid) is optional.
      - C(node) pins the guest for this placement. C(coschedule) is the most other guests that may share its node, so
        V(0) means alone. C(colocate) is the name or VMID of a guest to share a node with, new or existing.
    type: list
    elements: dict
    required: true
  strategy:
    description:
      - V(memory) evens out the share of memory committed to running guests, and V(used_memory) the share in use.
      - V(cpu) evens out vCPUs for each thread, and V(nics) the number of network interfaces.
      - V(all) weighs committed memory, vCPUs and interfaces together.
      - V(pack) uses as few nodes as it can, and an empty node last.
      - V(memcommit), V(cpucommit) and V(netcommit) are other names for V(memory), V(cpu) and V(nics).
    type: str
    default: memory
  make_room:
    description:
      - Where the batch does not fit otherwise, plan the cheapest migrations found that let it.
      - The placements then hold only once M(evenkeel.cluster.migrate) has carried out RV(plan).
    type: bool
    default: false
  restart_containers:
    description: Whether O(make_room) may move running containers, which restarts them.
    type: bool
    default: false
  copy_local_disks:
    description: Whether O(make_room) may move guests with local disks.
    type: bool
    default: false
  keep_failover:
    description: Warn where the batch would cost the cluster its proven ability to survive any one node's failure.
    type: bool
    default: true
seealso:
  - module: evenkeel.cluster.capacity_info
  - module: evenkeel.cluster.cluster_info
"""

EXAMPLES = r"""
- name: Read the cluster
  evenkeel.cluster.cluster_info:
    temporary: true
  register: snapshot

- name: Place three web servers on different nodes, and a database with its cache
  evenkeel.cluster.placement_plan:
    cluster: "{{ snapshot.dest }}"
    guests:
      - {name: shop, count: 3, memory: 2GiB, cpus: 2, nics: [vmbr0], tags: [shop]}
      - {name: orders, memory: 8GiB, cpus: 4, nics: [vmbr0], disks: ["local-lvm:32"]}
      - {name: orders-cache, memory: 1GiB, cpus: 1, nics: [vmbr0], colocate: orders}
    rules:
      - {type: apart, guests: {tags: [shop]}}
  register: placed

- name: Create those that do not exist yet
  community.proxmox.proxmox_kvm:
    name: "{{ item.name }}"
    node: "{{ item.node }}"
    memory: "{{ item.memory }}"
    cores: "{{ item.cores }}"
    net: "{{ item.net }}"
    scsi: "{{ item.scsi | default(omit) }}"
    tags: "{{ item.tags | default(omit) }}"
  loop: "{{ placed.new_guests }}"

- name: Keep the cache with its database in a rebalance
  evenkeel.cluster.rebalance_plan:
    cluster: "{{ snapshot.dest }}"
    rules: "{{ placed.rules }}"
"""

RETURN = r"""
placements:
  description: The node of each guest, new or existing, by name.
  returned: success
  type: dict
  sample: {shop-1: pve2, shop-2: pve3}
new_guests:
  description:
    - The guests to create, each with C(name), C(node), C(type), C(memory) in MiB and C(cores).
    - Where they apply, C(vmid), C(tags) and C(pool); for a VM, C(scsi) and C(net); for a container, C(disk), C(mounts)
      and C(netif). These are in the form that community.proxmox's modules take.
  returned: success
  type: list
  elements: dict
existing:
  description: The names of the guests that exist already.
  returned: success
  type: list
  elements: str
rules:
  description: What C(coschedule) and C(colocate) asked for, as O(rules) for a later rebalance, drain or placement.
  returned: success
  type: list
  elements: dict
failover_lost:
  description: Whether the cluster is proven to survive any one node's failure without the batch, but not with it.
  returned: success
  type: bool
plan:
  description: Each node's load before and after, and the moves that O(make_room) needs. See docs/formats.md.
  returned: success
  type: dict
planning_seconds:
  description: The time taken to plan.
  returned: success
  type: float
unplaced:
  description: The names of the guests that the best attempt left out.
  returned: when the batch cannot be placed
  type: list
  elements: str
proven:
  description: Whether it is proven that no placement of the whole batch exists.
  returned: when the batch cannot be placed
  type: bool
reasons:
  description: For up to 20 kinds of guest left out, the C(guests), the C(reason), and what each of the C(nodes) lacks.
  returned: when the batch cannot be placed
  type: list
  elements: dict
"""
