#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cpu_topology_facts
short_description: Read a host's CPU topology
description:
  - Reads cores, threads, sockets, NUMA nodes, L3 groups, core types, offline and isolated CPUs,
    and the NUMA node of each network card from sysfs.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  sysroot:
    description: A folder that holds a copy of another machine's C(sys), to read in place of this host's.
    type: path
    default: /
"""

EXAMPLES = r"""
- name: Read the topology
  evenkeel.cluster.cpu_topology_facts:

- name: Show its size
  ansible.builtin.debug:
    msg: "{{ cpu_topology.cpu_count }} CPUs on {{ cpu_topology.core_count }} cores"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    cpu_topology:
      description:
        - C(online), C(offline), C(isolated) and C(nohz_full) are CPU lists.
        - C(cores) gives each core's C(cpus), C(socket), C(node), C(l3) and C(type).
        - C(sockets), C(numa_nodes) and C(l3_groups) give each one's C(id) and C(cpus).
        - C(nics) maps network cards to NUMA nodes. What the kernel does not say is null.
      type: dict
    cpu_managers:
      description: What hands out CPUs on this host, of V(systemd), V(kubelet) and V(proxmox).
      type: list
      elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.entry import report
from ..module_utils._cpu.facts import gather_facts
from ..module_utils._cpu.host import Host

ARGUMENTS = {"sysroot": {"type": "path", "default": "/"}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    report(module, lambda options: {"ansible_facts": gather_facts(Host(options["sysroot"] or "/"))})


if __name__ == "__main__":
    main()
