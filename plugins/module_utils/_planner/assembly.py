"""Turn a schedule into the parts of a plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._model.plan import NAMED_GUESTS, Blocked, Move, NodeLoad, Plan, Spread
from .._sizes import GIB, count_of, format_size
from .constraints.capacity import disk_to_copy
from .constraints.compatibility import migration_mode
from .constraints.layout import Layout
from .constraints.model import Model
from .constraints.resources import Resource, measure
from .ordering import Schedule, Step

MOST_BLOCKED_REASONS = 30


def assemble_plan(schedule: Schedule, reason: Callable[[Step], str], **fields: Any) -> Plan:
    """`fields` are the Plan's own: kind, summary, complete, lower_bound and blocked, and any other to override."""
    model, cluster = schedule.layout.model, schedule.layout.model.cluster
    # Rounding must not turn a valid bound into one above the cost.
    cost = round(schedule.cost, 3)
    bound = fields.pop("lower_bound")
    optimal = fields["complete"] and schedule.cost <= bound + 1e-6
    notes = [*model.notes, *fields.pop("notes", [])]
    if "nodes" not in fields:
        resources = [measure(model, name, "used") for name in ("memory", "cpu")]
        fields["nodes"] = node_loads(schedule.layout, resources)
        fields.setdefault("spreads", [spread_change(resources[0], schedule.layout, np.flatnonzero(model.open))])
    defaults = {
        "cluster_name": cluster.name,
        "cluster_identity": cluster.identity,
        "taken_at": cluster.taken_at,
        "policy": model.policy,
        "moves": _moves(schedule, reason),
        "cost": cost,
        "lower_bound": cost if optimal else min(cost, int(bound * 1000) / 1000),
        "optimal": bool(optimal),
        "notes": list(dict.fromkeys(notes)),
        "unchecked": cluster.unchecked,
    }
    return Plan(**{**defaults, **fields})


def node_loads(layout: Layout, resources: list[Resource], groups: dict[str, str] | None = None) -> list[NodeLoad]:
    model = layout.model
    before = {resource.name: resource.shares(model.home).round(2).tolist() for resource in resources}
    after = {resource.name: resource.shares(layout.where).round(2).tolist() for resource in resources}
    counts = [
        np.bincount(where[model.unit_of] + 1, minlength=len(model.nodes) + 1)[1:]
        for where in (model.home, layout.where)
    ]
    return [
        NodeLoad(
            name=node.name,
            memory=node.memory,
            before={name: shares[index] for name, shares in before.items()},
            after={name: shares[index] for name, shares in after.items()},
            guests_before=int(counts[0][index]),
            guests_after=int(counts[1][index]),
            outside=model.closed[index],
            group=(groups or {}).get(node.name),
        )
        for index, node in enumerate(model.nodes)
    ]


def spread_change(resource: Resource, layout: Layout, nodes: np.ndarray, **fields: Any) -> Spread:
    before, after = (round(resource.spread(where, nodes), 2) for where in (layout.model.home, layout.where))
    return Spread(resource.name, before, after, **fields)


def blocked_by(model: Model, kind: str, reason: str, units: Iterable[int]) -> Blocked:
    guests = [guest for unit in units for guest in model.guests_of(unit)]
    return Blocked(kind, reason, [guest.vmid for guest in guests], [guest.label for guest in guests[:NAMED_GUESTS]])


def blocked_guests(model: Model, reasons: dict[int, str]) -> list[Blocked]:
    """One entry for each reason why units stay, the commonest first."""
    units: dict[str, list[int]] = defaultdict(list)
    for unit, reason in reasons.items():
        units[reason].append(unit)
    ranked = sorted(units.items(), key=lambda entry: -len(entry[1]))
    if rest := [unit for _, found in ranked[MOST_BLOCKED_REASONS:] for unit in found]:
        ranked[MOST_BLOCKED_REASONS:] = [("further reasons, too many to list", rest)]
    return [blocked_by(model, "guest", reason, found) for reason, found in ranked]


def describe_moves(schedule: Schedule) -> str:
    """Such as "3 moves (24.0 GiB to copy)"."""
    model = schedule.layout.model
    guests = [index for step in schedule.steps for index in model.members(step.unit)]
    return f"{count_of(len(guests), 'move')} ({format_size(model.demands.copied[guests].sum() * GIB)} to copy)"


def _moves(schedule: Schedule, reason: Callable[[Step], str]) -> list[Move]:
    model, moves = schedule.layout.model, []
    ha_partners: dict[int, set[int]] = {}
    for rule in model.rules:
        if rule.type == "together" and rule.by_ha:
            merged = set(rule.guests).union(*(ha_partners.get(index, ()) for index in rule.guests))
            ha_partners.update(dict.fromkeys(merged, merged))
    for step in schedule.steps:
        members = model.members(step.unit)
        why = "parked here to make way for another move" if step.parking else reason(step)
        for index in members:
            guest = model.guests[index]
            leader = min(ha_partners.get(index, {index}).intersection(members))
            moves.append(
                Move(
                    vmid=guest.vmid,
                    name=guest.name,
                    type=guest.type,
                    source=model.nodes[step.source].name,
                    target=model.nodes[step.target].name,
                    wave=step.wave,
                    reason=why if index == members[0] else f"stays together with {model.guests[members[0]].label}",
                    mode=migration_mode(guest),
                    memory=guest.memory_used if guest.running else 0,
                    disk=disk_to_copy(guest),
                    cost=round(float(model.demands.cost[index]), 3),
                    follows=None if leader == index else model.guests[leader].vmid,
                )
            )
    return moves
