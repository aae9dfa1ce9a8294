#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: maintenance_step
short_description: Take one step of a drain, a restore, rolling maintenance or healing
description:
  - Makes the decisions of the roles C(drain), C(restore), C(rolling_maintenance) and C(heal), which call it step by
    step and do in between what takes SSH. Use those roles. The steps may change in any release.
  - Each option that users set is also read from the variable of that name behind O(role), such as C(drain_nodes),
    which wins over the task's own. So do the API options in C(evenkeel_api).
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.proxmox
  - evenkeel.cluster.planning
  - evenkeel.cluster.draining
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
    details: Sends only reads.
  diff_mode:
    support: full
options:
  role:
    description: The role that the step is for.
    type: str
    required: true
    choices: [drain, restore, rolling_maintenance, heal]
  step:
    description: The step to take.
    type: str
    required: true
    choices: [survey, prepare, spare, drain, confirm, begin, end, release, bring_back, close]
  context:
    description: What V(survey) and then V(prepare) returned under this name.
    type: dict
  previous:
    description: The result of the task that the step goes on from.
    type: dict
  node:
    description: The node whose turn it is.
    type: str
  nodes:
    description: The nodes to work on.
    type: list
    elements: str
  cluster:
    description: A snapshot or a saved /cluster/resources reply. With it a drain is only previewed.
    type: raw
    required: false
  approved_plan:
    description: A plan that an earlier run in check mode made. It takes the place of the nodes and the rules.
    type: raw
  reason:
    description: Why the node is held, for whoever looks at it.
    type: str
  hosts:
    description: The inventory host of each node. By default the host of its name, with or without a domain.
    type: dict
  stand_ins:
    description: Against the simulator, whether to contact the inventory's hosts and run the tasks all the same.
    type: bool
    default: false
  tasks:
    description: The file of tasks to run for each node while it is empty.
    type: str
  run_on:
    description: Where the tasks run.
    type: str
    default: node
    choices: [node, controller]
  label:
    description: A name for this round. For 14 days, another run with it passes over the nodes that are done.
    type: str
  start_over:
    description: Work on every node, even those that an earlier run has done.
    type: bool
    default: false
  ceph_warnings:
    description: Ceph health warnings to accept, such as V(MON_DISK_LOW).
    type: list
    elements: str
    default: []
  health_timeout:
    description: How long to wait until the cluster can spare a node, and until the node is healthy again.
    type: raw
    default: 30m
  stable_for:
    description: How long all must stay healthy after a node's tasks, before its guests return.
    type: raw
    default: 30s
  max_parallel:
    description: The most migrations at once. As in M(evenkeel.cluster.migrate), like the options below.
    type: int
  max_per_source:
    description: The most migrations at once off one node.
    type: int
    default: 2
  max_per_target:
    description: The most migrations at once onto one node.
    type: int
    default: 2
  bandwidth_limit:
    description: The most that each migration copies in a second.
    type: raw
  max_failures:
    description: Start nothing more after this many failures.
    type: int
  move_timeout:
    description: How long one migration may take.
    type: raw
  ha_timeout:
    description: How long HA may take to act.
    type: raw
  max_plan_age:
    description: Refuse an approved plan that is older than this.
    type: raw
  stop_starting:
    description: When to start nothing more. A time from now counts from the start of the role.
    type: raw
  deadline:
    description: When to stop waiting for migrations too.
    type: raw
"""

EXAMPLES = r"""
- name: Find the nodes that heal would work on
  evenkeel.cluster.maintenance_step:
    role: heal
    step: survey
  register: surveyed
"""

RETURN = r"""
context:
  description: What the later steps need to know.
  returned: from V(survey) and V(prepare)
  type: dict
plan:
  description: The plan that was made.
  returned: from V(drain) and V(bring_back), and from V(prepare) for rolling maintenance
  type: dict
moves:
  description: The outcome of each move, as from M(evenkeel.cluster.migrate).
  returned: from V(drain) and V(bring_back)
  type: list
  elements: dict
empty:
  description: Whether no guest runs on the nodes.
  returned: from V(confirm)
  type: bool
"""
