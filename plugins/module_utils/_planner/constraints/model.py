"""The one constraint model: what may go where. Rebalance, drain, placement, capacity and the executor all use it.

Its rows are units. A unit is a guest, or guests that must stay together and are on the same node now.
A guest whose node is "" is new, and its home is NOWHERE.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..._model.cluster import Cluster, Guest, Node
from ..._model.policy import EVERY_NODE, Policy
from .capacity import Demands
from .compatibility import Purpose, equipment_key, mismatches, needs_key, platform_key, ties
from .marks import Marks
from .rules import BoundRule, RuleBook

NOWHERE = -1


def _classify(keys: Iterable[Hashable]) -> np.ndarray:
    """Number equal keys alike, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _firsts(classes: np.ndarray) -> list[int]:
    return np.unique(classes, return_index=True)[1].tolist()


class Model:
    """`leaving` names nodes that are being emptied, and `waived` names rules to leave out."""

    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        purpose: Purpose = Purpose.BALANCE,
        leaving: Collection[str] = (),
        waived: Collection[str] = (),
    ) -> None:
        self.cluster, self.policy, self.purpose = cluster, policy, purpose
        self.nodes, self.guests = cluster.nodes, cluster.guests
        self.leaving = {cluster.node(name).name for name in leaving}
        self.waived = frozenset(waived)
        self._excluded = {cluster.node(name, "exclude_nodes").name for name in policy.exclude_nodes}
        for name in policy.memory_reserve.keys() - {EVERY_NODE}:
            cluster.node(name, "memory_reserve")
        self.node_index = {node.name: index for index, node in enumerate(self.nodes)}
        # Why each node takes no guests, or None.
        self.closed = [self._why_closed(node) for node in self.nodes]
        self.open = np.array([reason is None for reason in self.closed], bool)

        book = RuleBook(cluster, policy, self.open.tolist())
        self.notes = book.notes
        self.rules = [rule for rule in book.rules if rule.guests and rule.name not in self.waived]
        self.guest_homes = np.array([self.node_index.get(guest.node, NOWHERE) for guest in self.guests], np.intp)
        self._form_units()
        self.demands = Demands(cluster, policy, self.guest_homes)
        self.cost = self.by_unit(self.demands.cost)
        self._lay_out_capacity()
        self.marks = Marks(self.rules, self.unit_of, len(self.home), len(self.nodes))
        self.platform = _classify(map(platform_key, self.nodes))
        # allowed[unit, node] says whether the unit may arrive there, room and other guests aside.
        self.allowed = self._allowed_nodes()
        self.movable = np.count_nonzero(self.allowed, axis=1) > 0
        self.allowed[[unit for unit in self.marks.torn if self.home[unit] == NOWHERE]] = False

    def members(self, unit: int) -> list[int]:
        """The positions of a unit's guests."""
        return self._groups.get(unit) or [int(self._leaders[unit])]

    def guests_of(self, unit: int) -> list[Guest]:
        return [self.guests[index] for index in self.members(unit)]

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """Add up a value of each guest for each unit."""
        return np.bincount(self.unit_of, values, len(self.home)).astype(float)

    def units_of(self, rule: BoundRule) -> list[int]:
        return sorted(set(self.unit_of[rule.guests + (rule.from_guests or [])].tolist()))

    def why_tied(self, unit: int) -> list[str]:
        """Why a unit cannot leave its node for any other."""
        members = self.members(unit)
        reasons = [
            reason if len(members) == 1 else f"it goes with {self.guests[index].label}: {reason}"
            for index in members
            if self.guests[index].node
            for reason in self._guest_ties(index)
        ]
        if self.home[unit] == NOWHERE and unit in self.marks.torn:
            reasons.append(f"{self.marks.torn[unit]} keeps apart guests that must also be together")
        return list(dict.fromkeys(reasons))

    def why_unfit(self, unit: int, node: int) -> list[str]:
        """Why a node is no place for a unit, whatever its room. Said of the node."""
        if closed := self.closed[node]:
            return [f"is {closed}"]
        target = self.nodes[node]
        reasons: list[str] = []
        for index in self.members(unit):
            guest = self.guests[index]
            reasons += mismatches(guest, self._source(index), target, self.policy, self.purpose)
            if guest.replicas and target.name not in guest.replicas:
                reasons.append("has no replica of it")
            limits = [rule for rule in self._fixed_rules[index] if rule.type == "only_on" and node not in rule.nodes]
            reasons += [f"is ruled out by {rule.name}" for rule in limits]
        return list(dict.fromkeys(reasons))

    def relaxed(self, waived: Collection[str] | None = None, **policy_changes: object) -> Model:
        """The same cluster under other settings. Waiving a together rule renumbers the units."""
        policy = replace(self.policy, **policy_changes)  # type: ignore[arg-type]
        return Model(self.cluster, policy, self.purpose, self.leaving, self.waived if waived is None else waived)

    def lenient(self) -> Model:
        """The same without its soft rules, or itself where it has none."""
        soft = {rule.name for rule in self.rules if rule.soft}
        return self.relaxed(self.waived | soft) if soft else self

    def _why_closed(self, node: Node) -> str | None:
        if not node.online or node.memory <= 0 or node.cpus <= 0:
            return "offline"
        if node.name in self.leaving:
            return "down" if self.purpose is Purpose.FAILOVER else "being drained"
        if node.holds:
            hold = node.holds[0]
            return f"held by {hold.owner}" + (f": {hold.reason}" if hold.reason else "")
        if node.maintenance:
            return "in HA maintenance"
        return "excluded" if node.name in self._excluded else None

    def _form_units(self) -> None:
        parent: dict[int, int] = {}

        def root(index: int) -> int:
            while parent.setdefault(index, index) != index:
                parent[index] = parent[parent[index]]
                index = parent[index]
            return index

        for rule in self.rules:
            if rule.type == "together":
                for index in rule.guests:
                    parent[root(index)] = root(rule.guests[0])
        parts: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index in sorted(parent):
            parts[root(index), self.guest_homes[index]].append(index)
        leader_of = np.arange(len(self.guests))
        for members in parts.values():
            leader_of[members] = members[0]
        self._leaders, self.unit_of = np.unique(leader_of, return_inverse=True)
        self._groups = {int(self.unit_of[members[0]]): members for members in parts.values()}
        self.home = self.guest_homes[self._leaders]

    def _lay_out_capacity(self) -> None:
        dimensions = self.demands.dimensions
        self.dimensions = [dimension.name for dimension in dimensions]
        self.takes = np.column_stack([self.by_unit(dimension.takes) for dimension in dimensions])
        self.frees = np.column_stack([self.by_unit(dimension.frees) for dimension in dimensions])
        self.load = np.column_stack([dimension.load for dimension in dimensions])
        self.ceiling = np.column_stack([dimension.ceiling for dimension in dimensions])
        # Guests in flight, as (unit, node). One whose target is not known may land anywhere.
        self.inbound: list[tuple[int, int]] = []
        for index, guest in enumerate(self.guests):
            if guest.migrating_to is not None:
                known = self.node_index.get(guest.migrating_to)
                targets = set(range(len(self.nodes)) if known is None else [known]) - {self.guest_homes[index]}
                self.load[list(targets)] += [dimension.takes[index] for dimension in dimensions]
                self.inbound += [(int(self.unit_of[index]), target) for target in sorted(targets)]

    def _source(self, index: int) -> Node | None:
        return None if self.guest_homes[index] == NOWHERE else self.nodes[self.guest_homes[index]]

    def _guest_ties(self, index: int) -> Iterator[str]:
        guest = self.guests[index]
        yield from self._surrounding_ties(guest)
        yield from ties(guest, self.policy, self.purpose)
        yield from (
            f"{rule.name} keeps it in place" for rule in self._fixed_rules[index] if self._holds_still(rule, guest)
        )

    def _surrounding_ties(self, guest: Guest) -> Iterator[str]:
        if self.purpose is Purpose.FAILOVER:
            return
        if not self.cluster.quorate:
            yield "the cluster has no quorum"
        if guest.node not in self.node_index or not self.nodes[self.node_index[guest.node]].online:
            yield f"its node {guest.node} is offline"
        if guest.node in self._excluded - self.leaving:
            yield f"its node {guest.node} is excluded"
        if guest.ha and self.cluster.ha_frozen:
            yield "HA is disarmed, which holds its moves"

    def _holds_still(self, rule: BoundRule, guest: Guest) -> bool:
        if self.purpose is Purpose.FAILOVER or not guest.node:
            return False
        drained = self.purpose is Purpose.MAINTENANCE and (not self.leaving or guest.node in self.leaving)
        return rule.type == "never_move" or (rule.type == "drain_only" and not drained)

    def _allowed_nodes(self) -> np.ndarray:
        allowed = self._compatible_nodes() & self.open
        self._fixed_rules: dict[int, list[BoundRule]] = defaultdict(list)
        for rule in self.rules:
            if rule.type in ("only_on", "never_move", "drain_only"):
                for index in rule.guests:
                    self._fixed_rules[index].append(rule)
                allowed[[index for index in rule.guests if self._holds_still(rule, self.guests[index])]] = False
            if rule.type == "only_on":
                listed = np.zeros(len(self.nodes), bool)
                listed[rule.nodes] = True
                allowed[rule.guests] &= listed
        for index, guest in enumerate(self.guests):
            if guest.replicas:
                allowed[index] &= [node.name in guest.replicas for node in self.nodes]
        for members in self._groups.values():
            allowed[members[0]] = allowed[members].all(axis=0)
        return allowed[self._leaders]

    def _compatible_nodes(self) -> np.ndarray:
        """Ask once for each kind of guest and kind of node, since a large cluster has few of either."""
        target_kind = _classify(map(equipment_key, self.nodes))
        targets = [self.nodes[index] for index in _firsts(target_kind)]
        sources = {
            node.name: (platform, node.online, node.name in self._excluded, node.name in self.leaving)
            for node, platform in zip(self.nodes, self.platform.tolist())
        }
        guest_kind = _classify([(sources.get(guest.node, guest.node), needs_key(guest)) for guest in self.guests])
        firsts = _firsts(guest_kind)
        table = np.zeros((len(firsts), len(targets)), bool)
        for kind, index in enumerate(firsts):
            guest, source = self.guests[index], self._source(index)
            if not (guest.node and [*self._surrounding_ties(guest), *ties(guest, self.policy, self.purpose)]):
                table[kind] = [not any(mismatches(guest, source, node, self.policy, self.purpose)) for node in targets]
        return table[:, target_kind][guest_kind]
