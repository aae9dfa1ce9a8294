#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_artifact
short_description: Pass a plan from one AWX job to the next
description:
  - With O(plan), publishes it in the artifact C(evenkeel_plans), under the name of the host that stands for the
    cluster. AWX hands that to the later jobs of a workflow as a variable.
  - With O(artifact), returns this host's plan from it.
  - The plan travels compressed and encoded, so it stays small and no text in it is ever taken for a template.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
    details: Publishes in check mode too.
  diff_mode:
    support: none
options:
  plan:
    description: The plan to publish, inline or as a path.
    type: raw
  pending:
    description: Whether applying the plan would change anything. By default, whether it has moves.
    type: bool
  artifact:
    description: The variable C(evenkeel_plans).
    type: dict
"""

EXAMPLES = r"""
- name: Save a snapshot
  evenkeel.cluster.cluster_info:
    dest: cluster.json

- name: Make a plan
  evenkeel.cluster.rebalance_plan:
    cluster: cluster.json
  register: planned

- name: Publish it for the playbook evenkeel.cluster.apply
  evenkeel.cluster.plan_artifact:
    plan: "{{ planned.plan }}"
"""

RETURN = r"""
plan:
  description: This host's plan.
  returned: with O(artifact)
  type: dict
role:
  description: The role that applies the plan, given it as C(ROLE_approved_plan).
  returned: with O(artifact)
  type: str
pending:
  description: Whether applying the plan would change anything.
  returned: success
  type: bool
"""
