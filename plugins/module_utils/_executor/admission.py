"""Whether a plan may be run on this cluster at all."""

from __future__ import annotations

from dataclasses import replace

from .._errors import EvenkeelError
from .._model.cluster import Cluster
from .._model.plan import Move, Plan, unweighed_plan
from .._model.policy import Policy
from .._planner.constraints.capacity import disk_to_copy
from .._planner.constraints.compatibility import migration_mode
from .._planner.guard import Guard
from .._proxmox.identity import same_cluster
from .wording import format_seconds

_AGAIN = "Nothing was moved. Make a new plan."


def check_age(plan: Plan, max_age: float, now: float) -> None:
    if max_age and plan.taken_at is not None and now - plan.taken_at > max_age:
        age, most = format_seconds(now - plan.taken_at), format_seconds(max_age)
        raise EvenkeelError(f"The plan is {age} old, and max_plan_age is {most}. {_AGAIN}")


def admit(plan: Plan, cluster: Cluster) -> Plan:
    """Return the plan with the moves to request, in running order, and its nodes spelled as the cluster spells them."""
    if not plan.cluster_identity:
        _check_resemblance(plan, cluster)
    elif not same_cluster(plan.cluster_identity, cluster.identity or ""):
        names = f"{plan.cluster_name or 'a standalone host'}, and this is {cluster.name or 'a standalone host'}"
        if plan.cluster_name == cluster.name:
            names = "one of the same name, but with other certificates"
        raise EvenkeelError(f"The plan was made for another cluster: {names}. {_AGAIN}")
    moves = [
        replace(move, source=cluster.node(move.source, "plan").name, target=cluster.node(move.target, "plan").name)
        for move in sorted(plan.moves, key=lambda move: move.wave)
        if not move.by_ha
    ]
    _check_routes(moves)
    return replace(plan, moves=moves, subject_nodes=[cluster.node(name, "plan").name for name in plan.subject_nodes])


def _check_resemblance(plan: Plan, cluster: Cluster) -> None:
    """A plan made from a saved /cluster/resources reply has no identity."""
    nodes = {node.name.lower() for node in cluster.nodes}
    guests = {guest.vmid: guest for guest in cluster.guests}
    differences = [f"there is no node {node.name}" for node in plan.nodes if node.name.lower() not in nodes]
    differences += [
        f"guest {move.vmid} is the {guest.type} {guest.name}, not the {move.type} {move.name}"
        for move in plan.moves
        if (guest := guests.get(move.vmid)) and guest.status != "unknown"
        if (guest.name, guest.type) != (move.name, move.type)
    ]
    if guests.keys().isdisjoint(move.vmid for move in plan.moves):
        differences.append("none of its guests exists")
    if differences:
        raise EvenkeelError(f"The plan seems to be for another cluster: here {differences[0]}. {_AGAIN}")


def _check_routes(moves: list[Move]) -> None:
    reached: dict[int, Move] = {}
    for move in moves:
        last = reached.get(move.vmid)
        if move.source == move.target:
            raise EvenkeelError(f"plan: it moves guest {move.vmid} from {move.source} to the same node.")
        if last and (last.target != move.source or last.wave == move.wave):
            raise EvenkeelError(f"plan: guest {move.vmid} has two moves, and the second does not follow the first.")
        reached[move.vmid] = move


def plan_one_move(cluster: Cluster, policy: Policy, vmid: int, target: str) -> Plan:
    """The move that an administrator names, with the guests that HA takes along."""
    guests = {guest.vmid: guest for guest in cluster.guests}
    if vmid not in guests:
        raise EvenkeelError(f"vmid: the cluster has no guest {vmid}.")
    target = cluster.node(target, "target").name
    moves = [
        Move(
            vmid=guest.vmid,
            name=guest.name,
            type=guest.type,
            source=guest.node,
            target=target,
            wave=1,
            reason="asked for",
            mode=migration_mode(guest),
            memory=guest.memory_used,
            disk=disk_to_copy(guest),
            cost=0.0,
        )
        for guest in map(guests.__getitem__, [vmid, *Guard(cluster, policy).carried(vmid)])
    ]
    return replace(unweighed_plan("move", cluster, policy), moves=moves)
