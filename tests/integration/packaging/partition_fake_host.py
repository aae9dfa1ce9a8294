"""Partition a stand-in host and undo it. Run as a script, by the Python that is under test."""

import sys
from pathlib import Path

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.cpuset.manage import manage_cpuset
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.drift import find_drift
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.guests.manage import manage_guests
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.kubelet.manage import manage_kubelet
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._host_yaml import call_with_parsing
from support.cpu import options_for
from support.cpu_host import fake_qm, kubeadm

WORK = {"kubelet_cpu": manage_kubelet, "cpuset": manage_cpuset, "guest_affinity": manage_guests}


def changes(module, state):
    options = options_for(module, state=state)
    return call_with_parsing(lambda parsed: WORK[module](host, {**options, "parsed": parsed}, False))["changed"]


host = kubeadm(Path(sys.argv[1]))
host.programs["qm"] = fake_qm(host)
host.put({"/etc/pve/qemu-server/100.conf": "cores: 2\n", "/proc/irq/default_smp_affinity": "ff"})
assert all(changes(module, "present") for module in WORK)
assert not any(changes(module, "present") for module in WORK)
assert find_drift(host.root) == []
assert all(changes(module, "absent") for module in WORK)
