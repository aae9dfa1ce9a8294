"""What it will still cost to bring the loads of a partial plan into a band."""

from __future__ import annotations

import numpy as np

from ..constraints.capacity import MOVE_COST
from .band import MARGIN, NUDGE, Band, cover_costs

MOST_GAIN_SAMPLES = 200
# A move serves a node that sheds and one that gains, so the larger side's needs decide. These parts of the gap
# between the sides are left out, for weight and for surcharge, so that progress on the smaller side shows too.
EASE = np.array([0.05, 0.1])


def _least_rate(weight: np.ndarray, cost: np.ndarray) -> float:
    """The least that a unit of weight costs to move, beyond each move's fixed charge."""
    heavy = weight > 0
    return float(((cost[heavy] - MOVE_COST) / weight[heavy]).min()) if heavy.any() else 0.0


def _marginal_rate(weight: np.ndarray, cost: np.ndarray, need: float) -> float:
    """What the last unit of some weight costs, taking the best bargains first."""
    order = np.argsort(cost / weight, kind="stable")
    taken = order[: np.searchsorted(np.cumsum(weight[order]), need)]
    return float(cost[taken[-1]] / weight[taken[-1]]) if taken.size else 0.0


class Queue:
    """The units that a search may move, by node and dearest first. A blank place ends each node's part."""

    def __init__(self, units: np.ndarray, home: np.ndarray, cost: np.ndarray, nodes: int) -> None:
        self.units = units[np.lexsort((-cost[units], home[units]))]
        counts = np.bincount(home[self.units], minlength=nodes)
        self.ends = np.cumsum(counts + 1) - 1
        self.starts = self.ends - counts
        self.longest = int(counts.max())
        self.place = np.zeros(len(home), np.intp)
        self.place[self.units] = np.arange(len(units)) + home[self.units]
        self.unit_at = np.zeros(len(units) + nodes, np.intp)
        self.unit_at[self.place[self.units]] = self.units


class Estimate:
    """The weight to move at the least rate, plus a surcharge for fixed charges, dearer guests and overshoot.

    Knapsack tables give the surcharge, so a search sees early which sums a node's guests can and cannot make.
    """

    def __init__(self, band: Band, queue: Queue, cost: np.ndarray, loads: np.ndarray, cells: int, inset: float) -> None:
        self.band, self.weight = band, band.resource.weight
        self.rate = _least_rate(self.weight[queue.units], cost[queue.units])
        self.heaviest = float(self.weight[queue.units].max(initial=0))
        low, high = band.reach(loads)
        self.reach = low + inset * (high - low), high - inset * (high - low)
        self.levels = np.linspace(*self.reach, 32)
        shed, gain = band.needs(loads, self.levels)
        likely = np.maximum(shed.sum(axis=1), gain.sum(axis=1)).argmin()
        self._cells, self._cell = cells, max(shed[likely].max() * 1.25, 2 * self.heaviest, MARGIN) / cells
        steps = np.where(self.weight > 0, np.maximum(np.rint(self.weight / self._cell), 1), 0).astype(int)
        prices = cost + self.rate * (steps * self._cell - self.weight)
        linear = (self.rate * self._cell * np.arange(cells + 1)).astype(np.float32)

        self._shedding = np.empty((len(queue.unit_at), cells + 1), np.float32)
        queued_steps, queued_prices = steps[queue.unit_at].tolist(), prices[queue.unit_at].tolist()
        for start, end in zip(queue.starts.tolist(), queue.ends.tolist()):
            cover_costs(self._shedding[start : end + 1], queued_steps[start:end], queued_prices[start:end])
        self._shedding -= linear

        donors = queue.units[(gain[likely][band.resource.home[queue.units]] == 0) & (self.weight[queue.units] > 0)]
        # Not every node can have the few best bargains.
        prices = np.maximum(prices, self.weight * _marginal_rate(self.weight[donors], cost[donors], gain[likely].sum()))
        donors = self._sample(donors)
        gaining = np.empty((len(donors) + 1, cells + 1), np.float32)
        cover_costs(gaining, steps[donors].tolist(), prices[donors].tolist())
        self._gaining = gaining[0] - linear

    def terms(self, excess: np.ndarray, nodes: np.ndarray | slice, places: np.ndarray) -> np.ndarray:
        """For nodes that are `excess` above the level: weight to shed, to gain, and the surcharge on each.

        A node may shed only the units from its place in the queue on.
        """
        terms = np.empty((4, *excess.shape))
        np.subtract(excess, self.band.above[nodes], out=terms[0])
        np.subtract(-self.band.below[nodes], excess, out=terms[1])
        np.maximum(terms[:2], 0, out=terms[:2])
        cells = np.minimum(np.ceil(terms[:2] * (1 / self._cell)), self._cells).astype(np.intp)
        terms[2] = self._shedding.take(places * (self._cells + 1) + cells[0])
        terms[3] = self._gaining.take(cells[1])
        return terms

    def total(self, sums: np.ndarray) -> np.ndarray:
        """From the terms summed over all nodes."""
        larger, gap = np.maximum(sums[0::2], sums[1::2]), np.abs(sums[0::2] - sums[1::2])
        return self.rate * (larger[0] - EASE[0] * gap[0]) + larger[1] - EASE[1] * gap[1]

    def _sample(self, units: np.ndarray) -> np.ndarray:
        """Enough of every size to make any sum, and most of the heaviest."""
        if len(units) <= MOST_GAIN_SAMPLES:
            return units
        ranks = np.unique(np.geomspace(1, len(units), MOST_GAIN_SAMPLES).round().astype(int)) - 1
        return units[np.argsort(-self.weight[units], kind="stable")[ranks]]


