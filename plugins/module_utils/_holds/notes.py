"""Holds as marker lines in a Proxmox node's notes. Pure."""

from __future__ import annotations

import re

from .record import HELD, Hold, HoldError, NodeState, from_json, to_json

_MARKER = "evenkeel-hold:"
# Anywhere in a line, so that typing beside a marker does not release the node.
_SPAN = re.compile(rf'`?{_MARKER} *([{{"][^`]*)`?')


def holds_in_force(description: str | None, node: str) -> list[Hold]:
    """The holds that keep guests off a node now. A damaged or newer marker raises HoldError."""
    return NodeState(node, read_markers(description or "", node)).having(HELD)


def read_markers(description: str, node: str) -> dict[str, Hold]:
    records: dict[str, Hold] = {}
    for number, line in enumerate(description.split("\n"), 1):
        for text in _SPAN.findall(line):
            record = from_json(text, f"The hold on line {number} of the notes of node {node}")
            if records.setdefault(record.owner, record) != record:
                raise HoldError(f"The notes of node {node} have two holds by {record.owner}. Delete one.")
    return records


def with_marker(description: str, owner: str, record: Hold | None) -> str:
    """The notes with one owner's marker replaced or removed, and every other line as it was."""
    lines = description.removesuffix("\n").split("\n") if description else []
    kept = []
    for line in lines:
        rest = _SPAN.sub(lambda span: "" if from_json(span[1], "A hold").owner == owner else span[0], line)
        if rest == line or rest.strip():
            kept.append(rest)
    if record:
        # The notes are Markdown: inside a code span, a reason stays text.
        kept.append("`" + f"{_MARKER} {to_json(record)}".replace("`", "\\u0060") + "`")
    return "".join(line + "\n" for line in kept)
