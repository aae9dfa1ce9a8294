"""A machine's cores, and their form as the fact cpu_topology."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .._errors import EvenkeelError
from .lists import Cpus, format_cpus, parse_cpus

VERSION = 1
# For a CPU that the kernel puts in no NUMA node or L3 group. The fact says null.
UNKNOWN = -1


class Core(NamedTuple):
    cpus: Cpus
    socket: int
    node: int
    l3: int
    efficiency: bool = False

    @property
    def id(self) -> int:
        return min(self.cpus)


def cpus_of(cores: Iterable[Core]) -> Cpus:
    return frozenset(cpu for core in cores for cpu in core.cpus)


@dataclass
class Topology:
    cores: list[Core]
    offline: Cpus = frozenset()
    isolated: Cpus = frozenset()
    nohz_full: Cpus = frozenset()
    # MiB for every NUMA node, including those without CPUs.
    memory: dict[int, int] = field(default_factory=dict)
    nics: dict[str, int] = field(default_factory=dict)

    @cached_property
    def online(self) -> Cpus:
        return cpus_of(self.cores)

    @cached_property
    def nodes(self) -> dict[int, Cpus]:
        return self._grouped("node")

    @cached_property
    def sockets(self) -> dict[int, Cpus]:
        return self._grouped("socket")

    @cached_property
    def l3_groups(self) -> dict[int, Cpus]:
        return self._grouped("l3")

    @property
    def threads_per_core(self) -> int:
        """As the kubelet counts them: rounded down where cores differ."""
        return len(self.online) // len(self.cores)

    @property
    def uneven_smt(self) -> bool:
        return len({len(core.cpus) for core in self.cores}) > 1

    @property
    def hybrid(self) -> bool:
        return any(core.efficiency for core in self.cores)

    def whole_cores(self, cpus: Cpus) -> Cpus:
        return cpus_of(core for core in self.cores if core.cpus & cpus)

    def _grouped(self, level: str) -> dict[int, Cpus]:
        groups = defaultdict(list)
        for core in self.cores:
            groups[getattr(core, level)].append(core)
        return {key: cpus_of(groups[key]) for key in sorted(groups)}


def to_fact(topology: Topology) -> dict[str, Any]:
    def known(number: int) -> int | None:
        return None if number == UNKNOWN else number

    def listed(groups: dict[int, Cpus]) -> list[dict[str, Any]]:
        return [{"id": key, "cpus": format_cpus(cpus)} for key, cpus in groups.items() if key != UNKNOWN]

    return {
        "version": VERSION,
        "cpu_count": len(topology.online),
        "core_count": len(topology.cores),
        "threads_per_core": max(len(core.cpus) for core in topology.cores),
        "hybrid": topology.hybrid,
        **{name: format_cpus(getattr(topology, name)) for name in ("online", "offline", "isolated", "nohz_full")},
        "sockets": listed(topology.sockets),
        "l3_groups": listed(topology.l3_groups),
        "numa_nodes": [
            {"id": node, "cpus": format_cpus(topology.nodes.get(node, ())), "memory_mib": memory}
            for node, memory in sorted(topology.memory.items())
        ],
        "nics": {name: known(node) for name, node in topology.nics.items()},
        "cores": [
            {
                "cpus": format_cpus(core.cpus),
                "socket": core.socket,
                "node": known(core.node),
                "l3": known(core.l3),
                "type": "efficiency" if core.efficiency else "performance",
            }
            for core in topology.cores
        ],
    }


def from_fact(fact: dict[str, Any]) -> Topology:
    def number(value: Any) -> int:
        return UNKNOWN if value is None else int(value)

    if fact.get("version", VERSION) != VERSION:
        raise EvenkeelError(f"topology has version {fact['version']}; this release reads version {VERSION}.")
    try:
        cores = [
            Core(
                parse_cpus(core["cpus"], "topology"),
                int(core["socket"]),
                number(core.get("node")),
                number(core.get("l3")),
                core.get("type") == "efficiency",
            )
            for core in fact["cores"]
        ]
        topology = Topology(
            sorted(cores, key=lambda core: core.id),
            offline=parse_cpus(fact.get("offline"), "topology"),
            isolated=parse_cpus(fact.get("isolated"), "topology"),
            nohz_full=parse_cpus(fact.get("nohz_full"), "topology"),
            memory={int(node["id"]): int(node["memory_mib"]) for node in fact.get("numa_nodes", [])},
            nics={name: number(node) for name, node in fact.get("nics", {}).items()},
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise EvenkeelError(
            f"topology is not the cpu_topology fact from cpu_topology_facts ({type(error).__name__}: {error})."
        ) from None
    if not cores or sum(len(core.cpus) for core in cores) != len(topology.online):
        raise EvenkeelError("topology must have at least one core, and each CPU in only one.")
    return topology
