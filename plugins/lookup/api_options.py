# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: api_options
short_description: The Proxmox API options that variables set for a role
description:
  - Gives the variable C(evenkeel_api), overlaid with those such as C(rebalance_api_host) that carry the role's name.
  - Options that no variable sets are left out, so a play's C(module_defaults) and C(PROXMOX_*) still supply them.
author: evenkeel.cluster contributors (!UNKNOWN)
options:
  _terms:
    description: The name of the role.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read the cluster that the rebalance role would
  module_defaults:
    evenkeel.cluster.cluster_info: "{{ lookup('evenkeel.cluster.api_options', 'rebalance') }}"
  evenkeel.cluster.cluster_info:
"""

RETURN = r"""
_raw:
  description: The options, as one mapping.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._proxmox.options import ENVIRONMENT


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        common = self._templar.template(variables.get("evenkeel_api")) or {}
        if not isinstance(common, Mapping):
            raise AnsibleLookupError("evenkeel_api must be a mapping of API options, such as api_host.")
        own = {name: self._templar.template(variables.get(f"{role}_{name}")) for role in terms for name in ENVIRONMENT}
        return [{**common, **{name: value for name, value in own.items() if value not in (None, "")}}]
