"""Mend broken rules with the fewest moves, and the cheapest among those."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..constraints.breaches import Breach, find_breaches, hard_breaches
from ..constraints.capacity import MEMORY
from ..constraints.layout import Layout
from ..constraints.model import Model
from ..ordering import Schedule, order_moves
from .beam import Beam, Effort
from .exact import as_program
from .scope import Scope

# On top of a move's cost, so that fewer moves win. Still far below the price of a breach.
PRICE_OF_A_MOVE = 2000.0
MOST_CHOICES = 2000
NODE_LIMIT = 200


def with_duties(model: Model, scope: Scope, breaches: dict[str, Breach]) -> Scope:
    """The first unit of each breach to be placed stays at home, so the largest come first."""
    units = {unit for breach in breaches.values() for unit in breach.units if model.movable[unit]}
    misplaced = np.zeros(len(model.home), bool)
    misplaced[[unit for breach in breaches.values() if breach.rule.type == "only_on" for unit in breach.units]] = True
    duties = sorted(units, key=lambda unit: (not misplaced[unit], -scope.price[unit], unit))
    return replace(scope, duties=duties, misplaced=misplaced)


def repair_rules(model: Model, scope: Scope, breaches: dict[str, Breach]) -> list[Schedule]:
    """Ways to repair, best first. Each mends something, and makes no hard rule worse."""
    scope = with_duties(model, replace(scope, price=model.cost + PRICE_OF_A_MOVE * scope.spending[:, 0]), breaches)
    if not scope.duties and all(breach.rule.type != "coschedule" for breach in breaches.values()):
        return []
    start = Layout(model)
    greedy = order_moves(model, Beam(start, [], scope, Effort(1, 1, 1)).run()[0])
    schedules = [greedy]
    left = find_breaches(model, greedy.layout.where)
    if left or _is_entangled(breaches):
        small = len(scope.duties) * len(model.nodes) <= MOST_CHOICES
        schedules += _repair_exactly(start if small else greedy.layout, scope, breaches if small else left)

    def rank(schedule: Schedule) -> tuple[int, int, float]:
        return (
            *_weigh(find_breaches(model, schedule.layout.where)),
            scope.price[[s.unit for s in schedule.steps]].sum(),
        )

    def helps(schedule: Schedule) -> bool:
        after = find_breaches(model, schedule.layout.where)
        worse = any(name not in breaches or breach.size > breaches[name].size for name, breach in after.items())
        return _weigh(after) < _weigh(breaches) and not worse

    return sorted(filter(helps, schedules), key=rank)


def _is_entangled(breaches: dict[str, Breach]) -> bool:
    """Whether leaving the largest unit of each breach at home may take more moves than needed."""
    units = [unit for breach in breaches.values() for unit in breach.units]
    sided = any(breach.rule.type == "coschedule" or breach.rule.from_guests for breach in breaches.values())
    return sided or len(set(units)) < len(units)


def _weigh(breaches: dict[str, Breach]) -> tuple[int, int]:
    return hard_breaches(breaches), sum(breach.size for breach in breaches.values())


def _repair_exactly(layout: Layout, scope: Scope, breaches: dict[str, Breach]) -> list[Schedule]:
    """Other guests may move too, to make room."""
    model = layout.model
    movable = model.movable
    culprits = np.array(sorted({unit for breach in breaches.values() for unit in breach.units}), np.intp)
    involved = model.allowed[culprits].sum(axis=0) > 0
    involved[model.home[culprits]] = True
    bystanders = np.flatnonzero(scope.units & movable & involved[layout.where] & (layout.where == model.home))
    # Where not all fit in the program, those with rules of their own and the largest are likeliest to be in the way.
    bystanders = bystanders[
        np.lexsort((-model.frees[bystanders, MEMORY], ~model.marks.carries[bystanders].any(axis=1)))
    ]
    ranked = dict.fromkeys([*culprits[movable[culprits]].tolist(), *bystanders.tolist()])
    units = np.array(sorted(list(ranked)[: max(8, MOST_CHOICES // len(model.nodes))]), np.intp)
    if not units.size:
        return []
    program = as_program(layout, [], scope.after_moving(layout.moved()), units)
    # Among equals, the emptiest node.
    program.price += (
        1e-3 * program.away * (model.load[:, MEMORY] / np.maximum(model.ceiling[:, MEMORY], 1))[program.node]
    )
    where = program.solve(NODE_LIMIT).where
    return [] if where is None else [order_moves(model, where)]
