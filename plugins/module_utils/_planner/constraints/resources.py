"""The resources that can be balanced, and each node's share of them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..._sizes import GIB
from .capacity import column
from .compatibility import local_disks
from .model import Model

_GUEST_CONTENT = {"images", "rootdir"}


@dataclass
class Resource:
    name: str
    # For each unit.
    weight: np.ndarray
    home: np.ndarray
    # For each node.
    load: np.ndarray
    size: np.ndarray

    def loads(self, where: np.ndarray) -> np.ndarray:
        moved = np.flatnonzero(where != self.home)
        arriving, leaving = (
            np.bincount(nodes[moved] + 1, self.weight[moved], len(self.size) + 1)[1:] for nodes in (where, self.home)
        )
        return self.load + arriving - leaving

    def shares(self, where: np.ndarray) -> np.ndarray:
        """In percent. A node that has none of the resource reads 0."""
        return 100 * self.loads(where) / np.where(self.size > 0, self.size, np.inf)

    def spread(self, where: np.ndarray, nodes: np.ndarray) -> float:
        shares = self.shares(where)[nodes[self.size[nodes] > 0]]
        return float(np.ptp(shares)) if shares.size else 0.0


def measure(model: Model, name: str, basis: str) -> Resource:
    """`basis` is "used" or "configured". Only running guests count for memory and CPU."""
    demands, nodes = model.demands, model.nodes
    if name == "storage":
        weight, load, size = _local_storage(model, basis)
    elif name == "cpu":
        weight, load, size = demands.cpu, column(nodes, "cpu_used"), column(nodes, "cpus")
        if basis == "configured":
            weight, load = demands.vcpus, demands.by_node(demands.vcpus)
    else:
        weight, load, size = demands.memory, column(nodes, "memory_used") / GIB, column(nodes, "memory") / GIB
        if basis == "configured":
            weight = column(model.guests, "memory") * demands.running / GIB
            load = demands.by_node(weight)
    load = load.copy()
    for unit, node in sorted(set(model.inbound)):
        # A guest in flight is as good as there, or a second run would move its load again.
        for index in model.members(unit):
            if model.guests[index].migrating_to == nodes[node].name:
                load[[model.home[unit], node]] += -weight[index], weight[index]
    return Resource(name, model.by_unit(weight), model.home, load, size)


def _local_storage(model: Model, basis: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    storages = [
        {
            name: storage
            for name, storage in node.storages.items()
            if not storage.shared and (not storage.content or _GUEST_CONTENT.intersection(storage.content))
        }
        for node in model.nodes
    ]
    size = np.array([sum(storage.size for storage in found.values()) for found in storages], float) / GIB
    if basis == "configured":
        weight = np.array([sum(disk.size for disk in local_disks(guest)) for guest in model.guests], float) / GIB
        return weight, model.demands.by_node(weight), size
    # The API does not tell how full a thin disk is, so each is taken to be as full as its storage's average.
    promised: Counter[tuple[str, str]] = Counter()
    for guest in model.guests:
        for disk in local_disks(guest):
            promised[guest.node, disk.storage] += disk.size
    fill = {
        (node.name, name): min(1.0, storage.used / max(1, promised[node.name, name]))
        for node, found in zip(model.nodes, storages)
        for name, storage in found.items()
    }
    weight = np.array(
        [
            sum(disk.size * fill.get((guest.node, disk.storage), 0) for disk in local_disks(guest))
            for guest in model.guests
        ],
        float,
    )
    used = np.array([sum(storage.used for storage in found.values()) for found in storages], float)
    return weight / GIB, used / GIB, size
