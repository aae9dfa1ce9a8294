#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_hold_info
short_description: List the holds in a Proxmox, Slurm or Kubernetes cluster
version_added: 0.1.0
description:
  - Lists who holds each node and why, the releases for a set time, and the drains and cordons that are not holds.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.holds
  - evenkeel.cluster.proxmox
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: It changes nothing.
options:
  node:
    description: List only this node. By default the whole cluster is listed.
    type: str
  owner:
    description: List only this owner's holds and releases.
    type: str
seealso:
  - module: evenkeel.cluster.node_hold
"""

EXAMPLES = r"""
- name: Find the Proxmox nodes that the health checks hold
  evenkeel.cluster.node_hold_info:
    platform: proxmox
    owner: health
  register: sick

- name: Show them
  ansible.builtin.debug:
    var: sick.summary
"""

RETURN = r"""
summary:
  description: Everything below, as one line each.
  returned: success
  type: list
  elements: str
  sample: ["pve2: held by admin: Fan 3 is being replaced"]
holds:
  description: The holds in force, each in the form of RV(evenkeel.cluster.node_hold#module:hold) with its C(node).
  returned: success
  type: list
  elements: dict
released:
  description: The releases for a set time, in the same form.
  returned: success
  type: list
  elements: dict
others:
  description: What else keeps nodes out of service, such as a person's drain or a cordon, as C(node) and C(reason).
  returned: success
  type: list
  elements: dict
offline:
  description: The Proxmox nodes that are offline, whose holds cannot be read.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule, env_fallback

from ..module_utils._errors import EvenkeelError
from ..module_utils._hold_options import argument_spec, keeper_for
from ..module_utils._holds.tasks import list_holds

OPTIONS = {"node": {"type": "str"}, "owner": {"type": "str"}}


def main() -> None:
    module = AnsibleModule({**argument_spec(env_fallback), **OPTIONS}, supports_check_mode=True)
    try:
        module.exit_json(**list_holds(keeper_for(module.params), module.params["node"], module.params["owner"]))
    except EvenkeelError as error:
        module.fail_json(msg=str(error), **error.details)


if __name__ == "__main__":
    main()
