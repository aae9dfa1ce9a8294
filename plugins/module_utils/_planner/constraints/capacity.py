"""The things that a node runs out of. Memory and storage are in GiB."""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from ..._model.cluster import Cluster, Disk, Guest, Node
from ..._model.policy import EVERY_NODE, Policy
from ..._sizes import GIB, format_size
from .compatibility import is_replicated, local_disks, target_storage

MEMORY, CPU, VCPUS, GUESTS = range(4)

MOVE_COST = 2.0
RESTART_COST = 16.0
# The API does not tell how much has changed since the last replication.
REPLICA_DELTA = 0.02


@dataclass
class Dimension:
    name: str
    # For each guest: the most that it needs on a target, and the least that it gives back at its source.
    takes: np.ndarray
    frees: np.ndarray
    # For each node.
    load: np.ndarray
    ceiling: np.ndarray


def column(items: list[Guest] | list[Node], attribute: str) -> np.ndarray:
    return np.fromiter(map(attrgetter(attribute), items), float, len(items))


def disk_to_copy(guest: Guest) -> int:
    return round(sum(_copied_size(guest, disk) for disk in local_disks(guest)))


def _copied_size(guest: Guest, disk: Disk) -> float:
    return disk.size * (REPLICA_DELTA if is_replicated(guest, disk) else 1)


class Demands:
    """What each guest weighs, what moving it costs, and every dimension that limits where it fits."""

    def __init__(self, cluster: Cluster, policy: Policy, homes: np.ndarray) -> None:
        self._nodes, self._guests, self._policy, self._homes = cluster.nodes, cluster.guests, policy, homes
        guests = cluster.guests
        self.running = column(guests, "running")
        self.memory = column(guests, "memory_used") * self.running / GIB
        self.cpu = column(guests, "cpu_used") * self.running
        self.vcpus = column(guests, "cpus") * self.running
        self.container = np.array([guest.type == "lxc" for guest in guests], bool)
        self._with_local_disks = [index for index, guest in enumerate(guests) if guest.disks and local_disks(guest)]
        self.cost = MOVE_COST + np.where(self.container, RESTART_COST * self.running, self.memory)
        self.copied = np.where(self.container, 0.0, self.memory)
        for index in self._with_local_disks:
            self.cost[index] += disk_to_copy(guests[index]) / GIB
            self.copied[index] += disk_to_copy(guests[index]) / GIB
        self.dimensions = [self._memory(), *self._processors(), self._head_count(), *self._storages(), *self._devices()]

    def by_node(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each guest for each node."""
        return np.bincount(self._homes + 1, values, len(self._nodes) + 1)[1:].astype(float)

    def _memory(self) -> Dimension:
        takes, frees = self.memory.copy(), self.memory.copy()
        for index, guest in enumerate(self._guests):
            if guest.memory_most is not None and guest.running:
                takes[index], frees[index] = guest.memory_most / GIB, (guest.memory_least or 0) / GIB
        reserves = {name.lower(): size for name, size in self._policy.memory_reserve.items()}
        reserve = np.array([reserves.get(node.name.lower(), reserves.get(EVERY_NODE, 0)) for node in self._nodes])
        size = column(self._nodes, "memory")
        ceiling = np.minimum(size * (self._policy.memory_ceiling / 100), size - reserve)
        if self._policy.shrink_cache:
            ceiling += column(self._nodes, "memory_reclaimable")
        return Dimension("memory", takes, frees, column(self._nodes, "memory_used") / GIB, ceiling / GIB)

    def _processors(self) -> list[Dimension]:
        threads, policy = column(self._nodes, "cpus"), self._policy
        unlimited = np.full(len(threads), np.inf)
        busy = threads * policy.cpu_ceiling / 100 if policy.cpu_ceiling else unlimited
        assigned = threads * policy.vcpu_ratio if policy.vcpu_ratio else unlimited
        return [
            Dimension("cpu", self.cpu, self.cpu, column(self._nodes, "cpu_used"), busy),
            Dimension("vcpus", self.vcpus, self.vcpus, self.by_node(self.vcpus), assigned),
        ]

    def _head_count(self) -> Dimension:
        heads = 1 - column(self._guests, "template")
        return Dimension("guests", heads, heads, self.by_node(heads), np.full(len(self._nodes), np.inf))

    def _storages(self) -> list[Dimension]:
        takes: dict[str, np.ndarray] = {}
        for index in self._with_local_disks:
            guest = self._guests[index]
            for disk in local_disks(guest):
                name = target_storage(guest, disk, self._policy)
                if name not in takes:
                    takes[name] = np.zeros(len(self._guests))
                takes[name][index] += _copied_size(guest, disk) / GIB
        dimensions = []
        for name, sizes in sorted(takes.items()):
            found = [node.storages.get(name) for node in self._nodes]
            used = np.array([storage.used if storage else 0 for storage in found]) / GIB
            size = np.array([storage.size if storage else np.inf for storage in found]) / GIB
            # A thin disk may give back almost nothing.
            frees = np.zeros_like(sizes)
            dimensions.append(
                Dimension(f"storage {name}", sizes, frees, used, size * self._policy.storage_ceiling / 100)
            )
        return dimensions

    def _devices(self) -> list[Dimension]:
        dimensions = []
        for name in sorted({name for guest in self._guests for name in guest.mappings}):
            needs = np.array([guest.mappings.count(name) for guest in self._guests]) * self.running
            count = np.array([(node.mappings or {}).get(name, np.inf) for node in self._nodes], float)
            dimensions.append(Dimension(f"mapping {name}", needs, needs, self.by_node(needs), count))
        return dimensions


def describe_shortfall(dimension: str, amount: float) -> str:
    """What a node lacks, said of the node."""
    if dimension == "cpu":
        return f"would pass its CPU ceiling by {amount:.1f} threads"
    if dimension == "vcpus":
        return f"would pass vcpu_ratio by {amount:g} vCPUs"
    if dimension.startswith("mapping "):
        return f"has no free device in the {dimension}"
    return f"lacks {format_size(amount * GIB)} of {dimension}"
