"""Split a machine into reserved, shared and exclusive CPUs, each of whole cores."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

from .._errors import EvenkeelError
from .lists import Cpus, format_cpus, parse_cpus
from .topology import UNKNOWN, Core, Topology, cpus_of

SETS = ("reserved", "shared", "exclusive")
PLAN_VERSION = 1

_COUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)\s*(%|cores?|cpus?|)", re.IGNORECASE | re.ASCII)


@dataclass
class Partition:
    reserved: Cpus
    shared: Cpus
    exclusive: Cpus
    notes: list[str] = field(default_factory=list)

    def lists(self) -> dict[str, str]:
        return {name: format_cpus(getattr(self, name)) for name in SETS}

    def resolve(self, value: object, what: str) -> Cpus:
        """Read a list in which the sets' names and `all` may stand, such as `shared,exclusive`."""
        named = {name: getattr(self, name) for name in SETS}
        named["all"] = self.reserved | self.shared | self.exclusive
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words = [word.strip() for word in text.lower().replace("+", ",").split(",")]
        numbers = parse_cpus([word for word in words if word not in named], f"{what} ({', '.join(named)} or a list)")
        cpus = numbers.union(*(named[word] for word in words if word in named))
        _require_online(cpus, named["all"], what)
        if not cpus:
            raise EvenkeelError(f"{what}: {text!r} holds no CPUs on this machine.")
        return cpus


def partition_from_options(topology: Topology, options: dict[str, Any]) -> Partition:
    """From a cpu_plan, checked again since it may be another machine's, or else from counts and lists."""
    given = options.get("cpu_plan")
    if not given:
        return plan_partition(topology, {name: options.get(name) for name in SETS}, options.get("near_nic"))
    if also := [name for name in SETS if options.get(name) is not None]:
        raise EvenkeelError(f"Give cpu_plan or {also[0]}, not both.")
    given = given.get("cpu_plan", given)
    if not isinstance(given, dict) or any(name not in given for name in SETS):
        raise EvenkeelError("cpu_plan must hold reserved, shared and exclusive, as the cpu_plan module returns them.")
    if given.get("version", PLAN_VERSION) != PLAN_VERSION:
        raise EvenkeelError(f"cpu_plan has version {given['version']}; this release reads version {PLAN_VERSION}.")
    return plan_partition(topology, {name: sorted(parse_cpus(given[name], f"cpu_plan.{name}")) for name in SETS})


def plan_partition(topology: Topology, wanted: dict[str, Any], near_nic: str | None = None) -> Partition:
    """Each wanted set is a count (4, `2 cores`, `5%`), a list (`0-1`, [0]), or None for its default."""
    counts = {name: found for name in SETS if (found := _COUNT.fullmatch(str(wanted.get(name)).strip()))}
    sets = {
        name: _checked_list(topology, wanted[name], name)
        for name in SETS
        if name not in counts and wanted.get(name) is not None
    }
    _require_disjoint(sets)
    rest = "exclusive" if wanted.get("exclusive") is None else "shared" if wanted.get("shared") is None else None
    taken = frozenset().union(*sets.values())
    free = [core for core in _housekeeping_order(topology, near_nic) if not core.cpus & taken]
    notes: list[str] = []
    for name in SETS:
        if name not in sets and name != rest:
            cores = _take(free[::-1] if name == "exclusive" else free, counts.get(name), name, topology, notes)
            sets[name] = cpus_of(cores)
            free = [core for core in free if not core.cpus & sets[name]]
    if rest:
        sets[rest] = cpus_of(free)
    elif free:
        raise EvenkeelError(
            f"CPUs {format_cpus(cpus_of(free))} are in no set. Leave out shared or exclusive, and it takes the rest."
        )
    if not sets["reserved"]:
        raise EvenkeelError("reserved holds no CPUs. A bare number is a count; for CPU 0 alone, write [0].")
    partition = Partition(sets["reserved"], sets["shared"], sets["exclusive"], notes)
    notes += _remarks(topology, partition)
    return partition


def _require_online(cpus: Cpus, online: Cpus, what: str) -> None:
    if not cpus <= online:
        raise EvenkeelError(
            f"{what}: CPUs {format_cpus(cpus - online)} are offline or absent. This machine has {format_cpus(online)}."
        )


def _checked_list(topology: Topology, value: object, name: str) -> Cpus:
    cpus = parse_cpus(value, name)
    _require_online(cpus, topology.online, name)
    whole = topology.whole_cores(cpus)
    if whole != cpus:
        raise EvenkeelError(
            f"{name}: {format_cpus(cpus)} splits a physical core, leaving out its sibling threads "
            f"{format_cpus(whole - cpus)}. Whole cores would be {format_cpus(whole)}."
        )
    return cpus


