"""How Proxmox and scenarios write sizes, versions and settings."""

from __future__ import annotations

import re
from typing import NewType

Size = NewType("Size", int)
NOTHING = Size(0)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def properties(text: object, first: str = "") -> dict[str, str]:
    """Split a property string. A part with no key is stored under `first`."""
    parts = (part.partition("=") for part in str(text).split(",") if part)
    return {(key if equals else first): (value if equals else key) for key, equals, value in parts}
