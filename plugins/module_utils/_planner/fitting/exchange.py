"""Fit a tight packing by overfilling some nodes, then moving and swapping units until none is overfull.

Only units that no rule ties to others take part, so room and `allowed` are all that limits them.
"""

from __future__ import annotations

import numpy as np

from ..constraints.layout import ROUNDING, Layout
from ..constraints.model import NOWHERE

# How many of an overfull node's units, and of the others, one step looks at.
_OWN, _PARTNERS = 24, 400


def exchange(base: Layout, units: np.ndarray, start: np.ndarray, usable: np.ndarray, steps: int) -> np.ndarray | None:
    """A node for each of the lifted units, or None. `start` is a first try, with NOWHERE for those it left out."""
    model, nodes = base.model, np.arange(len(usable))
    room, takes = np.maximum(base.room_for(units[0]), 0) + ROUNDING, model.takes[units]
    tight = np.flatnonzero((takes.sum(axis=0) > room[usable]).any(axis=0))
    scale = takes[:, tight].mean(axis=0)
    # A move is a swap with one of the blanks at the end, of which each node has one.
    takes = np.vstack([takes[:, tight] / scale, np.zeros((len(nodes), len(tight)))])
    allowed = np.vstack([model.allowed[units] & usable, np.ones((len(nodes), len(nodes)), bool)])
    if not allowed.any(axis=1).all():
        return None
    where, excess = np.concatenate([start, nodes]), -room[:, tight] / scale
    np.add.at(excess, where[where != NOWHERE], takes[where != NOWHERE])
    for index in np.flatnonzero(where == NOWHERE).tolist():
        growth = _overflow(excess + takes[index]) - _overflow(excess)
        where[index] = node = np.where(allowed[index], growth, np.inf).argmin()
        excess[node] += takes[index]
    return where[: len(units)] if _relieve(where, excess, takes, allowed, steps) else None


def _overflow(excess: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    return (np.maximum(excess, 0) * weights).sum(axis=-1)


def _relieve(where: np.ndarray, excess: np.ndarray, takes: np.ndarray, allowed: np.ndarray, steps: int) -> bool:
    """Where no swap helps, the node's overflow comes to weigh more, until passing it on to another does."""
    count, weights, random = len(where) - len(excess), np.ones_like(excess), np.random.default_rng(0)
    everyone, blanks = np.arange(count), np.arange(count, len(where))
    for _ in range(steps):
        overfull = np.flatnonzero((excess > 0).any(axis=1))
        if not overfull.size:
            break
        node = overfull[random.integers(overfull.size)]
        own = random.permutation(np.flatnonzero(where[:count] == node))[:_OWN]
        others = np.concatenate([everyone if count <= _PARTNERS else random.integers(count, size=_PARTNERS), blanks])
        there, shift = where[others], takes[own, None] - takes[others]
        now = _overflow(excess, weights)
        change = _overflow(excess[node] - shift, weights[node]) + _overflow(excess[there] + shift, weights[there])
        change -= now[node] + now[there]
        change[~(allowed[own[:, None], there] & allowed[others, node] & (there != node))] = np.inf
        row, column = divmod(int(change.argmin()), len(others))
        if change[row, column] >= -1e-12:
            weights[node] += (excess[node] > 0) * weights[node] * random.random()
            weights **= 0.99
            continue
        excess[node] -= shift[row, column]
        excess[there[column]] += shift[row, column]
        where[own[row]] = there[column]
        if others[column] < count:
            where[others[column]] = node
    return not (excess > 0).any()
