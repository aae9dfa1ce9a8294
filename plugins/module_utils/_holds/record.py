"""What a hold is, on every platform. Plain classes, because the agent cannot afford to import dataclasses."""

from __future__ import annotations

import json
import re
import time

from .._errors import EvenkeelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
MAX_REASON = 500
OWNER = r"[a-z0-9](?:[a-z0-9_-]{0,30}[a-z0-9])?"

HELD = "held"
# Released for a set time, in which the agent does not hold the node again.
RELEASED = "released"
# Waiting for the storm guard's answer. It keeps no work off the node.
CLAIMED = "claimed"


class HoldError(EvenkeelError):
    """The platform could not be read or refused a write. It says nothing about the node's health."""


class Conflict(HoldError):
    """Someone else wrote between our read and our write, which was not applied."""


class Hold:
    """One owner's record on one node. Times are seconds since the epoch."""

    def __init__(
        self,
        owner: str,
        reason: str = "",
        state: str = HELD,
        since: int | None = None,
        until: int | None = None,
        guests: dict[int, str] | None = None,
        data: dict[str, Any] | None = None,
    ) -> None:
        self.owner = owner
        self.reason = reason
        self.state = state
        self.since = since
        self.until = until
        # The node that each guest was sent to, by VMID.
        self.guests = guests or {}
        self.data = data or {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hold) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Hold({vars(self)})"

    def but(self, **changes: Any) -> Hold:
        return Hold(**{**vars(self), **changes})

    def lasts(self, state: str) -> bool:
        """Whether the record is in this state now."""
        return self.state == state and (self.until is None or time.time() < self.until)

    def as_result(self) -> dict[str, Any]:
        guests = {str(vmid): target for vmid, target in sorted(self.guests.items())}
        return {**vars(self), "guests": guests}


class NodeState:
    """A node as it was read."""

    def __init__(self, name: str, records: dict[str, Hold], others: list[str] | None = None, raw: Any = None) -> None:
        self.name = name
        self.records = records
        # What else keeps the node out of service and is not ours to change, such as a cordon.
        self.others = others or []
        # What the platform needs in order to write on top of this read.
        self.raw = raw

    def having(self, state: str) -> list[Hold]:
        return [record for _owner, record in sorted(self.records.items()) if record.lasts(state)]

    def has(self, owner: str, state: str) -> bool:
        return owner in self.records and self.records[owner].lasts(state)

    def replacing(self, owner: str, record: Hold | None) -> NodeState:
        records = {name: kept for name, kept in self.records.items() if name != owner}
        return NodeState(self.name, {**records, owner: record} if record else records, self.others)


def one_line(text: str) -> str:
    """A reason that every platform can store and show."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    text = " ".join(text.split())
    return text if len(text) <= MAX_REASON else text[: MAX_REASON - 3] + "..."


def owner_name(text: str) -> str:
    owner = text.strip().lower()
    if not re.fullmatch(OWNER, owner):
        raise HoldError(f"owner: {text!r} is not 1 to 32 letters and digits, with - or _ between them.")
    return owner


def clock_time(seconds: int | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))


def require_version(version: object, where: str) -> None:
    if version != VERSION:
        raise HoldError(f"{where} has format version {version}, and this release reads {VERSION}. Upgrade it.")


def to_json(hold: Hold) -> str:
    fields = {"version": VERSION, **vars(hold), "guests": _pack(hold.guests)}
    return json.dumps({key: value for key, value in fields.items() if value}, separators=(",", ":"), ensure_ascii=False)


def from_json(text: str, where: str) -> Hold:
    try:
        fields = json.loads(text)
        require_version(fields.pop("version"), where)
        hold = Hold(**{**fields, "guests": _unpack(fields.get("guests", {}))})
        if not _well_formed(hold):
            raise ValueError("a field has the wrong type or value")
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise HoldError(f"{where} is damaged ({error}). Repair or delete it.") from error
    return hold


def _well_formed(hold: Hold) -> bool:
    return (
        re.fullmatch(OWNER, hold.owner) is not None
        and isinstance(hold.reason, str)
        and hold.state in (HELD, RELEASED, CLAIMED)
        and (hold.until is None) == (hold.state == HELD)
        and all(moment is None or (type(moment) is int and 0 < moment < 2**35) for moment in (hold.since, hold.until))
        and isinstance(hold.data, dict)
    )


def _pack(guests: dict[int, str]) -> dict[str, str]:
    """VMIDs by target. Spaces part them, because a comma takes three bytes of a request's 64 KiB."""
    by_target: dict[str, list[str]] = {}
    for vmid, target in sorted(guests.items()):
        by_target.setdefault(target, []).append(str(vmid))
    return {target: " ".join(vmids) for target, vmids in by_target.items()}


def _unpack(packed: dict[str, str]) -> dict[int, str]:
    return {int(vmid): target for target, vmids in packed.items() for vmid in vmids.split()}
