"""Run a plan. All that a run knows is read from the cluster, so a run that is killed can simply be started again."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

from .._errors import EvenkeelError
from .._model.cluster import Cluster, Guest
from .._model.plan import Plan
from .._proxmox.api import Api, ApiError
from .._proxmox.migration import precheck, sight_guests
from .agenda import FAILED, FLYING, PENDING, POSTPONED, REFUSED, SKIPPED, UNFINISHED, Agenda, Job, commit, in_transit
from .dispatch import Slots, choose
from .flight import PATIENCE, POLL, Flight, time_until
from .launch import JOINED, Rejected, launch
from .progress import Progress
from .report import busy_error, list_migrations
from .settings import Settings
from .verdict import Verdict, failed_prerequisite, judge, said_of, turn_down
from .view import View
from .watch import SETTLING, Watch

# Seconds between looks at a cluster that keeps moves waiting.
RECHECK = 3.0
# While the run's own moves are what others wait for, their ends prompt the next look.
SLOW_RECHECK = 30.0
# A run that has seen another's move end lets the other go first, or both would start the next move at once.
RIGHT_OF_WAY = 5.0
_DENIED = (401, 403)


class Executor:
    def __init__(
        self,
        api: Api,
        plan: Plan,
        cluster: Cluster,
        settings: Settings,
        clock: Callable[[], float],
        say: Callable[[str], None],
    ) -> None:
        self._api, self._plan, self._settings, self._clock = api, plan, settings, clock
        self._progress = Progress(len(plan.moves), clock, say)
        self.agenda = Agenda(plan.moves, self._progress.ended)
        if settings.max_per_source > 1:
            self.agenda.mix_sizes({guest.vmid for guest in cluster.guests if guest.ha})
        self._watch = Watch(api, cluster, clock)
        self._flights: list[Flight] = []
        # Moves that were given up on but may yet happen. Their room stays reserved.
        self._abandoned: list[Flight] = []
        self._next_round = self._others_turn = -math.inf
        self._failing_since: float | None = None
        self._stalled_since: float | None = None
        self._take_stock()
        self._giving_way = plan.kind == "rebalance" and bool(self.agenda.pending() and self._foreign)
        if self._giving_way and settings.when_busy == "stop" and not all(map(self.agenda.may_own, self._foreign)):
            raise busy_error(self._foreign)

    def step(self) -> float | None:
        """Do what is due. Return the seconds until the next step, or None once every move has an outcome."""
        self._poll_flights()
        self._apply_limits()
        if self._until_round() == 0:
            self._try_round()
        if not self._flights:
            return self._until_round() if self.agenda.pending() else None
        self._progress.heartbeat(self._flights)
        next_look = min(flight.next_look for flight in self._flights)
        return min(self._until_round(), time_until(next_look, self._clock()), POLL)

    def _until_round(self) -> float:
        return (
            max(time_until(self._next_round, self._clock()), self._held_back()) if self.agenda.pending() else math.inf
        )

    def _held_back(self) -> float:
        """A move that this run did not start may be another run's, which is then left to lead."""
        if any(flight.job.detail == JOINED for flight in self._flights):
            return math.inf
        return time_until(self._others_turn, self._clock())

    def _poll_flights(self) -> None:
        # Moves that end together share one list of all guests.
        sight = cache(partial(sight_guests, self._api))
        for flight in list(self._flights):
            if landing := flight.poll(self._api, sight, self._clock()):
                self._flights.remove(flight)
                self._abandoned += [] if landing.certain else [flight]
                self._watch.note_change(flight.job)
                self._next_round, self._stalled_since = -math.inf, None
                if flight.job.detail == JOINED:
                    self._others_turn = self._clock() + RIGHT_OF_WAY
                flight.job.seconds = round(self._clock() - flight.started, 1)
                self.agenda.end(flight.job, landing.outcome, landing.detail)

    def _apply_limits(self) -> None:
        settings, now = self._settings, self._clock()
        if settings.deadline is not None and now >= settings.deadline:
            self.agenda.give_up(POSTPONED, "the deadline has passed", committed_too=False)
            self.agenda.give_up(SKIPPED, "the deadline passed after a guest that it must be together with had left")
            while self._flights:
                self.agenda.end(self._flights.pop().job, UNFINISHED, "it was still under way at the deadline")
        elif sum(job.state in (FAILED, UNFINISHED) for job in self.agenda.jobs) >= settings.max_failures:
            self.agenda.give_up(SKIPPED, f"max_failures ({settings.max_failures}) was reached", committed_too=False)
        elif settings.stop_starting is not None and now >= settings.stop_starting:
            self.agenda.give_up(POSTPONED, "stop_starting has passed", committed_too=False)

    def _try_round(self) -> None:
        try:
            self._next_round = self._round() + self._clock()
            self._failing_since = None
        except EvenkeelError as error:
            now = self._clock()
            self._next_round, self._failing_since = now + RECHECK, self._failing_since or now
            if isinstance(error, ApiError) and error.status not in _DENIED and now - self._failing_since < PATIENCE:
                self._progress.waiting(f"Trying again: {error}")
                return
            self.agenda.give_up(SKIPPED, str(error))

    def _round(self) -> float:
        """Start what may start. Return the seconds until it is worth looking again."""
        read = set() if self._giving_way else self._guess()
        if not read and self._flights and not self._foreign:
            return SLOW_RECHECK
        while True:
            self._read(read)
            if self._giving_way:
                return self._give_way()
            if self._held_back():
                return 0.0
            chosen = self._choose()
            needed = {member for verdict in chosen for member in verdict.convoy}
            if needed <= read:
                break
            read |= needed
        self._apply_limits()
        for verdict in chosen:
            if verdict.job.state == PENDING and not self._act(verdict):
                break
        if chosen or not self.agenda.pending():
            self._stalled_since = None
            return 0.0
        if self._flights:
            return RECHECK if self._foreign else SLOW_RECHECK
        job = self.agenda.pending()[0]
        return self._stall(job) if job in read else 0.0

    def _guess(self) -> set[Job]:
        """Whose turn it probably is, so that one reading is usually enough."""
        slots = Slots(self._settings, (), 0)
        for flight in self._flights:
            slots.take(flight.job)
        jobs = set()
        for job in self.agenda.pending():
            if self.agenda.is_due(job) and slots.free(job):
                slots.take(job)
                jobs.add(job)
        return jobs

    def _read(self, jobs: set[Job]) -> None:
        ends = {name for job in jobs for name in (job.move.source, job.move.target)}
        near = {guest.vmid for guest in self._foreign if {guest.node, guest.migrating_to} & ends}
        # The statistics do not show at once that a failed move has left its guest stopped.
        self._watch.read(jobs, [job.move.vmid for job in self.agenda.jobs if job.state == FAILED])
        self._take_stock()
        if near - {guest.vmid for guest in self._foreign}:
            self._others_turn = self._clock() + RIGHT_OF_WAY

    def _take_stock(self) -> None:
        expected = [(flight.guest, flight.job.move.target) for flight in (*self._abandoned, *self._flights)]
        self._view = view = View(self._watch.cluster, self._plan, expected)
        for job in self.agenda.reconcile(view.guests):
            job.detail = JOINED
            self._follow(Flight(job, view.guests[job.move.vmid], self._settings, self._clock()))
            # Whoever began to move a group left the rest of it to this run.
            others = filter(None, map(self.agenda.current, view.guard.partners(job.move.vmid)))
            commit([job, *(other for other in others if other.move.target == job.move.target)])
        own = {flight.guest.vmid for flight in (*self._flights, *self._abandoned)}
        self._foreign = [guest for guest in view.migrating() if guest.vmid not in own]

    def _choose(self) -> list[Verdict]:
        # A move that was given up on keeps its room in any case, but its slot only while it is seen to run.
        idle = {flight.guest.vmid for flight in self._abandoned}
        idle -= {guest.vmid for guest in self._watch.cluster.guests if guest.migrating_to is not None}
        moving = (guest for guest in self._view.migrating() if guest.vmid not in idle)
        slots = Slots(self._settings, moving, len(self._flights))
        return choose(self.agenda, self._view, slots)

    def _act(self, verdict: Verdict) -> bool:
        """Return whether the view is still good for the next verdict."""
        job, view = verdict.job, self._view
        if verdict.outcome:
            self.agenda.end(job, verdict.outcome, verdict.reason)
            return True
        for member in verdict.convoy:
            guest = view.guests[member.move.vmid]
            if objections := precheck(self._api, guest, member.move.target, view.storage_changes(guest)):
                self.agenda.end(job, REFUSED, said_of(member, job, objections))
                return True
        counted = {guest.vmid for guest in view.migrating()} | {job.move.vmid for job in self.agenda.jobs if job.begun}
        try:
            flight = launch(self._api, job, view, self._settings, self._clock(), lambda: self._watch.overtaken(counted))
        except Rejected as error:
            self.agenda.end(job, FAILED, str(error))
            return True
        if flight is None:
            return False
        self._follow(flight)
        commit(verdict.convoy)
        for member in verdict.carried:
            self._follow(Flight(member, view.guests[member.move.vmid], self._settings, self._clock()))
        return True

    def _follow(self, flight: Flight) -> None:
        job = flight.job
        job.state, job.begun = FLYING, True
        if flight.guest.ha and self._settings.bandwidth_limit and not job.detail:
            job.detail = "HA ignores bandwidth_limit"
        self._flights.append(flight)
        self._progress.started(job, flight.guest)

    def _give_way(self) -> float:
        if not self._foreign:
            self._giving_way = False
            return 0.0
        if not self._wait_for(self._foreign):
            raise busy_error(self._foreign)
        return RECHECK

    def _stall(self, job: Job) -> float:
        """Nothing of this run's is in flight, and nothing may start. Wait if that can help, or else give a move up."""
        view, ends = self._view, {job.move.source, job.move.target}
        related = {job.move.vmid, *view.guard.rivals(job.move.vmid), *view.guard.partners(job.move.vmid)}
        near = [
            guest
            for guest in filter(in_transit, view.guests.values())
            if guest.vmid in related or guest.migrating_to == "" or {guest.node, guest.migrating_to} & ends
        ]
        foreign = [guest for guest in self._foreign if guest in near]
        if foreign and self._wait_for(foreign):
            return RECHECK
        tidying = any(guest.migrating_to is None for guest in near) and self._stalled_for() < SETTLING
        if tidying or (ends & self._watch.unsettled_nodes() and not failed_prerequisite(job, self.agenda, view.guard)):
            return RECHECK
        guard = view.guard.copy()
        for owed in self.agenda.owed(view.guests):
            if owed.rank < job.rank:
                guard.start(owed.move.vmid, owed.move.target)
        verdict = judge(job, self.agenda, view, guard)
        if verdict.reason:
            turn_down(verdict, self.agenda, guard)
        else:
            # Only a slot, or another container's restart, stands in its way.
            self.agenda.end(job, SKIPPED, f"it waited in vain for {list_migrations(near)}")
        return 0.0

    def _wait_for(self, guests: list[Guest]) -> bool:
        self._progress.waiting(f"Waiting for {list_migrations(guests)}.")
        return self._stalled_for() < self._settings.move_timeout

    def _stalled_for(self) -> float:
        self._stalled_since = self._stalled_since or self._clock()
        return self._clock() - self._stalled_since
