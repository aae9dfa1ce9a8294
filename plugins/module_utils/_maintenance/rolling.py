"""Take nodes in turn. How far a run has come is kept in the nodes' notes, so any controller can resume it."""

from __future__ import annotations

from pathlib import PurePath

from .._durations import parse_duration
from .._errors import EvenkeelError
from .._holds.record import HELD, RELEASED, NodeState, one_line
from .._model.loading import plan_to_json
from .._model.plan import Plan, unweighed_plan
from .._planner.constraints.layout import name_some
from .._planner.draining.drain import plan_as_asked
from .._planner.draining.restore import once_restored
from .._sizes import count_of
from .ceph import Ceph
from .draining import not_empty, occupants, refusal, ssh_advice
from .hosts import why_no_host
from .job import Context, Job, Result, Turn
from .ledger import OWNER, PROGRESS, drained_by, noted
from .quorum import absence_problems, inactive_storages, quorum_problems
from .restoring import as_released, clear_noout

ROLE = "rolling_maintenance"
_MOST_PREVIEWS = 16


def take_turns(job: Job, nodes: list[str]) -> list[Turn]:
    """Pass over the nodes that an unfinished run has done, and begin with the one at which it stopped."""
    for name in ("health_timeout", "stable_for"):
        _seconds(job, name)
    if job.options["partial"]:
        raise EvenkeelError("partial: rolling maintenance works only on nodes that are empty.")
    states, offline = job.ledger.survey()
    if down := [node for node in nodes if node in offline]:
        raise EvenkeelError(f"Offline: {name_some(down)}. Bring it back, or name the nodes to work on without it.")
    _check_alone(states, nodes)
    done = [node for node in nodes if _is_done(job, states[node]) and not job.options["start_over"]]
    open_nodes = [node for node in nodes if drained_by(states[node]) == ROLE or noted(states[node], "noout")]
    if passed := [node for node in done if node not in open_nodes]:
        job.say(f"Done by an earlier run, and passed over: {name_some(passed, 20)}.")
    rest = [node for node in nodes if node not in done and node not in open_nodes]
    return [Turn(node, node not in done) for node in open_nodes + rest]


def foresee(job: Job, context: Context) -> Result:
    """Refuse at the start unless every node can be reached, spared and drained."""
    nodes = [turn.node for turn in context.turns if turn.work]
    lacking = [why_no_host(context, node) for node in nodes if node not in context.hosts]
    if lacking and context.hands_on and job.options["run_on"] == "node":
        raise EvenkeelError(f"The tasks cannot be run on every node: {name_some(lacking, 8, '; ')}.")
    job.session.settle()
    cluster, states = job.read(), job.ledger.survey()[0]
    begun = [state for state in states.values() if drained_by(state) == ROLE]
    homes = {state.name: state.records[OWNER].guests for state in begun}
    later = once_restored(as_released(cluster, begun), job.policy, homes) if begun else cluster
    plans = [
        plan_as_asked(cluster if node in homes else later, job.policy, [node], job.options, node in context.hosts)
        for node in nodes
    ]
    _describe(job, plans)
    if blocked := [plan for plan in plans if not plan.complete]:
        stuck = name_some([plan.subject_nodes[0] for plan in blocked], 20)
        first = refusal(blocked[0], ssh_advice(blocked[0], context))
        raise EvenkeelError(f"Not every node can be drained ({stuck}). {first}", **first.details)
    # A run that stopped half-way may have left Ceph recovering, which each turn waits for.
    if not begun:
        job.wait(lambda: _reasons_to_keep(job, nodes), "The cluster cannot spare every node", 0)
    if not job.check_mode and job.options["start_over"]:
        _forget_progress(job, nodes)
    if not context.hands_on:
        job.say("This is the simulator, so no host is contacted and the tasks are left out.")
    names = [turn.node for turn in context.turns]
    summary = (
        f"Takes {count_of(len(names), 'node')} in turn: {name_some(names, 20)}." if names else "Nothing is left to do."
    )
    job.say(summary)
    overview = unweighed_plan(ROLE, cluster, job.policy, summary)
    overview.notes = [plan.summary for plan in plans]
    overview.subject_nodes = context.to_drain if names else []
    return {"plan": plan_to_json(overview), "changed": job.check_mode and bool(names)}


