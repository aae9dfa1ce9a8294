"""Sizes and counts as people type and read them."""

from __future__ import annotations

import re

from ._errors import EvenkeelError

KIB = 2**10
MIB = 2**20
GIB = 2**30
TIB = 2**40

_UNITS = {"b": 1, "k": KIB, "m": MIB, "g": GIB, "t": TIB, "p": 2**50}
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?)\s*(?:([kmgtp])(?:i?b|i)?|(b))?", re.IGNORECASE | re.ASCII)


def parse_size(value: object, what: str, bare_unit: int = MIB) -> int:
    """Return bytes. Every unit is binary, as in Proxmox, so 8G, 8GB and 8GiB are the same."""
    found = _SIZE.fullmatch(str(value).strip())
    if not found:
        raise EvenkeelError(f"{what}: {value!r} is not a size. Write a number and a unit, such as 8GiB or 1.5TiB.")
    unit = found.group(2) or found.group(3)
    return round(float(found.group(1)) * (_UNITS[unit.lower()] if unit else bare_unit))


def format_size(size: float) -> str:
    for name, unit in (("TiB", TIB), ("GiB", GIB)):
        if abs(size) >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size / MIB:.0f} MiB"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
