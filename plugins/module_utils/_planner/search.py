"""Find the cheapest runnable moves that meet some bands: by beam search first, then with HiGHS where it can help."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .band import Band
from .beam import Beam, Effort
from .bound import band_bound
from .dive import Dive
from .exact import as_program
from .layout import Layout
from .ordering import Schedule, order_moves
from .scope import Scope

# Sizes of integer programs, in choices of a node for a unit: to prove a plan the best, and to find one at all.
PROVEN_SIZE = 100
RESCUED_SIZE = 600
NODE_LIMIT = 150
# The beam has done the guessing, so HiGHS only has to branch.
BRANCH_ONLY = {
    "mip_allow_restart": False,
    "mip_heuristic_effort": 0.0,
    **{f"mip_heuristic_run_{name}": False for name in ("rins", "rens", "root_reduced_cost", "feasibility_jump")},
}
MOST_CANDIDATES = 6


def effort_for(units: int, nodes: int, thorough: bool) -> Effort:
    """Work is counted in plans kept, not seconds, so the same input gives the same plan."""
    width = (6e5 * min(1, (12 / max(1, nodes)) ** 3) if thorough else 3e4) / max(1, units * nodes)
    if width < 4:
        return Effort(width=2, units=8, cells=256, stride=True)
    return Effort(int(min(width, 1000 if thorough else 60)), units=30 if width > 50 else 8, cells=512)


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
        several = len(bands) > 1 and self._size > PROVEN_SIZE
        effort = effort_for(len(self._units), np.count_nonzero(self.scope.nodes), thorough and not several)
        best = self._first_runnable(Beam(self.start, bands, self.scope, effort).run(), bands)
        provable = thorough and self._size <= PROVEN_SIZE
        if not self._size or (best and not several and not provable):
            return best
        spent = self.model.cost[self.start.moved()].sum()
        if self._bound(bands) >= (best.cost if best else np.inf) - 1e-6:
            return best
        if self._size > PROVEN_SIZE and (thorough or several) and not self.scope.duties:
            best = _cheaper(
                best, self._first_runnable(Dive(self.start, bands, self.scope, self._units).layouts(), bands)
            )
        if provable or (thorough and not best and self._size <= RESCUED_SIZE):
            best = _cheaper(best, self._solve(bands, best.cost - spent if best else self.model.cost.sum()))
        return best

    def runnable(self, where: np.ndarray, bands: list[Band]) -> Schedule | None:
        if not all(band.holds(where) for band in bands):
            return None
        schedule = order_moves(self.model, where)
        return schedule if not schedule.stuck and self._acceptable(schedule) else None

    def _first_runnable(self, layouts: list[np.ndarray], bands: list[Band]) -> Schedule | None:
        return next(filter(None, (self.runnable(where, bands) for where in layouts[:MOST_CANDIDATES])), None)

    def _bound(self, bands: list[Band]) -> float:
        movable = self.start.where != self.model.home
        movable[self._units] = True
        return max(band_bound(self.model, band, movable) for band in bands)

    def _solve(self, bands: list[Band], cutoff: float) -> Schedule | None:
        program = as_program(self.start, bands, self.scope, self._units)
        outcome = program.solve(NODE_LIMIT, 0.0, cutoff - 1e-6, **BRANCH_ONLY)
        self.proven_bound = min(cutoff, outcome.bound + 1e-6)
        return None if outcome.where is None else self.runnable(outcome.where, bands)


def _cheaper(*schedules: Schedule | None) -> Schedule | None:
    return min(filter(None, schedules), key=lambda schedule: schedule.cost, default=None)
