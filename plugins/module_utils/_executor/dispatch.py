"""Which moves to start now: as many as the limits allow, and none at the cost of a move that is due before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from .._model.cluster import Guest
from .._planner.constraints.compatibility import migration_mode
from .agenda import Agenda, Job, in_transit
from .settings import Settings
from .verdict import Verdict, judge
from .view import View


class Slots:
    """Anyone's migrations take up their nodes' slots. Only the run's own count towards the overall limit."""

    def __init__(self, settings: Settings, moving: Iterable[Guest], own: int) -> None:
        self._settings, self._own = settings, own
        self._leaving: Counter[str] = Counter()
        self._arriving: Counter[str | None] = Counter()
        for guest in moving:
            self._leaving[guest.node] += 1
            self._arriving[guest.migrating_to] += 1

    @property
    def full(self) -> bool:
        return self._own >= self._settings.max_parallel

    def free(self, job: Job) -> bool:
        out, into = self._settings.max_per_source, self._settings.max_per_target
        source, target = job.move.source, job.move.target
        busiest = max(self._leaving[node] + self._arriving[node] for node in (source, target))
        return (
            not self.full and self._leaving[source] < out and self._arriving[target] < into and busiest < max(out, into)
        )

    def take(self, job: Job) -> None:
        self._own += 1
        self._leaving[job.move.source] += 1
        self._arriving[job.move.target] += 1


def choose(agenda: Agenda, view: View, slots: Slots) -> list[Verdict]:
    """The moves that may start at once, and those that it is no use to wait for.

    A move is judged as if the waiting and failed moves of earlier waves had started, so it cannot take what they need.
    """
    guard = view.guard.copy()
    chosen: list[Verdict] = []
    spoken_for: set[Job] = set()
    down = {guest.vmid for guest in view.guests.values() if in_transit(guest) and _restarts(guest)}
    earlier: list[Job] = []
    jobs = sorted([*agenda.pending(), *agenda.owed(view.guests)], key=lambda job: job.rank)
    for _, group in groupby(jobs, lambda job: job.rank):
        wave = list(group)
        for job in wave:
            if job in spoken_for or not agenda.is_due(job) or not slots.free(job):
                continue
            while earlier:
                move = earlier.pop().move
                guard.start(move.vmid, move.target)
            verdict = judge(job, agenda, view, guard)
            if verdict.outcome:
                chosen.append(verdict)
            elif not verdict.reason and _take_down(verdict, view, down):
                chosen.append(verdict)
                spoken_for.update(verdict.convoy)
                for member in verdict.convoy:
                    guard.start(member.move.vmid, member.move.target)
                for member in (job, *verdict.carried):
                    slots.take(member)
        earlier += [job for job in wave if job not in spoken_for]
    return chosen


def _take_down(verdict: Verdict, view: View, down: set[int]) -> bool:
    """Containers that are kept apart back each other up, so they are never down together."""
    leaving = (view.guests[job.move.vmid] for job in (verdict.job, *verdict.carried))
    restarting = {guest.vmid for guest in leaving if _restarts(guest)}
    if any(view.guard.rivals(vmid) & down for vmid in restarting):
        return False
    down |= restarting
    return True


def _restarts(guest: Guest) -> bool:
    return migration_mode(guest) == "restart"
