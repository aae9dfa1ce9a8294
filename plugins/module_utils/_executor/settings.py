"""The limits of a run, read from options as people type them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from .._durations import parse_duration
from .._errors import EvenkeelError
from .._sizes import KIB, parse_size

MOST_PARALLEL = 64
# A job that starts late must not take its window's end for tomorrow's.
_RECENTLY_PASSED = timedelta(hours=6)
_BARE_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)


@dataclass(frozen=True)
class Settings:
    max_parallel: int = 8
    max_per_source: int = 1
    max_per_target: int = 1
    max_failures: int = 3
    # Bytes a second.
    bandwidth_limit: int | None = None
    # Seconds.
    move_timeout: float = 7200
    ha_timeout: float = 120
    max_plan_age: float = 86400
    # Seconds since the epoch.
    stop_starting: float | None = None
    deadline: float | None = None
    when_busy: str = "stop"


def read_settings(options: Mapping[str, Any], now: float) -> Settings:
    given = {name: options[name] for name in Settings.__dataclass_fields__ if options.get(name) is not None}
    for name, value in given.items():
        if name in ("max_parallel", "max_per_source", "max_per_target") and not 1 <= value <= MOST_PARALLEL:
            raise EvenkeelError(f"{name}: {value} is not from 1 to {MOST_PARALLEL}.")
        if name == "max_failures" and value < 1:
            raise EvenkeelError(f"{name}: {value} is less than 1.")
        if name in ("move_timeout", "ha_timeout", "max_plan_age"):
            given[name] = _seconds(value, name)
        elif name in ("stop_starting", "deadline"):
            given[name] = _moment(value, name, now)
        elif name == "bandwidth_limit":
            given[name] = _bandwidth(value)
    return Settings(**given)


def _seconds(value: object, name: str) -> float:
    seconds = parse_duration(value, name)
    if not seconds and name != "max_plan_age":
        raise EvenkeelError(f"{name}: it must be more than 0.")
    return seconds


def _moment(value: object, name: str, now: float) -> float:
    text = str(value).strip()
    advice = 'Write a time from now (90m), a time of day in quotes ("22:30") or a date and time (2030-01-31T22:30Z).'
    if _BARE_NUMBER.fullmatch(text):
        raise EvenkeelError(f"{name}: {text[:60]} has no unit. Without quotes, YAML reads 22:30 as 1350. {advice}")
    try:
        if re.match(r"\d{4}-\d\d-\d\d[Tt ]", text):
            return datetime.fromisoformat(text.upper()).timestamp()
        if found := re.fullmatch(r"(\d\d?)(:\d\d.*)", text):
            return _next_time_of_day(time.fromisoformat(found[1].zfill(2) + found[2].upper()), now)
        return now + parse_duration(text, name)
    except (ValueError, OverflowError, EvenkeelError):
        raise EvenkeelError(f"{name}: {text[:60]!r} is not a time. {advice}") from None


def _next_time_of_day(wanted: time, now: float) -> float:
    earliest = datetime.fromtimestamp(now, wanted.tzinfo) - _RECENTLY_PASSED
    moment = datetime.combine(earliest.date(), wanted)
    return (moment if moment >= earliest else moment + timedelta(days=1)).timestamp()


def _bandwidth(value: object) -> int | None:
    text = re.sub(r"\s*/\s*s$", "", str(value).strip(), flags=re.IGNORECASE)
    if re.search(r"[kKMG]b$|bit$|bps$", text):
        raise EvenkeelError(f"bandwidth_limit: {value!r} reads as bits. Write bytes a second, such as 100MiB.")
    size = parse_size(text, "bandwidth_limit")
    if 0 < size < KIB:
        raise EvenkeelError(f"bandwidth_limit: {value!r} is less than 1KiB, the least that Proxmox takes.")
    # Sending 0 would lift the cluster's own limit.
    return size or None
