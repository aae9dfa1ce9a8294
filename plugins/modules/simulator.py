#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: simulator
short_description: Start or stop a simulated Proxmox VE cluster
description:
  - Serves a simulated Proxmox VE API over HTTPS on the controller's loopback address, to rehearse a playbook on.
  - The simulator records what its client does that is unsafe, such as overfilling a node or breaking a rule.
  - It ends with the C(ansible-playbook) run that started it, unless O(state_file) is set.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.attributes.controller
attributes:
  check_mode:
    support: full
    details: Starts and stops the simulator in check mode too, so that later tasks have a cluster to preview.
  diff_mode:
    support: none
options:
  state:
    description:
      - With V(started), a simulator that runs with the same options is left as it is, and any other is replaced.
      - Both states return what the simulator has seen so far.
    type: str
    choices: [started, stopped]
    default: started
  cluster:
    description:
      - A snapshot, or a saved reply of C(/cluster/resources), inline or as a path.
      - With neither this nor O(scenario), the cluster is the built-in demo.
    type: raw
  scenario:
    description: A cluster in the simulator's own format, inline or as the path of a YAML or JSON file.
    type: raw
  faults:
    description: Faults to inject, in place of any that the scenario lists. See C(docs/simulator.md).
    type: list
    elements: dict
  speed:
    description: Divides every delay, such as a migration or an HA cycle. Links carry 1 GiB a second at speed 1.
    type: float
    default: 20
  latency:
    description: Seconds added to each request.
    type: float
    default: 0
  read_only:
    description: Count any write as an unsafe act. The write is still carried out.
    type: bool
    default: false
  port:
    description: The port to listen on. V(0) takes any free one.
    type: int
    default: 0
  log:
    description:
      - Append each request to this file, as a line of JSON without passwords.
      - Falls back on E(EVENKEEL_SIMULATOR_LOG).
    type: path
  name:
    description: Tells apart several simulators in one run.
    type: str
    default: default
  state_file:
    description:
      - Let the simulator outlive this run. This JSON file then holds its RV(api), RV(env) and RV(commands).
      - It runs until it is stopped with the same O(state_file), the file is removed, or O(idle_timeout) passes.
    type: path
  idle_timeout:
    description: The simulator ends after so many seconds without a request.
    type: int
    default: 900
"""

EXAMPLES = r"""
- name: Start the demo cluster, where the first migration will fail
  evenkeel.cluster.simulator:
    faults:
      - kind: fail_migration
        cause: no space left on device
  register: simulator

- name: Read it, as any other task would
  evenkeel.cluster.cluster_info:
  environment: "{{ simulator.env }}"

- name: Stop it, and fail if anything unsafe was done
  evenkeel.cluster.simulator:
    state: stopped
  register: outcome
  failed_when: outcome.unsafe | length > 0
"""

RETURN = r"""
api:
  description: The API options that reach the simulator, for C(module_defaults). The token is not a real secret.
  returned: when started
  type: dict
env:
  description: The same as C(PROXMOX_*) variables, for C(environment).
  returned: when started
  type: dict
commands:
  description: For each node, a folder with stand-ins for C(pvesh) and C(ha-manager), to put on the C(PATH).
  returned: when started
  type: dict
unsafe:
  description: Each unsafe act, as a sentence.
  returned: when the simulator was running
  type: list
  elements: str
requests:
  description: How many requests it has taken.
  returned: when the simulator was running
  type: int
writes:
  description: How many of them were writes, logins aside.
  returned: when the simulator was running
  type: int
migrations:
  description: Each migration that started, with its C(vmid), C(source), C(target), C(by) and C(status).
  returned: when the simulator was running
  type: list
  elements: dict
nodes:
  description: For each node, its true C(memory_percent), the VMIDs of its C(guests), C(online) and C(maintenance).
  returned: when the simulator was running
  type: dict
"""
