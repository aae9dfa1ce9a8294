"""Phrases that progress lines and results share."""

from __future__ import annotations

from .._model.cluster import Guest
from .._planner.constraints.capacity import disk_to_copy
from .._planner.constraints.compatibility import migration_mode
from .._sizes import format_size


def format_seconds(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount) or "0 s"


def manner(guest: Guest) -> str:
    """What moving the guest entails, as it is now."""
    mode = migration_mode(guest)
    parts = [f"live, {format_size(guest.memory_used)}" if mode == "live" else mode]
    parts += [f"copies {format_size(size)} of disk"] if (size := disk_to_copy(guest)) else []
    return ", ".join(parts + ["by HA"] * bool(guest.ha))
