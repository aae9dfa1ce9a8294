#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rebalance_plan
short_description: Plan the cheapest migrations that even out a Proxmox VE cluster
description:
  - Repairs broken rules, relieves nodes that stay overloaded, and evens out each node's share of its own resources.
  - Prints the plan and returns it for M(evenkeel.cluster.migrate). It calls no API and changes nothing.
  - Spread is the fullest node's share of a resource less the emptiest node's, in percentage points.
  - A move costs the GiB that it copies plus 2, and 16 more where a container restarts.
    The same input gives the same plan.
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
    details: The plan is always printed.
options:
  balance:
    description: What to even out, of V(memory), V(cpu) and V(storage), which is local storage.
    type: list
    elements: str
    default: [memory]
  basis:
    description: Whether to count what guests use or their configured size. Ceilings always go by use.
    type: str
    default: used
    choices: [used, configured]
  trigger_spread:
    description: Balance starts above this spread, or above O(target_spread) where that is higher.
    type: float
    default: 10
  target_spread:
    description: The spread to get down to. The gap to O(trigger_spread) keeps the cluster from flapping.
    type: float
    default: 5
  load_floor:
    description: Balance starts only once some node uses this percentage of the uneven resource.
    type: float
    default: 0
  pressure_ceiling:
    description:
      - A node whose sustained CPU or memory pressure (PSI, Proxmox VE 9) is above this percentage takes no guests for
        balance, and gives up a tenth of that load. V(0) ignores pressure.
    type: float
    default: 20
  node_groups:
    description:
      - 'Nodes to balance separately, such as C({north: [pve1, pve2], south: [pve3, pve4]}).'
      - The nodes in no group are balanced among themselves.
    type: dict
  restart_containers:
    description: Whether running containers may move, by a restart. When off, the plan says what it would achieve.
    type: bool
    default: false
  copy_local_disks:
    description: Whether guests with local disks may move. When off, the plan says what it would achieve.
    type: bool
    default: false
  repair_only:
    description: Repair broken rules, and move nothing for load.
    type: bool
    default: false
  keep_failover:
    description:
      - Where the cluster is proven to survive the failure of any one node, plan only moves after which it still is.
      - This outranks O(target_spread).
    type: bool
    default: true
  cooldown:
    description: Minutes after a guest's last migration in which it does not move again for load.
    type: float
    default: 60
  max_moves:
    description: The most migrations in the plan.
    type: int
  max_bytes:
    description: The most memory and disk to copy, such as V(200GiB). A bare number is MiB.
    type: raw
  proxlb_config:
    description:
      - A C(proxlb.yaml) to take settings and pool rules from. The plan's notes name each setting with no counterpart.
      - Options set on the task win, except that O(rules) and O(exclude_nodes) are added to the file's.
    type: path
seealso:
  - module: evenkeel.cluster.cluster_info
  - module: evenkeel.cluster.migrate
"""

EXAMPLES = r"""
- name: Read the cluster
  evenkeel.cluster.cluster_info:
    dest: cluster.json

- name: Plan with rules, restarting containers where that helps
  evenkeel.cluster.rebalance_plan:
    cluster: cluster.json
    restart_containers: true
    memory_reserve: 4GiB
    max_moves: 10
    rules:
      - name: databases
        type: apart
        guests:
          tags: [db]
      - name: large guests
        type: drain_only
        guests:
          query: "[?memory >= `65536`]"
  register: planned

- name: Carry the plan out
  evenkeel.cluster.migrate:
    plan: "{{ planned.plan }}"
"""

RETURN = r"""
plan:
  description: The plan. All of its fields are described in docs/formats.md.
  returned: success
  type: dict
  contains:
    summary:
      description: What the plan achieves, or why it has no moves.
      type: str
      sample: 3 moves (41.5 GiB to copy) to take the memory spread from 38.2 to 4.6 points.
    complete:
      description: Whether it achieves all that was asked.
      type: bool
    moves:
      description:
        - In running order, each with C(vmid), C(name), C(type), C(source), C(target), C(wave) and C(reason).
      type: list
      elements: dict
    cost:
      description: The cost of the moves.
      type: float
    lower_bound:
      description: No plan that achieves as much costs less.
      type: float
    optimal:
      description: Whether the cost is proven to be the least.
      type: bool
    blocked:
      description: What the plan could not do, with the reasons.
      type: list
      elements: dict
planning_seconds:
  description: How long planning took, without reading the cluster or printing the plan.
  returned: success
  type: float
"""
