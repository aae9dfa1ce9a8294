"""The range in which a search wants each node's load."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .capacity import MOVE_COST
from .resources import Resource

# Keeps a spread that is just at its target from rounding to just above it.
MARGIN = 1e-9
OUT_OF_REACH = 1e7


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
