"""Judge a rebalance: what it achieves, what it leaves open, and what it must at least cost."""

from __future__ import annotations

import numpy as np

from ..assembly import spread_change
from ..constraints.breaches import find_breaches, hard_breaches
from .bound import band_bound, repair_bound
from .narrowing import LEAST_GAIN, even_bands
from .rebalancer import Rebalancer


class Review:
    def __init__(self, rebalancer: Rebalancer) -> None:
        self.run, self.model, self.goal = rebalancer, rebalancer.model, rebalancer.goal
        self.schedule, self.layout = rebalancer.schedule, rebalancer.schedule.layout
        self.breaches = find_breaches(self.model, self.layout.where)
        self.overloads = [each for each in rebalancer.overloads if each.share_in(self.schedule) > each.share + 1e-6]
        self.spreads = [
            spread_change(resource, self.layout, np.flatnonzero(nodes), target=self.goal.target_spread, group=group)
            for group, nodes in rebalancer.groups.items()
            for resource in rebalancer.resources
            if nodes.any()
        ]
        self.missed = [
            s for s in self.spreads if s.group in rebalancer.triggered and s.after > self.goal.target_spread + 0.005
        ]
        # What soft rules may give way to.
        self.urgent = hard_breaches(self.breaches) + len(self.overloads)
        self.complete = self.model.cluster.quorate and not (self.breaches or self.overloads or self.missed)

    def is_better_than(self, other: Review) -> bool:
        gain = sum(theirs.after - ours.after for ours, theirs in zip(self.spreads, other.spreads))
        mends_more = self.urgent < other.urgent or len(self.breaches) < len(other.breaches)
        return mends_more or (self.complete and not other.complete) or (bool(other.missed) and gain >= LEAST_GAIN)

    def lower_bound(self) -> float:
        """For any plan that mends the same rules and narrows each spread as far."""
        model, run, where = self.model, self.run, self.layout.where
        if not self.schedule.steps:
            return 0.0
        movable = model.movable.copy()
        if not run.breaches:
            movable[list(run.resting)] = False
        balance = 0.0
        for name in run.triggered:
            nodes = run.groups[name]
            # A repair that brings a guest in from outside changes the total, which the bound takes as fixed.
            if all(nodes[step.source] == nodes[step.target] for step in self.schedule.steps):
                spreads = [max(self.goal.target_spread, spread) + 1e-6 for spread in run.spreads(nodes, where)]
                bands = even_bands(run.resources, spreads, nodes)
                balance += max(band_bound(model, band, movable & nodes[model.home], model.home) for band in bands)
        reliefs = [
            band_bound(model, each.band(max(each.share, each.share_in(self.schedule)) + 1e-6), movable, model.home)
            for each in run.overloads
        ]
        return max(balance, repair_bound(model, run.breaches, self.breaches), run.proven_bound, *reliefs)
