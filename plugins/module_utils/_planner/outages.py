"""Try many losses of nodes on one layout: does what they hold fit on the rest?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .capacity import MEMORY
from .layout import Layout
from .model import NOWHERE
from .packing import Effort, Packing, lifted, pack

# Bounds the memory of the layouts that are stacked to try many outages at once.
_MOST_STACKED_CELLS = 4_000_000
# Fewer than this are packed faster one by one.
_FEWEST_STACKED = 4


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
    """Settle outages in order, and only as far as the caller reads. No two of them may share a node."""
    height = max(1, _MOST_STACKED_CELLS // (layout.seen.size + layout.where.size + layout.load.size))
    for start in range(0, len(outages), height):
        some = outages[start : start + height]
        hard = [outage for outage in some if outage.units.size]
        for tightly in (False, True):
            if len(hard) >= _FEWEST_STACKED:
                hard = [outage for outage, fits in zip(hard, _place_side_by_side(layout, hard, tightly)) if not fits]
        unsettled = set(map(id, hard))
        for outage in some:
            if id(outage) in unsettled:
                survivors = lifted(layout, units_on(layout, outage.dead))
                outage.packing = pack(survivors, outage.units, effort=effort, usable=outage.usable)
            yield outage


def _place_side_by_side(layout: Layout, outages: list[Outage], tightly: bool) -> np.ndarray:
    """Whether each outage's units fit, largest first, on the node with the most memory left, or the least."""
    model = layout.model
    dead, usable = np.array([outage.dead for outage in outages]), np.array([outage.usable for outage in outages])
    stack = layout.select(None).select(np.zeros(len(outages), np.intp))
    gone = units_on(layout, dead.any(axis=0))
    stack.move(gone, np.full(len(gone), NOWHERE), (dead.argmax(axis=0)[layout.where[gone]],))
    queues = np.full((max(len(outage.units) for outage in outages), len(outages)), NOWHERE)
    for row, outage in enumerate(outages):
        queues[: len(outage.units), row] = outage.units[np.argsort(-model.takes[outage.units, MEMORY], kind="stable")]
    fits = np.ones(len(outages), bool)
    for queue in queues:
        rows = np.flatnonzero(fits & (queue != NOWHERE))
        if not rows.size:
            break
        units = queue[rows]
        spare = model.ceiling[:, MEMORY] - stack.load[rows, :-1, MEMORY]
        possible = usable[rows] & model.allowed[units] & (spare >= model.takes[units, MEMORY, None])
        scores = np.where(possible, spare if tightly else -spare, np.inf)
        # Asking about every node is slow, and the first choice is seldom refused.
        refused = np.flatnonzero(~stack.admits(units, scores.argmin(axis=1), (rows,)))
        if refused.size:
            admitted = stack.admits(units[refused, None], np.arange(len(model.nodes)), (rows[refused, None],))
            scores[refused] = np.where(admitted, scores[refused], np.inf)
        fits[rows] = scores.min(axis=1) < np.inf
        stack.move(units, scores.argmin(axis=1), (rows,))
    return fits
