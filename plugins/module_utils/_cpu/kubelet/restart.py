"""What a restart would do. The kubelet admits every running pod afresh when it starts, and kills those it refuses."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._errors import EvenkeelError
from ..admission import smt_objection
from ..cgroups import pod_cgroups
from ..host import Host
from ..policy import FULL_CORES, REFUSING_TOPOLOGY_POLICIES, STRICT
from ..topology import Topology
from .checkpoint import CPU_STATE, MEMORY_STATE, Checkpoint, read_checkpoint
from .documents import Document
from .installation import Installation
from .keeper import Keeper
from .settings import allocatable_millicores, is_static, policy_of, reserved_cpus


class Setup(NamedTuple):
    config: Document
    keeper: Keeper


class RunningPod(NamedTuple):
    uid: str
    name: str
    guaranteed: bool
    # The most that its cgroup's weight can stand for: up to 26m above the true request.
    millicores: int


@dataclass
class Forecast:
    # Why the CPU checkpoint does not survive, if it does not.
    objection: str | None = None
    stale_files: set[str] = field(default_factory=set)
    # Harm that a drain and fresh checkpoints avoid.
    risks: list[str] = field(default_factory=list)
    # Harm that only fewer pods avoid.
    overflow: str | None = None

    @property
    def drain_reasons(self) -> list[str]:
        return self.risks + ([self.overflow] if self.overflow else [])


def running_pods(host: Host) -> list[RunningPod]:
    logs = (name.split("_") for name in host.names("/var/log/pods"))
    names = {parts[2]: f"{parts[0]}/{parts[1]}" for parts in logs if len(parts) == 3}
    pods = []
    for cgroup in pod_cgroups(host):
        uid = cgroup.rpartition("pod")[2].removesuffix(".slice").replace("_", "-")
        weight = host.peek(f"{cgroup}/cpu.weight")
        if not weight and host.exists(cgroup):
            raise EvenkeelError(f"{cgroup} has no cpu.weight, so the pod's CPU request is not known.")
        shares = int(weight or 0) * 262142 // 9999 + 2
        millicores = 0 if "besteffort" in cgroup else math.ceil(shares * 1000 / 1024)
        pods.append(RunningPod(uid, names.get(uid, uid), bool(millicores) and "burstable" not in cgroup, millicores))
    return pods


def forecast(host: Host, kubelet: Installation, topology: Topology, before: Setup, after: Setup) -> Forecast:
    pods = [pod for pod in running_pods(host) if pod.uid not in (before.keeper.uid, after.keeper.uid)]
    guaranteed = [pod for pod in pods if pod.guaranteed]
    checkpoint = read_checkpoint(host, kubelet.state_folder)
    policy = policy_of(after.config)
    result = Forecast(overflow=_overflow(topology, pods, before, after))
    if checkpoint:
        reserved = reserved_cpus(after.config, topology)
        static = is_static(after.config)
        result.objection = checkpoint.objection(static, STRICT in policy.options, reserved, topology.online)
    if result.objection:
        result.stale_files.add(CPU_STATE)
    if result.objection or not checkpoint:
        whole = [pod for pod in guaranteed if pod.millicores >= 1000]
        result.risks += _naming(whole, "the checkpoint must be started afresh, which can move or kill")
    elif FULL_CORES in policy.options:
        killed = _refused_again(topology, after.config, checkpoint, pods)
        result.risks += _naming(killed, f"with {FULL_CORES}, a restart would kill")
    if _differ(before, after, {"memoryManagerPolicy": "None", "reservedMemory": []}):
        result.stale_files.add(MEMORY_STATE)
        result.risks += _naming(guaranteed, "the memory manager starts afresh, which can kill")
    alignment = {"topologyManagerPolicy": "none", "topologyManagerScope": "container"}
    if policy.topology_policy in REFUSING_TOPOLOGY_POLICIES and _differ(before, after, alignment):
        result.risks += _naming(guaranteed, f"the topology policy {policy.topology_policy} can kill")
    return result


def _differ(before: Setup, after: Setup, defaults: Document) -> bool:
    return any((before.config.get(key) or usual) != (after.config.get(key) or usual) for key, usual in defaults.items())


def _naming(pods: list[RunningPod], harm: str) -> list[str]:
    more = f" and {len(pods) - 5} more" if len(pods) > 5 else ""
    return [f"{harm} {', '.join(pod.name for pod in pods[:5])}{more}"] if pods else []


def _refused_again(
    topology: Topology, config: Document, checkpoint: Checkpoint, pods: list[RunningPod]
) -> list[RunningPod]:
    """The check for whole free cores runs again without crediting the CPUs that the container holds."""
    reserved = reserved_cpus(config, topology)
    free = checkpoint.pool - reserved
    return [
        pod
        for pod in pods
        if any(smt_objection(topology, reserved, free, len(cpus)) for cpus in checkpoint.pods.get(pod.uid, []))
    ]


def _overflow(topology: Topology, pods: list[RunningPod], before: Setup, after: Setup) -> str | None:
    """A static pod that does not fit evicts others, and so does a smaller allocatable."""
    old, new = (allocatable_millicores(setup.config, topology) for setup in (before, after))
    had, room = old - before.keeper.millicores, new - after.keeper.millicores
    requested = sum(pod.millicores for pod in pods)
    if room < had and requested > room:
        return f"pods request about {requested}m of CPU, and {room}m will be left for them"
    # A starting kubelet admits by the allocatable that the last one reported: at our restart, and at a rollback.
    certain = min(old, new) - max(before.keeper.millicores, after.keeper.millicores)
    if certain < had and requested > certain:
        return (
            f"pods request about {requested}m of CPU, and only {max(certain, 0)}m is certain while the allocatable "
            "CPU and the shared pool's pod both change (change one in each run to avoid this)"
        )
    limit = int(after.config.get("maxPods") or 110)
    if after.keeper.uid and not before.keeper.uid and len(pods) >= limit:
        return f"the node runs its limit of {limit} pods, and the shared pool's pod would evict one"
    return None
