"""Empty nodes: plan, hold, move, hand the rest to HA, and look whether they are really empty."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._errors import EvenkeelError
from .._executor.admission import admit, check_age
from .._executor.agenda import POSTPONED, TROUBLE
from .._model.cluster import Cluster, Guest
from .._model.codec import encode
from .._model.loading import plan_to_json
from .._model.plan import Plan
from .._planner.constraints.layout import name_some
from .._planner.draining.drain import plan_as_asked
from .._planner.draining.evacuation import must_leave
from .._planner.draining.failback import started_by_ha
from .hosts import await_maintenance, switch_maintenance, why_no_host
from .job import Context, Job, Result
from .ledger import OWNER, drained_by


def refusal(plan: Plan, advice: str = "") -> EvenkeelError:
    causes = [f"{name_some(each.guests)}: {each.reason}." for each in plan.blocked if each.kind == "guest"]
    return EvenkeelError(" ".join(filter(None, [plan.summary, *causes[:8], advice])), blocked=encode(plan.blocked))


def ssh_advice(plan: Plan, context: Context) -> str:
    lacking = [node for node in plan.subject_nodes if node not in context.hosts]
    if not lacking or not any("HA maintenance" in each.reason for each in plan.blocked):
        return ""
    return (
        f"HA maintenance is set over SSH, but {why_no_host(context, lacking[0])}. Mend that, or first run: "
        f"ha-manager crm-command node-maintenance enable {lacking[0]}"
    )


def drain(job: Job, context: Context, nodes: list[str]) -> Result:
    """Everything up to HA's maintenance mode, which comes last: HA then moves its guests with no regard for room."""
    job.session.settle()
    cluster = job.read()
    for node in nodes:
        if not cluster.node(node).online:
            raise EvenkeelError(f"{node} is offline, so it can be neither held nor drained. Nothing was changed.")
    over_ssh = all(node in context.hosts or cluster.node(node).maintenance for node in nodes)
    plan = plan_as_asked(cluster, job.policy, nodes, job.options, over_ssh)
    partial = job.options["partial"]
    if job.role == "drain" and job.approved:
        partial = not job.approved.complete and bool(job.approved.moves)
        if plan.complete or partial:
            plan = _still_good(job, job.approved, cluster, over_ssh)
    job.show(plan)
    if not (plan.complete or partial):
        raise refusal(plan, ssh_advice(plan, context))
    rehearsed = _rehearse(job, plan, cluster, partial)
    _record(job, plan)
    moved = rehearsed if job.check_mode else job.session.run_plan(plan, cluster)
    result = {**moved, "plan": plan_to_json(plan), "partial": partial, "commands": []}
    result["changed"] |= job.ledger.changed
    if not moved["complete"]:
        return result | {"failed": True, "msg": f"{moved['msg']} The hold stays. Run this again to go on."}
    entering = _to_enter_maintenance(plan, cluster) if over_ssh else []
    for node in entering:
        job.ledger.note(node, ha_maintenance=True)
    commands = switch_maintenance(job, context, entering, "enable")
    return result | {"commands": commands, "entering": entering, "changed": result["changed"] or bool(entering)}


def confirm(job: Job, nodes: list[str], drained: Mapping[str, Any], plan: Plan) -> Result:
    await_maintenance(job, drained.get("entering", []), on=True)
    job.let_ha_move(nodes, lambda cluster: [guest for guest in _in_maintenance(cluster, nodes) if started_by_ha(guest)])
    remaining, changed = occupants(job, nodes), False
    accepted = {vmid for each in plan.blocked for vmid in each.vmids} if drained["partial"] else set()
    unexpected = {guest.vmid for guest in remaining} - accepted
    unapproved = job.role == "drain" and job.approved and unexpected - {move.vmid for move in plan.moves}
    if unexpected and not unapproved:
        # They arrived just before the hold, or must follow a partner that HA has moved.
        changed = _sweep(job, plan, drained["partial"])
        remaining = occupants(job, nodes)
    _record_real_places(job, plan)
    labels = [guest.label for guest in remaining]
    result = {"changed": changed or job.ledger.changed, "empty": not remaining, "remaining": labels}
    if {guest.vmid for guest in remaining} - accepted:
        raise EvenkeelError(f"{not_empty(nodes, remaining)} The hold stays.", **result)
    message = not_empty(nodes, remaining) if remaining else f"No guest runs on {name_some(nodes, 8)}."
    job.say(message)
    return result | {"msg": message}


