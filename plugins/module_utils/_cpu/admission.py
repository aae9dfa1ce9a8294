"""Predict which pods the kubelet admits, on which CPUs, and why it refuses the others."""

from __future__ import annotations

import math
from itertools import combinations
from typing import Any

from .._errors import EvenkeelError
from .allocation import pick_cpus
from .lists import Cpus, format_cpus
from .policy import ACROSS_NUMA, BY_SOCKET, FULL_CORES, REFUSING_TOPOLOGY_POLICIES, STRICT, Policy
from .topology import Topology
from .workloads import Pod

# The kubelet tries every combination of NUMA nodes for these, and so must a prediction.
MAX_NODES_TO_ALIGN = 16
MAX_NODES_TO_SPREAD = 8


class Refusal(Exception):
    """Its arguments are the reason in the pod's status, and a sentence."""


def smt_objection(topology: Topology, reserved: Cpus, free: Cpus, count: int) -> str | None:
    """Why full-pcpus-only refuses a container, on admission and again at each restart."""
    if count % topology.threads_per_core:
        return f"{count} CPUs are not whole cores of {topology.threads_per_core} threads"
    if count > (usable := len(free - topology.whole_cores(reserved))):
        return f"it needs {count} CPUs, and {usable} are free on whole cores"
    return None


def predict(topology: Topology, reserved: Cpus, policy: Policy, keeper: int, pods: list[Pod]) -> dict[str, Any]:
    """Start and remove pods in order, beside a resident pod that requests `keeper` millicores."""
    limit = MAX_NODES_TO_SPREAD if ACROSS_NUMA in policy.options else MAX_NODES_TO_ALIGN
    if len(topology.nodes) > limit and (ACROSS_NUMA in policy.options or policy.topology_policy != "none"):
        raise EvenkeelError(f"workloads: with these policies, predictions are limited to {limit} NUMA nodes.")
    kubelet = _Kubelet(topology, reserved, policy, keeper)
    verdicts: list[dict[str, Any]] = []
    latest: dict[str, dict[str, Any]] = {}
    for pod in pods:
        if not pod.leaves:
            latest[pod.name] = kubelet.start(pod)
            verdicts.append(latest[pod.name])
        elif pod.name in latest:
            latest.pop(pod.name)["removed"] = True
            kubelet.running.pop(pod.name, None)
        else:
            raise EvenkeelError(f"workload {pod.name}: there is no earlier workload of that name to remove.")
    pool = format_cpus(kubelet.free() | (frozenset() if STRICT in policy.options else reserved))
    for verdict in verdicts:
        verdict["containers"] = [cpus or pool for cpus in verdict["containers"]]
        verdict["cpus"] = verdict["cpus"] or (pool if verdict["admitted"] else "")
    return {"workloads": verdicts, "shared_pool": pool}


