#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_hold
short_description: Keep new work off a Proxmox, Slurm or Kubernetes node, or release it
version_added: 0.1.0
description:
  - A hold keeps new work off a node, and records in the cluster who wants that and why. Running work goes on.
  - A node has at most one hold for each owner, and this module changes only that of O(owner).
    A drain or a cordon that a person set is never changed, and nothing is written when the state cannot be read.
  - On Proxmox a hold is a line in the node's notes, which this collection's planners honour and Proxmox's HA does not.
    On Slurm it is a maintenance reservation, and on Kubernetes a C(NoSchedule) taint.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.holds
  - evenkeel.cluster.proxmox
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  node:
    description: The node's name in the cluster, or its host's name. Defaults to the host that the task runs on.
    type: str
  state:
    description: Whether O(owner) is to hold the node. V(held) also ends a release for a set time.
    type: str
    choices: [held, released]
    default: held
  reason:
    description: Why. It is stored as one line of up to 500 characters. When left out, the present reason stays.
    type: str
  owner:
    description:
      - Whose hold this is, in up to 32 letters and digits, with C(-) or C(_) between them.
      - The health agent is V(health), the drain playbooks are V(maintenance), and the kubelet role is V(kubelet).
    type: str
    default: admin
  duration:
    description:
      - With O(state=released), for how long the health agent must not hold the node again, such as V(30m) or V(2h).
        V(0) ends such a release early.
      - Afterwards the agent holds the node if its checks still fail. No other hold comes back by itself.
    type: str
  max_held:
    description:
      - The storm guard. The task fails rather than let O(owner) hold more than this many nodes,
        or this share of them, such as V(25%). A share rounds down, but allows at least one node.
      - When left out, there is no limit.
    type: str
  method:
    description:
      - How Slurm nodes are held. A V(reservation) cannot touch a drain.
      - V(drain) is for sites whose tools look for drains. Slurm cannot write a drain conditionally,
        so a person's drain in the few milliseconds between our last look and our write is lost.
        A node that is already drained or down is held by a reservation instead.
    type: str
    choices: [reservation, drain]
    default: reservation
  evict:
    description:
      - With O(state=held) on Kubernetes, also evict the node's pods, within their disruption budgets,
        and wait until they have gone. Static pods and those of DaemonSets stay.
      - If a pod needs O(evict_unmanaged) or O(evict_local_data), the task fails before it changes anything.
    type: bool
    default: false
  evict_timeout:
    description: Seconds to wait for the pods to go. After that the task fails, and the hold stays.
    type: int
    default: 300
  evict_unmanaged:
    description: Also evict pods that no controller would recreate.
    type: bool
    default: false
  evict_local_data:
    description: Also evict pods with an C(emptyDir) volume, whose data is lost.
    type: bool
    default: false
  guests:
    description:
      - For Proxmox, the node that each guest is sent to, by VMID.
      - It is merged into what the hold has, and a null deletes an entry.
    type: dict
  data:
    description:
      - For Proxmox, up to 4 KiB that the owner wants to remember. It shows in the node's notes, so keep secrets out.
      - It is merged key by key into what the hold has, and a null deletes a key.
    type: dict
seealso:
  - module: evenkeel.cluster.node_hold_info
"""

EXAMPLES = r"""
- name: Keep guests off a Proxmox node
  evenkeel.cluster.node_hold:
    platform: proxmox
    node: pve2
    reason: Fan 3 is being replaced

- name: Give it back
  evenkeel.cluster.node_hold:
    platform: proxmox
    node: pve2
    state: released

- name: Let a Slurm node take jobs for two hours, whatever its health checks say
  evenkeel.cluster.node_hold:
    platform: slurm
    node: n1
    owner: health
    state: released
    duration: 2h
    reason: The scratch check is wrong

- name: Hold a Kubernetes node and empty it
  evenkeel.cluster.node_hold:
    platform: kubernetes
    node: n1
    reason: Kernel update
    evict: true
"""

RETURN = r"""
node:
  description: The node's name in the cluster.
  returned: success
  type: str
held:
  description: Whether any owner holds the node now.
  returned: success
  type: bool
hold:
  description: This owner's hold, or null.
  returned: success
  type: dict
  contains:
    owner:
      description: Who holds the node.
      type: str
    reason:
      description: Why.
      type: str
    state:
      description: V(held), or V(released) for a release for a set time.
      type: str
    since:
      description: When it began, in seconds since the epoch.
      type: int
    until:
      description: When a release for a set time ends, or null.
      type: int
    guests:
      description: Where each guest was sent, by VMID.
      type: dict
    data:
      description: What the owner stored.
      type: dict
previous:
  description: This owner's record before the task, in the form of RV(hold), or null.
  returned: success
  type: dict
holds:
  description: Every owner's hold on the node, each in the form of RV(hold).
  returned: success
  type: list
  elements: dict
others:
  description: What else keeps the node out of service, such as a person's Slurm drain or a cordon.
  returned: success
  type: list
  elements: str
evicted:
  description: The pods that were evicted, as C(namespace/name).
  returned: success
  type: list
  elements: str
remaining:
  description: Why each pod is still on the node.
  returned: when the node could not be emptied
  type: dict
limited:
  description: True.
  returned: when the storm guard refused the hold
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule, env_fallback

from ..module_utils._errors import EvenkeelError
from ..module_utils._hold_options import argument_spec, keeper_for
from ..module_utils._holds.connect import METHODS
from ..module_utils._holds.tasks import set_hold

OPTIONS = {
    "node": {"type": "str"},
    "state": {"type": "str", "choices": ["held", "released"], "default": "held"},
    "reason": {"type": "str"},
    "owner": {"type": "str", "default": "admin"},
    "duration": {"type": "str"},
    "max_held": {"type": "str"},
    "method": {"type": "str", "choices": list(METHODS), "default": "reservation"},
    "evict": {"type": "bool", "default": False},
    "evict_timeout": {"type": "int", "default": 300},
    "evict_unmanaged": {"type": "bool", "default": False},
    "evict_local_data": {"type": "bool", "default": False},
    "guests": {"type": "dict"},
    "data": {"type": "dict"},
}


def main() -> None:
    module = AnsibleModule({**argument_spec(env_fallback), **OPTIONS}, supports_check_mode=True)
    options = module.params
    try:
        keeper = keeper_for(options, module.check_mode, max(0, options["evict_timeout"]) if options["evict"] else 0)
        module.exit_json(**set_hold(keeper, options))
    except EvenkeelError as error:
        module.fail_json(msg=str(error), **error.details)


if __name__ == "__main__":
    main()
