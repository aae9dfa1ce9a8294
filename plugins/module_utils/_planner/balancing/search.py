"""Find the cheapest runnable moves that meet some bands: by beam search first, then with HiGHS where it can help."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ..constraints.capacity import MOVE_COST
from ..constraints.layout import Layout
from ..ordering import Schedule, order_moves
from .band import Band
from .beam import Beam, Effort
from .bound import band_bound
from .dive import Dive
from .exact import as_program
from .scope import Scope

# Sizes of integer programs, in choices of a node for a unit: to prove a plan the best, to find one where no
# other search does, and to dive for a single resource.
PROVEN_SIZE = 100
RESCUED_SIZE = 600
DIVED_SIZE = 2500
NODE_LIMIT = 150
# The beam has done the guessing, so HiGHS only has to branch.
BRANCH_ONLY = {
    "mip_allow_restart": False,
    "mip_heuristic_effort": 0.0,
    **{f"mip_heuristic_run_{name}": False for name in ("rins", "rens", "root_reduced_cost", "feasibility_jump")},
}
# A scout is this many times narrower than its beam.
SCOUT_SHARE = 4
INSET = 0.15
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
        bound = cache(lambda: self.bound(bands))
        several = len(bands) > 1 and self._size > PROVEN_SIZE
        layouts = self._beam(bands, thorough and not several)
        best = self._first_runnable(layouts, bands)

        def improvable() -> bool:
            return bound() < (best.cost if best else np.inf) - 1e-6

        # The beam's estimate is sharp only where a guest costs about what it weighs.
        blunt = thorough and self._size <= DIVED_SIZE and not (layouts and self._priced_by_weight(bands[0]))
        if (several or blunt) and self._size > PROVEN_SIZE and not self.scope.duties and improvable():
            dive = Dive(self.start, bands, self.scope, self._units)
            self.proven_bound = dive.bound
            best = _cheaper(best, self._first_runnable(dive.layouts(), bands))
        if thorough and 0 < self._size <= (PROVEN_SIZE if best else RESCUED_SIZE) and improvable():
            best = _cheaper(best, self._solve(bands, best))
        return best

    def runnable(self, where: np.ndarray, bands: list[Band]) -> Schedule | None:
        if not all(band.holds(where) for band in bands):
            return None
        schedule = order_moves(self.model, where)
        return schedule if not schedule.stuck and self._acceptable(schedule) else None

    def _beam(self, bands: list[Band], thorough: bool) -> list[np.ndarray]:
        effort = effort_for(len(self._units), int(self.scope.nodes.sum()), thorough)
        if not thorough or effort.stride:
            return Beam(self.start, bands, self.scope, effort).run()
        # An extreme level can look cheap enough to fill the beam, though no sums of guests meet it.
        # So a scout goes first without those levels, and the beam gives up any plan that costs more than it found.
        narrow = effort._replace(width=2 + effort.width // SCOUT_SHARE)
        scout = Beam(self.start, bands, self.scope, narrow._replace(inset=INSET))
        scouted = scout.run()
        return Beam(self.start, bands, self.scope, effort if scouted else narrow).run(scout.best + 1e-6) + scouted

    def _first_runnable(self, layouts: list[np.ndarray], bands: list[Band]) -> Schedule | None:
        return next(filter(None, (self.runnable(where, bands) for where in layouts[:MOST_CANDIDATES])), None)

    def bound(self, bands: list[Band]) -> float:
        """The least that the whole plan can cost. Infinite where the bands are out of reach."""
        movable = np.zeros(len(self.model.home), bool)
        movable[self._units] = True
        spent = self.model.cost[self.start.moved()].sum()
        return float(spent + max(band_bound(self.model, band, movable, self.start.where) for band in bands))

    def _priced_by_weight(self, band: Band) -> bool:
        return bool(np.allclose(band.resource.weight[self._units], self.model.cost[self._units] - MOVE_COST))

    def _solve(self, bands: list[Band], best: Schedule | None) -> Schedule | None:
        cutoff = best.cost - self.model.cost[self.start.moved()].sum() if best else self.model.cost.sum() + 1
        program = as_program(self.start, bands, self.scope, self._units)
        outcome = program.solve(NODE_LIMIT, 0.0, cutoff - 1e-6, **BRANCH_ONLY)
        self.proven_bound = min(cutoff, outcome.bound + 1e-6)
        return None if outcome.where is None else self.runnable(outcome.where, bands)


def _cheaper(*schedules: Schedule | None) -> Schedule | None:
    return min(filter(None, schedules), key=lambda schedule: schedule.cost, default=None)
