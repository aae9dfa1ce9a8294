#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Read all that decides where a Proxmox VE guest can run
description:
  - Reads a Proxmox VE 8 or 9 cluster into a snapshot, which the planning modules take as their C(cluster).
  - The snapshot holds sizes and use, CPU models, versions, storage, bridges, devices, locks, tags, pools, replication,
    HA groups and rules, maintenance, holds and migrations. It holds no secret, and no guest's notes or addresses.
  - Fails, naming the privilege, where the login sees only part of the cluster. C(PVEAuditor) on C(/) is enough.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.proxmox
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
    details: Sends only reads to Proxmox. O(dest) is written in check mode too, since previews plan from it.
  diff_mode:
    support: none
options:
  dest:
    description:
      - Save the snapshot to this file on the controller, instead of returning it.
      - The file is replaced in one step, and only its owner can read it. Its folder must exist.
      - The task never reports a change, since the cluster is only read.
    type: path
  temporary:
    description:
      - Where there is no O(dest), save the snapshot to a file that Ansible removes when the run ends.
      - For a large cluster this is far quicker than passing the snapshot through a variable.
    type: bool
    default: false
  history:
    description:
      - Where to replace single CPU samples with the mean of the last 15 minutes, and to read pressure.
      - V(auto) does so for every node, and for each guest whose load can change a plan, going by O(balance) and
        O(cpu_ceiling). V(always) does so for every running guest too, which takes one more request for each.
    type: str
    default: auto
    choices: [auto, always, never]
  balance:
    description: What the planner will balance. With V(cpu) among them, O(history=auto) reads every guest's history.
    type: list
    elements: str
    default: [memory]
  cpu_ceiling:
    description: The planner's CPU ceiling in percent, for O(history=auto). V(0) means that it has none.
    type: float
    default: 80
  parallel_requests:
    description: The most requests to have open at once, from 1 to 32.
    type: int
    default: 8
seealso:
  - module: evenkeel.cluster.rebalance_plan
"""

EXAMPLES = r"""
- name: Read the cluster that the PROXMOX_* variables name
  evenkeel.cluster.cluster_info:
  register: info

- name: List the running guests
  ansible.builtin.debug:
    msg: "{{ info.cluster.guests | selectattr('status', '==', 'running') | map(attribute='name') | list }}"

- name: Save a snapshot, to plan from it later
  evenkeel.cluster.cluster_info:
    history: always
    dest: cluster.json

- name: Read the cluster for a planner in this run, which takes snapshot.dest as its cluster
  evenkeel.cluster.cluster_info:
    temporary: true
  register: snapshot
"""

RETURN = r"""
cluster:
  description: The snapshot. Its fields are described in docs/formats.md.
  returned: unless it is saved to a file
  type: dict
dest:
  description: The full path of the saved snapshot.
  returned: when it is saved to a file
  type: str
summary:
  description: The cluster in a few figures.
  returned: success
  type: dict
  sample:
    name: lab
    identity: 5f0c2a9be1d4-90d1c3a7e2f8-0b6e44d19c07
    taken_at: 1790000000
    quorate: true
    nodes: 3
    nodes_online: 3
    guests: 40
    guests_running: 37
    unchecked: []
missing_privileges:
  description: What the login lacks.
  returned: when it sees only part of the cluster
  type: list
  elements: str
  sample: [VM.Audit on /vms]
"""
