"""Lengths of time, as people type them."""

from __future__ import annotations

import re

from .record import HoldError

_UNITS = {
    name: seconds
    for seconds, names in (
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for name in names.split()
}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([a-z]+) ?"
_LONGEST = 365 * 86400


def parse_duration(value: object) -> int:
    """Seconds. A bare number is refused: Slurm would read it as minutes, and Ansible as seconds."""
    text = " ".join(str(value).lower().split())
    if text == "0":
        return 0
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    if not parts or any(unit not in _UNITS for _amount, unit in parts):
        raise HoldError(f"duration: {value!r} is not a time with its unit, such as 30m, 2h or 1d.")
    seconds = round(sum(float(amount) * _UNITS[unit] for amount, unit in parts))
    if seconds > _LONGEST:
        raise HoldError(f"duration: {value!r} is more than a year.")
    return seconds
