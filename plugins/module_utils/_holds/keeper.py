"""The ownership rule: an owner changes only its own record, and only on top of a state that was just read."""

from __future__ import annotations

import time

from .record import CLAIMED, HELD, RELEASED, Conflict, Hold, HoldError, NodeState, clock_time, one_line, owner_name
from .storm import StormGuard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .platform import Platform

# The storm guard refused the hold.
LIMITED = "limited"
# The hold was not taken, because a person released the node for a set time.
SUSPENDED = "suspended"
_ATTEMPTS = 12


class Outcome:
    """`status` is held, released, limited or suspended. `message` is one sentence for a log."""

    def __init__(self, status: str, message: str, before: NodeState, after: NodeState) -> None:
        self.status = status
        self.message = message
        self.before = before
        self.after = after
        self.node = after.name
        self.changed = before.records != after.records


class Keeper:
    """Holds and releases nodes. A `node` of None is this host. Every method may raise HoldError."""

    def __init__(self, platform: Platform, check_mode: bool = False) -> None:
        self.platform = platform
        self.check_mode = check_mode

    def read(self, node: str | None) -> NodeState:
        return self.platform.read(node)

    def hold(
        self,
        node: str | None,
        owner: str,
        reason: str | None,
        max_held: str | int | None = None,
        guests: dict[int, str | None] | None = None,
        data: dict[str, Any] | None = None,
        override: bool = False,
    ) -> Outcome:
        """Take or update a hold. `guests` and `data` are merged into it, and None deletes an entry.

        `max_held` is the storm guard, as a count or a share such as "25%". `override` ends a timed release.
        """
        owner = owner_name(owner)
        guard = None if max_held is None else StormGuard(self.platform, owner, max_held)
        if (guests or data) and self.platform.name != "proxmox":
            raise HoldError("Only a Proxmox hold carries guests and data.")

        def wanted(state: NodeState) -> Hold:
            old = state.records.get(owner) or Hold(owner)
            if old.lasts(RELEASED) and not override:
                return old
            return Hold(
                owner,
                old.reason if reason is None else one_line(reason),
                since=old.since if state.has(owner, HELD) else int(time.time()),
                guests=_merged(old.guests, guests),
                data=_merged(old.data, data),
            )

        before = state = self.read(node)
        if guard and not state.has(owner, HELD) and wanted(state).state == HELD:
            self.platform.storable(state, owner, wanted(state))
            state, refusal = self._pass_guard(state, owner, guard)
            if refusal:
                return Outcome(LIMITED, f"{state.name} is not held: {refusal}", state, state)
        after = self._update(state, owner, wanted)
        record = after.records[owner]
        if record.state == RELEASED:
            return Outcome(SUSPENDED, _released_until(after.name, record), before, after)
        return Outcome(HELD, f"{after.name} is held by {owner}: {record.reason or 'no reason given'}", before, after)

    def release(self, node: str | None, owner: str, seconds: int | None = None, reason: str | None = None) -> Outcome:
        """Remove the owner's hold. With `seconds`, the agent does not take it again for that long."""
        owner = owner_name(owner)

        def wanted(state: NodeState) -> Hold | None:
            old = state.records.get(owner) or Hold(owner)
            if seconds is None:
                return old if old.lasts(RELEASED) else None
            if seconds == 0:
                return None
            now = int(time.time())
            why = old.reason if reason is None else one_line(reason)
            if old.lasts(RELEASED) and (old.reason, old.until) == (why, (old.since or 0) + seconds):
                return old
            return old.but(state=RELEASED, reason=why, since=now, until=now + seconds)

        before = self.read(node)
        after = self._update(before, owner, wanted)
        if owner in after.records:
            return Outcome(RELEASED, _released_until(after.name, after.records[owner]), before, after)
        return Outcome(RELEASED, f"{after.name} is not held by {owner}", before, after)

    def amend(
        self, node: str, owner: str, guests: dict[int, str | None] | None = None, data: dict[str, Any] | None = None
    ) -> Outcome:
        """Merge into the owner's record, if there is one, and leave it held or released as it is."""

        def wanted(state: NodeState) -> Hold | None:
            old = state.records.get(owner)
            return old and old.but(guests=_merged(old.guests, guests), data=_merged(old.data, data))

        before = self.read(node)
        after = self._update(before, owner, wanted)
        return Outcome(HELD if after.has(owner, HELD) else RELEASED, "", before, after)

    def _pass_guard(self, state: NodeState, owner: str, guard: StormGuard) -> tuple[NodeState, str | None]:
        refusal = guard.refusal(state.name)
        if self.check_mode:
            return state, refusal
        first = state.records.get(owner)
        earlier = None if first and first.state == CLAIMED else first

        def undecided(now: NodeState) -> bool:
            """False once a hold or a timed release has come from elsewhere, which a claim must not replace."""
            current = now.records.get(owner)
            return current is None or current == first or current.state == CLAIMED

        def put(record: Hold | None) -> NodeState:
            return self._update(state, owner, lambda now: record if undecided(now) else now.records[owner])

        if not refusal:
            put(guard.claim(earlier))
            refusal = guard.await_turn(state.name)
            state = self.read(state.name)
        if refusal:
            state = put(earlier)
        return state, refusal if undecided(state) else None

    def _update(self, state: NodeState, owner: str, wanted: Callable[[NodeState], Hold | None]) -> NodeState:
        for attempt in range(_ATTEMPTS):
            record = self.platform.storable(state, owner, wanted(state))
            if self.check_mode or self.platform.stands(state, owner, record):
                return state.replacing(owner, record)
            try:
                self.platform.write(state, owner, record)
                return state.replacing(owner, record)
            except Conflict:
                self.platform.deadline.pause(0.02 * attempt)
                state = self.read(state.name)
        raise HoldError(f"{state.name} changed under each of {_ATTEMPTS} attempts to write, so nothing was written.")


def _merged(old: dict[Any, Any], new: dict[Any, Any] | None) -> dict[Any, Any]:
    return {key: value for key, value in {**old, **(new or {})}.items() if value is not None}


def _released_until(node: str, record: Hold) -> str:
    return f"{node} is released from the hold of {record.owner} until {clock_time(record.until)}"
