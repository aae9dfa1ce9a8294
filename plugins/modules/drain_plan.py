#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: drain_plan
short_description: Plan the migrations that empty nodes of a Proxmox VE cluster
description:
  - Spreads the guests of one or more nodes over the others, within every ceiling and rule.
  - Prints the plan and returns it. It calls no API and changes nothing.
  - A drain that cannot finish lists every blocker and has no moves, and M(evenkeel.cluster.migrate) fails on it.
  - The role C(evenkeel.cluster.drain) also holds the nodes, so that they stay empty, and handles HA.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.planning
  - evenkeel.cluster.draining
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: The plan is always printed.
options:
  nodes:
    description: The nodes to empty.
    type: list
    elements: str
    required: true
  ha_maintenance:
    description:
      - Whether you will put the nodes in HA maintenance once the plan has run.
      - If so, guests that would fail back are left for HA to move, and their moves are marked C(by_ha).
        If not, they block the drain, and so does Proxmox's own balancer.
    type: bool
    default: false
seealso:
  - module: evenkeel.cluster.migrate
  - module: evenkeel.cluster.node_hold
"""

EXAMPLES = r"""
- name: Save a snapshot
  evenkeel.cluster.cluster_info:
    dest: cluster.json

- name: See whether a node can be emptied, taking its templates along
  evenkeel.cluster.drain_plan:
    cluster: cluster.json
    nodes: [pve2]
    stopped_guests: all
  register: planned
  failed_when: not planned.plan.complete
"""

RETURN = r"""
plan:
  description: The plan. All of its fields are described in docs/formats.md.
  returned: success
  type: dict
  contains:
    complete:
      description: Whether every running guest leaves, and would stay away.
      type: bool
    moves:
      description: The migrations in running order.
      type: list
      elements: dict
    blocked:
      description: The guests that stay, with the reasons. Stopped guests may be among them in a complete plan.
      type: list
      elements: dict
    notes:
      description: What had to give way.
      type: list
      elements: str
planning_seconds:
  description: How long planning took, without reading the cluster or printing the plan.
  returned: success
  type: float
"""
