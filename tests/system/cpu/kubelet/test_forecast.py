"""Seeded changes under running pods: whatever kubelet_cpu does without a drain must kill none of them."""

import random

import pytest

from support.cpu_guest import thorough
from support.cpu_sequences import sequence

CHOICES = [
    [{"reserved": reserved, "shared": shared} for reserved, shared in [(2, 2), (2, 4), (4, 2), ("4-5", 2)]],
    [{"strict_reservation": on} for on in (True, False)],
    [{"protect_shared_pool": on} for on in (True, False)],
    [{"full_pcpus_only": on} for on in (False, False, True)],
    [{"topology_policy": name} for name in ("none", "best-effort", "restricted", "single-numa-node")],
    [{"topology_scope": name} for name in ("container", "pod")],
    [{"memory_policy": name} for name in ("none", "static")],
]


def fill(node, chance, exclusive):
    """Run pods until the node is nearly full, and return their containers. Exclusive ones rule out most changes."""
    pods = [pod for pod in sequence(chance) if "state" not in pod] if exclusive else []
    pods += [{"name": f"filler{size}", "qos": "burstable", "cpu": f"{size}m"} for size in (2500, 1200, 600)]
    return {pod["name"]: node.containers(pod["name"]) for pod in pods if not node.offer(**pod)}


# Under seed 7 every change needs a drain.
@thorough
@pytest.mark.parametrize("seed", [seed for seed in range(12) if seed != 7])
def test_a_change_that_needs_no_drain_kills_no_pod(node, modules, seed):
    chance = random.Random(seed)
    settings = {key: value for choice in CHOICES for key, value in chance.choice(choice).items()}
    modules.run("kubelet_cpu", **settings)
    containers = fill(node, chance, exclusive=seed % 3)
    restarts = 0
    for _ in range(30):
        wanted = settings | chance.choice(chance.choice(CHOICES)) | chance.choice(chance.choice(CHOICES))
        forecast = modules.attempt("kubelet_cpu", check_mode=True, **wanted)
        if forecast["drain_required"] or not forecast["restart_required"]:
            continue
        modules.run("kubelet_cpu", **wanted)
        # A kill is reported late, but by the time that a newer pod has come and gone.
        node.offer(name="later", qos="besteffort")
        node.containers("later")
        node.remove("later")
        assert {name: node.containers(name) for name in containers} == containers, (settings, wanted)
        settings, restarts = wanted, restarts + 1
        if restarts == 3:
            break
    assert restarts and containers
