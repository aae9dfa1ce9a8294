"""The range in which a search wants each node's load."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..constraints.resources import Resource

# Keeps a spread that is just at its target from rounding to just above it.
MARGIN = 1e-9
# Moves a level that just fits to the safe side of rounding.
NUDGE = 1e-13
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

    def reach(self, loads: np.ndarray) -> tuple[float, float]:
        """The levels at which it can hold. Moves keep the total, so the mean has to be inside the band."""
        inside, size = self.size > 0, max(self.size.sum(), MARGIN)
        return (loads - self.above)[inside].sum() / size - NUDGE, loads[inside].sum() / size

    def needs(self, loads: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each node must shed, and what it must gain."""
        excess = loads - level[..., None] * self.size
        return np.maximum(excess - self.above, 0), np.maximum(-excess - self.below, 0)

    def holds(self, where: np.ndarray) -> bool:
        loads = self.resource.loads(where)
        inside = self.size > 0
        level = np.array((loads[inside] / self.size[inside]).min() if inside.any() else 0.0)
        return bool(self.needs(loads, level)[0].max() <= MARGIN)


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
