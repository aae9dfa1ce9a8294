"""The steps of the maintenance roles. Between two steps a role does what takes a connection to a node."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .._errors import EvenkeelError
from .._holds.record import HELD
from .._model.codec import encode
from .._model.loading import load_plan
from .._planner.constraints.layout import name_some
from .._planner.options import words
from .._proxmox.identity import cluster_identity
from .._proxmox.members import cluster_name
from .._proxmox.simulation import is_simulator
from . import draining, restoring, rolling
from .hosts import accept_proofs, candidates
from .job import Context, Job, Result
from .ledger import OWNER, drained_by


def survey(job: Job, inventory: Collection[str]) -> Result:
    """Settle which nodes the run is about, and which hosts are to be asked who they are."""
    simulated = is_simulator(job.api)
    context = Context(job.session.clock(), simulated, hands_on=not simulated or job.options["stand_ins"])
    if job.role == "heal":
        _find_patients(job, context)
    elif job.role == "restore":
        context.to_restore = _chosen_nodes(job)
    else:
        context.to_drain = _chosen_nodes(job)
    nodes = context.to_drain + context.to_restore
    if job.role == rolling.ROLE:
        context.turns = rolling.take_turns(job, nodes)
        nodes = [turn.node for turn in context.turns]
    runs_tasks = job.role == rolling.ROLE and job.options["run_on"] == "node"
    probes = candidates(nodes, inventory, job.options["hosts"] or {})
    if probes and not (runs_tasks or job.api.get("/cluster/ha/resources")):
        probes = []
    if not context.hands_on:
        context.hosts, probes = {each["node"]: each["host"] for each in probes}, []
    return {"context": encode(context), "probes": probes}


def prepare(job: Job, context: Context, probed: list[dict[str, Any]]) -> Result:
    accept_proofs(job.api, context, probed)
    return (rolling.foresee(job, context) if job.role == rolling.ROLE else {}) | {"context": encode(context)}


def run_step(job: Job, step: str, context: Context, node: str | None, previous: dict[str, Any]) -> Result:
    """`previous` is the result of the task before, for the steps that go on from it."""
    to_drain, to_restore = ([node], [node]) if node else (context.to_drain, context.to_restore)
    steps = {
        "prepare": lambda: prepare(job, context, previous.get("results", [])),
        "spare": lambda: rolling.await_spare(job, to_drain[0]),
        "drain": lambda: draining.drain(job, context, to_drain),
        "confirm": lambda: draining.confirm(job, to_drain, previous, load_plan(previous["plan"])),
        "begin": lambda: rolling.begin(job, context, to_drain[0]),
        "end": lambda: rolling.end(job, to_drain[0]),
        "release": lambda: restoring.release(job, context, to_restore),
        "bring_back": lambda: restoring.bring_back(job, previous),
        "close": lambda: rolling.close(job, context),
    }
    return steps[step]() or {}


def _chosen_nodes(job: Job) -> list[str]:
    outline = job.outline()
    if job.approved:
        if job.approved.kind != job.role:
            raise EvenkeelError(f"approved_plan: it is a plan of the kind {job.approved.kind}, not {job.role}.")
        outline.identity = cluster_identity(members := job.api.get("/cluster/status"), job.api.get("/nodes"))
        outline.name = cluster_name(members)
        return draining.admitted(job, job.approved, outline).subject_nodes
    names = words(job.options["nodes"] or [], "nodes")
    if job.role == "restore" and [name.lower() for name in names] == ["all"]:
        return [name for name, state in job.ledger.survey()[0].items() if OWNER in state.records]
    if job.role == rolling.ROLE and [name.lower() for name in names] in ([], ["all"]):
        return [node.name for node in outline.nodes]
    if not names:
        known = name_some([node.name for node in outline.nodes], 20)
        raise EvenkeelError(f"Set {job.role}_nodes to one or more of {known}.")
    return list(dict.fromkeys(outline.node(name, f"{job.role}_nodes").name for name in names))


def _find_patients(job: Job, context: Context) -> None:
    states, offline = job.ledger.survey()
    for name, state in states.items():
        if state.has("health", HELD):
            job.say(f"{name} is held by the health checks: {state.records['health'].reason}")
            context.to_drain.append(name)
        elif drained_by(state) == "heal":
            job.say(f"The health checks have released {name}.")
            context.to_restore.append(name)
    if offline:
        job.say(f"Offline, and left to HA: {name_some(offline, 20)}.")
    if not (context.to_drain or context.to_restore):
        job.say("The health checks hold no node, and none is waiting for its guests.")
