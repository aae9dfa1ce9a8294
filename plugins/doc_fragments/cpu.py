from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  reserved:
    description:
      - The CPUs for the system. One core if left out.
      - A count is a number of CPUs (V(4)), of cores (V(2 cores)) or a share (V(5%)), rounded up to whole cores.
      - A list is text such as V(0-1,16-17), and must be whole cores. A list of one CPU is written V([0]).
    type: raw
  shared:
    description:
      - The CPUs for ordinary work, as a count or a list.
      - One core if left out, or the rest when O(exclusive) is given.
    type: raw
  exclusive:
    description: The CPUs for work that has cores to itself, as a count or a list. The rest if left out.
    type: raw
  near_nic:
    description: A network card. Housekeeping is kept off its NUMA node, which leaves that node for exclusive work.
    type: str
"""

    APPLY = r"""
options:
  cpu_plan:
    description: What M(evenkeel.cluster.cpu_plan) returned, in place of O(reserved), O(shared) and O(exclusive).
    type: dict
  state:
    description: With V(absent), take back what this module set.
    type: str
    choices: [present, absent]
    default: present
"""

    POLICY = r"""
options:
  strict_reservation:
    description: Keep every pod off the reserved CPUs (C(strict-cpu-reservation)). Needs kubelet 1.32.
    type: bool
    default: true
  full_pcpus_only:
    description:
      - Refuse pods whose exclusive CPUs would not be whole cores (C(full-pcpus-only)).
      - If left out, it is off unless the kubelet's other configuration turns it on.
    type: bool
  policy_options:
    description:
      - More options to turn on, of C(distribute-cpus-across-numa), C(distribute-cpus-across-cores),
        C(align-by-socket) and C(prefer-align-cpus-by-uncorecache).
    type: list
    elements: str
  topology_policy:
    description: The topology manager's policy. The kubelet's default is V(none).
    type: str
    choices: [none, best-effort, restricted, single-numa-node]
  topology_scope:
    description: What the topology manager aligns. The kubelet's default is V(container).
    type: str
    choices: [container, pod]
  protect_shared_pool:
    description: Run a resident pod whose CPU request stops exclusive pods from taking the shared CPUs.
    type: bool
    default: true
"""
