"""Confine units with drop-ins for the next boot and set-property for now, then read back what the kernel did."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._errors import EvenkeelError
from ..cgroups import effective_cpus, is_populated
from ..edits import Edits, diff_entry
from ..host import Host
from ..lists import Cpus, format_cpus, parse_cpus
from ..partition import Partition
from ..systemd import drop_in_path
from . import units as rules

ROOTS = {"system.slice": "system", "init.scope": "system", "user.slice": "user"}
SETTLE_SECONDS = 20


class Confinement:
    """With no partition, every unit gets back the CPUs that it had."""

    def __init__(
        self, host: Host, edits: Edits, partition: Partition | None, options: dict[str, Any], old: dict[str, Any]
    ) -> None:
        self.host = host
        patterns = rules.requested_patterns(partition, options.get("units") or {}) if partition else {}
        self.units = rules.survey(host, [*ROOTS, *old, *filter(rules.is_exact, patterns)])
        # Judge each unit by its own setting, not by the one that we gave it.
        self.own = {
            name: replace(unit, allowed=parse_cpus(old[name]["previous"])) if name in old else unit
            for name, unit in self.units.items()
        }
        self.named = rules.match_units(self.own, patterns)
        self.wishes: dict[str, Cpus] = {}
        if partition:
            roots = {name: partition.resolve(options[key] or "reserved", key) for name, key in ROOTS.items()}
            self.wishes = {**{name: cpus for name, cpus in roots.items() if name in self.units}, **self.named}
            self._refuse_unplaced(partition.resolve("all", "all"))
        self.assigned = rules.assign(self.own, self.wishes)
        self.released = [name for name in old if name not in self.assigned]
        typed = {pattern for family in rules.FAMILIES.values() for pattern in family}
        self.unmatched = [p for p in patterns if p not in typed and not rules.match_units(self.own, {p: frozenset()})]
        for name in [*self.assigned, *self.released]:
            edits.put(drop_in_path(name), _drop_in(name, self.assigned[name]) if name in self.assigned else None)
        self.due = [name for name in self.assigned if self._is_due(name)]
        self.due += [name for name in self.released if name in self.units and self.units[name].cgroup]

    def _refuse_unplaced(self, online: Cpus) -> None:
        if waiting := rules.unplaced(self.own, self.wishes, self.named, online):
            example = ", ".join(f"{key}: shared" for key in dict.fromkeys(waiting.values()))
            raise EvenkeelError(
                f"Confining the system would also confine {', '.join(waiting)}. Say where they go: reserved, shared, "
                f"exclusive, all or a list. For example, units: {{{example}}}. "
                f"These running units would be confined: {', '.join(self.affected())}.",
                unplaced=list(waiting),
                units=self.affected(),
            )

    def _is_due(self, name: str) -> bool:
        unit, cpus = self.units[name], self.assigned[name]
        return unit.allowed != cpus or bool(unit.cgroup and effective_cpus(self.host, unit.cgroup) != cpus)

    def affected(self) -> dict[str, str]:
        """Each running service or scope that is confined, with its CPUs."""
        running = (unit for unit in self.units.values() if unit.cgroup and not unit.name.endswith(".slice"))
        limits = {unit.name: rules.limit_of(unit.name, self.wishes, unit.slices) for unit in running}
        return {name: format_cpus(cpus) for name, cpus in limits.items() if cpus}

    def record(self) -> dict[str, Any]:
        return {
            name: {
                "cpus": format_cpus(cpus),
                "wanted": format_cpus(rules.limit_of(name, self.wishes, self.own[name].slices) or cpus),
                "previous": format_cpus(self.own[name].allowed),
            }
            for name, cpus in self.assigned.items()
        }

    def diff(self) -> list[dict[str, str]]:
        running = {name: cgroup for name in self.due if (cgroup := self.units[name].cgroup)}
        before = "".join(f"{name}: {format_cpus(effective_cpus(self.host, path))}\n" for name, path in running.items())
        after = "".join(f"{name}: {format_cpus(self._target(name)) or 'not confined'}\n" for name in running)
        return [diff_entry("effective CPUs", before, after)] if before != after else []

    def _target(self, name: str) -> Cpus:
        return self.assigned.get(name) or self.own[name].allowed

    def apply(self, every: Cpus) -> None:
        # An empty value does not release a slice; only the full list does.
        self._set({name: self._target(name) or every for name in self.due})
        deadline = time.monotonic() + SETTLE_SECONDS
        while problem := self._problem(every):
            if time.monotonic() > deadline:
                raise EvenkeelError(problem)
            time.sleep(0.2)

    def undo(self, every: Cpus) -> None:
        self._set({name: self.units[name].allowed or every for name in self.due})

    def _set(self, wanted: dict[str, Cpus]) -> None:
        for name, cpus in wanted.items():
            if not self.units[name].cgroup:
                continue
            # A unit may end meanwhile. For the others, reading back tells whether it worked.
            with suppress(EvenkeelError):
                self.host.run("systemctl", "set-property", "--runtime", "--", name, f"AllowedCPUs={format_cpus(cpus)}")
            # Our drop-in is the one source. But a transient unit has no other file to keep its own setting in.
            folder = "transient" if self.own[name].transient else "system.control"
            if not (self.own[name].transient and self.own[name].allowed):
                self.host.write(f"/run/systemd/{folder}/{name}.d/50-AllowedCPUs.conf", None)
        self.host.run("systemctl", "daemon-reload")

    def _problem(self, every: Cpus) -> str | None:
        for name in [*self.assigned, *self.released]:
            cgroup = self.units[name].cgroup if name in self.units else None
            if not cgroup or not is_populated(self.host, cgroup):
                continue
            actual = effective_cpus(self.host, cgroup)
            above = effective_cpus(self.host, cgroup.rpartition("/")[0])
            wanted = self.assigned.get(name) or (self._target(name) or every) & above or above
            if actual != wanted:
                return (
                    f"{name} should run on CPUs {format_cpus(wanted)}, but the kernel gives it {format_cpus(actual)}. "
                    "Another drop-in, or a limit on its slice, is in the way."
                )
        return None


def _drop_in(unit: str, cpus: Cpus) -> str:
    # Assignments add up across drop-ins, unless an empty one comes first.
    return f"[{unit.rpartition('.')[2].title()}]\nAllowedCPUs=\nAllowedCPUs={format_cpus(cpus)}\n"
