"""Lengths of time, as people type them."""

from __future__ import annotations

import re

from ._errors import EvenkeelError

_UNITS = {
    name: seconds
    for seconds, names in (
        (0.001, "ms"),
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


def parse_duration(value: object, what: str) -> float:
    """Seconds, from forms such as 90, 30m, 1h30m and "2 hours". A bare number is seconds."""
    text = " ".join(str(value).lower().split())
    text += "s" if text.replace(".", "").isdigit() else ""
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    if not parts or any(unit not in _UNITS for _amount, unit in parts):
        raise EvenkeelError(f"{what}: {value!r} is not a time such as 30s, 5m, 2h or 1d.")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if seconds > _LONGEST:
        raise EvenkeelError(f"{what}: {value!r} is more than a year.")
    return seconds
