# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_proxlb
short_description: Turn ProxLB's configuration into options for rebalance_plan
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - Converts a C(proxlb.yaml) once, so that the result can be kept in your variables. To go on reading the file on
    every run, use O(evenkeel.cluster.rebalance_plan#module:proxlb_config).
  - Nothing under C(proxmox_api) is returned, and no error quotes a value from the file.
options:
  _input:
    description: The text of the file, or the mapping that it holds.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Show what proxlb.yaml amounts to
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.file', 'proxlb.yaml') | evenkeel.cluster.from_proxlb }}"
"""

RETURN = r"""
_value:
  description: The conversion.
  type: dict
  contains:
    options:
      description: Options for M(evenkeel.cluster.rebalance_plan).
      type: dict
    notes:
      description: Each setting that has no counterpart, or that works differently here.
      type: list
      elements: str
"""

from typing import Any

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._proxlb import convert_settings
from ..plugin_utils._proxlb_file import parse_settings


def from_proxlb(config: Any) -> dict[str, Any]:
    with filter_errors():
        what = "from_proxlb"
        settings = parse_settings(config.encode(errors="replace"), what) if isinstance(config, str) else config
        options, notes = convert_settings(settings, what)
    return {"options": options, "notes": notes}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"from_proxlb": from_proxlb}
