"""Ways to choose among the nodes that admit a unit. The lowest score wins, and the first node wins a tie."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from ..constraints.capacity import GUESTS, MEMORY
from ..constraints.layout import ROUNDING, Layout
from ..constraints.model import Model
from ..constraints.resources import Resource

# Small enough never to outweigh a real difference in what is being evened out.
TIE_BREAK = 1e-7
# In GiB, more than any node has.
_LAST_RESORT = 1e7


class Strategy(Protocol):
    # For each unit. Larger ones are placed first.
    sizes: np.ndarray

    def start(self, layout: Layout) -> None: ...

    def scores(self, unit: int) -> np.ndarray: ...

    def add(self, unit: int, node: int) -> None: ...


class Even:
    """Even out each node's share of some resources. With several, a unit heeds most the one that it takes most of."""

    def __init__(self, model: Model, resources: list[Resource], tie_breakers: list[Resource] | None = None) -> None:
        heads = model.takes[:, GUESTS], model.home, model.load[:, GUESTS], np.ones(len(model.nodes))
        self._all = [*resources, *(tie_breakers or []), Resource("guests", *heads)]
        self._weights = np.column_stack([resource.weight for resource in self._all])
        totals = np.maximum(self._weights.sum(axis=0), 1e-9)
        sizes = np.column_stack([np.where(resource.size > 0, resource.size, np.inf) for resource in self._all])
        # Scaled so that the average node ends near 1 in each resource.
        self._per_node = np.where(np.isfinite(sizes), sizes, 0).sum(axis=0) / totals / sizes
        parts = (self._weights / totals)[:, : len(resources)]
        faint = TIE_BREAK ** np.linspace(1, 1.5, len(self._all) - len(resources))
        self.sizes = parts.sum(axis=1)
        heed = parts / np.maximum(self.sizes, 1e-300)[:, None]
        heed = np.hstack([heed, np.broadcast_to(faint, (len(parts), len(faint)))])
        # One product then gives the weighted sum of each node's shares with the unit added.
        self._factors = np.hstack([heed, heed * self._weights])

    def start(self, layout: Layout) -> None:
        shares = np.column_stack([resource.loads(layout.where) for resource in self._all]) * self._per_node
        self._table = np.hstack([shares, self._per_node])
        self._rows = list(zip(self._table[:, : len(self._all)], self._per_node))

    def scores(self, unit: int) -> np.ndarray:
        return self._table.dot(self._factors[unit])

    def add(self, unit: int, node: int) -> None:
        shares, per_node = self._rows[node]
        shares += self._weights[unit] * per_node


class Tight:
    """Fill the node with the least memory left. With `spare_empty`, open an empty node last, the largest first."""

    def __init__(self, model: Model, spare_empty: bool = False) -> None:
        self.sizes = model.takes[:, MEMORY]
        self._limits = model.marks.crowd_limit
        self._spare_empty = spare_empty

    def start(self, layout: Layout) -> None:
        self._room = layout.room[:, MEMORY]
        self._heads = layout.load[:-1, GUESTS].copy()
        self._scores = np.where(self._spare_empty & (self._heads == 0), _LAST_RESORT - self._room, self._room)
        self._crowded = np.isfinite(layout.crowd_limits())

    def scores(self, unit: int) -> np.ndarray:
        if self._limits[unit] == np.inf:
            # Only a shortcut: the tightest node is mostly too tight, and finding that out later is slower.
            return self._scores + (self._room < self.sizes[unit] - ROUNDING) * (2 * _LAST_RESORT)
        # Guests that limit their neighbours share nodes, and small ones, to leave the others whole.
        return self._room + _LAST_RESORT * ~self._crowded

    def add(self, unit: int, node: int) -> None:
        self._room[node] -= self.sizes[unit]
        self._scores[node] = self._room[node]
        self._crowded[node] |= self._limits[unit] < np.inf


class Aligned:
    """Match each unit to the node whose room has most nearly its shape, for when several things run short at once."""

    def __init__(self, layout: Layout, units: np.ndarray, usable: np.ndarray) -> None:
        takes, room = layout.model.takes, np.maximum(layout.room[usable], 0).sum(axis=0)
        self._short = np.flatnonzero(np.isfinite(room) & (room > 0))
        self._scale = 1 / room[self._short]
        self._takes = takes[:, self._short] * self._scale
        self.sizes = self._takes @ self._takes[units].sum(axis=0)

    def start(self, layout: Layout) -> None:
        self._room = np.nan_to_num(np.maximum(layout.room[:, self._short], 0) * self._scale, posinf=0)

    def scores(self, unit: int) -> np.ndarray:
        return -self._room.dot(self._takes[unit])

    def add(self, unit: int, node: int) -> None:
        self._room[node] -= self._takes[unit]
