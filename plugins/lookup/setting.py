# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: setting
short_description: The first of some variables that is not blank
description:
  - A survey gives every answer as text, and an empty text for a field that is left blank. This reads such variables.
author: evenkeel.cluster contributors (!UNKNOWN)
options:
  _terms:
    description: The names of the variables.
    type: list
    elements: str
    required: true
  default:
    description:
      - The value where none of them is set.
      - With a boolean here, a variable is read as a module reads a boolean option, and any other text is an error.
    type: raw
"""

EXAMPLES = r"""
- name: Show the rules that the drain role would keep
  ansible.builtin.debug:
    msg: "{{ lookup('evenkeel.cluster.setting', 'drain_rules', 'evenkeel_rules', default=[]) }}"
  when: lookup('evenkeel.cluster.setting', 'show_rules', default=true)
"""

RETURN = r"""
_raw:
  description: The value.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, default: Any = None, **kwargs: Any) -> list[Any]:
        for name in terms:
            value = self._templar.template(variables.get(name))
            if value in (None, ""):
                continue
            try:
                return [boolean(value) if isinstance(default, bool) else value]
            except TypeError:
                raise AnsibleLookupError(f"{name}: {str(value)[:60]!r} is neither true nor false.") from None
        return [default]
