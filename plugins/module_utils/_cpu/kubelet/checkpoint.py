"""The CPU manager's checkpoint, and whether the kubelet will start with it."""

from __future__ import annotations

import json

from ..._errors import EvenkeelError
from ..host import Host
from ..lists import Cpus, format_cpus, parse_cpus

CPU_STATE = "cpu_manager_state"
MEMORY_STATE = "memory_manager_state"
EMPTY_POOL = "its shared pool is empty"


class Checkpoint:
    def __init__(self, policy: str, pool: Cpus, pods: dict[str, list[Cpus]], whole_pods: Cpus = frozenset()) -> None:
        self.policy = policy
        self.pool = pool
        self.pods = pods
        # What pods hold as a whole, from 1.36. Their containers may cover only a part of it.
        self.whole_pods = whole_pods

    def objection(self, static: bool, strict: bool, reserved: Cpus, online: Cpus) -> str | None:
        """Why the kubelet would refuse to start with this checkpoint."""
        if self.policy != ("static" if static else "none"):
            return f"it was written under the policy {self.policy}" if self.policy else "it is damaged"
        if not static or not (self.pool or self.pods or self.whole_pods):
            return None
        held = self.whole_pods.union(*(cpus for containers in self.pods.values() for cpus in containers))
        if strict and (inside := reserved & self.pool):
            return f"its shared pool holds CPUs {format_cpus(inside)}, which are strictly reserved"
        if not strict and self.pool and (outside := reserved - self.pool):
            return f"its shared pool lacks the reserved CPUs {format_cpus(outside)}"
        expected = online - reserved if strict else online
        if self.pool & held or self.pool | held != expected:
            return f"it covers CPUs {format_cpus(self.pool | held)}, and the kubelet expects {format_cpus(expected)}"
        return None if self.pool else EMPTY_POOL


def read_checkpoint(host: Host, folder: str) -> Checkpoint | None:
    path = f"{folder}/{CPU_STATE}"
    text = host.read(path)
    if text is None:
        return None
    try:
        state = json.loads(text)
    except ValueError:
        return Checkpoint("", frozenset(), {})
    try:
        # From 1.37 the outer fields are only a partial copy, for older kubelets.
        state = json.loads(state["data"]) if "data" in state else state
        entries = state.get("entries") or {}
        pods = {uid: [parse_cpus(cpus, path) for cpus in containers.values()] for uid, containers in entries.items()}
        whole_pods = parse_cpus([pod.get("cpuSet", "") for pod in (state.get("podEntries") or {}).values()], path)
        return Checkpoint(state["policyName"], parse_cpus(state["defaultCpuSet"], path), pods, whole_pods)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise EvenkeelError(f"{path} is in a form that this release does not know.") from None
