"""Plan the moves that bring a drain's guests back."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..._model.cluster import Cluster
from ..._model.plan import Plan
from ..._model.policy import Policy
from ..._sizes import count_of
from ..aftermath import once_moved
from ..assembly import assemble_plan, blocked_guests, describe_moves
from ..constraints.compatibility import Purpose
from ..constraints.layout import Layout, name_some
from ..constraints.model import Model
from ..ordering import Schedule, order_moves


def plan_restore(cluster: Cluster, policy: Policy, guests: Mapping[str, Collection[int]]) -> Plan:
    """`guests` are the VMIDs that belong on each node. The cluster is as it is once the nodes are released."""
    homes = _homes(cluster, guests)
    schedule, staying = _bring_back(Model(cluster, policy, Purpose.MAINTENANCE), homes)
    notes = []
    if staying and not policy.shrink_cache:
        roomier = _bring_back(Model(cluster, replace(policy, shrink_cache=True), Purpose.MAINTENANCE), homes)
        if len(roomier[1]) < len(staying):
            schedule, staying = roomier
            notes.append("The guests fit only if the ZFS cache shrinks, so the cache above its minimum counts as room.")
    if gone := sorted(homes.keys() - {guest.vmid for guest in cluster.guests}):
        notes.append(f"No longer in the cluster: {name_some(list(map(str, gone)), 8)}.")
    model, names = schedule.layout.model, sorted(cluster.node(name).name for name in guests)
    summary = f"{describe_moves(schedule)} back to" if schedule.steps else "No guest moves back to"
    left = sum(len(model.members(unit)) for unit in staying)
    return assemble_plan(
        schedule,
        lambda step: f"returns to {model.nodes[step.target].name}",
        kind="restore",
        summary=f"{summary} {name_some(names, 8)}." + f" {count_of(left, 'guest')} cannot return." * bool(left),
        complete=not staying,
        lower_bound=float(model.cost[schedule.layout.moved()].sum()),
        blocked=blocked_guests(model, staying),
        notes=notes,
        subject_nodes=names,
    )


def once_restored(cluster: Cluster, policy: Policy, guests: Mapping[str, Collection[int]]) -> Cluster:
    return once_moved(_bring_back(Model(cluster, policy, Purpose.MAINTENANCE), _homes(cluster, guests))[0])


def _homes(cluster: Cluster, guests: Mapping[str, Collection[int]]) -> dict[int, str]:
    names = {name: cluster.node(name, "nodes").name for name in guests}
    return {vmid: names[name] for name, vmids in guests.items() for vmid in vmids}


def _bring_back(model: Model, homes: dict[int, str]) -> tuple[Schedule, dict[int, str]]:
    targets = {
        unit: model.node_index[homes[guest.vmid]]
        for guest, unit in zip(model.guests, model.unit_of.tolist())
        if homes.get(guest.vmid, guest.node) not in (guest.node, guest.migrating_to)
    }
    layout = Layout(model)
    waiting = sorted(targets, key=lambda unit: -model.cost[unit])
    # One guest's return can lift the rule that keeps another out.
    while waiting:
        refused = []
        for unit in waiting:
            if layout.admits(unit, targets[unit]):
                layout.move(unit, targets[unit])
            else:
                refused.append(unit)
        if len(refused) == len(waiting):
            break
        waiting = refused
    schedule = order_moves(model, layout.where)
    return schedule, {unit: schedule.layout.why_stuck(unit, [targets[unit]]) for unit in waiting + schedule.stuck}
