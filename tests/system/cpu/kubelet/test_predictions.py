"""Predictions beside the real kubelet. CI runs a slice; EVENKEEL_THOROUGH=1 runs them all."""

import json
import os
import random

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.kubelet.checkpoint import Checkpoint
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import parse_cpus
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.plan import make_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import to_fact
from support.cpu import machine, options_for
from support.cpu_guest import CHECKPOINT, DROP_IN, THOROUGH
from support.cpu_sequences import SETTINGS, sequence
from support.guest import wait_for


@pytest.mark.parametrize("group", range(len(SETTINGS)) if THOROUGH else [2])
def test_admissions(node, modules, group):
    modules.run("kubelet_cpu", version="1.34", pause_image="localhost/busybox:test", **SETTINGS[group])
    for seed in range(5 * group, 5 * group + 5):
        # Starting containers is slow, so most sequences are judged by the checkpoint.
        check_sequence(node, SETTINGS[group], sequence(random.Random(seed)), runs=seed == 12)
        node.clear()


def check_sequence(node, settings, workloads, runs):
    options = options_for("cpu_plan", topology=to_fact(machine()), workloads=workloads, **settings)
    verdicts = make_plan(None, options)["cpu_plan"]["workloads"]
    reasons = {}
    for workload in workloads:
        if workload.get("state") == "absent":
            node.remove(workload["name"])
        else:
            reasons[workload["name"]] = node.offer(runs, **workload)

    assert reasons == {verdict["name"]: verdict["reason"] for verdict in verdicts}, workloads
    node.wait_for_cpus({v["name"]: v["containers"] for v in verdicts if v["admitted"] and not v["removed"]}, runs)


STRICT, FULL = "strict-cpu-reservation", "full-pcpus-only"
# Settings before and after (reserved CPUs and options, or None for no policy), an exclusive pod's size,
# a CPU to take offline, and whether the kubelet is known to start.
CHANGES = {
    "strict on": (("0-1",), ("0-1", STRICT), 0, None, False),
    "none to static": (None, ("0-1",), 0, None, False),
    "static to none": (("0-1",), None, 0, None, False),
    "reserve a free CPU": (("0-1",), ("0-1,6",), 2, None, True),
    "reserve an assigned CPU": (("0-1",), ("0-2",), 2, None, False),
    "strict off": (("0-1", STRICT), ("0-1",), 0, None, False),
    "strict list grows": (("0-1", STRICT), ("0-3", STRICT), 0, None, False),
    "strict list shrinks": (("0-3", STRICT), ("0-1", STRICT), 0, None, False),
    "a CPU goes offline": (("0-1", STRICT), ("0-1", STRICT), 0, 7, False),
    "full cores on": (("0-1", STRICT), ("0-1", STRICT, FULL), 2, None, True),
    "the pool is empty": (("0-1", STRICT), ("0-1", STRICT), 6, None, False),
}


def configure(guest, settings):
    document = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    if settings:
        document.update(cpuManagerPolicy="static", reservedSystemCPUs=settings[0])
        document.update(cpuManagerPolicyOptions=dict.fromkeys(settings[1:], "true"))
    guest.write(DROP_IN, json.dumps(document))


@pytest.mark.parametrize("change", list(CHANGES) if THOROUGH else ["strict on"])
def test_checkpoints(node, guest, change):
    """These write the settings by hand and may leave the kubelet down, so they come last."""
    before, after, pod, offline, starts = CHANGES[change]
    guest.run(f"systemctl stop kubelet; rm -f {CHECKPOINT} /etc/kubernetes/manifests/*")
    guest.write("/etc/default/kubelet", f"KUBELET_EXTRA_ARGS=--config-dir={os.path.dirname(DROP_IN)}\n")
    configure(guest, before)
    assert node.restart()
    if pod:
        assert node.offer(runs=False, name="exclusive", cpu=pod) == ""
        wait_for(lambda: "entries" in node.checkpoint(), "the assignment")
    state = node.checkpoint()
    pods = {uid: list(map(parse_cpus, held.values())) for uid, held in state.get("entries", {}).items()}
    checkpoint = Checkpoint(state["policyName"], parse_cpus(state["defaultCpuSet"]), pods)
    reserved, *options = after or [""]
    objection = checkpoint.objection(bool(after), STRICT in options, parse_cpus(reserved), machine().online - {offline})

    configure(guest, after)
    try:
        if offline:
            guest.run(f"echo 0 >/sys/devices/system/cpu/cpu{offline}/online")
        assert node.restart() == (objection is None) == starts
    finally:
        guest.run("systemctl stop kubelet; echo 1 >/sys/devices/system/cpu/cpu7/online")