class _Kubelet:
    def __init__(self, topology: Topology, reserved: Cpus, policy: Policy, keeper: int) -> None:
        self.topology = topology
        self.reserved = reserved
        self.policy = policy
        self.keeper = keeper
        self.running: dict[str, tuple[int, Cpus]] = {}

    def free(self) -> Cpus:
        return self.topology.online.difference(self.reserved, *(cpus for _, cpus in self.running.values()))

    def start(self, pod: Pod) -> dict[str, Any]:
        if pod.name in self.running:
            raise EvenkeelError(f"workload {pod.name}: that name is used twice.")
        verdict = {"name": pod.name, "removed": False}
        try:
            assigned = self._assign(pod)
            self._require_room(pod)
        except Refusal as refusal:
            reason, message = refusal.args
            outcome = {"admitted": False, "exclusive": False, "reason": reason, "message": message}
            return {**verdict, **outcome, "cpus": "", "containers": []}
        held = frozenset().union(*assigned)
        self.running[pod.name] = (pod.request, held)
        containers = [format_cpus(cpus) for cpus in assigned[-len(pod.containers) :]]
        outcome = {"admitted": True, "exclusive": bool(held), "reason": "", "message": ""}
        return {**verdict, **outcome, "cpus": format_cpus(held), "containers": containers}

    def _require_room(self, pod: Pod) -> None:
        allocatable = 1000 * len(self.topology.online - self.reserved)
        left = allocatable - self.keeper - sum(request for request, _ in self.running.values())
        if pod.request > left:
            kept = f"; {self.keeper}m is held to keep the shared pool" if self.keeper else ""
            raise Refusal("OutOfcpu", f"it requests {pod.request}m, and {left}m is left{kept}")

    def _assign(self, pod: Pod) -> list[Cpus]:
        if not pod.exclusive_request:
            return [frozenset()] * len(pod.containers)
        free = self.free()
        reusable: Cpus = frozenset()
        whole_pod = self.policy.topology_scope == "pod"
        near = self._aligned(free, reusable, pod.exclusive_request) if whole_pod else frozenset()
        assigned = []
        for requests, ends in ((pod.sidecars, False), (pod.init, True), (pod.containers, False)):
            for count in map(pod.exclusive, requests):
                if count and not whole_pod:
                    near = self._aligned(free, reusable, count)
                cpus = self._allocate(free, reusable, near, count) if count else frozenset()
                free -= cpus
                reusable = reusable | cpus if ends else reusable - cpus
                assigned.append(cpus)
        return assigned

    def _allocate(self, free: Cpus, reusable: Cpus, near: Cpus, count: int) -> Cpus:
        options = self.policy.options
        if FULL_CORES in options and (objection := smt_objection(self.topology, self.reserved, free, count)):
            raise Refusal("SMTAlignmentError", objection)
        usable = free | reusable
        if count > len(usable):
            raise Refusal("UnexpectedAdmissionError", f"it needs {count} exclusive CPUs, and {len(usable)} are free")
        cpus = pick_cpus(self.topology, options, usable & near, min(count, len(usable & near))) if near else near
        return cpus | pick_cpus(self.topology, options, usable - cpus, count - len(cpus)) if len(cpus) < count else cpus

    def _aligned(self, free: Cpus, reusable: Cpus, count: int) -> Cpus:
        """The CPUs that the topology manager would have the container take first."""
        name = self.policy.topology_policy
        if name == "none":
            return frozenset()
        nodes, preferred = self._best_hint(free | reusable, reusable, count)
        if name in REFUSING_TOPOLOGY_POLICIES and not (preferred and (name == "restricted" or len(nodes) == 1)):
            where = "one NUMA node" if name == "single-numa-node" else "the fewest NUMA nodes that could hold them"
            raise Refusal("TopologyAffinityError", f"{count} CPUs are not free within {where}")
        cpus = frozenset().union(*(self.topology.nodes[node] for node in nodes))
        if BY_SOCKET in self.policy.options:
            return frozenset().union(*(socket for socket in self.topology.sockets.values() if socket & cpus))
        return cpus

    def _best_hint(self, usable: Cpus, reusable: Cpus, count: int) -> tuple[tuple[int, ...], bool]:
        """The best set of NUMA nodes: preferred, then narrowest, then lowest as a bit mask."""
        nodes = self.topology.nodes
        room = {node: len(cpus & usable) for node, cpus in nodes.items()}
        needed = {node for node, cpus in nodes.items() if cpus & reusable}
        ideal = _fewest([len(cpus) for cpus in nodes.values()], count)
        fallback: tuple[int, ...] = ()
        for width in range(_fewest(list(room.values()), count), len(nodes) + 1):
            fitting = [c for c in combinations(nodes, width) if sum(map(room.__getitem__, c)) >= count]
            for hint in sorted(filter(needed.issubset, fitting), key=lambda hint: hint[::-1]):
                if width == ideal or self._on_fewest_sockets(hint, ideal):
                    return hint, True
                fallback = fallback or hint
            if fallback and BY_SOCKET not in self.policy.options:
                break
        return fallback, False

    def _on_fewest_sockets(self, hint: tuple[int, ...], ideal: int) -> bool:
        if BY_SOCKET not in self.policy.options:
            return False
        nodes_per_socket = len(self.topology.nodes) // len(self.topology.sockets)
        sockets = {core.socket for core in self.topology.cores if core.node in hint}
        return len(sockets) == math.ceil(ideal / nodes_per_socket)


def _fewest(sizes: list[int], count: int) -> int:
    """How many of these it takes to hold `count`: all of them, if they cannot."""
    total = 0
    for number, size in enumerate(sorted(sizes, reverse=True), 1):
        total += size
        if total >= count:
            return number
    return len(sizes)
