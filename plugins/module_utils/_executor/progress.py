"""The lines that a run prints as it goes."""

from __future__ import annotations

import math
from collections.abc import Callable

from .._model.cluster import Guest
from .._planner.constraints.layout import name_some
from .agenda import ALREADY_THERE, POSTPONED, Job
from .flight import Flight
from .wording import format_seconds, manner

# A log that is silent for longer looks like a hung job.
HEARTBEAT = 60


class Progress:
    def __init__(self, total: int, clock: Callable[[], float], say: Callable[[str], None]) -> None:
        self._total, self._clock, self._say = total, clock, say
        self._ended = 0
        self._last_spoke = self._last_waited = -math.inf

    def started(self, job: Job, guest: Guest) -> None:
        self._line(f"moving {job.route} ({manner(guest)})", job.detail)

    def ended(self, job: Job) -> None:
        self._ended += 1
        if job.state not in (ALREADY_THERE, POSTPONED):
            took = "" if job.seconds is None else f" after {format_seconds(job.seconds)}"
            self._line(f"{job.state} {job.route}{took}", job.detail)

    def heartbeat(self, flights: list[Flight]) -> None:
        now = self._clock()
        if now - self._last_spoke >= HEARTBEAT:
            moving = [f"{flight.job.label} for {format_seconds(now - flight.started)}" for flight in flights]
            self._line(f"still moving {name_some(moving)}")

    def waiting(self, text: str) -> None:
        if self._clock() - self._last_waited >= HEARTBEAT:
            self._last_waited = self._clock()
            self._line(text)

    def _line(self, text: str, detail: str = "") -> None:
        self._last_spoke = self._clock()
        count = f"[{self._ended}/{self._total}] " if self._total else ""
        self._say(count + text + (f": {detail}" if detail else ""))
