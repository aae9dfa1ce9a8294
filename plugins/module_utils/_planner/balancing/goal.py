"""What a rebalance is asked to achieve."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from ..._errors import EvenkeelError
from ..._sizes import parse_size
from ..options import in_range, node_sets, words

RESOURCES = ("memory", "cpu", "storage")


@dataclass
class RebalanceGoal:
    balance: list[str] = field(default_factory=lambda: ["memory"])
    basis: str = "used"
    trigger_spread: float = 10.0
    target_spread: float = 5.0
    load_floor: float = 0.0
    pressure_ceiling: float = 20.0
    node_groups: dict[str, list[str]] = field(default_factory=dict)
    repair_only: bool = False
    keep_failover: bool = True
    # Minutes.
    cooldown: float = 60.0
    max_moves: int | None = None
    max_bytes: int | None = None

    def is_recent(self, moved_at: int | None, now: int | None) -> bool:
        return moved_at is not None and self.cooldown > 0 and moved_at > (now or 0) - 60 * self.cooldown


def read_goal(options: dict[str, Any]) -> RebalanceGoal:
    given = {entry.name: options[entry.name] for entry in fields(RebalanceGoal) if options.get(entry.name) is not None}
    goal = RebalanceGoal(**given)
    goal.balance = list(dict.fromkeys(word.lower() for word in words(goal.balance, "balance")))
    if unknown := [name for name in goal.balance if name not in RESOURCES]:
        raise EvenkeelError(f"balance: {unknown[0]!r} is not one of {', '.join(RESOURCES)}.")
    goal.node_groups = node_sets(goal.node_groups, "node_groups")
    for name in ("trigger_spread", "target_spread", "load_floor", "pressure_ceiling"):
        in_range(getattr(goal, name), name, 0, 100)
    in_range(goal.cooldown, "cooldown", 0, 10**6)
    in_range(goal.max_moves or 0, "max_moves", 0, 10**9)
    if goal.max_bytes is not None:
        goal.max_bytes = parse_size(goal.max_bytes, "max_bytes")
    return goal