class Track:
    """One band in each partial plan of a search: the loads, the level that suits them best, and the cost left."""

    def __init__(self, estimate: Estimate, loads: np.ndarray, levels: np.ndarray, places: np.ndarray) -> None:
        self.estimate, self.loads, levels = estimate, loads, levels.clip(*estimate.reach)
        excess = loads[:, None] - levels[..., None] * estimate.band.size
        terms = estimate.terms(excess, slice(None), places[:, None])
        sums = terms.sum(axis=-1)
        totals = estimate.total(sums)
        rows, best = np.arange(len(loads)), totals.argmin(axis=1)
        self.level, self.excess, self.left = levels[rows, best], excess[rows, best], totals[rows, best]
        self.terms, self.sums = terms[:, rows, best], sums[:, rows, best]

    @classmethod
    def first(cls, estimate: Estimate, loads: np.ndarray, places: np.ndarray) -> Track:
        rough = cls(estimate, loads[None], estimate.levels[None], places)
        finer = rough.level[:, None] + np.linspace(-1, 1, 33) * (estimate.levels[1] - estimate.levels[0])
        return cls(estimate, loads[None], finer, places)

    def keep(self, rows: np.ndarray) -> None:
        self.loads, self.excess = self.loads[rows], self.excess[rows]
        self.level, self.left = self.level[rows], self.left[rows]
        self.terms, self.sums = self.terms[:, rows], self.sums[:, rows]

    def urgency(self) -> np.ndarray:
        """What each node's shedding, and its gaining, will cost."""
        needs, surcharges = self.terms[:2], self.terms[2:]
        return self.estimate.rate * needs + (needs > 0) * (surcharges + MOVE_COST)

    def terms_with(self, rows: np.ndarray, nodes: np.ndarray, weight: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The terms of nodes that gain some weight, at the present level."""
        return self.estimate.terms(self.excess[rows, nodes] + weight, nodes, places)

    def left_after(
        self, rows: np.ndarray, units: np.ndarray, ends: tuple[np.ndarray, ...], places: tuple[np.ndarray, ...]
    ) -> np.ndarray:
        """Quickly, at the present level. `ends` and `places` are the source's and the target's."""
        weight, sums = self.estimate.weight[units], self.sums[:, rows]
        for nodes, change, place in zip(ends, (-weight, weight), places):
            sums = sums - self.terms[:, rows, nodes] + self.terms_with(rows, nodes, change, place)
        return self.estimate.total(sums)

    def after(
        self, rows: np.ndarray, units: np.ndarray, sources: np.ndarray, targets: np.ndarray, places: np.ndarray
    ) -> Track:
        """One row for each move, with its level chosen anew."""
        band, each = self.estimate.band, np.arange(len(rows))
        loads, level, weight = self.loads[rows], self.level[rows], self.estimate.weight[units]
        loads[each, sources] -= weight
        loads[each, targets] += weight
        shed, gain = band.needs(loads, level)
        size = np.maximum(band.size, MARGIN)
        highest, lowest = (loads + band.below) / size - NUDGE, (loads - band.above) / size + NUDGE
        # Where shedding meets gaining, where either end of the move just fits, and where all nodes just do.
        even = level + (shed - gain).sum(axis=1) / (((shed + gain) > 0) @ size + size.mean())
        levels = [level, even, lowest[each, sources], highest[each, targets], lowest.max(axis=1), highest.min(axis=1)]
        return Track(self.estimate, loads, np.array(levels).T, places)
