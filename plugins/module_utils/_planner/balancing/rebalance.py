"""Plan a rebalance: run passes until another would change nothing, and say what came of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._model.cluster import Cluster
from ..._model.plan import Plan
from ..._model.policy import Policy
from ..aftermath import once_moved
from ..assembly import assemble_plan, describe_moves, node_loads
from ..constraints.compatibility import NEEDS_DISK_COPY, NEEDS_RESTART, ties
from ..constraints.model import Model
from ..constraints.resources import measure
from ..ordering import order_moves
from .explanation import Explanation
from .goal import RebalanceGoal
from .rebalancer import Rebalancer
from .review import Review

MOST_PASSES = 6
SWITCHES = {"restart_containers": NEEDS_RESTART, "copy_local_disks": NEEDS_DISK_COPY}


def plan_rebalance(cluster: Cluster, policy: Policy, goal: RebalanceGoal) -> Plan:
    rebalancer = _pass(cluster, policy, goal)
    review = Review(rebalancer)
    if not review.complete:
        _settle(rebalancer)
        review = Review(rebalancer)
    model, schedule, explanation = rebalancer.model, rebalancer.schedule, Explanation(review)
    shown = {name: measure(model, name, "used") for name in ("memory", "cpu") if name not in goal.balance}
    shown |= {resource.name: resource for resource in rebalancer.resources}
    return assemble_plan(
        schedule,
        lambda step: rebalancer.reasons[step.unit],
        kind="rebalance",
        summary=explanation.summary(),
        complete=review.complete,
        lower_bound=review.lower_bound(),
        nodes=node_loads(
            schedule.layout, sorted(shown.values(), key=lambda r: r.name != "memory"), rebalancer.group_of
        ),
        spreads=review.spreads,
        blocked=explanation.blocked(),
        notes=[*explanation.notes(), *_switch_notes(review)],
    )


def _pass(cluster: Cluster, policy: Policy, goal: RebalanceGoal) -> Rebalancer:
    """Soft rules give way to a hard rule's repair and to an overloaded node, but never to balance."""
    model = Model(cluster, policy)
    strict = Rebalancer(model, goal).run()
    soft = {rule.name for rule in model.rules if rule.soft and rule.repair}
    if not soft or not Review(strict).urgent:
        return strict
    lenient = Rebalancer(model.relaxed(soft), replace(goal, trigger_spread=np.inf)).run()
    if Review(lenient).urgent >= Review(strict).urgent:
        return strict
    nodes = lenient.schedule.layout.where[lenient.model.unit_of]
    needed = {
        rule.name
        for rule in model.rules
        if rule.name in soft and (nodes != model.guest_homes)[rule.guests + (rule.from_guests or [])].any()
    }
    return Rebalancer(model.relaxed(needed or soft), goal).run()


def _settle(first: Rebalancer) -> None:
    """Short of its target a search may find more from where it stopped. Take that now, so a second run is empty."""
    model, latest = first.model, first
    # Pressure only shows later whether it is cured, so another pass would relieve it twice.
    pressed = any(overload.cause.endswith("pressure") for overload in first.overloads)
    for _ in range(MOST_PASSES):
        if pressed or first.over_budget or not latest.schedule.steps:
            return
        latest = _pass(once_moved(first.schedule), model.policy, first.goal)
        nodes = latest.schedule.layout.where[latest.model.unit_of]
        where = np.zeros_like(model.home)
        where[model.unit_of] = nodes
        merged = order_moves(model, where)
        if (
            not latest.schedule.steps
            or merged.stuck
            or (where[model.unit_of] != nodes).any()
            or not first.allows(merged)
        ):
            return
        reasons = {int(model.unit_of[latest.model.members(unit)[0]]): why for unit, why in latest.reasons.items()}
        first.adopt(merged, "makes way for another move", reasons)


def _switch_notes(review: Review) -> Iterator[str]:
    """What each switch that is off would achieve, where the plan falls short."""
    if review.complete:
        return
    model = review.model
    reasons = {reason for guest in model.guests for reason in ties(guest, model.policy, model.purpose)}
    switches = [name for name, reason in SWITCHES.items() if reason in reasons]
    enough = False
    for name in switches:
        other = _with_switches(review, [name])
        enough |= other.complete
        yield _what_if(other, [name]) if other.is_better_than(review) else f"{name} alone would achieve no more."
    if len(switches) > 1 and not enough and (both := _with_switches(review, switches)).is_better_than(review):
        yield _what_if(both, switches)


def _with_switches(review: Review, names: list[str]) -> Review:
    switched: dict[str, Any] = dict.fromkeys(names, True)
    return Review(_pass(review.model.cluster, replace(review.model.policy, **switched), review.goal))


def _what_if(review: Review, names: list[str]) -> str:
    return f"With {' and '.join(names)}: {describe_moves(review.schedule)} would {Explanation(review).achievement()}."
