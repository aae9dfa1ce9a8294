"""Lower bounds: no plan that achieves as much can cost less."""

from __future__ import annotations

import numpy as np

from ..constraints.breaches import Breach
from ..constraints.capacity import MOVE_COST
from ..constraints.model import Model
from .band import OUT_OF_REACH, Band, cover_costs

# Up to this many units, whole-guest knapsacks tighten the bound.
MOST_KNAPSACK_UNITS = 600
KNAPSACK_CELLS = 4096
SLACK = 1e-7


class _Donors:
    """The least that it costs each of some nodes to give up any weight."""

    def __init__(self, weight: np.ndarray, cost: np.ndarray, home: np.ndarray, nodes: int) -> None:
        counts = np.bincount(home, minlength=nodes)
        self._starts = np.cumsum(counts) - counts
        heaviest, cheapest = (np.lexsort((key, home)) for key in (-weight, (cost - MOVE_COST) / weight))
        self._by_weight, self._by_rate, self._prices = (
            np.concatenate([[0], np.cumsum(values)])
            for values in (weight[heaviest], weight[cheapest], cost[cheapest] - MOVE_COST)
        )
        self._totals = np.bincount(home, weight, nodes)
        self._tables = None
        if len(weight) <= MOST_KNAPSACK_UNITS:
            self._cell = np.maximum(self._totals, SLACK) / KNAPSACK_CELLS
            self._tables = np.array(
                [_knapsack(weight[home == n] / self._cell[n], cost[home == n]) for n in range(nodes)]
            )

    def fractions(self, need: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The price of the weight if guests could be split, and the fewest guests that make it up."""
        price = np.interp(self._by_rate[self._starts] + need, self._by_rate, self._prices) - self._prices[self._starts]
        count = np.searchsorted(self._by_weight, self._by_weight[self._starts] + need) - self._starts
        return np.where(need > self._totals, np.inf, price).sum(axis=-1), (count * (need > 0)).sum(axis=-1)

    def wholes(self, need: np.ndarray) -> np.ndarray:
        if self._tables is None:
            return np.zeros(need.shape[:-1])
        cells = np.minimum(np.ceil(need / self._cell), KNAPSACK_CELLS).astype(np.intp)
        return self._tables[np.arange(len(self._cell)), cells].sum(axis=-1)


def _knapsack(sizes: np.ndarray, cost: np.ndarray) -> np.ndarray:
    # Rounding sizes up can only make a sum easier to reach, which keeps the bound valid.
    table = np.empty((len(sizes) + 1, KNAPSACK_CELLS + 1))
    cover_costs(table, np.ceil(sizes).astype(int).tolist(), cost.tolist())
    return table[0]


def band_bound(model: Model, band: Band, movable: np.ndarray, where: np.ndarray) -> float:
    """For moves from `where` on, among the band's nodes. Infinite where it is out of reach.

    Rules and room are left out, which can only lower it.
    """
    resource, loads = band.resource, band.resource.loads(where)
    units = np.flatnonzero(movable & (resource.weight > 0))
    if not units.size:
        return 0.0 if band.holds(where) else np.inf
    weight, cost = resource.weight[units], model.cost[units]
    donors = _Donors(weight, cost, model.home[units], len(model.nodes))
    pooled = _Donors(weight, cost, np.zeros_like(units), 1)

    def least(bottoms: np.ndarray, tops: np.ndarray) -> np.ndarray:
        """For every level from a bottom to its top."""
        shed = np.maximum(band.needs(loads, tops)[0] - SLACK, 0)
        gain = np.maximum(band.needs(loads, bottoms)[1] - SLACK, 0)
        price, leaving = donors.fractions(shed)
        total_gain = gain.sum(axis=-1, keepdims=True)
        gain_price, fewest = pooled.fractions(total_gain)
        arriving = np.maximum(fewest, np.ceil(gain / weight.max()).sum(axis=-1))
        split = np.maximum(price, gain_price) + MOVE_COST * np.maximum(leaving, arriving)
        return np.maximum.reduce([split, donors.wholes(shed), pooled.wholes(total_gain)])

    low, high = band.reach(loads)
    for _ in range(3):
        edges = np.linspace(low, high, 49)
        bounds = least(edges[:-1], edges[1:])
        hopeful = np.flatnonzero(bounds <= max(least(edges, edges).min(), bounds.min()))
        low, high = edges[hopeful[0]], edges[hopeful[-1] + 1]
    return float(bounds.min()) if bounds.min() < OUT_OF_REACH else np.inf


def repair_bound(model: Model, before: dict[str, Breach], after: dict[str, Breach]) -> float:
    """Each breach that shrinks needs one of its own units to move. Breaches that share no unit add up."""
    counted: set[int] = set()
    total = 0.0
    for name, breach in before.items():
        if name in after and after[name].size >= breach.size:
            continue
        units = breach.units
        if breach.rule.type == "coschedule":
            units = np.flatnonzero(np.isin(model.home, model.home[units])).tolist()
        units = [unit for unit in units if model.movable[unit]]
        if counted.isdisjoint(units):
            counted.update(units)
            every = breach.rule.type == "only_on" and name not in after
            total += model.cost[units].sum() if every else model.cost[units].min(initial=np.inf if units else 0)
    return float(total)
