"""The executor's last check before it starts a move."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from copy import copy

from .._model.cluster import Cluster
from .._model.policy import Policy
from .constraints.compatibility import Purpose
from .constraints.layout import Layout
from .constraints.model import Model
from .constraints.rules import BoundRule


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
        self._vmids = [guest.vmid for guest in cluster.guests]
        self._units = dict(zip(self._vmids, self._model.unit_of.tolist()))
        self._started: set[tuple[int, int]] = set()
        self._rules: dict[tuple[str, int], list[BoundRule]] = defaultdict(list)
        for rule in strict.rules:
            if rule.type == "apart" or (rule.type == "together" and not rule.soft):
                for index in rule.guests + (rule.from_guests or []):
                    self._rules[rule.type, self._vmids[index]].append(rule)

    def copy(self) -> Guard:
        twin = copy(self)
        twin._layout, twin._started = self._layout.copy(), set(self._started)
        return twin

    def refusals(self, vmid: int, target: str) -> list[str]:
        """Why the guest may not start for the target now. Empty if it may."""
        unit, node = self._locate(vmid, target)
        reasons = self._layout.why_not(unit, node, gathering=False)
        return self._model.why_tied(unit) + [f"{self._model.nodes[node].name} {reason}" for reason in reasons]

    def obstacles(self, vmid: int, target: str) -> list[str]:
        """Those refusals that no other guest's move can cure."""
        unit, node = self._locate(vmid, target)
        reasons = [] if node == self._model.home[unit] else self._model.why_unfit(unit, node)
        return self._model.why_tied(unit) + [f"{self._model.nodes[node].name} {reason}" for reason in reasons]

    def start(self, vmid: int, target: str) -> None:
        """Count a move as in flight, to judge further moves without reading the cluster again."""
        move = self._locate(vmid, target)
        if move not in self._started:
            self._started.add(move)
            self._layout.occupy(*move)

    def finish(self, vmid: int, target: str) -> None:
        """Count a move as made."""
        unit, node = self._locate(vmid, target)
        if self._layout.where[unit] != node:
            self.start(vmid, target)
            self._started.remove((unit, node))
            self._layout.release(unit, int(self._layout.where[unit]))
            self._layout.where[unit] = node

    def carried(self, vmid: int) -> list[int]:
        """The guests that HA takes along with this one."""
        return [guest.vmid for guest in self._model.guests_of(self._units[vmid]) if guest.vmid != vmid]

    def partners(self, vmid: int, anywhere: bool = False) -> list[int]:
        """The guests that must stay together with this one: those on its node, or all of them."""
        group, unvisited = {vmid}, [vmid]
        while unvisited:
            rules = self._rules.get(("together", unvisited.pop()), [])
            found = {self._vmids[index] for rule in rules for index in rule.guests} - group
            group |= found
            unvisited += found
        nodes = {member: self._layout.where[self._units[member]] for member in group}
        return sorted(other for other in group - {vmid} if anywhere or nodes[other] == nodes[vmid])

    def rivals(self, vmid: int) -> set[int]:
        """The guests that this one is kept apart from, by soft rules too."""
        found: set[int] = set()
        for rule in self._rules.get(("apart", vmid), []):
            one, other = ({self._vmids[i] for i in side} for side in (rule.guests, rule.from_guests or []))
            found |= other if vmid in one and rule.from_guests is not None else one
        return found - {vmid}

    def _locate(self, vmid: int, target: str) -> tuple[int, int]:
        index = self._model.node_index
        return self._units[vmid], index[target if target in index else self._model.cluster.node(target, "target").name]
