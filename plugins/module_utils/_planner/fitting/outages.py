"""Try many losses of nodes on one layout: does what they hold fit on the rest?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..constraints.capacity import MEMORY
from ..constraints.layout import Layout
from ..constraints.model import NOWHERE
from .counting import in_doubt
from .packing import QUICK, Effort, Packing, lifted, pack

# Bounds the memory of the layouts that are stacked to try many outages at once.
_MOST_STACKED_CELLS = 4_000_000
# Fewer than this are packed faster one by one.
_FEWEST_STACKED = 4

# From each node's spare memory, a unit's need and the numbers of their rows. The lowest score wins.
Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Outage:
    """The `dead` nodes are lost together, and `units` need a place on the `usable` ones."""

    dead: np.ndarray
    usable: np.ndarray
    units: np.ndarray
    # Units of those nodes that no room would help, and that are not tried.
    stranded: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    # Set only where the quick passes did not place every unit.
    packing: Packing | None = None

    @property
    def absorbed(self) -> bool:
        return self.packing is None or not self.packing.left_out


def units_on(layout: Layout, nodes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(nodes, False)[layout.where])


def judge(layout: Layout, outages: list[Outage], effort: Effort) -> Iterator[Outage]:
    """Settle outages in order, and only as far as the caller reads."""
    doubts = (replace(outage, units=in_doubt(layout, outage.units, outage.usable)) for outage in outages)
    hard = {number: outage for number, outage in enumerate(doubts) if outage.units.size}
    for score in (_roomiest, _tightest):
        if len(hard) >= _FEWEST_STACKED:
            fits = np.concatenate([fits for _, fits, _ in place_side_by_side(layout, list(hard.values()), score)])
            hard = {number: outage for (number, outage), fit in zip(hard.items(), fits) if not fit}
    for number, outage in enumerate(outages):
        if number in hard:
            survivors = lifted(layout, units_on(layout, outage.dead))
            outage.packing = pack(survivors, outage.units, effort=effort, usable=outage.usable)
            # A search that ends in doubt is the slowest kind, and the next is likely to end so too.
            if not outage.absorbed and not outage.packing.impossible:
                effort = min(effort, QUICK)
        yield outage


def _roomiest(spare: np.ndarray, _needed: np.ndarray, _rows: np.ndarray) -> np.ndarray:
    return -spare


def _tightest(spare: np.ndarray, _needed: np.ndarray, _rows: np.ndarray) -> np.ndarray:
    return spare


def place_side_by_side(
    layout: Layout, outages: list[Outage], score: Score, copies: int = 1
) -> Iterator[tuple[list[Outage], np.ndarray, Layout]]:
    """Place each outage's units, largest first, in `copies` rows of a stack. No two outages may share a node.

    Yields some of the outages at a time, with whether each row took all its units, and the stack.
    """
    height = max(1, _MOST_STACKED_CELLS // copies // (layout.seen.size + layout.where.size + layout.load.size))
    for start in range(0, len(outages), height):
        some = outages[start : start + height]
        yield some, *_fill_stack(layout, [outage for outage in some for _ in range(copies)], score)


def _fill_stack(layout: Layout, outages: list[Outage], score: Score) -> tuple[np.ndarray, Layout]:
    model, usable = layout.model, np.array([outage.usable for outage in outages])
    stack = layout.select(None).select(np.zeros(len(outages), np.intp))
    rows, gone = np.nonzero(np.array([np.append(outage.dead, False) for outage in outages])[:, layout.where])
    stack.move(gone, np.full(len(gone), NOWHERE), (rows,))
    queues = np.full((max(len(outage.units) for outage in outages), len(outages)), NOWHERE)
    for row, units in enumerate(outage.units for outage in outages):
        queues[: len(units), row] = units[np.argsort(-model.takes[units, MEMORY], kind="stable")]
    fits = np.ones(len(outages), bool)
    for queue in queues:
        rows = np.flatnonzero(fits & (queue != NOWHERE))
        if not rows.size:
            break
        units = queue[rows]
        spare, needed = model.ceiling[:, MEMORY] - stack.load[rows, :-1, MEMORY], model.takes[units, MEMORY, None]
        scores = np.where(usable[rows] & model.allowed[units] & (spare >= needed), score(spare, needed, rows), np.inf)
        # Asking about every node is slow, and the first choice is seldom refused.
        refused = np.flatnonzero(~stack.admits(units, scores.argmin(axis=1), (rows,)))
        if refused.size:
            admitted = stack.admits(units[refused, None], np.arange(len(model.nodes)), (rows[refused, None],))
            scores[refused] = np.where(admitted, scores[refused], np.inf)
        fits[rows] = scores.min(axis=1) < np.inf
        targets = scores.argmin(axis=1)
        stack.occupy(units, targets, (rows,))
        stack.where[rows, units] = targets
    return fits, stack
