"""Patterns for names: a glob, a /regular expression/ or a {node[01-10],range}, each negated by a leading "!"."""

from __future__ import annotations

import re

from . import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Pattern:
    def __init__(self, value: object) -> None:
        self.written = values.word(value)
        self.negated = self.written.startswith("!")
        self._test = _compile(self.written.removeprefix("!"))

    def matches(self, *spellings: str) -> bool:
        """Whether any spelling of one thing matches or, when negated, none does."""
        return any(map(self._test, spellings)) != self.negated

    def __str__(self) -> str:
        return self.written


def is_regex(pattern: str) -> bool:
    return len(pattern) > 1 and pattern[0] == pattern[-1] == "/"


def _compile(pattern: str) -> Callable[[str], object]:
    if is_regex(pattern):
        return values.regex(pattern[1:-1]).search
    if pattern[:1] + pattern[-1:] == "{}":
        groups = [_node_range(group.strip()) for group in re.split(r",(?![^\[]*\])", pattern[1:-1])]
        return lambda name: any(group(name) for group in groups)
    # Compiling costs more than the check itself, so the common shapes go without.
    if _is_plain(pattern):
        return lambda name: name == pattern
    if pattern[0] == "*" and _is_plain(suffix := pattern[1:]):
        return lambda name: name.endswith(suffix)
    from fnmatch import translate

    return re.compile(translate(pattern)).match


def _is_plain(pattern: str) -> bool:
    return not any(character in pattern for character in "*?[")


def _node_range(group: str) -> Callable[[str], bool]:
    parts = re.split(r"\[([^\[\]]*)\]", group)
    if not group or len(parts) > 9 or any("[" in part or "]" in part or "*" in part for part in parts[::2]):
        raise ValueError(f"{values.shown(group)} is not a node range such as n[01-10,12]")
    shape = re.compile("([0-9]{1,9})".join(map(re.escape, parts[::2])))
    brackets = [[_span(span.strip()) for span in part.split(",")] for part in parts[1::2]]

    def matches(name: str) -> bool:
        found = shape.fullmatch(name)
        return found is not None and all(
            any(low <= int(digits) <= high and digits == f"{int(digits):0{width}}" for low, high, width in spans)
            for digits, spans in zip(found.groups(), brackets)
        )

    return matches


def _span(span: str) -> tuple[int, int, int]:
    found = re.fullmatch("([0-9]{1,9})(?:-([0-9]{1,9}))?", span)
    if not found:
        raise ValueError(f"{values.shown(span)} is not a number or a range such as 01-10")
    low, high = sorted((int(found[1]), int(found[2] or found[1])))
    return low, high, min(len(found[1]), len(found[2] or found[1]))