def _require_disjoint(sets: dict[str, Cpus]) -> None:
    for first in sets:
        for second in sets:
            if first < second and (both := sets[first] & sets[second]):
                raise EvenkeelError(f"CPUs {format_cpus(both)} are in both {first} and {second}.")


def _housekeeping_order(topology: Topology, near_nic: str | None) -> list[Core]:
    """Cores from the fittest for housekeeping to the fittest for exclusive use.

    The boot CPU leads, since the kernel keeps its tick and some interrupts there. Then one L3 group, node and socket
    fills before the next, which leaves the others whole.
    """
    nic_node = _nic_node(topology, near_nic)
    quiet = topology.isolated | topology.nohz_full
    first = topology.cores[0]
    return sorted(
        topology.cores,
        key=lambda core: (
            bool(core.cpus & quiet),
            core is not first,
            core.node == nic_node,
            not core.efficiency,
            (core.node != first.node, core.socket != first.socket, core.socket, core.node),
            (core.l3, core.id),
        ),
    )


def _nic_node(topology: Topology, name: str | None) -> int | None:
    if name and name not in topology.nics:
        raise EvenkeelError(
            f"near_nic: no network card {name}. This machine has: {', '.join(topology.nics) or 'none'}."
        )
    return topology.nics[name] if name else None


def _take(free: list[Core], count: re.Match | None, name: str, topology: Topology, notes: list[str]) -> list[Core]:
    amount, unit = (float(count[1]), count[2].lower()) if count else (1.0, "core")
    in_cores = unit.startswith("core")
    need = math.ceil(amount * len(topology.online) / 100 if unit == "%" else amount)
    cores: list[Core] = []
    have = 0
    for core in free:
        if have >= need:
            break
        cores.append(core)
        have += 1 if in_cores else len(core.cpus)
    if have < need:
        raise EvenkeelError(
            f"{name}: needs {need} of this machine's {'cores' if in_cores else 'CPUs'}, and {have} are left for it."
        )
    if have > need:
        notes.append(f"{name}: rounded up from {need} to {have} CPUs, to keep whole cores.")
    return cores


def _remarks(topology: Topology, partition: Partition) -> list[str]:
    notes = []
    if topology.hybrid:
        notes.append("Hybrid processor: every set is whole cores, and housekeeping prefers efficiency cores.")
    if topology.uneven_smt:
        notes.append(
            "Cores differ in their number of threads. Every set is whole cores, but the kubelet miscounts such cores: "
            "it cannot align pods to them, and can give a thread to two pods."
        )
    if UNKNOWN in topology.nodes and len(topology.nodes) > 1:
        notes.append(f"CPUs {format_cpus(topology.nodes[UNKNOWN])} are in no NUMA node.")
    if isolated := topology.isolated & (partition.reserved | partition.shared):
        notes.append(f"CPUs {format_cpus(isolated)} are isolated (isolcpus), so shared work is not balanced onto them.")
    if not partition.exclusive:
        notes.append("No CPUs are left for exclusive use.")
    return notes


def draw(topology: Topology, partition: Partition) -> list[str]:
    """A row for each L3 group of each NUMA node, a word for each core, and a letter for each thread."""
    letters = {cpu: name[0].upper() for name in SETS for cpu in getattr(partition, name)}
    rows: dict[tuple[int, int, int], list[Core]] = {}
    for core in topology.cores:
        rows.setdefault((core.socket, core.node, core.l3), []).append(core)
    table = []
    for (socket, node, l3), cores in sorted(rows.items()):
        label = "  ".join(f"{k} {v}" for k, v in (("socket", socket), ("node", node), ("L3", l3)) if v != UNKNOWN)
        for start in range(0, len(cores), 16):
            part = cores[start : start + 16]
            words = [(letters[c.id].lower() if c.efficiency else letters[c.id]) * len(c.cpus) for c in part]
            table.append((label, " ".join(words), format_cpus(cpus_of(part))))
    left, middle = (max(len(row[column]) for row in table) for column in (0, 1))
    key = [f"{name[0].upper()} {name} {cpus or 'none'}" for name, cpus in partition.lists().items()]
    key += ["lower case: efficiency cores"] if topology.hybrid else []
    return [f"{label:{left}}  {cores:{middle}}  {cpus}" for label, cores, cpus in table] + ["   ".join(key)]
