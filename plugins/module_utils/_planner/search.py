"""Find the cheapest runnable moves that meet some bands: by beam search first, then with HiGHS where it can help."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .band import Band
from .beam import Beam, Effort, Scope
from .bound import band_bound
from .exact import as_program
from .layout import Layout
from .ordering import Schedule, order_moves

# Sizes of integer programs, in choices of a node for a unit.
PROVEN_SIZE = 100
RESCUED_SIZE = 1600
NODE_LIMIT = 150
MOST_CANDIDATES = 6


def effort_for(units: int, nodes: int, thorough: bool) -> Effort:
    """Work is counted in plans kept, not seconds, so the same input gives the same plan."""
    width = (6e5 if thorough else 6e4) / max(1, units * nodes) * min(1, (12 / nodes) ** 3 if thorough else 1)
    return Effort(width=int(np.clip(width, 2, 1000)), units=30 if width > 50 else 8, cells=512)


class Search:
    """Adds moves to `start`. `acceptable` has the last word on each schedule."""

    def __init__(self, start: Layout, scope: Scope, acceptable: Callable[[Schedule], bool]) -> None:
        self.start, self.scope, self._acceptable = start, scope, acceptable
        self.model = model = start.model
        free = scope.units & (start.where == model.home)
        free[scope.duties] = True
        self._units = np.flatnonzero(free & (model.allowed & scope.nodes).any(axis=1))
        self._size = len(self._units) * np.count_nonzero(scope.nodes)
        # What HiGHS last proved that the added moves must cost.
        self.proven_bound = 0.0

    def within(self, **changes: object) -> Search:
        return Search(self.start, replace(self.scope, **changes), self._acceptable)  # type: ignore[arg-type]

    def restarted(self, scope: Scope) -> Search:
        return Search(Layout(self.model), scope, self._acceptable)

    def cheapest(self, bands: list[Band], thorough: bool = True) -> Schedule | None:
        effort = effort_for(len(self._units), np.count_nonzero(self.scope.nodes), thorough)
        candidates = Beam(self.start, bands, self.scope, effort).run()[:MOST_CANDIDATES]
        best = next(filter(None, (self.runnable(where, bands) for where in candidates)), None)
        if thorough and 0 < self._size <= (PROVEN_SIZE if best else RESCUED_SIZE):
            best = self._improve(bands, best)
        return best

    def runnable(self, where: np.ndarray, bands: list[Band]) -> Schedule | None:
        if not all(band.holds(where) for band in bands):
            return None
        schedule = order_moves(self.model, where)
        return schedule if not schedule.stuck and self._acceptable(schedule) else None

    def _improve(self, bands: list[Band], best: Schedule | None) -> Schedule | None:
        movable = self.start.where != self.model.home
        spent = self.model.cost[movable].sum()
        movable[self._units] = True
        bound = max(band_bound(self.model, band, movable) for band in bands)
        cutoff = best.cost - spent if best else self.model.cost.sum()
        if bound >= cutoff + spent - 1e-6:
            return best
        outcome = as_program(self.start, bands, self.scope, self._units).solve(NODE_LIMIT, cutoff=cutoff - 1e-6, **FAST)
        self.proven_bound = min(cutoff, outcome.bound + 1e-6)
        found = None if outcome.where is None else self.runnable(outcome.where, bands)
        return found if found and (best is None or found.cost < best.cost) else best


FAST = {}
