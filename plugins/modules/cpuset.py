#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cpuset
short_description: Confine systemd's slices and units, and interrupts, to CPUs
description:
  - Confines the system and user slices and named units, at once and across reboots, and checks the effective sets.
  - Refuses until O(units) says where Ceph, corosync, Slurm, Docker and units with CPUs of their own go.
  - A place is V(reserved), V(shared), V(exclusive), V(all), a CPU list, or several joined by V(+).
  - Needs root, systemd 244 and cgroup v2.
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
  system:
    description: The place for C(system.slice) and C(init.scope).
    type: raw
    default: reserved
  user:
    description: The place for C(user.slice), which holds logins.
    type: raw
    default: reserved
  units:
    description:
      - Places by unit name or pattern. The keys V(ceph), V(corosync), V(slurm) and V(docker) stand for all their units.
      - A key that matches nothing is reported and passed over, so one set of variables suits a fleet.
    type: dict
  interrupts:
    description: The place for device interrupts, or V(unmanaged).
    type: raw
    default: reserved
  kernel_arguments:
    description:
      - Any of V(nohz_full), V(rcu_nocbs), V(irqaffinity), V(managed_irq) and V(isolcpus). Their lists are filled in.
      - The host is never rebooted for you.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Confine the system to one core, but let Ceph and corosync use the shared core too
  evenkeel.cluster.cpuset:
    reserved: 1 core
    units:
      ceph: reserved+shared
      corosync: shared

- name: Give every CPU back
  evenkeel.cluster.cpuset:
    state: absent
"""

RETURN = r"""
change_due:
  description: Whether there was something to change. Unlike C(changed), C(changed_when) leaves it alone.
  returned: success
  type: bool
units:
  description: Each running unit that is confined, with its CPUs.
  returned: success, and when units must be placed first
  type: dict
unplaced:
  description: The units that must be placed first.
  returned: when there are any
  type: list
  elements: str
kernel_arguments:
  description: The arguments for the next boot.
  returned: success
  type: list
  elements: str
reboot_required:
  description: Whether the kernel runs with other arguments.
  returned: success
  type: bool
preview:
  description: The outcome, as lines to show.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.cpuset.manage import manage_cpuset
from ..module_utils._cpu.entry import APPLY_OPTIONS, report
from ..module_utils._cpu.host import Host

ARGUMENTS = {
    **APPLY_OPTIONS,
    "system": {"type": "raw", "default": "reserved"},
    "user": {"type": "raw", "default": "reserved"},
    "units": {"type": "dict"},
    "interrupts": {"type": "raw", "default": "reserved"},
    "kernel_arguments": {"type": "list", "elements": "str"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    report(module, lambda options: manage_cpuset(Host(), options, module.check_mode))


if __name__ == "__main__":
    main()
