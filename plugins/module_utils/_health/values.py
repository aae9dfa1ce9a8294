"""Readers for option values, as people type them in YAML or in a survey. Each raises ValueError with the cause."""

from __future__ import annotations

import os
import re

from .._durations import parse_duration
from .._errors import EvenkeelError
from .._sizes import format_size, parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Reader = Callable[[Any], Any]

MAX_TEXT = 4096
MAX_ITEMS = 1000
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def read_options(
    given: object, readers: Mapping[str, Reader], where: str, required: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Read each option that has a value. A misspelled one is an error, since it would check nothing."""
    if not isinstance(given, dict):
        raise EvenkeelError(f"{where}: expected a mapping of options, not {shown(given)}.")
    options = {}
    for name, value in given.items():
        if name not in readers:
            raise EvenkeelError(f"{where}: unknown option {shown(name)}. {suggestion(name, readers)}")
        if value is not None and value != "" and value != []:
            try:
                options[name] = readers[name](value)
            except ValueError as error:
                raise EvenkeelError(f"{where}: {name}: {error}.") from None
    for name in required:
        if name not in options:
            raise EvenkeelError(f"{where}: {name} is required.")
    return options


def suggestion(word: object, known: Mapping[str, Any]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(str(word)[:80].lower(), list(known), n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(sorted(known))}."


def shown(value: object) -> str:
    written = repr(value)
    return written if len(written) <= 80 else written[:77] + "..."


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise ValueError(f"{shown(value)} is not text; put it in quotes")
    if len(str(value)) > MAX_TEXT or "\0" in str(value):
        raise ValueError(f"{shown(value)} holds a NUL or is longer than {MAX_TEXT} characters")
    return str(value)


def word(value: object) -> str:
    return text(value).strip()


def boolean(value: object) -> bool:
    truth = _TRUTHS.get(str(value).strip().lower())
    if truth is None:
        raise ValueError(f"{shown(value)} is neither true nor false")
    return truth


def number(value: object) -> float:
    digits = str(value).strip()
    if not (digits.isascii() and digits.replace(".", "", 1).isdigit() and len(digits) <= 24):
        raise ValueError(f"{shown(value)} is not a number such as 4 or 2.5")
    return float(digits)


def whole(low: int = 0, high: int = 2**53) -> Callable[[object], int]:
    def read(value: object) -> int:
        found = number(value)
        if not (found.is_integer() and low <= found <= high):
            bounds = f"from {low} to {high}" if high < 2**53 else f"of at least {low}"
            raise ValueError(f"{shown(value)} is not a whole number {bounds}")
        return int(found)

    return read


def choice(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if str(value).strip().lower() not in choices:
            raise ValueError(f"{shown(value)} is not one of {', '.join(choices)}")
        return str(value).strip().lower()

    return read


def each(reader: Reader, commas: bool = False) -> Callable[[object], list[Any]]:
    """A list, or one item standing for a list. With `commas`, "a,b" is two items unless it is a /regex/."""

    def read(value: object) -> list[Any]:
        if commas and isinstance(value, str) and not value.strip().lstrip("!").startswith("/"):
            value = [part for part in value.split(",") if part.strip()]
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_ITEMS:
            raise ValueError(f"more than {MAX_ITEMS} items")
        return [reader(item) for item in items]

    return read


def path(value: object) -> str:
    if not word(value).startswith("/"):
        raise ValueError(f"{shown(value)} is not an absolute path")
    return os.path.normpath("/" + word(value).lstrip("/"))


def duration(value: object) -> float:
    """Seconds."""
    try:
        seconds = parse_duration(text(value), "time")
    except EvenkeelError:
        seconds = 0
    if not seconds:
        raise ValueError(f"{shown(value)} is not a time such as 30s, 5m or 2h, above 0 and up to a year")
    return seconds


def size(value: object) -> int:
    try:
        return parse_size(value, "size")
    except EvenkeelError:
        raise ValueError(f"{shown(value)} is not a size such as 500MiB or 8GiB") from None


def percent(value: object) -> float:
    found = number(str(value).strip().removesuffix("%"))
    if found > 100:
        raise ValueError(f"{shown(value)} is above 100%")
    return found


class Amount:
    """A quantity, or a share of a total that is known only when the check runs."""

    def __init__(self, quantity: float, is_share: bool, written: str) -> None:
        self.quantity = quantity
        self.is_share = is_share
        self.written = written

    def of(self, total: float) -> float:
        return total * self.quantity / 100 if self.is_share else self.quantity

    def __str__(self) -> str:
        return self.written


def size_or_share(value: object) -> Amount:
    written = str(value).strip()
    if written.endswith("%"):
        return Amount(percent(written), True, written)
    if written[-1:].isdigit() and size(written):
        raise ValueError(f"{shown(value)} could be a share or a size; write {written}% or {written}MiB")
    return Amount(size(written), False, written)


def count_or_share(value: object) -> Amount:
    written = str(value).strip()
    return Amount(percent(written), True, written) if written[-1:] == "%" else Amount(whole()(value), False, written)


def mode(value: object) -> int:
    if not (isinstance(value, str) and re.fullmatch("0?[0-7]{3,4}", value.strip())):
        raise ValueError(f'{shown(value)} is not a mode in quotes, such as "0644"')
    return int(value, 8)


def regex(value: object) -> re.Pattern[str]:
    if "[:" in text(value) and re.search(r"\[:[a-z]+:\]", text(value)):
        raise ValueError(f"{shown(value)} has a POSIX class, which Python would misread; write \\s, \\d or [a-z]")
    try:
        return re.compile(text(value), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{shown(value)} is not a regular expression ({error})") from None


def environment(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(str(name).isidentifier() for name in value):
        raise ValueError("expected a mapping of variable names to values")
    return {name: text(item) for name, item in value.items()}


def show_size(size: float) -> str:
    return format_size(size) if size >= 2**20 else f"{size / 1024:.0f} KiB"
