"""Decide the CPUs of each systemd unit.

A unit can never run outside its slice's CPUs. So when one is given others, its slice is widened to include them, and
the slice's other units are confined one by one instead. Nothing has to restart.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..._errors import EvenkeelError
from ..cgroups import CGROUPS, is_populated
from ..host import Host
from ..lists import Cpus, format_cpus, parse_cpus
from ..partition import Partition
from ..systemd import show_units

# Heavy or deadline-bound work that lives under system.slice, and must be placed by name.
FAMILIES = {
    "ceph": ("ceph*@*.service",),
    "corosync": ("corosync.service",),
    "slurm": ("slurmd.service", "*slurmstepd.scope"),
    "docker": ("docker.service", "docker-*.scope"),
}
_SUFFIXES = (".service", ".scope", ".slice", ".socket", ".mount", ".swap")
_PATTERN = re.compile(r"[\w:@\\*?][\w:@.\\*?-]{0,254}", re.ASCII)


@dataclass
class Unit:
    name: str
    # The slices above it, nearest first.
    slices: list[str]
    # Only while it runs.
    cgroup: str | None
    allowed: Cpus
    affinity: Cpus
    transient: bool


def survey(host: Host, names: list[str]) -> dict[str, Unit]:
    """The units that run or are enabled, and those of `names` that exist."""
    running = _running(host, CGROUPS)
    wants = [f"/etc/systemd/system/{name}" for name in host.names("/etc/systemd/system") if name.endswith(".wants")]
    enabled = [name for folder in wants for name in host.names(folder) if name.endswith(".service")]
    wanted = sorted(name for name in {*running, *enabled, *names} if "@." not in name)
    units = {}
    for shown in show_units(host, wanted, "LoadState", "Slice", "AllowedCPUs", "CPUAffinity", "Transient").values():
        if shown["LoadState"] == "loaded" or shown["Id"] in running:
            name = shown["Id"]
            allowed, affinity = (parse_cpus(shown[key], name) for key in ("AllowedCPUs", "CPUAffinity"))
            transient = shown["Transient"] == "yes"
            units[name] = Unit(name, _lineage(shown["Slice"]), running.get(name), allowed, affinity, transient)
    return units


def _running(host: Host, folder: str) -> dict[str, str]:
    found = {}
    for name in host.folders(folder):
        if name.endswith(_SUFFIXES) and "kubepods" not in name and is_populated(host, f"{folder}/{name}"):
            found[name.removeprefix("_")] = f"{folder}/{name}"
            if name.endswith(".slice"):
                found.update(_running(host, f"{folder}/{name}"))
    return found


def _lineage(slice_name: str) -> list[str]:
    parts = slice_name.removesuffix(".slice").split("-") if slice_name not in ("", "-.slice") else []
    return ["-".join(parts[:length]) + ".slice" for length in range(len(parts), 0, -1)]


def requested_patterns(partition: Partition, units: dict[Any, Any]) -> dict[str, Cpus]:
    """Patterns and their CPUs. Later ones win, so families come first and exact names last."""
    families: dict[str, Cpus] = {}
    patterns: dict[str, Cpus] = {}
    for typed, where in units.items():
        key = str(typed).strip()
        if not _PATTERN.fullmatch(key):
            raise EvenkeelError(f"units: {key!r} is not a unit's name or a pattern.")
        if "kubepods" in key:
            raise EvenkeelError(f"units: confining {key} would take CPUs from pods that the kubelet gave them to.")
        cpus = partition.resolve(where, f"units: {key}")
        if key.lower() in FAMILIES:
            families.update(dict.fromkeys(FAMILIES[key.lower()], cpus))
        else:
            patterns[(key if key.endswith((*_SUFFIXES, "*")) else f"{key}.service").replace("@.", "@*.")] = cpus
    return {**families, **dict(sorted(patterns.items(), key=lambda item: is_exact(item[0])))}


def is_exact(pattern: str) -> bool:
    return not set("*?") & set(pattern)


def match_units(units: dict[str, Unit], patterns: dict[str, Cpus]) -> dict[str, Cpus]:
    return {name: cpus for pattern, cpus in patterns.items() for name in units if fnmatchcase(name, pattern)}


def assign(units: dict[str, Unit], wishes: dict[str, Cpus]) -> dict[str, Cpus]:
    """The AllowedCPUs of every unit that needs one, so that each runs on its own wish or its nearest slice's."""
    assigned = dict(wishes)
    for name, cpus in wishes.items():
        for parent in units[name].slices:
            limit = limit_of(parent, wishes, _lineage(parent)[1:])
            if limit and not cpus <= limit:
                assigned[parent] = assigned.get(parent, limit) | cpus
    for unit in units.values():
        limit = limit_of(unit.name, wishes, unit.slices)
        if limit and unit.slices and assigned.get(unit.slices[0], limit) != limit and not unit.transient:
            assigned.setdefault(unit.name, unit.allowed if unit.allowed and unit.allowed < limit else limit)
    return assigned


def limit_of(name: str, wishes: dict[str, Cpus], slices: list[str]) -> Cpus | None:
    return next((wishes[each] for each in (name, *slices) if each in wishes), None)


def unplaced(units: dict[str, Unit], wishes: dict[str, Cpus], named: dict[str, Cpus], online: Cpus) -> dict[str, str]:
    """The units that it would be wrong to confine unasked, each with the key to place it by."""
    found = {}
    for unit in units.values():
        limit = limit_of(unit.name, wishes, unit.slices)
        if limit is None or limit >= online:
            continue
        if unit.name in named and unit.affinity and not unit.affinity & limit:
            raise EvenkeelError(
                f"units: {unit.name} has CPUAffinity={format_cpus(unit.affinity)}, "
                f"and could not start on CPUs {format_cpus(limit)}."
            )
        if unit.name in wishes:
            continue
        family = next((key for key, globs in FAMILIES.items() if any(fnmatchcase(unit.name, g) for g in globs)), None)
        own = unit.affinity or unit.allowed
        if family and not any(parent in named for parent in unit.slices):
            found[unit.name] = family
        elif own and not own <= limit and not own >= online:
            found[unit.name] = unit.name
    return found
