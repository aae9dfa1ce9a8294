"""What one search may move, where to, and at what price."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

# Dearer than any move, so a rule stays broken only when nothing repairs it.
BREACH_PRICE = 1e5


@dataclass
class Scope:
    # A mask of the units that may move, and one of the nodes that may receive.
    units: np.ndarray
    nodes: np.ndarray
    price: np.ndarray
    # Each unit's moves and GiB to copy, and how much of each is left to spend.
    spending: np.ndarray
    budget: np.ndarray
    # Units that break a rule, to be placed first and in this order, and a mask of those that cannot stay home.
    duties: list[int] = field(default_factory=list)
    misplaced: np.ndarray | None = None

    def after_moving(self, units: np.ndarray | list[int]) -> Scope:
        return replace(self, budget=self.budget - self.spending[units].sum(axis=0))
