"""Nodes that stay over their CPU ceiling or under pressure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._model.cluster import Node
from ..constraints.capacity import CPU
from ..constraints.model import Model
from ..constraints.resources import Resource, measure
from ..ordering import Schedule
from .band import Band
from .goal import RebalanceGoal

# The part of its load that a node under pressure gives up in one run.
PRESSURE_RELIEF = 0.1


@dataclass
class Overload:
    node: int
    resource: Resource
    # The share, in percent, to get down to.
    share: float
    cause: str

    def band(self, share: float) -> Band:
        ceilings = np.full(len(self.resource.size), np.inf)
        ceilings[self.node] = self.resource.size[self.node] * share / 100
        return Band.under(self.resource, ceilings)

    def share_in(self, schedule: Schedule) -> float:
        return float(self.resource.shares(schedule.layout.where)[self.node])


def pressures(node: Node, goal: RebalanceGoal) -> list[str]:
    """The resources for which a node's guests wait too much."""
    return [name for name in ("cpu", "memory") if 0 < goal.pressure_ceiling < node.pressure.get(name, 0)]


def find_overloads(model: Model, goal: RebalanceGoal) -> list[Overload]:
    found = []
    # Pressure is an average over time, so it still shows what a recent move has already cured.
    settled = not any(goal.is_recent(guest.moved_at, model.cluster.taken_at) for guest in model.guests)
    for index in np.flatnonzero(model.open).tolist():
        node = model.nodes[index]
        if node.cpu_from_history and model.load[index, CPU] > model.ceiling[index, CPU] + 1e-9:
            found.append(Overload(index, measure(model, "cpu", "used"), model.policy.cpu_ceiling or 0, "CPU load"))
        elif settled:
            for name in pressures(node, goal):
                resource = measure(model, name, "used")
                share = resource.shares(model.home)[index] * (1 - PRESSURE_RELIEF)
                found.append(Overload(index, resource, share, f"{name.replace('cpu', 'CPU')} pressure"))
    return found
