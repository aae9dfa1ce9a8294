#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: health_info
short_description: Run health checks on a host and report the results
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - Runs checks with the same code as the C(evenkeel-health) agent, which need not be installed.
  - Nothing is held or released, and the agent's counts do not move. A failed check does not fail the task.
extends_documentation_fragment:
  - evenkeel.cluster.attributes
attributes:
  check_mode:
    support: full
    details: The checks run in check mode too, commands among them.
  diff_mode:
    support: N/A
options:
  checks:
    description:
      - Each check is a mapping with a C(type) and that type's options. The guide C(docs/health-checks.md) lists them.
      - Any check also takes C(name), C(action) (V(hold) or V(warn)), C(timeout), C(fail_after) and C(hosts).
      - Without this option and O(baseline), the installed agent's checks are run.
    type: list
    elements: dict
  timeout:
    description: The deadline of each of O(checks) that sets none.
    type: str
    default: 5s
  baseline:
    description: Also return checks which say that a node has the CPUs, memory, mounts, links and GPUs of this one.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Check a node
  evenkeel.cluster.health_info:
    checks:
      - {type: mount, path: /, options: rw}
      - {type: space, path: /, min_free: 100MiB}
      - {type: load, max_5m: 2, per: core, action: warn}
  register: health
  failed_when: not health.healthy

- name: Describe a healthy node as checks
  evenkeel.cluster.health_info:
    baseline: true
  register: reference
"""

RETURN = r"""
checks:
  description: Each check's result, in the order given.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The check's name.
      type: str
    type:
      description: The check's type.
      type: str
    status:
      description: V(pass), V(warn), or V(fail) for a failure that counts towards a hold.
      type: str
    message:
      description: What the check saw, on one line.
      type: str
    seconds:
      description: How long it took.
      type: float
healthy:
  description: Whether no check has the status V(fail).
  returned: success
  type: bool
baseline:
  description: Checks that describe this host.
  returned: with O(baseline=true)
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import EvenkeelError
from ..module_utils._health import agent, values
from ..module_utils._health.baseline import derive_baseline
from ..module_utils._health.checks.catalog import DEFAULT_TIMEOUT, read_checks
from ..module_utils._health.config import CONFIG_FILE, load_config
from ..module_utils._health.host import Host

ARGUMENT_SPEC = {
    "checks": {"type": "list", "elements": "dict"},
    "timeout": {"type": "str", "default": "5s"},
    "baseline": {"type": "bool", "default": False},
}


def inspect(checks: list[Any] | None, timeout: str, baseline: bool) -> dict[str, Any]:
    chosen, environment = [], {}
    if checks is not None:
        given = values.read_options({"timeout": timeout}, {"timeout": values.duration}, "health_info")
        chosen = read_checks(checks, given.get("timeout", DEFAULT_TIMEOUT))
    elif not baseline:
        try:
            config = load_config(CONFIG_FILE)
        except FileNotFoundError:
            raise EvenkeelError(f"Give checks, since no agent is installed here ({CONFIG_FILE}).") from None
        chosen, environment = config.checks, config.environment
    agent.use_environment(environment)
    results = agent.observe(chosen) if chosen else []
    answer = {"checks": results, "healthy": all(result["status"] != "fail" for result in results)}
    return {**answer, "baseline": derive_baseline(Host())} if baseline else answer


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    try:
        module.exit_json(changed=False, **inspect(**module.params))
    except (EvenkeelError, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
