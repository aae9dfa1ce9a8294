"""What must outlast a run, kept in the nodes' notes. Each entry is written before the act that it describes."""

from __future__ import annotations

from typing import Any

from .._holds.connect import connect
from .._holds.keeper import Keeper, Outcome
from .._holds.record import HELD, RELEASED, Hold, NodeState
from .._proxmox.api import Api

OWNER = "maintenance"
# The owner of the notes, which hold nothing, that say on which nodes rolling maintenance has run its tasks.
PROGRESS = "rolling"
REMEMBERED = 14 * 86400
# A hold belongs to the last of these roles that has drained the node, and only that role or a person releases it.
_PRECEDENCE = ("heal", "rolling_maintenance", "drain")
_TIMEOUT = 300


def drained_by(state: NodeState) -> str | None:
    """The role whose drain is not yet undone. A hold taken by hand counts as a person's drain."""
    record = state.records.get(OWNER)
    return record.data.get("by", "drain" if record.state == HELD else None) if record else None


def noted(state: NodeState, key: str) -> Any:
    return state.records[OWNER].data.get(key) if OWNER in state.records else None


def other_holds(state: NodeState) -> list[Hold]:
    return [record for record in state.having(HELD) if record.owner != OWNER]


class Ledger:
    def __init__(self, api: Api, check_mode: bool) -> None:
        self._api, self._check_mode = api, check_mode
        self.changed = False

    def read(self, node: str) -> NodeState:
        return self._keeper().read(node)

    def survey(self) -> tuple[dict[str, NodeState], list[str]]:
        """The nodes that are online, and the names of the others."""
        states, offline = self._keeper().platform.survey()
        return {state.name: state for state in states}, offline

    def hold(self, state: NodeState, role: str, reason: str | None, guests: dict[int, str]) -> None:
        """Add to what an earlier run recorded. Only what a finished restore left long ago is forgotten."""
        old, holder = state.records.get(OWNER), drained_by(state)
        stale = old.guests if old and not holder and not old.lasts(RELEASED) else {}
        held = state.has(OWNER, HELD)
        if held and holder in _PRECEDENCE[_PRECEDENCE.index(role) + 1 :]:
            role, reason = holder, None
        elif reason is None and not (held and holder == role):
            reason = {"heal": "emptied by heal", "drain": "drained"}.get(role, "rolling maintenance")
        entries: dict[int, str | None] = {**dict.fromkeys(stale), **guests}
        self._count(self._keeper().hold(state.name, OWNER, reason, guests=entries, data={"by": role}, override=True))

    def note(self, node: str, guests: dict[int, str | None] | None = None, **data: Any) -> None:
        self._count(self._keeper().amend(node, OWNER, guests, data))

    def open_for_return(self, state: NodeState) -> None:
        """End the hold, but keep its record until the guests are back."""
        if state.has(OWNER, HELD):
            self._count(self._keeper().release(state.name, OWNER, REMEMBERED, "its guests are yet to return"))

    def forget(self, node: str, owner: str = OWNER) -> None:
        self._count(self._keeper().release(node, owner, 0))

    def mark_done(self, node: str, label: str) -> None:
        self._count(self._keeper().release(node, PROGRESS, REMEMBERED, label))

    def _keeper(self) -> Keeper:
        return connect("proxmox", api=self._api, check_mode=self._check_mode, timeout=_TIMEOUT)

    def _count(self, outcome: Outcome) -> None:
        self.changed |= outcome.changed
