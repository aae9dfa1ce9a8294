"""NHC's match strings, as our patterns and as Python's regular expressions."""

from __future__ import annotations

import re

from ...module_utils._health.patterns import is_regex
from .shell import Unconvertible

MAX_BRACKETS = 50
_CLASSES = {
    "alnum": "A-Za-z0-9",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_BRACKET = r"\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]"


def as_pattern(match: str) -> str:
    """For a name, such as a host's or a file system type."""
    sign, body = ("!", match[1:]) if match.startswith("!") else ("", match)
    if is_regex(body):
        return f"{sign}/{_from_posix(body[1:-1])}/"
    if len(body) > 1 and body[0] == body[-1] and body[0] in "%@":
        raise Unconvertible(f"{match} is for an external matcher")
    if body.startswith("{") or not re.search(r"[\\(]|\[[\^\[]", body):
        return match
    return f"{sign}/{as_regex(body)}/"


def as_regex(match: str, trimmed: bool = False) -> str:
    """For a line, without the "!". With `trimmed`, NHC saw the line without the spaces around it."""
    if is_regex(match):
        regex = _from_posix(match[1:-1])
    elif match.startswith("{") and match.endswith("}"):
        raise Unconvertible(f"the node range {match} is used on text")
    else:
        regex = f"^{_from_glob(match)}$".removeprefix("^.*")
        regex = regex[:-3] if match.endswith("*") and not match.endswith("\\*") and regex != "$" else regex
    if trimmed:
        regex = re.sub(r"(?<!\\)\$$", r"\\s*$", re.sub(r"^\^", r"^\\s*", regex))
    return regex or "^"


def line_options(matches: list[str], trimmed: bool = False) -> dict[str, list[str]]:
    return {
        "match": [as_regex(match, trimmed) for match in matches if not match.startswith("!")],
        "reject": [as_regex(match[1:], trimmed) for match in matches if match.startswith("!")],
    }


def _require_short(match: str) -> None:
    if match.count("[") > MAX_BRACKETS:
        raise Unconvertible(f"a match has more than {MAX_BRACKETS} brackets")


def _from_posix(regex: str) -> str:
    _require_short(regex)

    def translate(found: re.Match[str]) -> str:
        if found[0].startswith("["):
            return _bracket("^" if found[1] == "^" else "", found[2] if found[1] != "!" else "!" + found[2])
        return r"\b" if found[0] in (r"\<", r"\>") else found[0]

    return re.sub(rf"\\.|{_BRACKET}", translate, regex)


def _from_glob(glob: str) -> str:
    _require_short(glob)
    if re.search(r"[?*+@!]\(", glob):
        raise Unconvertible(f"{glob} is an extended glob")

    def translate(found: re.Match[str]) -> str:
        if len(found[0]) > 2 and found[0].startswith("["):
            return _bracket("^" if found[1] else "", found[2])
        if found[0].startswith(("*", "?")):
            return ".*" if found[0][0] == "*" else "."
        return "".join(map(_literal, found[0].removeprefix("\\") or "\\"))

    return re.sub(rf"\\.|{_BRACKET}|\*+|.", translate, glob)


def _literal(character: str) -> str:
    return character if character in " -" else re.escape(character)


def _bracket(sign: str, members: str) -> str:
    def translate(found: re.Match[str]) -> str:
        if found[1] and found[1] not in _CLASSES:
            raise Unconvertible(f"{found[0]} is not a known class of characters")
        return _CLASSES[found[1]] if found[1] else "\\" + found[0]

    return "[" + sign + re.sub(r"\[:(\w+):\]|[\\\[\]&~|]", translate, members) + "]"
