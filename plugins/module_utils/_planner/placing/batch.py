"""Wished-for guests in the terms of the constraint model: guests that are on no node yet, and rules."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster, Disk, Guest
from ..._model.policy import Policy, Rule, Selector
from ..constraints.layout import name_some
from .wishes import Wish

# Above every real VMID, so that no rule names one by chance.
_FIRST_STAND_IN = 10**9
# A new guest's load is not known. This much keeps it off nodes that are past their CPU ceiling already.
_TOKEN_LOAD = 1e-6


class Batch:
    """`cluster` is the given one with the new guests at its end."""

    def __init__(self, cluster: Cluster, policy: Policy, wishes: list[Wish]) -> None:
        self.wishes, self.notes = wishes, list[str]()
        self.cluster = replace(cluster, nodes=[replace(node) for node in cluster.nodes], guests=list(cluster.guests))
        self.first_new = len(cluster.guests)
        self._by_vmid = {guest.vmid: index for index, guest in enumerate(cluster.guests)}
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for index, guest in enumerate(cluster.guests):
            if not guest.template:
                self._by_name[guest.name.lower()].append(index)
        self._shared = {name for node in cluster.nodes for name, storage in node.storages.items() if storage.shared}
        # Each wished-for name's position among the guests.
        self.positions: dict[str, int] = {}
        for wish in wishes:
            self._add(wish)
        self.existing = [name for name, index in self.positions.items() if index < self.first_new]
        if waiting := [name for name in self.existing if cluster.guests[self.positions[name]].status == "stopped"]:
            self.notes.append(f"Counted as running, though stopped: {name_some(waiting)}.")
        self._by_name.update({name.lower(): [index] for name, index in self.positions.items()})
        # The rules that outlast the placement.
        self.rules = [*self._coschedule_rules(), *self._colocate_rules()]
        self.policy = replace(policy, rules=policy.rules + [rule for rule in self.rules if rule not in policy.rules])
        self.placing_policy = replace(self.policy, rules=self.policy.rules + self._passing_rules())

    def _add(self, wish: Wish) -> None:
        guests = self.cluster.guests
        disks = [Disk(storage, size, storage in self._shared) for storage, size in wish.disks]
        for name in wish.names:
            index = self._existing(name, wish.vmid)
            self.positions[name] = len(guests) if index is None else index
            if index is not None:
                self._expect_start(index)
                continue
            if wish.vmid is not None:
                self._by_vmid[wish.vmid] = len(guests)
            guest = Guest(
                _FIRST_STAND_IN + len(guests) if wish.vmid is None else wish.vmid, name, "", wish.type,
                memory=wish.memory, memory_used=wish.memory, cpus=wish.cpus, cpu_used=_TOKEN_LOAD, tags=wish.tags,
                pool=wish.pool, disks=disks, bridges=wish.bridges, mappings=wish.mappings,
            )  # fmt: skip
            guests.append(guest)

    def _existing(self, name: str, vmid: int | None) -> int | None:
        namesakes = self._by_name.get(name.lower(), [])
        if vmid is None:
            return self._only(namesakes, f"guests: {name}", "Give its vmid.") if namesakes else None
        if vmid in self._by_vmid and self._by_vmid[vmid] not in namesakes:
            raise EvenkeelError(f"guests: {name}: the VMID {vmid} belongs to {self._guest(self._by_vmid[vmid]).name}.")
        if vmid not in self._by_vmid and namesakes:
            raise EvenkeelError(f"guests: {name}: it exists as {self._guest(namesakes[0]).label}, not as VMID {vmid}.")
        return self._by_vmid.get(vmid)

    def _guest(self, index: int) -> Guest:
        return self.cluster.guests[index]

    def _only(self, found: list[int], what: str, advice: str) -> int:
        if len(found) > 1:
            vmids = name_some([str(self._guest(index).vmid) for index in found])
            raise EvenkeelError(f"{what}: the guests {vmids} share that name. {advice}")
        return found[0]

    def _expect_start(self, index: int) -> None:
        """An earlier run may have created a guest and not yet started it. Its room must not be given away."""
        guest = self._guest(index)
        if guest.status == "stopped":
            self.cluster.guests[index] = replace(guest, status="running", memory_used=guest.memory)
            self.cluster.node(guest.node).memory_used += guest.memory

    def _selector(self, indexes: list[int]) -> Selector:
        """By name where that is unique, so that a rule reads the same before and after its guests are created."""
        guests = [self._guest(index) for index in dict.fromkeys(indexes)]
        named = [not guest.node or guest.name.lower() not in self._ambiguous for guest in guests]
        vmids = [guest.vmid for guest, by_name in zip(guests, named) if not by_name]
        return Selector(vmids, [guest.name for guest, by_name in zip(guests, named) if by_name])

    @cached_property
    def _ambiguous(self) -> set[str]:
        names = Counter(guest.name.lower() for guest in self.cluster.guests if not guest.template)
        return {name for name, count in names.items() if count > 1}

    def _members(self, wish: Wish) -> list[int]:
        return [self.positions[name] for name in wish.names]

    def _coschedule_rules(self) -> list[Rule]:
        limited: dict[int, list[int]] = defaultdict(list)
        for wish in self.wishes:
            if wish.coschedule is not None and wish.names:
                limited[wish.coschedule] += self._members(wish)
        return [
            Rule(f"coschedule of {self._guest(members[0]).name}", "coschedule", self._selector(members), limit=limit)
            for limit, members in limited.items()
        ]

    def _colocate_rules(self) -> list[Rule]:
        followers: dict[int, list[int]] = defaultdict(list)
        absent = set()
        for wish in self.wishes:
            if wish.colocate and wish.names:
                if (anchor := self._anchor(wish.colocate)) is None:
                    absent.add(wish.colocate)
                else:
                    followers[anchor] += self._members(wish)
        if absent:
            raise EvenkeelError(f"guests: colocate names {name_some(sorted(absent), 20)}: no such guest, old or new.")
        return [
            Rule(f"colocate of {self._guest(members[0]).name}", "together", self._selector([anchor, *members]))
            for anchor, members in followers.items()
        ]

    def _anchor(self, name: str) -> int | None:
        if found := self._by_name.get(name.lower()):
            return self._only(found, f"guests: colocate {name}", "Use a VMID.")
        index = self._by_vmid.get(int(name)) if name.isdecimal() and len(name) < 12 else None
        return None if index is None or self._guest(index).template else index

    def _passing_rules(self) -> list[Rule]:
        """Pins hold for this placement only. Guests that exist are reported where they are, so they stay there."""
        pinned: dict[str, list[int]] = defaultdict(list)
        nodes: dict[str, str] = {}
        for wish in self.wishes:
            if wish.node and wish.names:
                if wish.node not in nodes:
                    nodes[wish.node] = self.cluster.node(wish.node, f"guests: {wish.names[0]}").name
                for index in self._members(wish):
                    guest = self._guest(index)
                    if not guest.node:
                        pinned[nodes[wish.node]].append(index)
                    elif guest.node != nodes[wish.node]:
                        self.notes.append(f"{guest.label} exists on {guest.node}, not {wish.node}, and stays there.")
        rules = [
            Rule(f"node: {node}", "only_on", self._selector(found), nodes=[node]) for node, found in pinned.items()
        ]
        existing = [self.positions[name] for name in self.existing]
        return [*rules, Rule("existing guests", "never_move", self._selector(existing))]


def shared_room(cluster: Cluster, policy: Policy) -> dict[str, float]:
    """The bytes left below the ceiling in each shared storage whose size is known."""
    return {
        name: max(0, storage.size * policy.storage_ceiling / 100 - storage.used)
        for node in cluster.nodes
        if node.online
        for name, storage in node.storages.items()
        if storage.shared and storage.size
    }
