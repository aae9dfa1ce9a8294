from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - numpy
  - highspy
  - jmespath, for rules with a query
options:
  cluster:
    description:
      - A snapshot from M(evenkeel.cluster.cluster_info), or a saved reply of
        C(pvesh get /cluster/resources --output-format json). Give it inline or as a path.
      - A path is much faster for a large cluster.
    type: raw
    required: true
  rules:
    description:
      - Where guests may run, besides ProxLB's tags and Proxmox's HA rules, which always hold.
      - Each rule has a C(type), C(guests), and optionally a C(name) and C(soft).
      - C(guests) is a list of VMIDs and names, or a mapping with any of C(vmids), C(names), C(tags), C(pools) and
        C(query), a JMESPath query. A guest that matches any entry is selected.
      - The types are C(together); C(apart), optionally with C(from_guests) or a C(domain); C(only_on) and C(never_on),
        with C(nodes); C(never_move); C(drain_only); and C(coschedule), with a C(limit) on the node's other guests.
    type: list
    elements: dict
  domains:
    description:
      - 'Failure domains by kind, such as C({rack: {r1: [pve1, pve2], r2: [pve3]}}). Each kind must cover every node.'
    type: dict
  exclude_nodes:
    description: Nodes that guests neither leave nor go to.
    type: list
    elements: str
  memory_ceiling:
    description: No step takes a node past this percentage of its memory.
    type: float
    default: 95
  memory_reserve:
    description:
      - Memory that no step may use, such as V(4GiB). A bare number is MiB.
      - Or a mapping from node name to size, in which C(*) stands for every other node.
    type: raw
  cpu_ceiling:
    description: No step takes a node past this percentage of its CPU. V(0) lifts the ceiling.
    type: float
    default: 80
  storage_ceiling:
    description: No step takes a local storage past this percentage of its size.
    type: float
    default: 90
  vcpu_ratio:
    description: The most vCPUs of running guests for each thread of a node. By default there is no limit.
    type: float
  storage_map:
    description:
      - 'Where copied local disks go, by the storage that they are on, such as C({local-lvm: local-zfs}).'
      - By default they go to the storage of the same name, and for an HA guest always, since HA drops the mapping.
    type: dict
"""
