"""Plan a rebalance: run passes until another would change nothing, and say what came of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from .._model.cluster import Cluster
from .._model.plan import Plan
from .._model.policy import Policy
from .assembly import assemble_plan, describe_moves, node_loads
from .compatibility import NEEDS_DISK_COPY, NEEDS_RESTART, ties
from .goal import RebalanceGoal
from .model import Model
from .ordering import Schedule, order_moves
from .rebalancer import Rebalancer
from .resources import measure
from .review import Review

MOST_PASSES = 6
SWITCHES = {"restart_containers": NEEDS_RESTART, "copy_local_disks": NEEDS_DISK_COPY}


def plan_rebalance(cluster: Cluster, policy: Policy, goal: RebalanceGoal) -> Plan:
    rebalancer = _pass(cluster, policy, goal)
    review = Review(rebalancer)
    if not review.complete:
        _settle(rebalancer)
        review = Review(rebalancer)
    model, schedule = rebalancer.model, rebalancer.schedule
    shown = {name: measure(model, name, "used") for name in ("memory", "cpu") if name not in goal.balance}
    shown |= {resource.name: resource for resource in rebalancer.resources}
    return assemble_plan(
        schedule,
        lambda step: rebalancer.reasons[step.unit],
        kind="rebalance",
        summary=review.summary(),
        complete=review.complete,
        lower_bound=review.lower_bound(),
        nodes=node_loads(
            schedule.layout, sorted(shown.values(), key=lambda r: r.name != "memory"), rebalancer.group_of
        ),
        spreads=review.spreads,
        blocked=review.blocked(),
        notes=[*review.notes(), *_switch_notes(review)],
    )


def _failover_test(cluster: Cluster, policy: Policy, goal: RebalanceGoal) -> Callable[[np.ndarray], bool]:
    if not goal.keep_failover:
        return lambda nodes: True
    from .failover import FailoverCheck

    check = cache(lambda: FailoverCheck(cluster, policy))
    proven_now = cache(lambda: check().proven())
    return lambda nodes: not proven_now() or check().proven(nodes)


def _pass(cluster: Cluster, policy: Policy, goal: RebalanceGoal) -> Rebalancer:
    """Soft rules give way to a hard rule's repair and to an overloaded node, but never to balance."""
    model, survives = Model(cluster, policy), _failover_test(cluster, policy, goal)
    strict = Rebalancer(model, goal, survives).run()
    soft = {rule.name for rule in model.rules if rule.soft and rule.repair}
    if not soft or not Review(strict).urgent:
        return strict
    lenient = Rebalancer(model.relaxed(soft), replace(goal, trigger_spread=np.inf), survives).run()
    if Review(lenient).urgent >= Review(strict).urgent:
        return strict
    nodes = lenient.schedule.layout.where[lenient.model.unit_of]
    needed = {
        rule.name
        for rule in model.rules
        if rule.name in soft and (nodes != model.guest_homes)[rule.guests + (rule.from_guests or [])].any()
    }
    return Rebalancer(model.relaxed(needed or soft), goal, survives).run()


def _settle(first: Rebalancer) -> None:
    """Short of its target a search may find more from where it stopped. Take that now, so a second run is empty."""
    model, latest = first.model, first
    for _ in range(MOST_PASSES):
        if first.over_budget or not latest.schedule.steps:
            return
        latest = _pass(_once_moved(first.schedule), model.policy, first.goal)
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


def _once_moved(schedule: Schedule) -> Cluster:
    model = schedule.layout.model
    nodes, guests = [replace(node) for node in model.nodes], list(model.guests)
    for unit in schedule.layout.moved().tolist():
        source, target = nodes[model.home[unit]], nodes[schedule.layout.where[unit]]
        for index in model.members(unit):
            guest = guests[index] = replace(guests[index], node=target.name)
            for node, sign in ((source, -1), (target, 1)):
                node.memory_used += sign * guest.running * guest.memory_used
                node.cpu_used += sign * guest.running * guest.cpu_used
                node.pressure = {}
    return replace(model.cluster, nodes=nodes, guests=guests)


def _switch_notes(review: Review) -> Iterator[str]:
    """What each switch that is off would achieve, where the plan falls short."""
    if review.complete:
        return
    model, goal = review.model, review.goal
    reasons = {reason for guest in model.guests for reason in ties(guest, model.policy, model.purpose)}
    switches = [name for name, reason in SWITCHES.items() if reason in reasons]
    for names in [*([name] for name in switches), *([switches] if len(switches) > 1 else [])]:
        other = Review(_pass(model.cluster, replace(model.policy, **dict.fromkeys(names, True)), goal))  # type: ignore[arg-type]
        if other.is_better_than(review):
            yield f"With {' and '.join(names)}: {describe_moves(other.schedule)} would {other.achievement()}."
            review = other if other.complete else review
        elif len(names) == 1 and not review.complete:
            yield f"{names[0]} alone would achieve no more."
