"""Holds in Slurm: a reservation of our own, which cannot touch a drain, or on request a drain.

The reservation's name is the whole record, since only the name shows in `sinfo -T` and in every version. A claim or
a timed release must keep no job away, so it is a reservation for a minute that lies years ahead.
"""

from __future__ import annotations

import re
import time

from .platform import Platform
from .record import CLAIMED, HELD, OWNER, RELEASED, Hold, HoldError, NodeState, one_line, require_version
from .scontrol import Reservation, Scontrol, SlurmNode
from .slurm_drain import Drains

# Slurm's "infinite" is one year.
_HOLDING = ("StartTime=now", "Duration=3650-00:00:00", "Flags=maint,ignore_jobs")
_HARMLESS = ("StartTime=now+3650days", "Duration=1", "Flags=overlap,ignore_jobs")


def reservation_name(node: str, record: Hold) -> str:
    period = "" if record.state == HELD else f" {record.since}-{record.until}"
    reason = f": {record.reason}" if record.reason else ""
    return f"evenkeel.v1 {node} {record.owner} {record.state}{period}{reason}"


def reservation_record(reservation: Reservation) -> Hold | None:
    """None unless it is provably ours: named by us, and on the one node that it names."""
    found = re.match(r"evenkeel\.v(\d{1,9}) (\S+) ", reservation.name)
    if not found or found[2] != reservation.nodes:
        return None
    require_version(int(found[1]), f"A reservation on {reservation.nodes}")
    pattern = rf"({OWNER}) (?:held|(released|claimed) (\d{{1,10}})-(\d{{1,10}}))(?:: (.*))?"
    if not (fields := re.fullmatch(pattern, reservation.name[found.end() :])):
        return None
    if fields[2]:
        return Hold(fields[1], fields[5] or "", fields[2], int(fields[3]), int(fields[4]))
    # One that a person has cut short stays listed for a while after its end.
    ended = reservation.end if reservation.end <= time.time() else None
    return Hold(fields[1], fields[5] or "", RELEASED if ended else HELD, reservation.start, ended)


class _Seen:
    """A node, with our reservations on it and our drain."""

    def __init__(self, node: SlurmNode, reserved: dict[str, Hold], drain: Hold | None) -> None:
        self.node = node
        self.reserved = reserved
        self.drain = drain

    def names(self, owner: str) -> list[str]:
        return [name for name, record in self.reserved.items() if record.owner == owner]

    def drained_by(self, owner: str) -> bool:
        return self.drain is not None and self.drain.owner == owner


class Slurm(Platform):
    name = "slurm"

    def __init__(self, scontrol: Scontrol, method: str, state_dir: str) -> None:
        self.deadline = scontrol.deadline
        self._scontrol = scontrol
        self._by_drain = method == "drain"
        self._drains = Drains(scontrol, state_dir)

    # Reservations are read first: a claim that turns into a drain meanwhile is then seen at least once.
    def read(self, node: str | None) -> NodeState:
        reservations = self._scontrol.reservations()
        found = self._scontrol.node(node)
        return self._state(found, [each for each in reservations if each.nodes == found.name])

    def survey(self) -> tuple[list[NodeState], list[str]]:
        by_node: dict[str, list[Reservation]] = {}
        for reservation in self._scontrol.reservations():
            by_node.setdefault(reservation.nodes, []).append(reservation)
        return [self._state(node, by_node.get(node.name, [])) for node in self._scontrol.nodes()], []

    def storable(self, state: NodeState, owner: str, record: Hold | None) -> Hold | None:
        seen: _Seen = state.raw
        if not seen.drained_by(owner):
            return record
        if record and record.state == HELD:
            # Each write of a drain could overwrite a person's, so the first reason stays.
            return seen.drain
        if seen.node.troubles:
            raise HoldError(
                f"{state.name} is drained by {owner}, but is also {' and '.join(seen.node.troubles)}, which an undrain "
                f"could cancel. Once that is settled, run: scontrol update NodeName={state.name} State=UNDRAIN"
            )
        return record

    def stands(self, state: NodeState, owner: str, record: Hold | None) -> bool:
        drain, name = self._wanted(state, owner, record)
        return state.raw.drained_by(owner) == drain and state.raw.names(owner) == ([name] if name else [])

    def write(self, state: NodeState, owner: str, record: Hold | None) -> None:
        """The new is written before the old is removed, so that no job slips in and no claim goes uncounted."""
        seen: _Seen = state.raw
        drain, name = self._wanted(state, owner, record)
        stale = [each for each in seen.names(owner) if each != name]
        if record and record.state != RELEASED:
            # A timed release outranks a hold, so it goes first.
            for each in [each for each in stale if seen.reserved[each].state == RELEASED]:
                self._scontrol.delete_reservation(each)
                stale.remove(each)
        if record and name and name not in seen.reserved:
            self._scontrol.create_reservation(name, state.name, *(_HOLDING if record.state == HELD else _HARMLESS))
        if record and drain and not seen.drained_by(owner):
            self._drains.take(seen.node, record)
        if not drain and seen.drained_by(owner):
            self._drains.give_back(seen.node)
        for each in stale:
            self._scontrol.delete_reservation(each)

    def _wanted(self, state: NodeState, owner: str, record: Hold | None) -> tuple[bool, str | None]:
        """Whether the record is to be a drain, or else the name of its reservation."""
        seen: _Seen = state.raw
        if record and record.state == HELD:
            # A node has one drain. Where that is taken, a reservation holds the node beside it.
            free = "DRAIN" not in seen.node.flags and not seen.node.troubles
            if seen.drained_by(owner) or (self._by_drain and free):
                return True, None
        return False, reservation_name(state.name, record) if record else None

    def _state(self, node: SlurmNode, reservations: list[Reservation]) -> NodeState:
        reserved = {each.name: record for each in reservations if (record := reservation_record(each))}
        drain = self._drains.ours(node)
        # A run that was killed between two writes leaves several records. The last in this order counts.
        ranked = sorted([*reserved.values(), *([drain] if drain else [])], key=_rank)
        out = sorted(node.flags & ({"DOWN", "FAIL"} if drain else {"DOWN", "FAIL", "DRAIN"}))
        others = [f"{'+'.join(out)}: {one_line(node.reason)}"] if out else []
        return NodeState(node.name, {each.owner: each for each in ranked}, others, _Seen(node, reserved, drain))


def _rank(record: Hold) -> tuple[bool, bool, bool, int]:
    return record.lasts(RELEASED), record.lasts(HELD), record.lasts(CLAIMED), record.since or 0
