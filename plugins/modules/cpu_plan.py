#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cpu_plan
short_description: Plan reserved, shared and exclusive CPUs
description:
  - Turns counts into disjoint sets of whole cores, placed with NUMA nodes and L3 groups in mind, or checks given lists.
  - Given workloads, predicts which the kubelet admits, on which CPUs, and why it refuses the others.
  - Changes nothing.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.cpu
  - evenkeel.cluster.cpu.policy
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  topology:
    description: The fact C(cpu_topology), from M(evenkeel.cluster.cpu_topology_facts). The host is read if left out.
    type: dict
  workloads:
    description:
      - Up to 2,000 pods, in the order in which they reach the node.
      - Each has a C(name), and C(cpu) as in a pod (V(4), V(1500m)), or a list with a request for each container.
      - C(qos) is V(guaranteed) (the default), V(burstable) or V(besteffort).
      - C(count) repeats a pod. C(init_cpu) and C(sidecar_cpu) add init containers and sidecars.
      - With C(state) V(absent), the earlier pod of that name is removed.
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Plan, and try two pods against the plan
  evenkeel.cluster.cpu_plan:
    reserved: 2
    full_pcpus_only: true
    workloads:
      - {name: odd, cpu: 3}
      - {name: router, cpu: 4}
  register: planned

- name: Show the map and the verdicts
  ansible.builtin.debug:
    var: planned.preview
"""

RETURN = r"""
cpu_plan:
  description: The plan.
  returned: success
  type: dict
  contains:
    reserved:
      description: The system's CPUs.
      type: str
      sample: 0,16
    shared:
      description: The CPUs for ordinary work.
      type: str
    exclusive:
      description: The CPUs for exclusive use.
      type: str
    map:
      description: A picture of the machine, in lines.
      type: list
      elements: str
    notes:
      description: What was rounded, and what is unusual about the machine.
      type: list
      elements: str
    workloads:
      description:
        - For each pod, C(name), C(admitted), C(exclusive), C(cpus), the CPUs of its C(containers), and C(removed).
        - A refused pod has the C(reason) that its status would give, and a C(message).
      returned: with O(workloads)
      type: list
      elements: dict
    shared_pool:
      description: The CPUs on which shared containers run once the last workload has come.
      returned: with O(workloads)
      type: str
preview:
  description: The outcome, as lines to show.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.entry import POLICY_OPTIONS, SET_OPTIONS, report
from ..module_utils._cpu.host import Host
from ..module_utils._cpu.plan import make_plan

ARGUMENTS = {
    **SET_OPTIONS,
    **POLICY_OPTIONS,
    "topology": {"type": "dict"},
    "workloads": {"type": "list", "elements": "dict"},
}


def main() -> None:
    report(AnsibleModule(ARGUMENTS, supports_check_mode=True), lambda options: make_plan(Host(), options))


if __name__ == "__main__":
    main()
