"""Plan the moves that empty some nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster
from ..._model.plan import Blocked, Move, Plan
from ..._model.policy import Policy
from ..._sizes import count_of, format_size
from ..assembly import assemble_plan, blocked_guests, describe_moves
from ..constraints.capacity import disk_to_copy
from ..constraints.compatibility import Purpose, unreplicated_disks
from ..constraints.layout import Layout, name_some
from ..constraints.model import Model
from ..fitting.packing import pack
from ..options import words
from ..ordering import Schedule, Step, order_moves
from .concessions import CONCESSIONS, give_way
from .evacuation import Evacuation, units_to_leave, why_left_out
from .failback import balancer_would_refill, started_by_ha

_BALANCER = "Proxmox's own balancer would bring guests back, unless the node is put in HA maintenance"


def plan_drain(
    cluster: Cluster,
    policy: Policy,
    nodes: Collection[str],
    partial: bool = False,
    *,
    stopped_guests: str = "cheap",
    concessions: Collection[str] = CONCESSIONS,
    ha_maintenance: bool = False,
) -> Plan:
    """A drain that cannot finish has no moves, unless `partial`.

    `ha_maintenance` promises that the nodes go into HA's maintenance mode once the plan's own moves are made.
    """
    if not nodes:
        raise EvenkeelError("nodes: name at least one node to drain.")
    strict = Model(cluster, policy, Purpose.MAINTENANCE, [cluster.node(name, "nodes").name for name in nodes])
    made, outcome, utmost = give_way(strict, concessions, ha_maintenance)
    if partial and ha_maintenance and any(map(started_by_ha, outcome.stranded)):
        # Maintenance mode would move those guests too, whatever stands in their way.
        ha_maintenance = False
        made, outcome, utmost = give_way(strict, concessions, ha_maintenance)
    obstacles = list(_obstacles(strict, ha_maintenance))
    if (outcome.stuck or obstacles) and not partial:
        return _refusal(strict, utmost if utmost.stuck and outcome.stuck else outcome, obstacles)

    model = outcome.layout.model
    layout, resting = _with_stopped_guests(outcome.layout, stopped_guests)
    schedule = order_moves(model, layout.where)
    staying = len(outcome.stranded)
    summary = f"{describe_moves(schedule)} to empty {_named(model)}."
    if staying or obstacles:
        remains = f"{count_of(staying, 'guest')} cannot leave" if staying else obstacles[0].reason
        summary = f"Partial: {describe_moves(schedule)} off {_named(model)}, but {remains}."
    elif not schedule.steps:
        summary = f"No running guest has to leave {_named(model)}."
    moved = layout.moved()
    own = [unit for unit in moved.tolist() if model.nodes[model.home[unit]].name in model.leaving]
    plan = assemble_plan(
        schedule,
        lambda step: _reason(model, step),
        kind="drain",
        summary=summary,
        complete=not (staying or obstacles),
        lower_bound=float(model.cost[own].sum()) + outcome.room_bound * (len(own) < len(moved)),
        blocked=[*obstacles, *blocked_guests(model, outcome.stuck), *blocked_guests(model, resting)],
        notes=[*made.notes(), *_ha_notes(outcome)],
        subject_nodes=sorted(model.leaving),
    )
    return replace(plan, moves=_leaving_to_ha(plan.moves, outcome))


def plan_as_asked(
    cluster: Cluster, policy: Policy, nodes: Collection[str], options: Mapping[str, Any], ha_maintenance: bool
) -> Plan:
    """From a module's options."""
    steps = [word.lower() for word in words(options["give_way"], "give_way")]
    if unknown := set(steps) - {*CONCESSIONS, "none"}:
        raise EvenkeelError(f"give_way: {min(unknown)!r} is not one of {', '.join(CONCESSIONS)}, none.")
    return plan_drain(
        cluster,
        policy,
        nodes,
        options["partial"],
        stopped_guests=options["stopped_guests"],
        concessions=steps,
        ha_maintenance=ha_maintenance,
    )


def _named(model: Model) -> str:
    return name_some(sorted(model.leaving), 8)


def _reason(model: Model, step: Step) -> str:
    source = model.nodes[step.source].name
    return f"empties {source}" if source in model.leaving else "makes room for the drain"


def _obstacles(model: Model, ha_maintenance: bool) -> Iterator[Blocked]:
    """What would keep the nodes from being empty, whatever is moved."""
    if not ha_maintenance and balancer_would_refill(model):
        yield Blocked("node", _BALANCER)
    for guest in model.guests:
        if guest.migrating_to in model.leaving and guest.node not in model.leaving:
            yield Blocked("node", f"{guest.label} is on its way to {guest.migrating_to}", [guest.vmid], [guest.label])


def _refusal(strict: Model, outcome: Evacuation, obstacles: list[Blocked]) -> Plan:
    stranded = [guest.label for guest in outcome.stranded]
    cause = f"{name_some(stranded)} cannot leave" if stranded else obstacles[0].reason
    others = len(outcome.layout.moved())
    return assemble_plan(
        Schedule([], Layout(strict), []),
        str,
        kind="drain",
        summary=f"Blocked: {_named(strict)} cannot be emptied, since {cause}. Nothing moves.",
        complete=False,
        lower_bound=0.0,
        blocked=[*obstacles, *blocked_guests(outcome.layout.model, outcome.stuck)],
        notes=["With partial, the guests that can leave would."] * bool(others),
        subject_nodes=sorted(strict.leaving),
    )


def _with_stopped_guests(layout: Layout, which: str) -> tuple[Layout, dict[int, str]]:
    """Add the stopped guests and templates that are to move. Say why the others stay."""
    model, staying, going = layout.model, {}, []
    for unit in units_to_leave(model)[1]:
        # Of a replicated disk, only the latest changes are sent.
        copied = [guest for guest in model.guests_of(unit) if unreplicated_disks(guest)]
        if which == "none":
            staying[unit] = "stopped_guests is none"
        elif copied and which == "cheap":
            staying[unit] = f"moving it would copy {format_size(sum(map(disk_to_copy, copied)))} of local disk"
        else:
            going.append(unit)
    if going:
        packing = pack(layout, np.array(going))
        staying |= why_left_out(packing)
        schedule = order_moves(model, packing.layout.where)
        if schedule.stuck:
            staying |= dict.fromkeys(going, "it would be in the way of a running guest")
        else:
            layout = schedule.layout
    return layout, {unit: f"not running, and stays: {why}" for unit, why in staying.items()}


def _ha_notes(outcome: Evacuation) -> Iterator[str]:
    if outcome.by_ha:
        yield (
            "Guests that would fail back are moved last, by HA's maintenance mode. "
            "HA picks their targets, so those shown are a forecast."
        )


def _leaving_to_ha(moves: list[Move], outcome: Evacuation) -> list[Move]:
    vmids = {guest.vmid for unit in outcome.by_ha for guest in outcome.layout.model.guests_of(unit)}
    ours = [move for move in moves if move.vmid not in vmids]
    last = max((move.wave for move in ours), default=0) + 1
    why = "left to HA, as it would fail back"
    return ours + [replace(move, wave=last, by_ha=True, reason=why) for move in moves if move.vmid in vmids]
