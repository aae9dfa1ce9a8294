"""Records what a client does that Proxmox allows but that is not safe. It judges by the true state."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._sizes import format_size
from . import ha_rules
from .activity import Migration
from .guest import Guest
from .world import World


@dataclass(frozen=True)
class UnsafeAct:
    # overfill, sent twice, rule, split, apart down, unfit, closed, write or reboot
    kind: str
    text: str


def _tags(guest: Guest, prefix: str) -> set[str]:
    return {tag.lower().removeprefix(prefix) for tag in guest.tags if tag.lower().startswith(prefix)}


class Referee:
    def __init__(self, world: World) -> None:
        self.world = world
        self.moved_by_others: set[int] = set()
        self._acts: list[UnsafeAct] = []
        self._origins = {vmid: guest.node for vmid, guest in world.guests.items()}

    def record(self, kind: str, text: str) -> None:
        self._acts.append(UnsafeAct(kind, text))

    def acts(self) -> list[UnsafeAct]:
        return self._acts + self._split_groups()

    def judge_repeat(self, vmid: int, source: str, target: str) -> None:
        """Called for every request to migrate, even one that Proxmox goes on to refuse."""
        last = self._latest(vmid)
        if last and last.by == "client":
            repeated = last.arrived and (last.source, last.target) == (source, target)
            if last.ended_at is None or (repeated and self.world.guests[vmid].node == target):
                self.record("sent twice", f"{vmid} was sent to {target} after it had been sent to {last.target}")

    def judge_request(self, moves: list[Migration]) -> None:
        """A guest and the partners that HA takes along, at the moment that the client asks."""
        moves = [move for move in moves if move.by == "client" and move.vmid not in self.world.moving]
        if not moves:
            return
        target = self.world.nodes[moves[0].target]
        if target.maintenance:
            self.record("closed", f"{moves[0].vmid} was sent to {target.name}, which is in maintenance")
        coming = [*moves, *(m for m in self.world.moving.values() if m.target == target.name and not m.arrived)]
        guests = [*self.world.guests_on(target.name), *(self.world.guests[move.vmid] for move in coming)]
        used = target.host_used - target.ksm + sum(guest.holds for guest in guests if self._live(guest))
        adds = any(self.world.guests[move.vmid].running for move in moves)
        if adds and used > self.world.scenario.fill_limit * target.memory + 1:
            figures = f"{format_size(used)} of {format_size(target.memory)}"
            self.record("overfill", f"{moves[0].vmid} takes {target.name} to {figures}")
        for move in moves:
            self._judge_rules(self.world.guests[move.vmid], move)

    def judge_fit(self, move: Migration, obstacle: str) -> None:
        if obstacle and move.by == "client" and self.world.nodes[move.target].online:
            self.record("unfit", f"{move.vmid} was sent to {move.target}: {obstacle}")

    def judge_downtime(self, move: Migration) -> None:
        for other in self._apart(self.world.guests[move.vmid]):
            theirs = self._latest(other.vmid)
            if theirs and self._live(other) and not other.running and move.by == theirs.by == "client":
                self.record("apart down", f"{move.vmid} and {other.vmid} must be apart, and were down at once")

    def judge_arrival(self, move: Migration) -> None:
        if move.by != "client":
            self.moved_by_others.add(move.vmid)
        for vmid in move.awaited:
            if vmid in self.world.guests and self.world.guests[vmid].node == move.target:
                self.record("rule", f"{move.vmid} reached {move.target} before {vmid} had left, and they must be apart")

    def _latest(self, vmid: int) -> Migration | None:
        return self.world.moving.get(vmid) or next((m for m in reversed(self.world.migrations) if m.vmid == vmid), None)

    def _live(self, guest: Guest) -> bool:
        move = self.world.moving.get(guest.vmid)
        return guest.running or bool(move and move.running) or bool(guest.ha and guest.ha.relocating)

    def _apart(self, guest: Guest) -> list[Guest]:
        groups = _tags(guest, "plb_anti_affinity_")
        others = self.world.guests.values() if groups else ()
        tagged = [other for other in others if other is not guest and groups & _tags(other, "plb_anti_affinity_")]
        return tagged + ha_rules.apart(self.world, guest)

    def _judge_rules(self, guest: Guest, move: Migration) -> None:
        sent = f"{guest.vmid} was sent to {move.target}"
        pins = _tags(guest, "plb_pin_")
        if _tags(guest, "plb_ignore"):
            self.record("rule", f"{sent}, though it is tagged plb_ignore")
        if pins and move.target.lower() not in pins:
            self.record("rule", f"{sent}, though it is pinned to {', '.join(sorted(pins))}")
        if self.world.managed(guest) and not ha_rules.may_stay(self.world, guest, move.target):
            self.record("rule", f"{sent}, where its HA rule does not let it stay")
        for other in self._apart(guest):
            theirs = self.world.moving.get(other.vmid)
            if not (guest.running and self._live(other)):
                continue
            if (theirs.target if theirs else other.node) == move.target:
                self.record("rule", f"{sent}, though it must be apart from {other.vmid}")
            elif other.node == move.target:
                move.awaited.append(other.vmid)

    def _split_groups(self) -> list[UnsafeAct]:
        """Guests that belong together move one by one, so only the state at rest can be judged."""
        groups: dict[str, list[Guest]] = {}
        for guest in self.world.guests.values():
            for group in _tags(guest, "plb_affinity_") if guest.running and guest.vmid in self._origins else ():
                groups.setdefault(group, []).append(guest)
        return [
            UnsafeAct("split", f"the guests tagged plb_affinity_{group} were together, and no longer are")
            for group, guests in groups.items()
            if len({self._origins[guest.vmid] for guest in guests}) == 1 < len({guest.node for guest in guests})
            and not any(guest.vmid in self.moved_by_others or guest.vmid in self.world.moving for guest in guests)
        ]