def await_spare(job: Job, node: str) -> None:
    _check_window(job, node)
    _check_alone(job.ledger.survey()[0], [node])
    what = f"The cluster cannot spare {node}"
    job.wait(lambda: _reasons_to_keep(job, [node]), what, _seconds(job, "health_timeout"))


def begin(job: Job, context: Context, node: str) -> Result:
    """The last checks before the user's tasks. A drain takes time, in which anything may have changed."""
    await_spare(job, node)
    if guests := occupants(job, [node]):
        raise EvenkeelError(not_empty([node], guests))
    state, ceph = job.ledger.read(node), Ceph(job.api)
    if not state.has(OWNER, HELD):
        raise EvenkeelError(f"The hold on {node} has been released, so guests may arrive. Its tasks were not run.")
    if noted(state, "inactive_storages") is None:
        job.ledger.note(node, inactive_storages=inactive_storages(job.api, node))
    if any(service == "osd" for service, _ in ceph.daemons(node)) and not ceph.has_noout():
        job.ledger.note(node, noout=True)
        ceph.set_noout(True)
    if context.hands_on and job.options["run_on"] == "node":
        return {"changed": job.ledger.changed, "host": context.hosts[node], "connection": "ssh"}
    return {"changed": job.ledger.changed, "host": "localhost", "connection": "local"}


def end(job: Job, node: str) -> Result:
    timeout, ceph = _seconds(job, "health_timeout"), Ceph(job.api, job.options["ceph_warnings"])

    def mark() -> list[str]:
        if not _is_done(job, job.ledger.read(node)):
            job.ledger.mark_done(node, _label(job))
        return []

    # A node that is still rebooting cannot be written to.
    job.wait(mark, f"{node} is not back", timeout)

    def problems() -> list[str]:
        before = noted(job.ledger.read(node), "inactive_storages") or []
        return absence_problems(job.api, node, before) or ceph.problems()

    job.wait(problems, f"{node} is not healthy", timeout, _seconds(job, "stable_for"))
    clear_noout(job, job.ledger.read(node))
    job.ledger.note(node, inactive_storages=None)
    return {"changed": job.ledger.changed}


def close(job: Job, context: Context) -> Result:
    """A run with a label is remembered, so that running it again changes nothing."""
    if not job.options["label"]:
        _forget_progress(job, context.to_drain)
    return {"changed": job.ledger.changed}


def _forget_progress(job: Job, nodes: list[str]) -> None:
    for node in nodes:
        job.ledger.forget(node, PROGRESS)


def _seconds(job: Job, name: str) -> float:
    return parse_duration(job.options[name], name)


def _label(job: Job) -> str:
    return one_line(f"done: {job.options['label'] or PurePath(job.options['tasks'] or '').name}")


def _is_done(job: Job, state: NodeState) -> bool:
    return state.has(PROGRESS, RELEASED) and state.records[PROGRESS].reason == _label(job)


def _check_alone(states: dict[str, NodeState], nodes: list[str]) -> None:
    for name, state in states.items():
        if name not in nodes and drained_by(state) == ROLE and state.has(OWNER, HELD):
            raise EvenkeelError(
                f"{name} is in rolling maintenance already. Wait for that run, resume it with {name} among the nodes, "
                f"or restore {name}."
            )


def _check_window(job: Job, node: str) -> None:
    settings = job.session.settings
    if any(job.session.clock() >= moment for moment in (settings.stop_starting, settings.deadline) if moment):
        raise EvenkeelError(
            f"The time for maintenance has passed before the tasks of {node}. Run this again to resume."
        )


def _reasons_to_keep(job: Job, nodes: list[str]) -> list[str]:
    if not nodes:
        return []
    ceph = Ceph(job.api, job.options["ceph_warnings"])
    return quorum_problems(job.api, nodes) + ceph.problems() or ceph.objections_to_stopping(nodes)


def _describe(job: Job, plans: list[Plan]) -> None:
    for number, plan in enumerate(plans):
        if not plan.complete or (job.check_mode and number < _MOST_PREVIEWS):
            job.show(plan)
    for plan in plans:
        restarts = sum(move.mode == "restart" for move in plan.moves)
        job.say(
            f"{plan.subject_nodes[0]}: {plan.summary}"
            + f" {count_of(restarts, 'container')} will restart." * bool(restarts)
        )
