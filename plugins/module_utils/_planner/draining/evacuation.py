"""One attempt to find a place for every guest that must leave, under one model."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..._model.cluster import Guest
from ..constraints.capacity import MEMORY
from ..constraints.layout import Layout
from ..constraints.model import NOWHERE, Model
from ..constraints.resources import measure
from ..fitting.packing import Packing, lifted, make_room, pack
from ..fitting.strategies import Even
from ..ordering import order_moves
from .failback import forecast_targets, returning_units, started_by_ha

_FORECAST_ROUNDS = 3
# Asking a node why it refuses a guest is slow, and a reader needs only so many of the answers.
_MOST_QUESTIONS = 1000
_FAILS_BACK = "HA's failback would bring it back, unless its node is put in HA maintenance"


@dataclass
class Evacuation:
    # Units that stay are at home in it.
    layout: Layout
    # Why each unit that must leave cannot.
    stuck: dict[int, str] = field(default_factory=dict)
    # The units that are left to HA's maintenance mode.
    by_ha: list[int] = field(default_factory=list)
    room_bound: float = 0.0

    @property
    def stranded(self) -> list[Guest]:
        return [guest for unit in self.stuck for guest in self.layout.model.guests_of(unit)]


def must_leave(guest: Guest) -> bool:
    """A guest whose state is not known may be running, and HA starts one that it finds stopped."""
    return not guest.template and (guest.status != "stopped" or started_by_ha(guest))


def units_to_leave(model: Model) -> tuple[list[int], list[int]]:
    """Those of the leaving nodes that must go, and those that need not. Guests on their way out are in neither."""
    needed: dict[int, bool] = {}
    for guest, unit in zip(model.guests, model.unit_of.tolist()):
        if guest.node in model.leaving and (not guest.migrating_to or guest.migrating_to in model.leaving):
            needed[unit] = needed.get(unit, False) or must_leave(guest)
    return [unit for unit in needed if needed[unit]], [unit for unit in needed if not needed[unit]]


def evacuate(model: Model, move_others: bool, ha_maintenance: bool) -> Evacuation:
    units = units_to_leave(model)[0]
    returning = returning_units(model, units)
    ours = np.setdiff1d(units, returning).astype(np.intp)
    start = lifted(Layout(model), np.array(returning, np.intp))
    if ha_maintenance and returning:
        packing, stuck = _pack_around_ha(start, ours, returning, move_others)
    else:
        packing, stuck = _pack(start, ours, move_others), dict.fromkeys(returning, _FAILS_BACK)
    stuck |= why_left_out(packing)
    schedule = order_moves(model, packing.layout.where)
    for unit in set(schedule.stuck).intersection(units):
        stuck[unit] = schedule.layout.why_stuck(unit, [int(packing.layout.where[unit])])
    return Evacuation(schedule.layout, stuck, [unit for unit in returning if unit not in stuck], packing.room_bound)


def why_left_out(packing: Packing) -> dict[int, str]:
    layout, model = packing.layout, packing.layout.model
    reasons = {unit: "; ".join(model.why_tied(unit)) for unit in packing.left_out}
    free = sorted((unit for unit, tied in reasons.items() if not tied), key=lambda unit: -model.cost[unit])
    reasons |= dict.fromkeys(free, "no node that may run it has room for it")
    return reasons | {unit: layout.why_stuck(unit) for unit in free[: 1 + _MOST_QUESTIONS // len(model.nodes)]}


def _pack(start: Layout, units: np.ndarray, move_others: bool) -> Packing:
    if not units.size:
        return Packing(start.copy(), [])
    model = start.model
    # With no ceiling to keep busy guests from piling up, their load is evened out too.
    names = ["memory"] if model.policy.cpu_ceiling else ["memory", "cpu"]
    packing = pack(start, units, Even(model, [measure(model, name, "used") for name in names]))
    # Moving others only gathers the free memory in fewer places, so that search is in vain where the sum is too small.
    needed = model.takes[units[model.movable[units]], MEMORY].sum()
    hopeful = needed <= np.maximum(start.room[model.open, MEMORY], 0).sum()
    return make_room(packing, units) if move_others and hopeful else packing


def _pack_around_ha(
    start: Layout, ours: np.ndarray, theirs: list[int], move_others: bool
) -> tuple[Packing, dict[int, str]]:
    """HA moves its share last, and its choices follow ours. So keep its likely targets free, and forecast again."""
    guess = start
    for _ in range(_FORECAST_ROUNDS):
        reserved = start.copy()
        _follow_forecast(reserved, theirs, forecast_targets(guess, theirs))
        packing = _pack(reserved, ours, move_others)
        packing.layout = guess = lifted(packing.layout, np.array(theirs))
        stuck = _follow_forecast(guess, theirs, forecast_targets(guess, theirs))
        if not stuck:
            break
    return packing, stuck


def _follow_forecast(layout: Layout, units: list[int], targets: dict[int, int]) -> dict[int, str]:
    """Place lifted units where HA would. Return why that is not safe, for those where it is not."""
    model, stuck = layout.model, {}
    for unit in units:
        node = targets.get(unit, NOWHERE)
        if node == NOWHERE:
            stuck[unit] = "its HA rules allow it on no other node"
        elif tied := model.why_tied(unit):
            stuck[unit] = "; ".join(tied)
        elif reasons := layout.why_not(unit, node):
            stuck[unit] = f"only HA can move it, and would pick {model.nodes[node].name}, which {' and '.join(reasons)}"
        else:
            layout.move(unit, node)
    return stuck
