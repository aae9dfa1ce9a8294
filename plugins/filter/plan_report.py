# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: plan_report
short_description: Show a plan as an HTML page
version_added: 0.1.0
author: evenkeel.cluster contributors (!UNKNOWN)
description:
  - One page with each node's load before and after, every move with its reason, what stays and why, the distance
    from the lower bound, and an estimate of the time.
  - The page loads nothing and runs no script, so it can be mailed or archived.
    The role C(evenkeel.cluster.report) writes it to a file.
options:
  _input:
    description: A plan, a planning module's registered result, or the path of a plan saved as JSON.
    type: raw
    required: true
  bandwidth:
    description:
      - What one migration copies in a second, for the estimate. A bare number is MiB.
      - The default suits a network of 10 Gbit/s. For 1 Gbit/s, give V(110MiB).
    type: str
    default: 1GiB
seealso:
  - plugin: evenkeel.cluster.plan_preview
    plugin_type: filter
"""

EXAMPLES = r"""
- name: Write the report, for a migration network of 1 Gbit/s
  ansible.builtin.copy:
    content: "{{ planned.plan | evenkeel.cluster.plan_report(bandwidth='110MiB') }}"
    dest: plan.html
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The page.
  type: str
"""

from typing import Any

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.loading import load_plan
from ..module_utils._sizes import parse_size
from ..plugin_utils._filters import filter_errors
from ..plugin_utils._report import render_report


def plan_report(plan: Any, bandwidth: Any = "1GiB") -> str:
    with filter_errors():
        rate = parse_size(str(bandwidth).strip().removesuffix("/s"), "bandwidth")
        if not rate:
            raise EvenkeelError("bandwidth: it must be more than 0.")
        return render_report(load_plan(plan), rate)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"plan_report": plan_report}
