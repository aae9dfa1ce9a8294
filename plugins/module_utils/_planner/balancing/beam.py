"""A beam search for the cheapest moves that bring every node into its bands.

Each step extends the most promising partial plans by one move: off the node that is furthest above its band or, once
none is, onto the node that is furthest below. A move may overshoot, and later moves make up for it, which is how
swaps and chains arise. Every move is admitted by the constraint model in the order found.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..constraints.capacity import MEMORY, MOVE_COST
from ..constraints.layout import Layout
from .band import OUT_OF_REACH, Band
from .estimate import Estimate, Queue, Track
from .scope import BREACH_PRICE, Scope

MOST_IDLE_STEPS = 10
# For each plan kept, this many moves are judged with their own best level.
SHORTLIST = 4
# An estimate can be too high by about this much.
DOUBT = 1.05
# Of several resources the dearest decides, and the others add this part of theirs.
OVERLAP = 0.2
# A stride leaves each node at least this much to do, in units of the heaviest guest.
STRIDE_GAP = 0.25


class Effort(NamedTuple):
    width: int
    # How many of a node's units are tried against every target.
    units: int
    # The resolution of the knapsack tables.
    cells: int
    # Whether to make the obvious moves many at a time, before the search proper.
    stride: bool = False
    # The part of the levels to leave out at either end, where nearly every node has to end at the same share.
    inset: float = 0.0


class Moves(NamedTuple):
    rows: np.ndarray
    units: np.ndarray
    targets: np.ndarray
    # The cost so far with this move, and the estimate for the whole plan.
    spent: np.ndarray
    promise: np.ndarray

    def pick(self, chosen: np.ndarray) -> Moves:
        return Moves(*(array[chosen] for array in self))


class Beam:
    def __init__(self, layout: Layout, bands: list[Band], scope: Scope, effort: Effort) -> None:
        self._model = model = layout.model
        self._scope, self._effort = scope, effort
        self._nodes = np.arange(len(model.nodes))
        self._allowed = model.allowed & scope.nodes
        weighty = sum((band.resource.weight > 0 for band in bands), np.zeros(len(model.home), bool))
        free = scope.units & weighty & (layout.where == model.home) & self._allowed.any(axis=1)
        self._queue = Queue(np.flatnonzero(free), model.home, scope.price, len(model.nodes))
        self._limited = bool(np.isfinite(scope.budget).any())
        self._fingerprint = np.random.default_rng(0).random(len(model.nodes))
        start = layout.copy()
        start.unmark(np.array(scope.duties, np.intp))
        self._layouts = start.select(None)
        self._spent, self._used = np.zeros(1), np.zeros((1, 2))
        # Units leave a node dearest first, so each set of moves is reached in one order only.
        self._places = self._queue.starts[None].copy()
        # The cost of the cheapest plan found.
        self.best = np.inf
        self._tracks = []
        for band in bands:
            loads = band.resource.loads(layout.where)
            estimate = Estimate(band, self._queue, scope.price, loads, effort.cells, effort.inset)
            self._tracks.append(Track.first(estimate, loads, self._places))

    def run(self, limit: float = np.inf) -> list[np.ndarray]:
        """The layouts found, cheapest first. Plans that cost `limit` or more are not pursued."""
        while self._effort.stride and len(self._tracks) == 1 and not self._limited and self._stride():
            pass
        for unit in self._scope.duties:
            self._advance(self._duty_moves(unit), np.inf)
        found: list[tuple[float, np.ndarray]] = []
        nearest, idle = np.inf, 0
        while len(self._spent) and idle < MOST_IDLE_STEPS:
            done = sum((track.sums[0] + track.sums[1] for track in self._tracks), np.zeros(len(self._spent))) <= 0
            for row in np.flatnonzero(done)[:4].tolist():
                found.append((self._spent[row], self._layouts.where[row]))
                self.best = min(self.best, self._spent[row])
            if done.all() or not self._queue.units.size:
                break
            left = self._combine([track.left for track in self._tracks])[~done].min()
            nearest, idle = (left, 0) if left < nearest else (nearest, idle + 1)
            moves = self._balancing_moves(~done, self._effort.units)
            if not moves.rows.size and not found:
                self._reopen()
                moves = self._balancing_moves(~done, len(self._queue.units))
            self._advance(moves, min(limit, self.best))
        return [where for _, where in sorted(found, key=lambda entry: entry[0])]

    def _reopen(self) -> None:
        """At a dead end, let every node shed the units that it has passed over."""
        self._places[:] = self._queue.starts
        self._tracks = [Track(each.estimate, each.loads, each.level[:, None], self._places) for each in self._tracks]

    def _combine(self, estimates: list[np.ndarray]) -> np.ndarray:
        if len(estimates) < 2:
            return estimates[0] if estimates else np.zeros(())
        return np.maximum.reduce(estimates) * (1 - OVERLAP) + OVERLAP * sum(estimates)

    def _duty_moves(self, unit: int) -> Moves:
        rows, units, home = np.arange(len(self._spent))[:, None], np.array([[unit]]), self._model.home[unit]
        admitted = self._layouts.admits(units, self._nodes[None], (rows,))
        stays = admitted[:, home] & (self._scope.misplaced is None or not self._scope.misplaced[unit])
        promise = self._promise(rows, units, self._nodes[None], self._places[:, home, None], admitted)
        if not self._tracks:
            promise += 0.01 * self._layouts.load[:, :-1, MEMORY] / np.maximum(self._model.ceiling[:, MEMORY], 1)
        spent = np.repeat(self._spent[:, None] + self._scope.price[unit], len(self._nodes), axis=1)
        spent[:, home] = self._spent + BREACH_PRICE * ~stays
        promise[:, home] = spent[:, home] + np.minimum(
            self._combine([track.left for track in self._tracks]), OUT_OF_REACH / 2
        )
        rows, targets = np.nonzero(promise < np.inf)
        return Moves(rows, np.full(len(rows), unit), targets, spent[rows, targets], promise[rows, targets])

    def _balancing_moves(self, unfinished: np.ndarray, most_units: int) -> Moves:
        shed, gain = np.sum([track.urgency() for track in self._tracks], axis=0)
        too_full = shed.any(axis=1)
        batches = []
        if (rows := np.flatnonzero(unfinished & too_full)).size:
            batches.append(self._departures(rows[:, None], shed[rows].argmax(axis=1)[:, None], most_units))
        if (rows := np.flatnonzero(unfinished & ~too_full)).size:
            batches.append(self._arrivals(rows[:, None], gain[rows].argmax(axis=1)[:, None]))
        return batches[0] if len(batches) == 1 else Moves(*map(np.concatenate, zip(*batches)))

    def _stride(self) -> bool:
        """Move one unit off each node that is far above the band, onto those far below. False if there is none."""
        track, layouts = self._tracks[0], self._layouts
        weight, heaviest = track.estimate.weight, track.estimate.heaviest
        shed, gain = track.terms[:2, 0]
        sources = np.flatnonzero(shed > 0)
        if not sources.size:
            return False
        units, free, places = (a[:, 0] for a in self._leavers(np.zeros((len(sources), 1), int), sources[:, None], 1))
        far = (
            free
            & (shed[sources] - weight[units] > STRIDE_GAP * heaviest)
            & ~self._model.marks.carries[units].any(axis=1)
        )
        chosen = np.flatnonzero(far & layouts.marked[units])
        chosen = chosen[np.argsort(-weight[units[chosen]], kind="stable")]
        targets, rows = np.argsort(-gain, kind="stable")[: len(chosen)], np.zeros(len(chosen), int)
        units = units[chosen]
        fit = (gain[targets] - weight[units] > STRIDE_GAP * heaviest) & self._allowed[units, targets]
        fit &= layouts.admits(units, targets, (rows,))
        layouts.move(units[fit], targets[fit], (rows[fit],))
        self._places[0, sources[chosen[fit]]] = places[chosen[fit]]
        self._spent += self._scope.price[units[fit]].sum()
        self._tracks = [Track.first(track.estimate, track.estimate.band.resource.loads(layouts.where[0]), self._places)]
        return bool(fit.any())

    def _leavers(self, rows: np.ndarray, sources: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
        """The units that best suit each source, whether each is still there, and the source's place after it."""
        queue = self._queue
        first, end = self._places[rows, sources], queue.ends[sources]
        places = np.minimum(first + np.arange(max(1, (end - first).max())), end)
        units = queue.unit_at[places]
        free = (places < end) & (self._layouts.where[rows, units] == sources)
        places = np.minimum(places + 1, end)
        if units.shape[1] <= most:
            return units, free, places
        estimates = []
        for track in self._tracks:
            shed, gain, *surcharges = track.terms_with(rows, sources, -track.estimate.weight[units], places)
            estimates.append(track.estimate.rate * (shed + gain) + surcharges[0] + surcharges[1])
        merit = np.where(free, self._scope.price[units] + self._combine(estimates), np.inf)
        chosen = np.arange(len(rows))[:, None], np.argsort(merit, axis=1, kind="stable")[:, :most]
        return units[chosen], free[chosen], places[chosen]

    def _departures(self, rows: np.ndarray, sources: np.ndarray, most_units: int) -> Moves:
        units, free, places = (array[..., None] for array in self._leavers(rows, sources, most_units))
        return self._best(rows[..., None], units, self._nodes[None, None], places, free)

    def _arrivals(self, rows: np.ndarray, targets: np.ndarray) -> Moves:
        units = self._queue.units[None]
        sources = self._model.home[units]
        return self._best(
            rows, units, targets, self._places[rows, sources], self._layouts.where[rows, units] == sources
        )

    def _promise(
        self, rows: np.ndarray, units: np.ndarray, targets: np.ndarray, places: np.ndarray, possible: np.ndarray
    ) -> np.ndarray:
        sources, both_places = self._model.home[units], (places, self._queue.starts[targets])
        estimates = [track.left_after(rows, units, (sources, targets), both_places) for track in self._tracks]
        possible = possible & self._allowed[units, targets] & (targets != sources)
        if self._limited:
            possible = possible & (self._used[rows] + self._scope.spending[units] <= self._scope.budget).all(axis=-1)
        return np.where(possible, self._spent[rows] + self._scope.price[units] + self._combine(estimates), np.inf)

    def _best(
        self, rows: np.ndarray, units: np.ndarray, targets: np.ndarray, places: np.ndarray, free: np.ndarray
    ) -> Moves:
        """The most promising moves that the model admits. Asking it about all of them would take too long."""
        promise = self._promise(rows, units, targets, places, free)
        flat, wanted = promise.ravel(), self._effort.width * SHORTLIST
        count = 2 * wanted
        while True:
            limit = np.partition(flat, count)[count] if count < flat.size else np.inf
            chosen = np.flatnonzero(flat <= min(limit, OUT_OF_REACH / 2))
            index = np.unravel_index(chosen, promise.shape)
            row, unit, target = (np.broadcast_to(array, promise.shape)[index] for array in (rows, units, targets))
            admitted = self._layouts.admits(unit, target, (row,))
            if limit > OUT_OF_REACH / 2 or np.count_nonzero(admitted) >= wanted // 2:
                return Moves(row, unit, target, self._spent[row] + self._scope.price[unit], flat[chosen]).pick(admitted)
            count *= 8

    def _advance(self, moves: Moves, best: float) -> None:
        order = np.argsort(moves.promise, kind="stable")
        moves = moves.pick(order[moves.spent[order] < best][: self._effort.width * SHORTLIST])
        each, sources = np.arange(len(moves.rows)), self._model.home[moves.units]
        places = self._places[moves.rows]
        if self._tracks:
            shedding = sum(track.terms[0, moves.rows, sources] for track in self._tracks) > 0
            ordered = shedding & self._layouts.marked[moves.units] & (len(self._tracks) == 1)
            places[each[ordered], sources[ordered]] = self._queue.place[moves.units[ordered]] + 1
            places[each, moves.targets] = self._queue.starts[moves.targets]
        tracks = [track.after(moves.rows, moves.units, sources, moves.targets, places) for track in self._tracks]
        promise = moves.spent + self._combine([track.left for track in tracks]) if tracks else moves.promise
        order = np.argsort(promise, kind="stable")
        order = order[promise[order] < best * DOUBT + MOVE_COST]
        # Plans that lead to the same loads have the same future, so only the cheapest goes on.
        keys = sum((track.loads[order] @ self._fingerprint for track in tracks), np.zeros(len(order)))
        kept = order[np.sort(np.unique(keys.round(9), return_index=True)[1])[: self._effort.width]]
        moves = moves.pick(kept)
        for track in tracks:
            track.keep(kept)
        self._tracks, self._places, self._spent = tracks, places[kept], moves.spent
        if self._limited:
            self._used = (
                self._used[moves.rows] + self._scope.spending[moves.units] * (moves.targets != sources[kept])[:, None]
            )
        self._layouts = self._layouts.select(moves.rows)
        self._layouts.move(moves.units, moves.targets, (np.arange(len(kept)),))
