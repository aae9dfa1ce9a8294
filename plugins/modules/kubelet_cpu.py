#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_cpu
short_description: Set the kubelet's static CPU policy
description:
  - Writes the static policy, the reserved CPUs and the policy options where upgrades of kubeadm, k3s and RKE2
    leave them alone. Other settings are kept, and a combination that would not start is refused.
  - Restarts the kubelet only on change, waits until it is healthy, and goes back if it is not.
  - Fails without changing anything if a restart would harm running pods. The role of the same name can drain first.
  - Needs root, systemd and cgroup v2.
author: evenkeel.cluster contributors (!UNKNOWN)
extends_documentation_fragment:
  - evenkeel.cluster.attributes
  - evenkeel.cluster.cpu
  - evenkeel.cluster.cpu.apply
  - evenkeel.cluster.cpu.policy
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  memory_policy:
    description: The memory manager's policy. With V(static), C(reservedMemory) is worked out for you.
    type: str
    choices: [none, static]
  path:
    description:
      - The file to write, either the kubelet's main configuration or a C(.conf) drop-in.
      - If left out, a drop-in of our own.
    type: path
  service:
    description: The systemd service, if it is not one of kubelet, k3s, k3s-agent, rke2-server and rke2-agent.
    type: str
  version:
    description:
      - The kubelet's version, such as V(1.34). The program is asked if left out.
      - With O(path), on a host that has no kubelet service, the files are written and nothing else is done.
    type: str
  pause_image:
    description: The image of the resident pod. If left out, the sandbox image of containerd or CRI-O.
    type: str
  drained:
    description: The node has been drained, so go on with a change that needs it.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for the kubelet to be healthy.
    type: int
    default: 300
  parsed:
    description: For internal use. The host's YAML files, as parsed on the controller.
    type: dict
"""

EXAMPLES = r"""
- name: Keep pods off one core, and keep another for ordinary pods
  evenkeel.cluster.kubelet_cpu:
    reserved: 1 core
    shared: 1 core

- name: Take the settings out again
  evenkeel.cluster.kubelet_cpu:
    state: absent
"""

RETURN = r"""
change_due:
  description: Whether there was something to change. Unlike C(changed), C(changed_when) leaves it alone.
  returned: success
  type: bool
restart_required:
  description: Whether the change restarts the kubelet.
  returned: success
  type: bool
checkpoint_survives:
  description: Whether the kubelet would start with its old checkpoint. If not, the checkpoint is removed.
  returned: success
  type: bool
drain_required:
  description: Whether the restart would harm running pods.
  returned: success, and when that stops the change
  type: bool
drain_reasons:
  description: What the restart would do, and to which pods.
  returned: success, and when that stops the change
  type: list
  elements: str
allocatable_millicores:
  description: The node's allocatable CPU after the change.
  returned: success
  type: int
shared_pool_millicores:
  description: The part of it that the resident pod requests.
  returned: success
  type: int
installer:
  description: V(kubeadm), V(k3s), V(rke2), V(other), or V(none) where only files are written.
  returned: success
  type: str
version:
  description: The kubelet's version.
  returned: success
  type: str
node:
  description: The node's name in Kubernetes.
  returned: success
  type: str
path:
  description: The file that holds the settings.
  returned: success
  type: str
healthy:
  description: Whether the kubelet came up again with its old settings.
  returned: when it did not come up with the new ones
  type: bool
preview:
  description: The outcome, as lines to show.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cpu.entry import APPLY_OPTIONS, POLICY_OPTIONS, report
from ..module_utils._cpu.host import Host
from ..module_utils._cpu.kubelet.manage import manage_kubelet

ARGUMENTS = {
    **APPLY_OPTIONS,
    **POLICY_OPTIONS,
    "memory_policy": {"type": "str", "choices": ["none", "static"]},
    "path": {"type": "path"},
    "service": {"type": "str"},
    "version": {"type": "str"},
    "pause_image": {"type": "str"},
    "drained": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 300},
    "parsed": {"type": "dict"},
}


class Module(AnsibleModule):
    def log(self, msg: str, log_args: Any = None) -> None:
        """Ansible logs a module's options on the host, and `parsed` holds whole files, with any secrets in them."""
        if not self.params.get("parsed"):
            super().log(msg, log_args)


def main() -> None:
    module = Module(ARGUMENTS, supports_check_mode=True)
    report(module, lambda options: manage_kubelet(Host(), options, module.check_mode))


if __name__ == "__main__":
    main()
