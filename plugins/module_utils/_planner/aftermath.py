"""The cluster as a plan leaves it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from .._model.cluster import Cluster
from .._model.policy import Policy
from .fitting.failover import FailoverCheck
from .ordering import Schedule


def once_moved(schedule: Schedule) -> Cluster:
    model = schedule.layout.model
    nodes, guests = [replace(node) for node in model.nodes], list(model.guests)
    for unit in schedule.layout.moved().tolist():
        source, target = nodes[model.home[unit]], nodes[schedule.layout.where[unit]]
        for index in model.members(unit):
            guest = guests[index] = replace(guests[index], node=target.name)
            for node, sign in ((source, -1), (target, 1)):
                node.memory_used += sign * guest.running * guest.memory_used
                node.cpu_used += sign * guest.running * guest.cpu_used
    return replace(model.cluster, nodes=nodes, guests=guests)


class FailoverGuard:
    """Tells whether a cluster that is proven to survive any one node's failure still would after some moves."""

    def __init__(self, cluster: Cluster, policy: Policy) -> None:
        self._cluster, self._policy = cluster, policy

    def keeps(self, schedule: Schedule) -> bool:
        layout = schedule.layout
        return not self._proven or self._check.proven(layout.where[layout.model.unit_of])

    def accept_repair(self, schedule: Schedule) -> bool:
        """A mended rule may leave a guest no other node. That is the rule's doing, so only lost room counts."""
        if self.keeps(schedule):
            return True
        mended = FailoverCheck(once_moved(schedule), self._policy)
        if proven := mended.proven():
            self._check = mended
        return proven

    @cached_property
    def _check(self) -> FailoverCheck:
        return FailoverCheck(self._cluster, self._policy)

    @cached_property
    def _proven(self) -> bool:
        return self._check.proven()
