"""Check mode: judge every move as if those before it had been made, and send nothing but reads."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from .._model.cluster import Cluster, Guest
from .._model.plan import Plan
from .._planner.guard import Guard
from .._proxmox.api import Api
from .._proxmox.fetch import in_parallel
from .._proxmox.migration import MayNotMigrate, precheck
from .agenda import POSTPONED, REFUSED, WOULD_MOVE, Agenda, Job
from .launch import JOINED
from .report import busy_error
from .settings import Settings
from .verdict import Verdict, judge, said_of, turn_down
from .view import View
from .wording import manner


def rehearse(api: Api, plan: Plan, cluster: Cluster, settings: Settings, now: float) -> tuple[Agenda, list[Guest]]:
    """Return the outcomes, and the guests that this login may not migrate, whose prechecks are left out."""
    cluster = _released(cluster, plan.subject_nodes) if plan.kind == "restore" else cluster
    agenda = Agenda(plan.moves)
    view = View(cluster, plan, _presumed(agenda, cluster))
    for job in agenda.reconcile(view.guests):
        agenda.end(job, WOULD_MOVE, JOINED)
    moving = view.migrating()
    joined = {job.move.vmid for job in agenda.jobs if job.state == WOULD_MOVE}
    foreign = [guest for guest in moving if guest.vmid not in joined]
    if foreign and agenda.pending() and plan.kind == "rebalance" and settings.when_busy == "stop":
        raise busy_error(foreign)
    if any(moment is not None and now >= moment for moment in (settings.stop_starting, settings.deadline)):
        agenda.give_up(POSTPONED, "the time to start it has passed")
    answers = _prechecks(api, agenda, view)
    objections = {job: answer for job, answer in answers.items() if answer}
    _walk_through(agenda, View(_landed(cluster, view, joined), plan) if moving or joined else view, objections)
    for job in agenda.jobs:
        if job.state == WOULD_MOVE and not job.detail:
            guest = view.guests[job.move.vmid]
            job.detail = manner(guest) + ", which ignores bandwidth_limit" * bool(guest.ha and settings.bandwidth_limit)
    return agenda, [view.guests[job.move.vmid] for job, answer in answers.items() if answer is None]


def _presumed(agenda: Agenda, cluster: Cluster) -> list[tuple[Guest, str]]:
    """A real run waits to learn where these guests are going. A preview takes it to be where the plan says."""
    return [
        (guest, job.move.target)
        for guest in filter(agenda.may_own, cluster.guests)
        for job in agenda.legs[guest.vmid]
        if job.move.source == guest.node
    ]


def _released(cluster: Cluster, names: list[str]) -> Cluster:
    """In check mode, the steps before a restore have left the node's hold in place."""
    nodes = [
        replace(node, maintenance=False, holds=[hold for hold in node.holds if hold.owner != "maintenance"])
        if node.name in names
        else node
        for node in cluster.nodes
    ]
    return replace(cluster, nodes=nodes)


def _landed(cluster: Cluster, view: View, joined: set[int]) -> Cluster:
    """The cluster once the migrations under way have ended, as a real run would wait for."""
    nodes = {node.name: replace(node) for node in cluster.nodes}
    guests = []
    for read in cluster.guests:
        guest = view.guests[read.vmid]
        if guest.migrating_to or guest.vmid in joined:
            ha = guest.ha and replace(guest.ha, state="started")
            guest = replace(guest, node=guest.migrating_to or guest.node, migrating_to=None, lock=None, ha=ha)
            for each, sign in ((read, -read.running), (guest, guest.running)):
                nodes[each.node].memory_used += sign * each.memory_used
                nodes[each.node].cpu_used += sign * each.cpu_used
        guests.append(guest)
    return replace(cluster, nodes=list(nodes.values()), guests=guests)


def _prechecks(api: Api, agenda: Agenda, view: View) -> dict[Job, list[str] | None]:
    """Proxmox can be asked only about a guest's next move from where it is now."""
    online = {job: view.guests[job.move.vmid] for job in agenda.pending() if agenda.legs[job.move.vmid][0] is job}
    asked = [job for job, guest in online.items() if not view.guard.obstacles(guest.vmid, job.move.target)]

    def ask(job: Job) -> list[str] | None:
        try:
            return precheck(api, online[job], job.move.target, view.storage_changes(online[job]), agenda.legs)
        except MayNotMigrate:
            return None

    return dict(zip(asked, in_parallel(ask, asked)))


def _walk_through(agenda: Agenda, view: View, objections: dict[Job, list[str]]) -> None:
    guard = view.guard.copy()
    for rank, group in groupby(agenda.pending(), lambda job: job.rank):
        wave = list(group)
        # One move may free the room that another of its wave lacks, so go round until nothing more can move.
        while True:
            blocked = [verdict for job in wave if (verdict := _try_move(job, agenda, view, guard, objections))]
            if len(blocked) == len(wave):
                break
            wave = [verdict.job for verdict in blocked]
        for verdict in blocked:
            turn_down(verdict, agenda, guard)
        for job in agenda.owed(view.guests):
            if job.rank <= rank:
                guard.start(job.move.vmid, job.move.target)


def _try_move(job: Job, agenda: Agenda, view: View, guard: Guard, objections: dict[Job, list[str]]) -> Verdict | None:
    """Return the verdict, if the move has to wait."""
    if not agenda.is_due(job):
        return None
    verdict = judge(job, agenda, view, guard)
    objected = [said_of(each, job, objections[each]) for each in verdict.convoy if objections.get(each)]
    if verdict.outcome:
        agenda.end(job, verdict.outcome, verdict.reason)
    elif objected:
        agenda.end(job, REFUSED, objected[0])
    elif verdict.reason:
        return verdict
    else:
        for member in verdict.convoy:
            guard.finish(member.move.vmid, member.move.target)
            agenda.end(member, WOULD_MOVE)
    return None
