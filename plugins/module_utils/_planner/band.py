"""The range in which a search wants each node's load, and an estimate of what it costs to get there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .capacity import MOVE_COST
from .resources import Resource

# Keeps a spread that is just at its target from rounding to just above it.
MARGIN = 1e-9
OUT_OF_REACH = 1e7
MOST_GAIN_SAMPLES = 200


@dataclass
class Band:
    """Each node's load is to be from `level * size - below` to `level * size + above`, for any one level."""

    resource: Resource
    size: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def even(cls, resource: Resource, spread: float, nodes: np.ndarray) -> Band:
        """No node in the mask `nodes` is more than `spread` points fuller than another."""
        nodes = nodes & (resource.size > 0)
        above = resource.size * max(spread / 100 - MARGIN, MARGIN / 100)
        return cls(resource, resource.size * nodes, np.where(nodes, 0, np.inf), np.where(nodes, above, np.inf))

    @classmethod
    def under(cls, resource: Resource, ceilings: np.ndarray) -> Band:
        return cls(resource, np.zeros_like(ceilings), np.full_like(ceilings, np.inf), ceilings)

    def level_range(self, loads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The highest level that leaves no node too empty, and the lowest that leaves none too full."""
        if not self.size.any():
            return np.zeros(loads.shape[:-1]), np.zeros(loads.shape[:-1])
        size = np.maximum(self.size, MARGIN)
        return ((loads + self.below) / size).min(axis=-1), ((loads - self.above) / size).max(axis=-1)

    def needs(self, loads: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each node must shed, and what it must gain."""
        excess = loads - level[..., None] * self.size
        return np.maximum(excess - self.above, 0), np.maximum(-excess - self.below, 0)

    def holds(self, where: np.ndarray) -> bool:
        loads = self.resource.loads(where)
        return bool(self.needs(loads, self.level_range(loads)[0])[0].max() <= MARGIN)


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


def cover_costs(table: np.ndarray, steps: list[int], prices: list[float]) -> None:
    """Fill table[i, n] with the least price of items from i on whose steps add up to n or more."""
    cells = table.shape[1]
    table[-1] = OUT_OF_REACH
    table[-1, 0] = 0
    for index in range(len(steps) - 1, -1, -1):
        row, rest, step = table[index], table[index + 1], min(steps[index], cells - 1)
        row[:step] = prices[index]
        np.add(rest[: cells - step], prices[index], out=row[step:])
        np.minimum(row, rest, out=row)


def least_rate(weight: np.ndarray, cost: np.ndarray) -> float:
    """The least that a unit of weight costs to move, beyond each move's fixed charge."""
    heavy = weight > 0
    return float(((cost[heavy] - MOVE_COST) / weight[heavy]).min()) if heavy.any() else 0.0


class Estimate:
    """What it will cost to bring loads into a band.

    That is the weight to move at the least rate, plus a surcharge for fixed charges, dearer guests and overshoot.
    Knapsack tables give the surcharge, so a search sees early which sums a node's guests can and cannot make.
    """

    def __init__(self, band: Band, queue: Queue, cost: np.ndarray, loads: np.ndarray, cells: int) -> None:
        self.band, self.weight = band, band.resource.weight
        self.rate = least_rate(self.weight[queue.units], cost[queue.units])
        low, high = sorted(map(float, band.level_range(loads)))
        self.levels = np.linspace(low, high, 64)
        shed, gain = band.needs(loads, self.levels)
        likely = int(np.maximum(shed.sum(axis=1), gain.sum(axis=1)).argmin())
        reach = max(shed[likely].max(), gain[likely].max()) * 1.5
        self._cells, self._cell = cells, max(reach, self.weight[queue.units].max(initial=0), MARGIN) / cells
        steps = np.where(self.weight > 0, np.maximum(np.rint(self.weight / self._cell), 1), 0)
        prices = cost + self.rate * (steps * self._cell - self.weight)
        self._shedding = np.empty((len(queue.unit_at), cells + 1), np.float32)
        queued_steps, queued_prices = steps[queue.unit_at].astype(int).tolist(), prices[queue.unit_at].tolist()
        for start, end in zip(queue.starts.tolist(), queue.ends.tolist()):
            cover_costs(self._shedding[start : end + 1], queued_steps[start:end], queued_prices[start:end])
        donors = queue.units[gain[likely][band.resource.home[queue.units]] == 0]
        donors = donors[np.argsort(-self.weight[donors], kind="stable")]
        donors = (
            donors[np.unique(np.geomspace(1, len(donors), MOST_GAIN_SAMPLES).round().astype(int)) - 1]
            if len(donors) > MOST_GAIN_SAMPLES
            else donors
        )
        gaining = np.empty((len(donors) + 1, cells + 1), np.float32)
        cover_costs(gaining, steps[donors].astype(int).tolist(), prices[donors].tolist())
        linear = (self.rate * self._cell * np.arange(cells + 1)).astype(np.float32)
        self._shedding -= linear
        self._gaining = gaining[0] - linear

    def terms(self, excess: np.ndarray, nodes: np.ndarray | slice, places: np.ndarray) -> np.ndarray:
        """For nodes that are `excess` above the level: weight to shed, to gain, and the surcharge on each."""
        terms = np.empty((4, *excess.shape))
        np.subtract(excess, self.band.above[nodes], out=terms[0])
        np.subtract(-self.band.below[nodes], excess, out=terms[1])
        np.maximum(terms[:2], 0, out=terms[:2])
        cells = np.minimum(terms[:2] * (1 / self._cell) + (1 - 1e-9), self._cells).astype(np.intp)
        terms[2] = self._shedding.take(places * (self._cells + 1) + cells[0])
        terms[3] = self._gaining.take(cells[1])
        return terms

    def total(self, sums: np.ndarray) -> np.ndarray:
        """From the terms summed over all nodes. A move serves both sides, so mostly the larger counts."""
        larger = np.maximum(sums[0::2], sums[1::2])
        return (
            self.rate * (larger[0] * (1 - P["a"]) + P["a"] / 2 * (sums[0] + sums[1]))
            + larger[1] * (1 - P["b"] + P["c"])
            + P["b"] / 2 * (sums[2] + sums[3])
        )


P = {"a": 0.1, "b": 0.2, "c": 0.0, "over": 4, "sum": 0.2}
