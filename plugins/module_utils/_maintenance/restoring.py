"""Undo a drain. The record of its guests is the last thing to go, so that a killed restore can be run again."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from .._errors import EvenkeelError
from .._holds.record import NodeState
from .._model.cluster import Cluster
from .._model.loading import plan_to_json
from .._model.plan import Plan
from .._planner.draining.failback import about_to_fail_back
from .._planner.draining.restore import plan_restore
from .ceph import Ceph
from .hosts import await_maintenance, switch_maintenance, why_no_host
from .job import Context, Job, Result
from .ledger import OWNER, drained_by, noted, other_holds


def release(job: Job, context: Context, nodes: list[str]) -> Result:
    states = [state for state in map(job.ledger.read, nodes) if _is_ours(job, state)]
    names = [state.name for state in states]
    # While another owner holds the node, HA must not refill it either.
    ours = [state.name for state in states if noted(state, "ha_maintenance") and not other_holds(state)]
    cluster = job.look(ours) if ours else None
    leaving = [node for node in ours if cluster and cluster.node(node).maintenance]
    for node in leaving:
        if node not in context.hosts:
            raise EvenkeelError(
                f"The drain put {node} in HA maintenance, which is ended over SSH, but {why_no_host(context, node)}. "
                f"Nothing was changed. Mend that, or first run: ha-manager crm-command node-maintenance disable {node}"
            )
    for state in states:
        clear_noout(job, state)
        job.ledger.open_for_return(state)
    commands = switch_maintenance(job, context, leaving, "disable")
    return {"changed": job.ledger.changed or bool(leaving), "nodes": names, "leaving": leaving, "commands": commands}


def bring_back(job: Job, released: Mapping[str, Any]) -> Result:
    nodes = released["nodes"]
    if not job.check_mode:
        await_maintenance(job, released["leaving"], on=False)
        job.let_ha_move(nodes, lambda cluster: about_to_fail_back(cluster, nodes))
    job.session.settle()
    states = [state for state in map(job.ledger.read, nodes) if OWNER in state.records]
    cluster = job.read()
    reopened = as_released(cluster, states) if job.check_mode else cluster
    plan = plan_restore(reopened, job.policy, {state.name: state.records[OWNER].guests for state in states})
    job.show(plan)
    result = job.session.run_plan(plan, cluster) | {"plan": plan_to_json(plan)}
    if not result["complete"]:
        return result | {"failed": True, "msg": f"{result['msg']} Run this again to bring back the rest."}
    for state in states:
        _close(job, state, plan)
    return result | {"changed": result["changed"] or job.ledger.changed}


def as_released(cluster: Cluster, states: Collection[NodeState]) -> Cluster:
    """The cluster without our holds on some nodes, and without the HA maintenance that came with them."""
    ends_mode = {state.name: noted(state, "ha_maintenance") and not other_holds(state) for state in states}
    nodes = [
        replace(
            node,
            holds=[hold for hold in node.holds if hold.owner != OWNER],
            maintenance=node.maintenance and not ends_mode[node.name],
        )
        if node.name in ends_mode
        else node
        for node in cluster.nodes
    ]
    return replace(cluster, nodes=nodes)


def clear_noout(job: Job, state: NodeState) -> None:
    if noted(state, "noout"):
        if not job.check_mode:
            Ceph(job.api).set_noout(False)
        job.ledger.note(state.name, noout=None)


def _is_ours(job: Job, state: NodeState) -> bool:
    if OWNER not in state.records:
        job.say(f"{state.name} is not drained.")
        return False
    if job.role not in ("restore", drained_by(state)):
        job.say(f"{state.name} stays drained, since this run did not drain it.")
        return False
    return True


def _close(job: Job, state: NodeState, plan: Plan) -> None:
    """Keep the guests that could not return, for another restore."""
    record = state.records[OWNER]
    away = {vmid for each in plan.blocked for vmid in each.vmids} & record.guests.keys()
    returned: dict[int, str | None] = dict.fromkeys(record.guests.keys() - away)
    owners = [hold.owner for hold in other_holds(state)]
    if owners and (away or noted(state, "ha_maintenance")):
        # heal finishes the job once the health checks release the node.
        job.ledger.note(state.name, returned, by="heal" if "health" in owners else "restore")
        job.say(f"{state.name} is still held by {', '.join(owners)}. Restore it again once that has ended.")
    elif away:
        job.ledger.note(state.name, returned, **dict.fromkeys(record.data))
        job.say(f"Another restore of {state.name} will try again for the guests that could not return.")
    else:
        job.ledger.forget(state.name)
