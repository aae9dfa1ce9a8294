"""The executor's last check before it starts a move."""

from __future__ import annotations

from collections.abc import Collection

from .._model.cluster import Cluster
from .._model.policy import Policy
from .compatibility import Purpose
from .layout import Layout
from .model import Model


class Guard:
    """Judges moves on one reading of a cluster. A guest in flight has `migrating_to` set, and counts at both ends.

    Soft rules and the reasons to leave a guest alone for balance were the planner's to weigh, and are not checked.
    """

    def __init__(self, cluster: Cluster, policy: Policy, leaving: Collection[str] = ()) -> None:
        strict = Model(cluster, policy, Purpose.MAINTENANCE, leaving)
        # Guests that are kept together travel one by one, unless HA takes them along.
        waived = [rule.name for rule in strict.rules if rule.soft or (rule.type == "together" and not rule.by_ha)]
        self._model = strict.relaxed(waived) if waived else strict
        self._layout = Layout(self._model)
        self._units = dict(zip((guest.vmid for guest in cluster.guests), self._model.unit_of.tolist()))

    def refusals(self, vmid: int, target: str) -> list[str]:
        """Why the guest may not start for the target now. Empty if it may."""
        unit, node = self._units[vmid], self._model.cluster.node(target, "target")
        reasons = self._layout.why_not(unit, self._model.node_index[node.name], gathering=False)
        return self._model.why_tied(unit) + [f"{node.name} {reason}" for reason in reasons]

    def start(self, vmid: int, target: str) -> None:
        """Count a move as in flight, to judge further moves without reading the cluster again."""
        self._layout.occupy(self._units[vmid], self._model.node_index[self._model.cluster.node(target).name])
