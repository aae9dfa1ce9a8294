"""Which CPUs the kubelet's static policy picks for a container. It follows kubelet 1.34, quirks included."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

from .lists import Cpus
from .policy import ACROSS_CORES, ACROSS_NUMA, BY_L3, FULL_CORES
from .topology import Core, Topology, cpus_of


def pick_cpus(topology: Topology, options: frozenset[str], free: Cpus, count: int) -> Cpus:
    """The caller has checked that enough are free."""
    if ACROSS_NUMA in options:
        step = topology.threads_per_core if FULL_CORES in options else 1
        if count and count % step == 0 and (spread := _spread_over_nodes(topology, free, count, step)):
            return spread
    return _Packing(topology, free, count).run(options)


class _Packing:
    def __init__(self, topology: Topology, free: Cpus, count: int) -> None:
        self.topology = topology
        self.free = set(free)
        self.need = count
        self.taken: set[int] = set()
        self.nodes_outside = len(topology.sockets) >= len(topology.nodes)
        self.outer, self.inner = (
            (topology.nodes, topology.sockets) if self.nodes_outside else (topology.sockets, topology.nodes)
        )

    def run(self, options: frozenset[str] = frozenset()) -> Cpus:
        self._take_whole([self.outer[key] for key in self._outer_order()], sockets=not self.nodes_outside)
        self._take_whole([self.inner[key] for key in self._inner_order()], sockets=self.nodes_outside)
        if BY_L3 in options:
            self._take_l3_groups()
        if ACROSS_CORES not in options and self.need > 0:
            # On a machine whose cores differ, this mistakes half-used cores for free ones.
            threads = self.topology.threads_per_core
            self._take_fitting([core.cpus for core in self._cores() if len(core.cpus & self.free) == threads])
        if self.need > 0:
            units = (
                [self.topology.sockets[key] for key in self._socket_order()]
                if ACROSS_CORES in options
                else [core.cpus for core in self._cores()]
            )
            self._take(frozenset([cpu for unit in units for cpu in sorted(unit & self.free)][: self.need]))
        return frozenset(self.taken)

    def node_order(self) -> list[int]:
        return self._outer_order() if self.nodes_outside else self._inner_order()

    def _socket_order(self) -> list[int]:
        return self._inner_order() if self.nodes_outside else self._outer_order()

    def _outer_order(self) -> list[int]:
        return self._fullest_first(self.outer, self.free)

    def _inner_order(self) -> list[int]:
        return self._nested(self.inner, [self.outer[key] for key in self._outer_order()])

    def _nested(self, units: dict[int, Cpus], parents: list[Cpus]) -> list[int]:
        return list(dict.fromkeys(key for parent in parents for key in self._fullest_first(units, self.free & parent)))

    def _fullest_first(self, units: dict[int, Cpus], touching: set[int]) -> list[int]:
        keys = [key for key, cpus in units.items() if not cpus.isdisjoint(touching)]
        return sorted(keys, key=lambda key: (len(units[key] & self.free), key))

    def _cores(self) -> list[Core]:
        rank = {key: place for place, key in enumerate(self._inner_order())}
        ranked = [
            (rank[core.socket if self.nodes_outside else core.node], len(free), place, core)
            for place, core in enumerate(self.topology.cores)
            if (free := core.cpus & self.free)
        ]
        return [row[-1] for row in sorted(ranked)]

    def _take(self, cpus: Cpus) -> None:
        self.taken |= cpus
        self.free -= cpus
        self.need -= len(cpus)

    def _take_fitting(self, units: list[Cpus]) -> None:
        for unit in units:
            if len(unit) <= self.need:
                self._take(unit)

    def _take_whole(self, units: list[Cpus], sockets: bool = False) -> None:
        # A socket counts as free when the average socket's number of CPUs is free in it.
        average = len(self.topology.online) // len(self.topology.sockets)
        self._take_fitting([unit for unit in units if len(unit & self.free) == (average if sockets else len(unit))])

    def _l3_order(self) -> list[Cpus]:
        nodes = [self.topology.nodes[key] for key in self.node_order()]
        return [self.topology.l3_groups[key] for key in self._nested(self.topology.l3_groups, nodes)]

    def _take_l3_groups(self) -> None:
        threads = self.topology.threads_per_core
        for group in self._l3_order():
            if self.need >= len(self.topology.online) // len(self.topology.l3_groups):
                self._take_whole(self._l3_order())
            if self.need <= 0:
                return
            usable = group & self.free
            cores = [core for core in self.topology.cores if core.cpus & usable][: math.ceil(self.need / threads)]
            cpus = sorted(cpus_of(cores) & usable)
            if self.need % 2 and threads > 1 and len(cpus) > self.need:
                cpus.pop()
            if len(cpus) == self.need:
                self._take(frozenset(cpus))


def _spread_over_nodes(topology: Topology, free: Cpus, count: int, step: int) -> Cpus | None:
    """Equal shares from the fewest nodes that can give them, leaving the nodes' free counts most even."""
    room = {node: len(topology.nodes[node] & free) for node in _Packing(topology, free, count).node_order()}
    steps_per_node = math.ceil(math.ceil(len(topology.online) / step) / len(topology.nodes))
    for width in range(math.ceil(count / step / steps_per_node), min(count // step, len(room)) + 1):
        ways = _ways_to_share(room, width, count, step)
        if best := min(ways, key=lambda portions: _unevenness(room, portions), default=None):
            taken: Cpus = frozenset()
            for node, portion in best:
                taken |= _Packing(topology, (topology.nodes[node] & free) - taken, portion).run()
            return taken
    return None


def _ways_to_share(room: dict[int, int], width: int, count: int, step: int) -> Iterator[list[tuple[int, int]]]:
    share = count // width // step * step
    extra_steps = (count - share * width) // step
    for nodes in combinations([node for node in room if room[node] >= share], width):
        shares = [(node, share) for node in nodes]
        if not extra_steps:
            yield shares
            continue
        spare = {node: steps for node in nodes if (steps := (room[node] - share) // step)}
        for size in range(len(spare), 0, -1):
            for givers in combinations(spare, size):
                turns = [node for turn in range(extra_steps) for node in givers if turn < spare[node]]
                if len(turns) >= extra_steps:
                    yield shares + [(node, step) for node in turns[:extra_steps]]


def _unevenness(room: dict[int, int], portions: list[tuple[int, int]]) -> int:
    """The total left is the same every way, so the sum of squares ranks them as the standard deviation does."""
    left = dict(room)
    for node, portion in portions:
        left[node] -= portion
    return sum(number * number for number in left.values())
