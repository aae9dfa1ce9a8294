# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: plan_preview
short_description: Show a plan as text
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - The text that the planning modules print, for a mail, a chat message or a ticket.
  - It is at most 100 columns wide. Of a large plan it shows 32 nodes and 100 moves, with those that restart a
    container or copy a disk first in line, and counts the rest.
options:
  _input:
    description: A plan, a planning module's registered result, or the path of a plan saved as JSON.
    type: raw
    required: true
seealso:
  - plugin: evenkeel.cluster.plan_report
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Keep the preview for the change ticket
  ansible.builtin.copy:
    content: "{{ planned.plan | evenkeel.cluster.plan_preview }}"
    dest: plan.txt
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The preview.
  type: str
"""

from typing import Any

from ..module_utils._model.loading import load_plan
from ..plugin_utils._filters import filter_errors
from ..plugin_utils._preview import render_preview


def plan_preview(plan: Any) -> str:
    with filter_errors():
        return render_preview(load_plan(plan))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"plan_preview": plan_preview}
