"""CPU lists such as 0-3,8, and the kernel's hexadecimal masks."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._errors import EvenkeelError

Cpus = frozenset[int]

# Linux supports at most 8,192 CPUs.
MAX_CPUS = 8192
MAX_LIST_LENGTH = 65536

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?", re.ASCII)


def parse_cpus(value: object, what: str = "CPU list") -> Cpus:
    """Read `0-3,8`, systemd's `0-3 8`, lscpu's `0-6:2`, one number, or a list of those. Nothing is the empty set."""
    if value is None:
        return frozenset()
    text = ",".join(map(str, value)) if isinstance(value, (list, tuple, set, frozenset)) else str(value)
    if len(text) > MAX_LIST_LENGTH:
        raise EvenkeelError(f"{what}: a CPU list may be at most {MAX_LIST_LENGTH} characters long.")
    spaced = " ".join(text.replace("\N{EN DASH}", "-").split()).replace(" -", "-").replace("- ", "-")
    cpus: set[int] = set()
    for part in dict.fromkeys(spaced.replace(",", " ").split()):
        cpus.update(_parse_range(part, what))
    return frozenset(cpus)


def _parse_range(part: str, what: str) -> range:
    found = _RANGE.fullmatch(part)
    if not found:
        raise EvenkeelError(f"{what}: {part[:40]!r} is not a CPU number or range. Write a list such as 0-3,8.")
    first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
    if last < first or step == 0:
        raise EvenkeelError(f"{what}: the range {part} does not run upwards.")
    if last >= MAX_CPUS:
        raise EvenkeelError(f"{what}: CPU {last} cannot exist; the highest is {MAX_CPUS - 1}.")
    return range(first, last + 1, step)


def format_cpus(cpus: Iterable[int]) -> str:
    """The shortest list, in the form that the kernel, the kubelet, systemd and Proxmox all read."""
    runs: list[list[int]] = []
    for cpu in sorted(set(cpus)):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def parse_mask(text: str) -> Cpus:
    bits = bin(int(text.replace(",", "") or "0", 16))[:1:-1]
    return frozenset(cpu for cpu, bit in enumerate(bits) if bit == "1")


def format_mask(cpus: Cpus) -> str:
    """The kernel wants a comma after every 32 bits."""
    digits = f"{sum(1 << cpu for cpu in cpus):x}"
    return ",".join(reversed([digits[max(end - 8, 0) : end] for end in range(len(digits), 0, -8)]))
