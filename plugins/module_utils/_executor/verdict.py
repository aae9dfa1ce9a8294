"""Whether one move may start. A real run and a preview judge by the same code."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._planner.guard import Guard
from .agenda import PENDING, REFUSED, SKIPPED, TROUBLE, Agenda, Job, in_transit
from .view import View


@dataclass
class Verdict:
    job: Job
    # The job, and those of the guests that must stay together with its guest. All of them may go, or none.
    convoy: list[Job]
    # Why it may not start now. Empty if it may.
    reason: str = ""
    # Set where waiting is no use.
    outcome: str | None = None
    # Those of the convoy that HA takes along by itself.
    carried: list[Job] = field(default_factory=list)


def judge(job: Job, agenda: Agenda, view: View, guard: Guard) -> Verdict:
    verdict = _gather(job, agenda, view, guard)
    if not verdict.reason:
        _check_guests(verdict, agenda, view, guard)
    if not verdict.reason:
        _check_room(verdict, guard)
    return verdict


def turn_down(verdict: Verdict, agenda: Agenda, guard: Guard) -> None:
    """End a move that has waited in vain for room, or for a place under a rule."""
    if cause := failed_prerequisite(verdict.job, agenda, guard):
        agenda.end(verdict.job, SKIPPED, f"it depends on the move of {cause.label}: {verdict.reason}")
    else:
        agenda.write_off(verdict.job, verdict.reason)


def failed_prerequisite(job: Job, agenda: Agenda, guard: Guard) -> Job | None:
    move, rivals = job.move, guard.rivals(job.move.vmid)
    for other in agenda.jobs:
        keeps_room = other.move.target == move.target and not other.hopeless
        in_the_way = keeps_room or other.move.source == move.target or other.move.vmid in rivals
        if other.state in TROUBLE and other.rank < job.rank and in_the_way:
            return other
    return None


def said_of(member: Job, job: Job, reasons: list[str]) -> str:
    reason = "; ".join(reasons)
    return reason if member is job or not reason else f"it goes with {member.label}: {reason}"


def _gather(job: Job, agenda: Agenda, view: View, guard: Guard) -> Verdict:
    vmid, target = job.move.vmid, job.move.target
    verdict, carried = Verdict(job, [job]), guard.carried(vmid)
    beside = guard.partners(vmid)
    for partner in map(view.guests.__getitem__, guard.partners(vmid, anywhere=not job.committed)):
        other, bound = agenda.current(partner.vmid), f"it must stay together with {partner.label}"
        if other and other.state in TROUBLE and partner.node != target:
            return Verdict(job, [job], f"{bound}, which has not reached {target}", SKIPPED)
        if partner.migrating_to == target or partner.vmid not in beside:
            continue
        if not other or other.state != PENDING or other.move.target != target:
            return Verdict(job, [job], f"{bound}, which is not going to {target}", REFUSED)
        verdict.convoy.append(other)
        verdict.carried += [other] * (partner.vmid in carried)
    return verdict


def _check_guests(verdict: Verdict, agenda: Agenda, view: View, guard: Guard) -> None:
    for member in verdict.convoy:
        vmid = member.move.vmid
        if reasons := guard.obstacles(vmid, member.move.target):
            passing = any(in_transit(view.guests[each]) for each in (vmid, *guard.carried(vmid)))
            verdict.outcome = None if passing else REFUSED
        elif stopped := _stopped_rival(member, agenda, view, guard):
            reasons = [f"it is kept apart from {stopped.label}, whose move has left it down"]
            verdict.outcome = SKIPPED
        if reasons:
            verdict.reason = said_of(member, verdict.job, reasons)
            return


def _stopped_rival(job: Job, agenda: Agenda, view: View, guard: Guard) -> Job | None:
    """Guests that are kept apart back each other up, so one is not restarted while the other is down."""
    guest = view.guests[job.move.vmid]
    for vmid in sorted(guard.rivals(guest.vmid)) if guest.type == "lxc" and guest.running else ():
        other = agenda.current(vmid)
        if other and other.begun and other.move.mode != "offline" and not view.guests[vmid].running:
            return other
    return None


def _check_room(verdict: Verdict, guard: Guard) -> None:
    trial = guard.copy() if len(verdict.convoy) > 1 else guard
    counted: set[int] = set()
    for member in verdict.convoy:
        vmid, target = member.move.vmid, member.move.target
        if vmid not in counted:
            verdict.reason = said_of(member, verdict.job, trial.refusals(vmid, target))
            if verdict.reason or trial is guard:
                return
            trial.start(vmid, target)
            counted.update(trial.carried(vmid))