def occupants(job: Job, nodes: list[str]) -> list[Guest]:
    """The guests that run on the nodes once no migration is under way, by the nodes' own account."""
    job.session.settle()
    return _occupants_in(job.look(nodes, closely=True), nodes)


def not_empty(nodes: list[str], guests: list[Guest]) -> str:
    return f"Not empty: {name_some(nodes, 8)} still runs {name_some([guest.label for guest in guests], 8)}."


def _occupants_in(cluster: Cluster, nodes: list[str]) -> list[Guest]:
    return [each for each in cluster.guests if must_leave(each) and (each.node in nodes or each.migrating_to in nodes)]


def _in_maintenance(cluster: Cluster, nodes: list[str]) -> list[Guest]:
    return _occupants_in(cluster, [node for node in nodes if cluster.node(node).maintenance])


def _still_good(job: Job, plan: Plan, cluster: Cluster, over_ssh: bool) -> Plan:
    known = {move.vmid for move in plan.moves} | {
        vmid for each in plan.blocked for vmid in each.vmids if not plan.complete
    }
    if new := [guest.label for guest in _occupants_in(cluster, plan.subject_nodes) if guest.vmid not in known]:
        raise EvenkeelError(f"The approved plan does not move {name_some(new)}. Nothing was changed. Make a new plan.")
    if not over_ssh and any(move.by_ha for move in plan.moves):
        raise EvenkeelError("The approved plan needs HA maintenance, which this run cannot set over SSH.")
    return plan


def admitted(job: Job, plan: Plan, cluster: Cluster) -> Plan:
    """Refuse an approved plan that is too old, or was made for another cluster."""
    check_age(plan, job.session.settings.max_plan_age, job.session.clock())
    return admit(plan, cluster)


def _rehearse(job: Job, plan: Plan, cluster: Cluster, partial: bool) -> Result:
    """Proxmox's own objections are blockers too, so they are heard before anything is changed."""
    result = replace(job.session, check_mode=True, in_earnest=not job.check_mode).run_plan(plan, cluster)
    objections = [
        f"{move['name']} ({move['vmid']}): {move['detail']}"
        for move in result["moves"]
        if move["outcome"] == POSTPONED or (move["outcome"] in TROUBLE and not partial)
    ]
    if objections:
        message = f"The drain could not finish, so nothing was changed. {name_some(objections, 8, '; ')}."
        raise EvenkeelError(message)
    return result


def _record(job: Job, plan: Plan) -> None:
    states = job.ledger.survey()[0]
    # A guest that is only a visitor here belongs to the node that it was first drained from.
    visitors = {
        vmid: name for name, state in states.items() if drained_by(state) for vmid in state.records[OWNER].guests
    }
    for node in plan.subject_nodes:
        targets = {move.vmid: move.target for move in plan.moves if move.source == node}
        own = {vmid: target for vmid, target in targets.items() if visitors.get(vmid, node) == node}
        job.ledger.hold(states.get(node) or job.ledger.read(node), job.role, job.options["reason"], own)


def _record_real_places(job: Job, plan: Plan) -> None:
    """HA may have chosen otherwise than was forecast."""
    forecast = {move.vmid for move in plan.moves if move.by_ha}
    places = {guest.vmid: guest.node for guest in job.outline().guests if guest.vmid in forecast}
    for node in plan.subject_nodes:
        record = job.ledger.read(node).records.get(OWNER)
        if record is None:
            raise EvenkeelError(f"The hold on {node} was released while it was being drained.")
        job.ledger.note(node, {vmid: places[vmid] for vmid in record.guests if places.get(vmid, node) != node})


def _to_enter_maintenance(plan: Plan, cluster: Cluster) -> list[str]:
    """None where HA is idle or disarmed, or would move a guest that has to stay. A mode that is on is not claimed."""
    staying = {vmid for each in plan.blocked for vmid in each.vmids}
    managed = [guest for guest in cluster.guests if guest.ha]
    if not managed or cluster.ha_frozen or any(started_by_ha(guest) and guest.vmid in staying for guest in managed):
        return []
    return [node for node in plan.subject_nodes if not cluster.node(node).maintenance]


def _sweep(job: Job, first: Plan, partial: bool) -> bool:
    cluster = job.read()
    plan = plan_as_asked(cluster, first.policy, first.subject_nodes, {**job.options, "partial": partial}, False)
    job.show(plan)
    if not plan.moves:
        return False
    _record(job, plan)
    result = job.session.run_plan(plan, cluster)
    if not result["complete"]:
        raise EvenkeelError(f"{result['msg']} The hold stays. Run this again to go on.", changed=result["changed"])
    return result["changed"]
