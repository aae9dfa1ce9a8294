#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: capacity_info
short_description: Ask whether a Proxmox VE cluster survives a failure, and how much room it has
description:
  - Tells whether the running guests of any one failed node or failure domain would fit on the other nodes, how many
    more guests fit, which nodes could be emptied, and how all that changes with nodes added or removed.
  - Every answer keeps the rules and ceilings. It prints them and returns them, calls no API and changes nothing.
  - A verdict is V(proven) where a placement was found, V(impossible) where it is proven that there is none, and
    otherwise V(unknown).
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.planning
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  questions:
    description: What to answer, of V(failover), V(room) and V(emptiable). Fewer take less time.
    type: list
    elements: str
    default: [failover, room, emptiable]
  shapes:
    description:
      - Up to 20 kinds of guest to count room for, each by itself. The default is the median running guest.
      - Each is written like a guest of M(evenkeel.cluster.placement_plan), with no C(count) and an optional C(name).
    type: list
    elements: dict
  add_nodes:
    description:
      - Nodes to suppose added. Each is an empty copy of the node that C(like) names, by default the largest.
      - 'Each may set C(name), C(count), C(memory), C(cpus), and C(domains) such as C({rack: r3}).'
    type: list
    elements: raw
  remove_nodes:
    description: Nodes to suppose removed, once their guests have moved, with restarts and disk copies allowed.
    type: list
    elements: str
  keep_failover:
    description:
      - Where the cluster is proven to survive any one node's failure, also count the room that keeps it so, and
        empty at once only as many nodes as keep it so.
    type: bool
    default: true
  restart_containers:
    description: Whether emptying a node may move running containers, which restarts them.
    type: bool
    default: false
  copy_local_disks:
    description: Whether emptying a node may move guests with local disks.
    type: bool
    default: false
seealso:
  - module: evenkeel.cluster.placement_plan
  - module: evenkeel.cluster.cluster_info
"""

EXAMPLES = r"""
- name: Read the cluster
  evenkeel.cluster.cluster_info:
    temporary: true
  register: snapshot

- name: Ask about failures of nodes and racks, and about room for databases
  evenkeel.cluster.capacity_info:
    cluster: "{{ snapshot.dest }}"
    domains:
      rack: {r1: [pve1, pve2], r2: [pve3, pve4]}
    shapes:
      - {name: database, memory: 16GiB, cpus: 4}
  register: capacity

- name: Warn unless every guest that can fail over would find room
  ansible.builtin.debug:
    msg: Some node's guests would not fit on the others.
  when: capacity.failover.others != "proven"

- name: See what replacing a node with a larger one would change
  evenkeel.cluster.capacity_info:
    cluster: "{{ snapshot.dest }}"
    remove_nodes: [pve4]
    add_nodes:
      - {name: pve5, like: pve4, memory: 512GiB}
"""

RETURN = r"""
failover:
  description:
    - C(verdict) is the worst of the verdicts for single nodes.
    - C(others) is the same without the stranded guests, which no room would help, such as those with local disks.
    - C(nodes) has, by name, the C(verdict), C(others) and the guests C(left_out) if that node fails, each with its
      C(vmid), C(name), C(reason) and whether it is C(stranded).
    - C(domains) has, for each kind in O(domains), a C(verdict), C(others), and its C(members) in the form of C(nodes).
  returned: when asked
  type: dict
room:
  description:
    - For each C(shape), its C(memory) in MiB and C(cpus), how many more C(fits), and what C(runs_out) first.
      C(nodes) has C(fits), C(fits_with_failover) and C(runs_out) for each node.
    - C(fits_with_failover) is the most that were found to fit with failover kept. It is null where there is no proven
      failover to keep, or where a rule ties guests of the shape to other guests.
  returned: when asked
  type: list
  elements: dict
emptiable:
  description:
    - C(nodes) has, for each node in service, the C(verdict) on emptying it alone, and the guests C(left_out).
    - C(together) lists the most nodes found that can be emptied at once, and C(keeps_failover) says whether failover
      limited the choice. C(plan) empties them, and is null where there are none.
    - C(hindrance) says why there is no plan, where the cause is neither room nor failover.
  returned: when asked
  type: dict
what_if:
  description:
    - The nodes C(added) and C(removed), and the C(verdict) and guests C(left_out) on moving the guests of the latter.
    - Where that is proven, also C(failover), C(room) and C(emptiable) for the changed cluster, without a plan.
    - Null where no change is supposed.
  returned: success
  type: dict
report:
  description: The answers as the text that is printed.
  returned: success
  type: str
notes:
  description: Remarks on rules that name something that the cluster lacks.
  returned: success
  type: list
  elements: str
unchecked:
  description: What the cluster's source could not tell, so that the answers leave it out.
  returned: success
  type: list
  elements: str
planning_seconds:
  description: The time taken to answer.
  returned: success
  type: float
"""
