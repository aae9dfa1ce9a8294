"""Which rules a layout breaks, and by which guests."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from .layout import Layout, name_some
from .model import NOWHERE, Model
from .rules import BoundRule


@dataclass
class Breach:
    rule: BoundRule
    # How many guests would have to move, at least, to mend it.
    size: int
    # The units that take part in it.
    units: list[int]


def find_breaches(model: Model, where: np.ndarray) -> dict[str, Breach]:
    """By the rule's name. Rules that do not ask for repair are left out."""
    found = {}
    nodes = where[model.unit_of].tolist() if model.rules else []
    for rule in model.rules:
        if rule.repair and rule.type in _JUDGES:
            size, guests = _JUDGES[rule.type](model, rule, nodes)
            if size:
                found[rule.name] = Breach(rule, size, sorted(set(model.unit_of[guests].tolist())))
    return found


def hard_breaches(breaches: dict[str, Breach]) -> int:
    return sum(breach.size for breach in breaches.values() if not breach.rule.soft)


def explain_breach(layout: Layout, breach: Breach) -> str:
    """Why a rule stays broken, naming any other rule in its way."""
    model, rule = layout.model, breach.rule
    if rule.type == "apart":
        inside = {
            unit
            for unit in breach.units
            if len(set(model.members(unit)) & {*rule.guests, *(rule.from_guests or ())}) > 1
        }
        if rivals := [
            other.name for other in model.rules if other.type == "together" and inside & {*model.units_of(other)}
        ]:
            return f"{rule.name} conflicts with {name_some(rivals)}"
        places = len({(rule.domains or range(len(model.nodes)))[node] for node in np.flatnonzero(model.open)})
        if rule.from_guests is None and places < len(rule.guests):
            kind = "failure domains" if rule.domains else "nodes"
            return f"{rule.name} cannot be met: {len(rule.guests)} guests apart, {kind} in service: {places}"
    if rule.type == "only_on" and not model.open[rule.nodes].any():
        states = [f"{model.nodes[node].name} is {model.closed[node]}" for node in rule.nodes]
        return f"{rule.name} cannot be met: {name_some(states) or 'it allows no node of this cluster'}"
    wanted = {"only_on": rule.nodes, "together": layout.where[breach.units].tolist()}.get(rule.type)
    causes = [f"{model.guests_of(unit)[0].label}: {layout.why_stuck(unit, wanted)}" for unit in breach.units[:3]]
    return f"{rule.name} stays broken. {'. '.join(causes)}"


def _misplaced(model: Model, rule: BoundRule, nodes: list[int]) -> tuple[int, list[int]]:
    allowed = {*rule.nodes, NOWHERE}
    guests = [index for index in rule.guests if nodes[index] not in allowed]
    return len(guests), guests


def _split(model: Model, rule: BoundRule, nodes: list[int]) -> tuple[int, list[int]]:
    return max(0, len({nodes[index] for index in rule.guests} - {NOWHERE}) - 1), rule.guests


def _sharing(model: Model, rule: BoundRule, nodes: list[int]) -> tuple[int, list[int]]:
    domains = rule.domains or range(len(model.nodes))
    placed = {i: domains[nodes[i]] for i in rule.guests + (rule.from_guests or []) if nodes[i] != NOWHERE}
    first, second = (Counter(placed[i] for i in side if i in placed) for side in (rule.guests, rule.from_guests or []))
    clashes = (
        +Counter({domain: count - 1 for domain, count in first.items()}) if rule.from_guests is None else first & second
    )
    return sum(clashes.values()), [index for index, domain in placed.items() if domain in clashes]


def _crowded(model: Model, rule: BoundRule, nodes: list[int]) -> tuple[int, list[int]]:
    heads = Counter(node for node, guest in zip(nodes, model.guests) if node != NOWHERE and not guest.template)
    guests = [index for index in rule.guests if heads[nodes[index]] > rule.limit + 1]
    return len(guests), guests


_JUDGES = {"only_on": _misplaced, "together": _split, "apart": _sharing, "coschedule": _crowded}
