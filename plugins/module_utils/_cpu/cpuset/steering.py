"""Steer interrupts now, at boot, and past irqbalance."""

from __future__ import annotations

from typing import Any

from ..edits import Edits, diff_entry
from ..host import Host
from ..interrupts import DEFAULT_MASK, Interrupt, movable_interrupts, stray_interrupts
from ..lists import Cpus, format_cpus, format_mask, parse_cpus, parse_mask
from ..systemd import drop_in_path

SERVICE = "evenkeel-interrupts.service"
IRQBALANCE_SETTINGS = "/etc/evenkeel/irqbalance.env"

_UNIT = """[Unit]
Description=Steer interrupts to CPUs {cpus}
After=network.target
Before=irqbalance.service

[Service]
Type=oneshot
ExecStart=/bin/sh -ec 'echo {mask} >{default}'
# The kernel refuses to move some interrupts.
ExecStart=-/bin/sh -c 'for irq in /proc/irq/*/smp_affinity_list; do echo {cpus} >"$$irq"; done 2>/dev/null'
"""
# A later EnvironmentFile beats the distribution's, and a leftover mask would beat the list.
_IRQBALANCE = f"[Service]\nEnvironmentFile=-{IRQBALANCE_SETTINGS}\nUnsetEnvironment=IRQBALANCE_BANNED_CPUS\n"


class Steering:
    """With `cpus` None, interrupts go back to where they were before we first moved them."""

    def __init__(self, host: Host, edits: Edits, cpus: Cpus | None, every: Cpus, old: dict[str, Any]) -> None:
        self.host, self.edits, self.cpus = host, edits, cpus
        self.default = parse_mask(host.peek(DEFAULT_MASK))
        interrupts = movable_interrupts(host) if cpus or old else []
        self.moves: list[tuple[Interrupt, Cpus]] = []
        self.record: dict[str, Any] = {}
        if cpus:
            self.new_default = cpus
            immovable = old["immovable"] if old.get("cpus") == format_cpus(cpus) else []
            self.moves = [(each, cpus) for each in stray_interrupts(interrupts, cpus, immovable)]
            tuned = {each.name: format_cpus(each.cpus) for each in interrupts if each.cpus != self.default & every}
            self.record = {
                "cpus": format_cpus(cpus),
                "immovable": immovable,
                "previous_default": old.get("previous_default", format_cpus(self.default or every)),
                "previous": old.get("previous", tuned),
            }
        elif old:
            self.new_default = parse_cpus(old["previous_default"])
            homes = ((each, parse_cpus(old["previous"].get(each.name)) or self.new_default) for each in interrupts)
            self.moves = [(each, home & every) for each, home in homes if each.name not in old["immovable"]]
        else:
            self.new_default = self.default
        self._plan_files(every)

    def __bool__(self) -> bool:
        return bool(self.moves) or self.default != self.new_default

    def _plan_files(self, every: Cpus) -> None:
        cpus = self.cpus or frozenset()
        banned = every - cpus if cpus else frozenset()
        unit = _UNIT.format(cpus=format_cpus(cpus), mask=format_mask(cpus), default=DEFAULT_MASK)
        self.edits.put(f"/etc/systemd/system/{SERVICE}", unit if cpus else None)
        self.edits.put(drop_in_path("multi-user.target"), f"[Unit]\nWants={SERVICE}\n" if cpus else None)
        self.edits.put(drop_in_path("irqbalance.service", "interrupts"), _IRQBALANCE if banned else None)
        self.edits.put(IRQBALANCE_SETTINGS, f"IRQBALANCE_BANNED_CPULIST={format_cpus(banned)}\n" if banned else None)

    def diff(self) -> list[dict[str, str]]:
        rows: list[tuple[Any, ...]] = [("default", self.default, self.new_default)]
        rows += [(f"{each.number} {each.name}", each.cpus, cpus) for each, cpus in self.moves]
        before, after = ("".join(f"{row[0]}: {format_cpus(row[side])}\n" for row in rows) for side in (1, 2))
        return [diff_entry("interrupts", before, after)] if before != after else []

    def apply(self) -> None:
        if IRQBALANCE_SETTINGS in self.edits.files and self.host.has_program("irqbalance"):
            self.host.run("systemctl", "try-restart", "irqbalance.service")
        self.host.poke(DEFAULT_MASK, format_mask(self.new_default))
        refused = {each.name for each, cpus in self.moves if not self.host.poke(each.path, format_cpus(cpus))}
        if self.record:
            self.record["immovable"] = sorted(refused.union(self.record["immovable"]))
