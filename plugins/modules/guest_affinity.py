#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: guest_affinity
short_description: Pin a Proxmox node's VMs to cores of their own
description:
  - Gives each VM whole exclusive cores within one NUMA node, apart from other VMs. Lists that are sound are kept.
  - Running VMs are moved at once. If any VM does not fit, nothing is changed.
  - With O(state=absent), VMs get back the lists that they had. One named in O(vmids) that was pinned
    by other means is unpinned.
  - Runs as root on the node, because Proxmox lets only root set C(affinity).
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.cpu
  - evenkeel.cluster.cpu.apply
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  vmids:
    description: The VMs to pin. All of the node's if left out. Those on other nodes are reported and passed over.
    type: list
    elements: int
  repack:
    description: Move sound pins too, when that is the only way to fit every VM.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Pin two VMs, keeping one core for the host
  evenkeel.cluster.guest_affinity:
    reserved: 1 core
    shared: 0
    vmids: [100, 101]

- name: Unpin them
  evenkeel.cluster.guest_affinity:
    state: absent
"""

RETURN = r"""
change_due:
  description: Whether there was something to change. Unlike C(changed), C(changed_when) leaves it alone.
  returned: success
  type: bool
affinity:
  description: Each VM's CPU list, by VMID.
  returned: success
  type: dict
unplaced:
  description: The VMs that do not fit.
  returned: when there are any
  type: list
  elements: int
preview:
  description: The outcome, as lines to show.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.entry import APPLY_OPTIONS, report
from ..module_utils._cpu.guests.manage import manage_guests
from ..module_utils._cpu.host import Host

ARGUMENTS = {
    **APPLY_OPTIONS,
    "vmids": {"type": "list", "elements": "int"},
    "repack": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    report(module, lambda options: manage_guests(Host(), options, module.check_mode))


if __name__ == "__main__":
    main()
