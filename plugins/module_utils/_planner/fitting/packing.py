"""Put units onto the open nodes: new ones, or those of nodes that are leaving or dead.

Quick orders come first, then swaps and eviction, then HiGHS. Limits count work, so one input always gives one answer.
Soft rules hold like any other: to do without them, pack again on `model.relaxed`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..constraints.capacity import GUESTS
from ..constraints.layout import Layout
from ..constraints.model import NOWHERE
from ..constraints.program import Program
from ..constraints.resources import measure
from ..ordering import order_moves
from .counting import exceeds_room
from .eviction import squeeze_in
from .exchange import exchange
from .greedy import fill, hardest_first
from .strategies import Aligned, Even, Strategy, Tight


class Effort(NamedTuple):
    swaps: int
    evictions: int
    # The largest program for HiGHS, in choices of a node for a unit, and its limit on search nodes.
    choices: int
    search_nodes: int

    def nodes_for(self, program: Program) -> int:
        return max(1, int(self.search_nodes * min(1, _SMALL_PROGRAM / max(1, len(program.unit))) ** 2))


GREEDY = Effort(0, 0, 0, 0)
QUICK = Effort(200, 4, 300, 30)
THOROUGH = Effort(4_000, 60, 2_500, 500)

_SWAPS_FOR_EACH_UNIT = 60
# A search node of a larger program than this takes so much longer that it gets fewer of them.
_SMALL_PROGRAM = 150
# Where more units than this are proven not to fit, it is not worth the time to leave out fewer.
_MOST_RETRIED = 1_000


@dataclass
class Packing:
    # Units that are left out are NOWHERE in it.
    layout: Layout
    left_out: list[int]
    # Whether it is proven that the units cannot all be placed.
    impossible: bool = False
    # Making room costs at least this much, besides the units' own moves.
    room_bound: float = 0.0


def pack(
    layout: Layout,
    units: np.ndarray,
    strategy: Strategy | None = None,
    effort: Effort = THOROUGH,
    usable: np.ndarray | None = None,
) -> Packing:
    """Lift the units and place as many as can be; all others stay. `usable` narrows the open nodes.

    The default strategy evens out shares of used memory. The layout given is not changed.
    """
    model = layout.model
    usable = model.open if usable is None else usable & model.open
    strategy = strategy or Even(model, [measure(model, "memory", "used")])
    base = lifted(layout, units)
    best = _attempt(base, hardest_first(model, units, strategy, usable), strategy, usable)
    if not best.left_out:
        return best
    failed = np.array(best.left_out)
    hopeless = failed[~(base.admits(failed[:, None], np.arange(len(usable))) & usable).any(axis=1)]
    rest = np.setdiff1d(units, hopeless)
    best.left_out = np.setdiff1d(failed, hopeless).tolist()
    if best.left_out:
        best = _try_harder(base, rest, best, strategy, effort, usable)
        if not best.left_out:
            best = _restored(best, rest, strategy, usable)
    return Packing(best.layout, sorted(best.left_out + hopeless.tolist()), best.impossible or bool(hopeless.size))


def make_room(packing: Packing, units: np.ndarray, effort: Effort = THOROUGH) -> Packing:
    """Place what `pack` left out of the same units by moving other guests, as cheaply as can be found.

    The moves can be put in order. Some units may still be left out, and then `impossible` allows for such moves too.
    """
    if not packing.left_out:
        return packing
    model, base = packing.layout.model, lifted(packing.layout, units)
    others = np.flatnonzero((model.allowed & model.open).any(axis=1) & (base.where != NOWHERE) & model.open[base.where])
    others = others[model.frees[others, :GUESTS].any(axis=1) | model.marks.carries[others].any(axis=1)
                    | bool(model.marks.crowd_marks)]  # fmt: skip
    # A guest that breaks a rule already is for a rebalance to repair.
    movable = others[base.admits(others, base.where[others])]
    prices = np.full(len(model.home), np.inf)
    prices[movable], prices[units] = model.cost[movable], 0
    best = _evict(packing, prices, 4 * effort.evictions, model.open)
    if order_moves(model, best.layout.where).stuck:
        best = Packing(packing.layout, packing.left_out)
    best.room_bound = float(model.cost[others].min()) if packing.impossible and others.size else 0.0

    empty = lifted(base, others)
    placeable = units[(empty.admits(units[:, None], np.arange(len(model.nodes))) & model.open).any(axis=1)]
    best.impossible = len(placeable) < len(units)
    everything = np.concatenate([placeable, others])
    if exceeds_room(empty, placeable, model.open) or exceeds_room(empty, everything, model.open, base):
        best.impossible = True
    elif (len(placeable) + len(movable)) * model.open.sum() <= effort.choices:
        _rearrange(best, base, placeable, movable, len(movable) == len(others), effort)
    return best


def lifted(layout: Layout, units: np.ndarray) -> Layout:
    without = layout.copy()
    without.move(units, np.full(len(units), NOWHERE))
    return without


def _attempt(base: Layout, order: np.ndarray, strategy: Strategy, usable: np.ndarray) -> Packing:
    layout = base.copy()
    return Packing(layout, fill(layout, order, strategy, usable).tolist())


def _try_harder(
    base: Layout, units: np.ndarray, best: Packing, strategy: Strategy, effort: Effort, usable: np.ndarray
) -> Packing:
    model = base.model
    impossible = exceeds_room(base, units, usable)
    if impossible and len(units) > _MOST_RETRIED:
        return Packing(best.layout, best.left_out, True)
    for other in (strategy, Tight(model), Aligned(base, units, usable)):
        order = hardest_first(model, units, other, usable)
        if other is strategy:
            order = order[np.argsort(~np.isin(order, best.left_out), kind="stable")]
        best = min(best, _attempt(base, order, other, usable), key=lambda packing: len(packing.left_out))
        if not best.left_out:
            return best
    if not impossible:
        if swapped := _swapped(best, units, usable, effort.swaps):
            return swapped
        prices = np.full(len(model.home), np.inf)
        prices[units] = 0
        best = _evict(best, prices, effort.evictions, usable)
    if best.left_out and not impossible and (model.allowed[units] & usable).sum() <= effort.choices:
        program = Program(base, units, usable)
        outcome = program.solve(effort.nodes_for(program))
        if outcome.where is not None:
            return Packing(_arranged(base, units, outcome.where), [])
        impossible = outcome.proven
    return Packing(best.layout, best.left_out, impossible)


def _swapped(packing: Packing, units: np.ndarray, usable: np.ndarray, most: int) -> Packing | None:
    model, where = packing.layout.model, packing.layout.where
    plain = units[~model.marks.carries[units].any(axis=1)]
    if not most or not plain.size:
        return None
    layout = lifted(packing.layout, plain)
    ruled = np.setdiff1d(np.array(packing.left_out), plain)
    if fill(layout, ruled, Tight(model), usable).size or exceeds_room(layout, plain, usable):
        return None
    nodes = exchange(layout, plain, where[plain], usable, min(most, _SWAPS_FOR_EACH_UNIT * len(plain)))
    if nodes is None:
        return None
    layout.move(plain, nodes)
    return Packing(layout, [])


def _restored(packing: Packing, units: np.ndarray, strategy: Strategy, usable: np.ndarray) -> Packing:
    """A fallback cares only for fit. Where rules were the difficulty, the other units can follow the strategy."""
    model = packing.layout.model
    plain = units[~model.marks.carries[units].any(axis=1)]
    if not 0 < len(plain) < len(units):
        return packing
    again = _attempt(lifted(packing.layout, plain), hardest_first(model, plain, strategy, usable), strategy, usable)
    return packing if again.left_out else again


def _evict(packing: Packing, prices: np.ndarray, most: int, usable: np.ndarray) -> Packing:
    layout, model = packing.layout, packing.layout.model
    failures = 0
    for unit in hardest_first(model, np.array(packing.left_out), Tight(model), usable)[:most].tolist():
        # A guest that has been moved already goes elsewhere instead at no further cost.
        found = squeeze_in(layout, unit, np.where((layout.where != model.home) & (prices < np.inf), 0, prices), usable)
        layout, failures = found or layout, failures + (found is None)
        if failures > most // 10:
            break
    return Packing(layout, [unit for unit in packing.left_out if layout.where[unit] == NOWHERE])


def _arranged(base: Layout, units: np.ndarray, where: np.ndarray) -> Layout:
    layout = base.copy()
    layout.move(units, where[units])
    return layout


def _rearrange(
    best: Packing, base: Layout, units: np.ndarray, movable: np.ndarray, exhaustive: bool, effort: Effort
) -> None:
    """Improve `best` with HiGHS. What it proves holds only where it was free to move every guest that can move."""
    model, everything = base.model, np.concatenate([units, movable])
    program = Program(base, everything, model.open)
    program.price += (
        np.isin(program.unit, movable) * (program.node != base.where[program.unit]) * model.cost[program.unit]
    )
    outcome = program.solve(effort.nodes_for(program))
    if outcome.where is None:
        best.impossible |= outcome.proven and exhaustive
        return
    if exhaustive:
        best.room_bound = max(best.room_bound, outcome.bound)
    schedule = order_moves(model, outcome.where)
    placed_all = (best.layout.where[units] != NOWHERE).all()
    if not schedule.stuck and (not placed_all or schedule.cost < order_moves(model, best.layout.where).cost):
        best.layout = _arranged(base, everything, outcome.where)
        best.left_out = [
            unit for unit in np.union1d(units, best.left_out).astype(int).tolist() if outcome.where[unit] == NOWHERE
        ]
