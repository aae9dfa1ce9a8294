#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: health_agent
short_description: Install or remove the evenkeel-health agent
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - Installs the agent and its configuration, which is validated on the host before the old one is replaced.
  - It can write the units of a systemd timer, but starts nothing. The C(health_checks) role does both.
extends_documentation_fragment:
  - evenkeel.cluster.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  state:
    description: Whether the agent is installed. Removing it leaves a hold in place, with a warning.
    type: str
    choices: [present, absent]
    default: present
  checks:
    description: The checks, as for M(evenkeel.cluster.health_info).
    type: list
    elements: dict
  baseline_from:
    description: The host that the baseline describes. A baseline from it that is already installed is kept.
    type: str
  baseline:
    description: A new baseline, as M(evenkeel.cluster.health_info) returns it.
    type: list
    elements: dict
  platform:
    description: Where to hold a sick node, V(slurm), V(kubernetes) or V(proxmox). Without one, nothing is ever held.
    type: str
  node:
    description: This host's name on the platform. By default it is found from the host name.
    type: str
  fail_after:
    description: Failures in a row of one check that make the node sick. The default is 2.
    type: str
  pass_after:
    description: Passing runs in a row that release it. The default is 3.
    type: str
  max_relapses:
    description:
      - At this many relapses within the window, the node stays held for a person. The default is 3, and 0 is never.
    type: str
  relapse_window:
    description: How long relapses count. The default is 24h.
    type: str
  max_held:
    description: The storm guard, as a share or a number of nodes that the checks may hold. The default is 25%.
    type: str
  timeout:
    description: The deadline of each check that sets none. The default is 5s.
    type: str
  run_timeout:
    description: The deadline of a whole run, at least 25 s above that of any check. The default is 55s.
    type: str
  method:
    description: How to hold in Slurm, V(reservation) (the default) or V(drain).
    type: str
  slurm_conf:
    description: Slurm's configuration, where scontrol does not find it.
    type: str
  scontrol:
    description: The scontrol program, where it is not on the standard path.
    type: str
  kubeconfig:
    description: The kubeconfig on the node.
    type: str
  context:
    description: The context in it.
    type: str
  evict:
    description: V(true) also evicts a held Kubernetes node's pods, within their disruption budgets.
    type: str
  environment:
    description: Variables for the programs that the agent runs.
    type: dict
  textfile:
    description: A C(.prom) file to write for node_exporter's textfile collector.
    type: str
  trigger:
    description: What starts the agent. It is validated against that, and the role sets it up.
    type: str
    choices: [timer, slurm, none]
    default: timer
  interval:
    description: The time between runs. Slurm allows up to 18 hours.
    type: str
    default: 60s
  verify:
    description:
      - Before anything is replaced, look the node up on the platform and run the checks once. Turn it off to build an
        image.
    type: bool
    default: true
  prefix:
    description: The agent goes into C(sbin) and C(lib) under this folder.
    type: str
    default: /usr/local
  config_file:
    description: Where its configuration goes.
    type: str
    default: /etc/evenkeel/health.json
  state_dir:
    description: Where it keeps its state. The default is C(/var/lib/evenkeel).
    type: str
  unit_dir:
    description: With O(trigger=timer), the folder to write the timer's units to. The role also removes them.
    type: str
"""

EXAMPLES = r"""
- name: Install the agent, to be run by cron
  evenkeel.cluster.health_agent:
    trigger: none
    checks:
      - {type: space, path: /, min_free: 100MiB}

- name: Remove it
  evenkeel.cluster.health_agent:
    state: absent
"""

RETURN = r"""
program:
  description: The agent's path.
  returned: success
  type: str
checks:
  description: Each check's result, as from M(evenkeel.cluster.health_info). Empty without O(verify).
  returned: with O(state=present)
  type: list
  elements: dict
interval:
  description: O(interval) in seconds.
  returned: with O(state=present)
  type: int
units_changed:
  description: Whether a unit in O(unit_dir) changed, so that systemd must reload it.
  returned: with O(state=present)
  type: bool
has_timer:
  description: Whether the timer's unit is in O(unit_dir), perhaps from an earlier trigger.
  returned: with O(state=present)
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import EvenkeelError
from ..module_utils._health.deploy import install, remove

ARGUMENT_SPEC = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "checks": {"type": "list", "elements": "dict"},
    "baseline_from": {"type": "str"},
    "baseline": {"type": "list", "elements": "dict"},
    "platform": {"type": "str"},
    "node": {"type": "str"},
    "fail_after": {"type": "str"},
    "pass_after": {"type": "str", "no_log": False},
    "max_relapses": {"type": "str"},
    "relapse_window": {"type": "str"},
    "max_held": {"type": "str"},
    "timeout": {"type": "str"},
    "run_timeout": {"type": "str"},
    "method": {"type": "str"},
    "slurm_conf": {"type": "str"},
    "scontrol": {"type": "str"},
    "kubeconfig": {"type": "str"},
    "context": {"type": "str"},
    "evict": {"type": "str"},
    "environment": {"type": "dict"},
    "textfile": {"type": "str"},
    "trigger": {"type": "str", "choices": ["timer", "slurm", "none"], "default": "timer"},
    "interval": {"type": "str", "default": "60s"},
    "verify": {"type": "bool", "default": True},
    "prefix": {"type": "str", "default": "/usr/local"},
    "config_file": {"type": "str", "default": "/etc/evenkeel/health.json"},
    "state_dir": {"type": "str"},
    "unit_dir": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    try:
        result = (install if module.params["state"] == "present" else remove)(module.params, module.check_mode)
    except (EvenkeelError, OSError) as error:
        module.fail_json(msg=str(error))
    for warning in result.pop("warnings"):
        module.warn(warning)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
