#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cpu_drift_info
short_description: Find processes and interrupts on the wrong CPUs
description:
  - Compares the host with the partition that M(evenkeel.cluster.cpuset), M(evenkeel.cluster.kubelet_cpu)
    and M(evenkeel.cluster.guest_affinity) applied. Fails if they applied none.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options: {}
"""

EXAMPLES = r"""
- name: Look for drift
  evenkeel.cluster.cpu_drift_info:
  register: audit
  failed_when: audit is failed or audit.drift | length > 0
"""

RETURN = r"""
drift:
  description: One sentence for each difference.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.drift import find_drift
from ..module_utils._cpu.entry import report

ARGUMENTS: dict = {}


def main() -> None:
    report(AnsibleModule(ARGUMENTS, supports_check_mode=True), lambda options: {"drift": find_drift()})


if __name__ == "__main__":
    main()
