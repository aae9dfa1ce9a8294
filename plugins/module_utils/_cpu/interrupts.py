"""The CPUs that device interrupts may run on."""

from __future__ import annotations

import os

from .host import Host
from .lists import Cpus, parse_cpus

IRQS = "/proc/irq"
DEFAULT_MASK = f"{IRQS}/default_smp_affinity"


class Interrupt:
    def __init__(self, number: str, name: str, cpus: Cpus) -> None:
        self.number = number
        # Numbers change between boots, so interrupts are remembered by their handlers' names.
        self.name = name
        self.cpus = cpus
        self.path = f"{IRQS}/{number}/smp_affinity_list"


def movable_interrupts(host: Host) -> list[Interrupt]:
    """Those in use, less those that the kernel marks read-only because it places them itself."""
    found = []
    for number in sorted(filter(str.isdigit, host.names(IRQS)), key=int):
        path = f"{IRQS}/{number}/smp_affinity_list"
        try:
            writable = os.stat(host.root + path).st_mode & 0o200
        except OSError:
            continue
        if writable and (handlers := host.folders(f"{IRQS}/{number}")):
            found.append(Interrupt(number, ",".join(handlers), parse_cpus(host.peek(path), path)))
    return found


def stray_interrupts(interrupts: list[Interrupt], cpus: Cpus, immovable: list[str]) -> list[Interrupt]:
    return [each for each in interrupts if not each.cpus <= cpus and each.name not in immovable]
