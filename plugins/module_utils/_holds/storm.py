"""The storm guard: one owner holds at most a set share of the nodes, even when they all fail at once.

No platform can write one node on condition of the others. So each node first stores a claim, which keeps no work
away, and takes its hold only after reading that holds and claims together fit the limit. Whichever of them reads
last has seen all the others. Where there are too many claims, the latest withdraw and the earliest wait for that.
"""

from __future__ import annotations

import re
import time

from .platform import Platform
from .record import CLAIMED, HELD, Hold, HoldError, NodeState

# How long a claim outlives its writer's deadline, which allows for clocks that differ.
_CLAIM_GRACE = 60


def parse_limit(value: object) -> tuple[float, bool]:
    """A count or a percentage, and whether it is the latter."""
    found = re.fullmatch(r"(\d{1,6})|(\d{1,3}(?:\.\d{1,3})?) ?%", str(value).strip(), re.ASCII)
    if not found or float(found[2] or 0) > 100:
        raise HoldError(f"max_held: {value!r} is neither a number of nodes nor a share such as 25%.")
    return float(found[1] or found[2]), bool(found[2])


def nodes_allowed(limit: tuple[float, bool], total: int) -> int:
    """A share rounds down, but any share above 0 allows one node."""
    amount, is_share = limit
    return max(1, round(amount * 1000) * total // 100_000) if is_share and amount else int(amount)


class StormGuard:
    def __init__(self, platform: Platform, owner: str, max_held: str | int) -> None:
        self._platform = platform
        self._owner = owner
        self._limit = parse_limit(max_held)

    def refusal(self, node: str) -> str | None:
        """Why a claim would be in vain."""
        nodes = self._platform.survey()[0]
        held, claims = self._count([each for each in nodes if each.name != node])
        return self._full(held, len(claims), len(nodes))

    def claim(self, earlier: Hold | None) -> Hold:
        now = int(time.time())
        until = now + int(self._platform.deadline.left()) + _CLAIM_GRACE
        return (earlier or Hold(self._owner)).but(state=CLAIMED, since=now, until=until)

    def await_turn(self, node: str) -> str | None:
        """Return None once the node's claim may become a hold, or else why not."""
        deadline = self._platform.deadline
        # Leave time to withdraw.
        give_up = deadline.left() / 2
        pause = 0.05
        while True:
            nodes = self._platform.survey()[0]
            held, claims = self._count(nodes)
            if node not in claims:
                return "its claim with the storm guard was removed"
            crowded = self._full(held, len(claims) - 1, len(nodes))
            if not crowded or self._full(held, claims.index(node), len(nodes)) or deadline.left() < give_up:
                return crowded
            deadline.pause(pause)
            pause = min(2 * pause, 1)

    def _count(self, nodes: list[NodeState]) -> tuple[int, list[str]]:
        claims = sorted(
            (each.records[self._owner].since, each.name) for each in nodes if each.has(self._owner, CLAIMED)
        )
        return sum(each.has(self._owner, HELD) for each in nodes), [name for _since, name in claims]

    def _full(self, held: int, claimed: int, total: int) -> str | None:
        allowed = nodes_allowed(self._limit, total)
        if held + claimed < allowed:
            return None
        waiting = f", with {claimed} more being decided" if claimed else ""
        return f"the storm guard lets {self._owner} hold {allowed} of {total} nodes, and it holds {held}{waiting}"
