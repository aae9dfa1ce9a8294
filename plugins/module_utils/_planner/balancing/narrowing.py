"""Reach a target spread or load, or else come as near as is worth the moves."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..constraints.resources import Resource
from ..ordering import Schedule
from .band import Band
from .search import Search

# Short of the target, a plan must gain this many points, or every run would find a little more to move.
LEAST_GAIN = 1.0
PRECISION = 0.5
# Dust weighs less than this many points of its node, and less than this part of an average guest.
DUST = 0.25


def narrow(
    attempt: Callable[[float], Schedule | None], achieved: Callable[[Schedule], float], target: float, now: float
) -> Schedule | None:
    """Bisect for the lowest figure that can be met, given that the target cannot."""
    figure = now - LEAST_GAIN
    best, failed = None, target
    while figure > failed:
        if found := attempt(figure):
            best, now = found, achieved(found)
        elif best is None:
            break
        else:
            failed = figure
        figure = _between(failed, now, target) if now - failed > PRECISION else failed
    return best


def _between(failed: float, met: float, target: float) -> float:
    """Halfway on a logarithmic scale, since a target is seldom missed by much."""
    origin = target - PRECISION
    return origin + math.sqrt((failed - origin) * (met - origin))


def even_bands(resources: list[Resource], spreads: list[float], nodes: np.ndarray) -> list[Band]:
    return [Band.even(resource, spread, nodes) for resource, spread in zip(resources, spreads)]


def come_closer(search: Search, resources: list[Resource], nodes: np.ndarray, target: float) -> Schedule | None:
    """Narrow each resource in turn, without widening another or raising a peak. `nodes` is a mask."""
    indexes, start = np.flatnonzero(nodes), search.start.where
    spreads = [max(target, resource.spread(start, indexes) + 1e-6) for resource in resources]
    best = None
    for turn, resource in enumerate(resources):

        def attempt(spread: float, turn: int = turn) -> Schedule | None:
            bands = even_bands(resources, [*spreads[:turn], spread, *spreads[turn + 1 :]], nodes)
            found = search.cheapest(bands, thorough=False)
            return found if found and _keeps_peaks(found, start, resources, nodes) else None

        def achieved(schedule: Schedule, resource: Resource = resource) -> float:
            return resource.spread(schedule.layout.where, indexes)

        now = spreads[turn]
        goal = _least_conceivable(search, resource, nodes, target, now)
        worthwhile = now > target if goal == target else goal <= now - LEAST_GAIN
        if worthwhile and (found := attempt(goal) or narrow(attempt, achieved, goal, now)):
            best, spreads[turn] = found, max(target, achieved(found) + 1e-6)
    return best


def _least_conceivable(search: Search, resource: Resource, nodes: np.ndarray, target: float, now: float) -> float:
    """The target, or a little above the least spread that the bound allows. It saves searches that would fail."""

    def conceivable(spread: float) -> bool:
        return search.bound([Band.even(resource, spread, nodes)]) < np.inf

    if conceivable(target):
        return target
    while now - target > PRECISION / 2:
        middle = (now + target) / 2
        target, now = (target, middle) if conceivable(middle) else (middle, now)
    return now + PRECISION / 2


def _keeps_peaks(schedule: Schedule, start: np.ndarray, resources: list[Resource], nodes: np.ndarray) -> bool:
    return all(r.shares(schedule.layout.where)[nodes].max() <= r.shares(start)[nodes].max() + 1e-9 for r in resources)


def without_dust(search: Search, resources: list[Resource]) -> Search:
    """Leave out the guests that it would take by the dozen to make a difference."""
    worth_moving = np.zeros_like(search.scope.units)
    for resource in resources:
        average = resource.weight.sum() / max(1, np.count_nonzero(resource.weight))
        worth_moving |= resource.weight >= DUST * np.minimum(resource.size[resource.home] / 100, average)
    return search.within(units=search.scope.units & worth_moving)


def stuck_nodes(search: Search, resources: list[Resource], nodes: np.ndarray) -> np.ndarray:
    """A mask of the full nodes that no guest can leave, and the empty ones that can take none."""
    model, layout = search.model, search.start
    units = np.flatnonzero(search.scope.units & np.any([resource.weight > 0 for resource in resources], axis=0))
    possible = model.allowed[units] & search.scope.nodes
    possible[np.arange(len(units)), model.home[units]] = False
    shares = np.array([resource.shares(layout.where) for resource in resources])
    above = shares > shares[:, nodes].mean(axis=1, keepdims=True)
    can_shed = np.bincount(model.home[units], possible.any(axis=1), len(nodes)) > 0
    return nodes & ((above.all(axis=0) & ~can_shed) | (~above.any(axis=0) & ~possible.any(axis=0)))


def first_steps(search: Search, whole: Schedule, resources: list[Resource]) -> Schedule | None:
    """Of a plan that is over budget, the moves that fit and each even out their own two nodes."""
    layout, left = search.start.copy(), search.scope.budget.copy()
    for unit, source, target, _, parking in whole.steps:
        spending = search.scope.spending[unit]
        if parking or layout.where[unit] != source or (spending > left).any() or not layout.admits(unit, target):
            continue
        trial = layout.where.copy()
        trial[unit] = target
        gaps = [sum(r.spread(where, np.array([source, target])) for r in resources) for where in (layout.where, trial)]
        if gaps[1] < gaps[0] - 1e-6:
            layout.move(unit, target)
            left -= spending
    return search.runnable(layout.where, []) if (layout.where != search.start.where).any() else None
