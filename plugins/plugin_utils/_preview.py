"""A plan as plain text, for a terminal and for AWX's log: no colour, and a bounded width and length."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..module_utils._model.plan import Move, NodeLoad, Plan, Spread
from ..module_utils._sizes import format_size
from . import _wording as wording

WIDTH = 100
MAX_NODES = 32
MAX_MOVES = 100
MAX_REMARKS = 20

_GAP = "  "
_LONGEST_TEXT = 600
_NARROWEST_REMARK = 30

Item = TypeVar("Item")


def render_preview(plan: Plan) -> str:
    heading = ", ".join(filter(None, [wording.title(plan), wording.read_at(plan)]))
    sections = [
        [*wrapped(heading), *wrapped(plan.summary)],
        _nodes(plan),
        _bounded([_spread(spread) for spread in plan.spreads], ""),
        _moves(plan),
        listed("Blocked:", [wording.blocked_text(blocked) for blocked in plan.blocked]),
        listed("Notes:", plan.notes),
        wrapped(f"Not checked: {', '.join(plan.unchecked)}.", rest=_GAP) if plan.unchecked else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _clipped(text: str, width: int) -> str:
    """Cut the middle, since names often differ only at the end."""
    line = wording.printable(text)
    if len(line) <= width:
        return line
    tail = (width - 2) // 2
    return f"{line[: width - 2 - tail]}..{line[-tail:]}"


def wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        _clipped(text, _LONGEST_TEXT), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _bounded(texts: list[str], bullet: str) -> list[str]:
    shown = texts[:MAX_REMARKS]
    if len(texts) > MAX_REMARKS:
        shown.append(f"... and {len(texts) - MAX_REMARKS:,} more, in the plan and its report.")
    return [line for text in shown for line in wrapped(text, bullet, " " * len(bullet))]


def listed(heading: str, texts: list[str]) -> list[str]:
    return [heading, *_bounded(texts, "  - ")] if texts else []


def _foremost(items: Sequence[Item], limit: int, weight: Callable[[Item], tuple[float, ...]]) -> list[Item]:
    """The weightiest items, in their own order."""
    chosen = sorted(range(len(items)), key=lambda index: weight(items[index]), reverse=True)[:limit]
    return [items[index] for index in sorted(chosen)]


def _table(header: list[str], rows: list[list[str]], align: str) -> list[str]:
    """The last column is prose. It wraps in the room that is left, or else goes under its row."""
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(align))]
    start = sum(widths) + len(_GAP) * len(widths)
    longest = max(len(row[-1]) for row in [header, *rows])
    beside = WIDTH - start >= min(longest, _NARROWEST_REMARK)
    lines = []
    for row in [header, *rows]:
        cells = _GAP.join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths))
        if beside and row[-1].strip():
            lines += wrapped(row[-1], cells + _GAP, " " * start)
            continue
        lines += wrapped(cells, rest=_GAP) if len(cells.rstrip()) > WIDTH else [cells.rstrip()]
        if row is not header:
            lines += wrapped(row[-1], " " * 6, " " * 6)
    return lines


def _change(before: str, after: str, width: int) -> str:
    return f"{before:>{width}}" if before == after else f"{before:>{width}} -> {after:>{width}}"


def _load(node: NodeLoad, resource: str) -> str:
    if resource not in node.before:
        return "   -"
    before = node.before[resource]
    return _change(f"{before:.0f}%", f"{node.after.get(resource, before):.0f}%", 4)


def _nodes(plan: Plan) -> list[str]:
    if not plan.nodes:
        return []

    def weight(node: NodeLoad) -> tuple[float, ...]:
        shift = abs(node.after.get("memory", 0) - node.before.get("memory", 0))
        return node.name in plan.subject_nodes, node.outside is not None, shift

    resources = wording.resources(plan)
    shown = _foremost(plan.nodes, MAX_NODES, weight)
    digits = max(len(str(count)) for node in shown for count in (node.guests_before, node.guests_after))
    rows = [
        [
            _clipped(node.name, 24),
            format_size(node.memory) if node.memory else "-",
            *(_load(node, resource) for resource in resources),
            _change(str(node.guests_before), str(node.guests_after), digits),
            wording.node_remark(node),
        ]
        for node in shown
    ]
    header = ["Node", "Size", *(_clipped(wording.resource_name(name), 12) for name in resources), "Guests", ""]
    lines = _table(header, rows, "<>" + "<" * (len(resources) + 1))
    if hidden := len(plan.nodes) - len(shown):
        lines.append(f"... and {wording.count_of(hidden, 'more node')}, in the plan and its report.")
    return lines


def _spread(spread: Spread) -> str:
    target = "" if spread.target is None else f" (target {spread.target:g})"
    return f"{wording.spread_name(spread)}: {_change(f'{spread.before:.1f}', f'{spread.after:.1f}', 1)} points{target}"


def _move_row(move: Move) -> list[str]:
    return [
        str(move.wave),
        f"{_clipped(move.name, 22)} ({move.vmid})",
        _clipped(move.source, 15),
        _clipped(move.target, 15),
        format_size(move.memory) if move.memory else "-",
        _clipped(wording.mode_name(move), 8),
        "; ".join([*wording.side_effects(move), move.reason]),
    ]


def _moves(plan: Plan) -> list[str]:
    if not plan.moves:
        return []
    # Whoever approves a huge plan must still see what causes downtime.
    shown = _foremost(plan.moves, MAX_MOVES, lambda move: (move.mode == "restart", move.disk > 0))
    lines = _table(["Wave", "Guest", "From", "To", "Memory", "How", "Why"], list(map(_move_row, shown)), "><<<><")
    if hidden := len(plan.moves) - len(shown):
        lines.append(f"... and {wording.count_of(hidden, 'more move')}, in the plan and its report.")
    return [*lines, "", *wrapped(wording.totals(plan)), *wrapped(wording.cost_verdict(plan))]
