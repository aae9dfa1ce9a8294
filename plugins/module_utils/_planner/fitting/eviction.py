"""Find a place for a unit that fits nowhere, by sending others from one node to wherever they fit."""

from __future__ import annotations

import numpy as np

from ..constraints.layout import ROUNDING, Layout
from ..constraints.model import NOWHERE
from .greedy import fill, hardest_first
from .strategies import Tight

NODES_TRIED = 6


def squeeze_in(layout: Layout, unit: int, prices: np.ndarray, usable: np.ndarray) -> Layout | None:
    """`prices` is what moving each unit costs, and infinite for those that must stay. The cheapest way found wins."""
    model = layout.model
    candidates = np.flatnonzero(model.allowed[unit] & usable)
    movable = np.flatnonzero(np.isfinite(prices) & (layout.where != NOWHERE))
    emptied = layout.copy()
    emptied.move(movable, np.full(len(movable), NOWHERE))
    candidates = candidates[emptied.admits(unit, candidates)]
    lacking = _shortfall(layout, unit, candidates) / np.maximum(model.takes[unit], ROUNDING)
    best, best_price = None, np.inf
    for node in candidates[np.argsort(lacking.sum(axis=1), kind="stable")][:NODES_TRIED].tolist():
        elsewhere = usable & (np.arange(len(usable)) != node)
        evicted = _in_the_way(layout, unit, node, movable, prices, elsewhere)
        if evicted is None or prices[evicted].sum() >= best_price:
            continue
        trial, strategy = layout.copy(), Tight(model)
        trial.move(evicted, np.full(len(evicted), NOWHERE))
        if not trial.admits(unit, node):
            continue
        trial.move(unit, node)
        if not fill(trial, hardest_first(model, evicted, strategy, elsewhere), strategy, elsewhere).size:
            best, best_price = trial, prices[evicted].sum()
            if best_price == 0:
                break
    return best


def _shortfall(layout: Layout, unit: int, nodes: np.ndarray | int) -> np.ndarray:
    model = layout.model
    return np.maximum(model.takes[unit] - layout.room_for(unit)[nodes] - ROUNDING, 0) * (model.takes[unit] > 0)


def _in_the_way(
    layout: Layout, unit: int, node: int, movable: np.ndarray, prices: np.ndarray, elsewhere: np.ndarray
) -> np.ndarray | None:
    """The unit's rivals near the node, and a cheap set of residents that frees enough room."""
    model, marks = layout.model, layout.model.marks
    rivals = np.zeros(len(movable), bool)
    for mark in filter(None, marks.avoids[unit].tolist()):
        near = marks.domains[mark, layout.where[movable]] == marks.domains[mark, node]
        rivals |= near & (marks.carries[movable] == mark).any(axis=1)
    here = layout.where[movable] == node
    frees = np.where((model.home == node)[:, None], model.frees, model.takes)
    lacking = _shortfall(layout, unit, node) - frees[movable[rivals & here]].sum(axis=0)
    residents = movable[here & ~rivals]
    residents = residents[(layout.admits(residents[:, None], np.arange(len(elsewhere))) & elsewhere).any(axis=1)]
    short = lacking > 0
    cover = _cheap_cover(frees[residents][:, short] / lacking[short], prices[residents])
    return None if cover is None else np.concatenate([movable[rivals], residents[cover]])


def _cheap_cover(parts: np.ndarray, prices: np.ndarray) -> list[int] | None:
    """Rows whose parts add up to 1 in every column. Among free rows, the small ones are easier to place again."""
    prices = prices + 1e-6 * parts.sum(axis=1)
    lacking, chosen = np.ones(parts.shape[1]), list[int]()
    if not lacking.size:
        return []
    best, best_price = None, np.inf
    unused = parts.sum(axis=1) > 0
    while unused.any():
        # At each step, either one more row finishes the job, or the best value that does not is taken.
        finishing = unused & (parts >= lacking).all(axis=1)
        if finishing.any():
            last = int(np.where(finishing, prices, np.inf).argmin())
            if (price := prices[[*chosen, last]].sum()) < best_price:
                best, best_price = [*chosen, last], price
        gains = np.minimum(parts, np.maximum(lacking, 0)).sum(axis=1)
        unused &= ~finishing & (gains > 0)
        if unused.any():
            chosen.append(int(np.where(unused, gains / np.maximum(prices, 1e-12), -1).argmax()))
            unused[chosen[-1]] = False
            lacking = lacking - parts[chosen[-1]]
    return best
