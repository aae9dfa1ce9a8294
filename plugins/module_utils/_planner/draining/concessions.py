"""What a drain gives up where it cannot finish otherwise: step by step, and no more than it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..constraints.layout import name_some
from ..constraints.model import Model
from .evacuation import Evacuation, evacuate

# In the order in which they give way.
CONCESSIONS = ("cache", "soft_rules", "cpu_ceiling", "other_guests")
# Each costs another attempt.
_MOST_RULES_TAKEN_BACK = 12


@dataclass(frozen=True)
class Concessions:
    cache: bool = False
    soft_rules: frozenset[str] = frozenset()
    cpu_ceiling: bool = False
    other_guests: bool = False

    def applied_to(self, model: Model) -> Model:
        changes: dict[str, object] = {"shrink_cache": True} if self.cache else {}
        changes |= {"cpu_ceiling": None} if self.cpu_ceiling else {}
        return model.relaxed(self.soft_rules, **changes) if changes or self.soft_rules else model

    def notes(self) -> Iterator[str]:
        if self.cache:
            yield "The guests fit only if the ZFS cache shrinks, so the cache above its minimum counts as room."
        if self.soft_rules:
            yield f"Soft rules give way, or the drain could not finish: {name_some(sorted(self.soft_rules), 8)}."
        if self.cpu_ceiling:
            yield "The CPU ceiling gives way, or the drain could not finish. Guests may run slower meanwhile."
        if self.other_guests:
            yield "Guests of other nodes move to make room. A restore leaves them where they are."


def give_way(
    strict: Model, allowed: Collection[str], ha_maintenance: bool
) -> tuple[Concessions, Evacuation, Evacuation]:
    """The fewest concessions that strand the fewest guests, their outcome, and the outcome with the most made."""

    @cache
    def attempt(made: Concessions) -> Evacuation:
        return evacuate(made.applied_to(strict), made.other_guests, ha_maintenance)

    def stranded(made: Concessions) -> int:
        return len(attempt(made).stranded)

    on_offer = _on_offer(strict)
    best = most = Concessions()
    for name in CONCESSIONS:
        if stranded(best) and name in allowed and getattr(on_offer, name):
            most = replace(most, **{name: getattr(on_offer, name)})
            best = min(best, most, key=stranded)
    best = _taken_back(best, attempt(best), stranded)
    return best, attempt(best), attempt(most)


def _on_offer(model: Model) -> Concessions:
    return Concessions(
        cache=not model.policy.shrink_cache and any(node.memory_reclaimable for node in model.nodes),
        soft_rules=frozenset(rule.name for rule in model.rules if rule.soft),
        cpu_ceiling=bool(model.policy.cpu_ceiling),
        other_guests=True,
    )


def _taken_back(made: Concessions, outcome: Evacuation, stranded: Callable[[Concessions], int]) -> Concessions:
    def unless_worse(fewer: Concessions) -> Concessions:
        return fewer if stranded(fewer) <= stranded(made) else made

    made = unless_worse(replace(made, cpu_ceiling=False))
    if made.soft_rules:
        model = outcome.layout.model
        moved = np.isin(model.unit_of, outcome.layout.moved())
        touched = {
            rule.name
            for rule in model.relaxed(()).rules
            if rule.type == "coschedule" or moved[rule.guests + (rule.from_guests or [])].any()
        }
        made = unless_worse(replace(made, soft_rules=made.soft_rules & touched))
        for name in sorted(made.soft_rules)[:_MOST_RULES_TAKEN_BACK]:
            made = unless_worse(replace(made, soft_rules=made.soft_rules - {name}))
    return unless_worse(replace(made, cache=False))
