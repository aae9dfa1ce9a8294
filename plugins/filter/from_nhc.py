# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_nhc
short_description: Convert LBNL NHC's nhc.conf to health checks
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - Turns each line into checks for M(evenkeel.cluster.health_info) and the C(health_checks) role. Nothing is run.
  - Lines that do not convert are reported by number, and gathered in one check that runs the site's NHC on them with
    its own marking off.
options:
  _input:
    description: The text of the file, up to 1 MiB and 10,000 checks, which may come to 4 MiB.
    type: str
    required: true
  hostname:
    description:
      - The node's name, for lines that use C($HOSTNAME) or a variable that is set for some hosts only.
      - Targets do not need it. They become the C(hosts) option of each check.
    type: str
  program:
    description: The site's NHC, on the nodes.
    type: str
    default: nhc
  timeout:
    description: How long the site's NHC may take.
    type: str
    default: 30s
  keep_actions:
    description: Leave lines that have an action, such as restarting a service, to NHC instead of dropping the action.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: See what converts
  ansible.builtin.debug:
    msg: "{{ (lookup('ansible.builtin.file', 'nhc.conf') | evenkeel.cluster.from_nhc).report }}"
"""

RETURN = r"""
_value:
  description: The checks, and what became of each line.
  type: dict
  contains:
    checks:
      description: The checks.
      type: list
      elements: dict
    converted:
      description: The numbers of the lines that were converted.
      type: list
      elements: int
    unconverted:
      description: The C(line), C(text) and C(reason) of each line that was not.
      type: list
      elements: dict
    dropped:
      description: Likewise for each action that was dropped.
      type: list
      elements: dict
    notes:
      description: Likewise for settings, and for checks whose meaning changes.
      type: list
      elements: dict
    report:
      description: All of that as lines to read.
      type: list
      elements: str
"""

from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._nhc.convert import convert


def from_nhc(
    text: str, hostname: str = "", program: str = "", timeout: object = "", keep_actions: object = False
) -> Any:
    if not isinstance(text, str):
        raise AnsibleFilterError(f"from_nhc takes the text of nhc.conf, not a {type(text).__name__}.")
    with filter_errors():
        return convert(text, hostname, boolean(keep_actions or False), program=program, timeout=timeout)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"from_nhc": from_nhc}
