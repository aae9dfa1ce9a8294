"""One call of an NHC check, as its converter sees it."""

from __future__ import annotations

import getopt
import re
from dataclasses import dataclass, field
from typing import Any

from .shell import Unconvertible

Checks = list[dict[str, Any]]


@dataclass
class Call:
    name: str
    arguments: list[str]
    variables: dict[str, str]
    # What a program that it runs would inherit.
    exported: dict[str, str]
    dropped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=dict)

    def read_flags(self, letters: str, actions: dict[str, str] | None = None) -> None:
        """Take the flags, as getopts would, out of the arguments. `actions` says what some of them do."""
        try:
            pairs, self.arguments = getopt.getopt(self.arguments, letters)
        except getopt.GetoptError as error:
            problem = "needs a value" if error.opt in letters else "has no equal here"
            raise Unconvertible(f"its option -{error.opt} {problem}") from None
        for flag, value in pairs:
            self.flags.setdefault(flag[1], []).append(value)
            if actions and flag[1] in actions:
                self.dropped.append(f"{actions[flag[1]]} {value}".strip())

    def flag(self, letters: str) -> str | None:
        """The last value of the first of these flags that is given."""
        return next((self.flags[letter][-1] for letter in letters if letter in self.flags), None)

    def has(self, letters: str) -> bool:
        return self.flag(letters) is not None

    def positional(self, count: int, needed: int = 1) -> list[str]:
        """Exactly `count` arguments, with "" for those left out."""
        given = [*self.arguments, *[""] * count][:count]
        if len(self.arguments) > count or not all(given[:needed]):
            wanted = count if needed == count else f"{needed} to {count}"
            raise Unconvertible(f"{self.name} takes {wanted} arguments")
        return given

    def some(self, items: list[str], what: str) -> list[str]:
        if not items:
            raise Unconvertible(f"it names no {what}")
        return items


def kibibytes(size: str) -> int:
    """A bare number is kB, and every suffix is binary."""
    found = re.fullmatch(r"([0-9]{1,20})([kmgtpe]?)b?", size, re.IGNORECASE)
    if not found:
        raise Unconvertible(f"{size!r} is not a size that NHC reads")
    return int(found[1]) << 10 * "kmgtpe".index(found[2].lower())


def size_text(kib: int) -> str:
    for unit, shift in (("TiB", 30), ("GiB", 20), ("MiB", 10)):
        if kib and kib % (1 << shift) == 0:
            return f"{kib >> shift}{unit}"
    return f"{kib}KiB"


def size(text: str) -> str:
    return text if text == "" or text.endswith("%") else size_text(kibibytes(text))


def count(text: str) -> int | str:
    """Suffixes are decimal."""
    found = re.fullmatch(r"([0-9]{1,20})([kmgt]?)", text, re.IGNORECASE)
    return int(found[1]) * 1000 ** ["", *"kmgt"].index(found[2].lower()) if found else text


def plain_user(user: str | None) -> str | None:
    if user and re.search(r"[!/*?\[{]", user):
        raise Unconvertible(f"the owner {user} is a pattern")
    return user
