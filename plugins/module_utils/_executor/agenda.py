"""The moves of one run, and what has become of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from .._model.cluster import HA_MOVING, Guest
from .._model.plan import Move

PENDING, FLYING = "pending", "flying"
MOVED, ALREADY_THERE, WOULD_MOVE, POSTPONED = "moved", "already_there", "would_move", "postponed"
FAILED, REFUSED, SKIPPED, UNFINISHED = "failed", "refused", "skipped", "unfinished"
ARRIVED = (MOVED, ALREADY_THERE, WOULD_MOVE)
TROUBLE = (FAILED, UNFINISHED, REFUSED, SKIPPED)


@dataclass(eq=False)
class Job:
    move: Move
    state: str = PENDING
    detail: str = ""
    # The moves of guests that must stay together with this one, once the first of them all has begun.
    companions: set[Job] = field(default_factory=set, repr=False)
    # Whether Proxmox may have acted on it.
    begun: bool = False
    # Set where its target cannot take it in any case, so that keeping room for it there is no use.
    hopeless: bool = False
    seconds: float | None = None
    task: str | None = None

    @property
    def label(self) -> str:
        return f"{self.move.name} ({self.move.vmid})"

    @property
    def route(self) -> str:
        return f"{self.label} {self.move.source} -> {self.move.target}"

    @property
    def committed(self) -> bool:
        """Nothing may take the room or the turn of a group that has begun to move."""
        return bool(self.companions)

    @property
    def rank(self) -> int:
        return -1 if self.committed else self.move.wave


def commit(group: Collection[Job]) -> None:
    for job in group:
        job.companions.update(other for other in group if other is not job)


def in_transit(guest: Guest) -> bool:
    ha_state = guest.ha and guest.ha.state
    # HA counts a container as started a round or two before it starts it, whether its move went well or not.
    awaits_start = (guest.type, guest.status, ha_state) == ("lxc", "stopped", "started")
    return guest.migrating_to is not None or guest.lock == "migrate" or ha_state in HA_MOVING or awaits_start


class Agenda:
    def __init__(self, moves: Iterable[Move], on_end: Callable[[Job], None] = lambda job: None) -> None:
        self.jobs = [Job(move) for move in moves]
        self._queue, self._on_end = self.jobs, on_end
        # A parked guest has more than one.
        self.legs: dict[int, list[Job]] = defaultdict(list)
        for job in self.jobs:
            self.legs[job.move.vmid].append(job)

    def mix_sizes(self, by_ha: Collection[int]) -> None:
        """Queue each source's largest and smallest moves by turns.

        A small move is mostly setting up and tidying, which costs no time while a large one keeps the link busy.
        The moves that HA makes count as the smallest, since they spend the longest waiting.
        """

        def lightness(job: Job) -> tuple[bool, int]:
            return job.move.vmid in by_ha, -job.move.disk - job.move.memory * (job.move.mode == "live")

        groups = defaultdict(list)
        for job in sorted(self.jobs, key=lightness):
            groups[job.move.wave, job.move.source].append(job)
        turns = {
            job: min(2 * place, 2 * (len(group) - place) - 1)
            for group in groups.values()
            for place, job in enumerate(group)
        }
        self._queue = sorted(self.jobs, key=turns.__getitem__)

    def pending(self) -> list[Job]:
        return sorted((job for job in self._queue if job.state == PENDING), key=lambda job: job.rank)

    def owed(self, guests: Mapping[int, Guest]) -> list[Job]:
        """The moves that were not made, and that a second run of the plan would still need room for."""
        return [
            job
            for job in self.jobs
            if job.state in TROUBLE and not job.hopeless and (guest := guests.get(job.move.vmid))
            if job.move.target not in (guest.node, guest.migrating_to)
        ]

    def current(self, vmid: int) -> Job | None:
        """The guest's first move that has not been made."""
        return next((job for job in self.legs.get(vmid, ()) if job.state not in ARRIVED), None)

    def may_own(self, guest: Guest) -> bool:
        """Whether a migration may yet prove to be this plan's. A container's names no target until it has shut down."""
        return guest.migrating_to == "" and self.current(guest.vmid) is not None

    def is_due(self, job: Job) -> bool:
        return job.state == PENDING and self.current(job.move.vmid) is job

    def end(self, job: Job, state: str, detail: str = "") -> None:
        job.state, job.detail = state, detail or job.detail
        self._on_end(job)
        if state in TROUBLE:
            for later in self.legs[job.move.vmid]:
                if later.state == PENDING:
                    self.end(later, SKIPPED, f"its move to {job.move.target} was not made")

    def write_off(self, job: Job, reason: str) -> None:
        for leg in self.legs[job.move.vmid]:
            leg.hopeless = True
        self.end(job, REFUSED, reason)

    def give_up(self, state: str, detail: str, committed_too: bool = True) -> None:
        for job in self.pending():
            if job.state == PENDING and (committed_too or not job.committed):
                self.end(job, state, detail)

    def reconcile(self, guests: Mapping[int, Guest]) -> list[Job]:
        """End the moves that events have overtaken, and return those that are already under way."""
        under_way = []
        for vmid in self.legs:
            job, guest = self.current(vmid), guests.get(vmid)
            if job is None or job.state != PENDING:
                continue
            if guest is None:
                self.write_off(job, "it no longer exists")
            elif guest.status != "unknown" and (guest.name, guest.type) != (job.move.name, job.move.type):
                self.write_off(job, f"that VMID is now the {guest.type} {guest.name}")
            else:
                under_way += self._catch_up(guest, guests)
        return under_way

    def _catch_up(self, guest: Guest, guests: Mapping[int, Guest]) -> list[Job]:
        legs = [job for job in self.legs[guest.vmid] if job.state == PENDING]
        made = max((number for number, job in enumerate(legs, 1) if job.move.target == guest.node), default=0)
        if made > 1 and guest.node == legs[0].move.source and self._has_way_to_make(legs, guests):
            made = 0
        if made and in_transit(guest) and guest.migrating_to is None:
            # It has arrived, but its task may yet fail.
            made -= 1
        for job in legs[:made]:
            self.end(job, ALREADY_THERE)
        for job in legs[made : made + 1]:
            if job.move.target == guest.node or (job.move.source, job.move.target) == (guest.node, guest.migrating_to):
                return [job]
            if job.move.source != guest.node:
                self.write_off(job, f"it is no longer on {job.move.source}")
        return []

    def _has_way_to_make(self, legs: list[Job], guests: Mapping[int, Guest]) -> bool:
        """A guest that steps aside and returns is at home both before and after. The moves between tell which."""
        waves = range(legs[0].move.wave, legs[-1].move.wave + 1)
        for job in self.jobs:
            route, guest = self.legs[job.move.vmid], guests.get(job.move.vmid)
            round_trip = route[0].move.source == route[-1].move.target
            if job.move.wave in waves and not round_trip and guest and guest.node == job.move.source:
                return True
        return False
