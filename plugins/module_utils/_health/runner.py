"""Run checks, each with its own deadline and all within one budget.

Checks run in order in one worker. Only when a slow one would leave the rest too little time does another worker
take them over, so any number of hung checks fits the budget.
"""

from __future__ import annotations

import select
import time

from .host import Host
from .worker import FAIL, WARN, Worker, is_alive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .checks.catalog import Check

    Result = dict[str, Any]
    # The processes that outlived a check's deadline, by the check's name.
    Stuck = dict[str, list[str]]

_SECONDS_TO_DIE = 0.5


def run_checks(checks: list[Check], budget: float, stuck: Stuck, root: str = "") -> tuple[list[Result], Stuck]:
    """Return each check's result, and what may still be stuck. A check is not tried again until that has ended."""
    units = tuple(dict.fromkeys(check.options["unit"] for check in checks if check.type == "systemd"))
    run = _Run(checks, budget, Host(root, units), _still_alive(stuck))
    earlier = set(run.stuck)
    run.finish()
    grace = time.monotonic() + _SECONDS_TO_DIE
    while (alive := _still_alive(run.stuck)).keys() - earlier and time.monotonic() < grace:
        time.sleep(0.01)
    return [run.results[index] for index in range(len(checks))], alive


def _still_alive(stuck: Stuck) -> Stuck:
    return {name: alive for name, processes in stuck.items() if (alive := list(filter(is_alive, processes)))}


def _latest_starts(checks: list[Check], end: float, budget: float) -> list[float]:
    """When each must start for its deadline, and all later ones, to fit. The gaps let quick checks share a worker."""
    gap = (budget - max(check.timeout for check in checks)) / len(checks) / 2
    starts, latest = [], end
    for check in reversed(checks):
        latest = min(latest - gap, end - check.timeout)
        starts.append(latest)
    return starts[::-1]


class _Run:
    def __init__(self, checks: list[Check], budget: float, host: Host, stuck: Stuck) -> None:
        self.results: dict[int, Result] = {}
        self.stuck = stuck
        self._checks = checks
        self._host = host
        self._next = 0
        self._busy: dict[int, Worker] = {}
        self._idle: list[Worker] = []
        self._due = [*_latest_starts(checks, time.monotonic() + budget, budget), float("inf")]

    def finish(self) -> None:
        while self._next < len(self._checks) or self._busy:
            due = self._due[self._next]
            if not self._busy or time.monotonic() >= due:
                self._start(self._next)
                self._next += 1
            else:
                self._wait(min(due, *(worker.deadline for worker in self._busy.values())))
        for worker in self._idle:
            worker.dismiss()

    def _start(self, index: int) -> None:
        check = self._checks[index]
        if check.name in self.stuck:
            pid = self.stuck[check.name][0].partition("@")[0]
            self._record(index, FAIL, f"still stuck since an earlier run, as pid {pid}", 0)
            return
        worker = self._idle.pop() if self._idle else Worker(self._checks, self._host)
        worker.start(index, check.timeout)
        self._busy[worker.answers] = worker

    def _wait(self, until: float) -> None:
        poll = select.poll()
        for descriptor in self._busy:
            poll.register(descriptor, select.POLLIN)
        ready = dict(poll.poll(max(0, until - time.monotonic()) * 1000))
        now = time.monotonic()
        for descriptor, worker in list(self._busy.items()):
            if descriptor not in ready and now < worker.deadline:
                continue
            del self._busy[descriptor]
            answer = worker.answer() if descriptor in ready else None
            if answer:
                self._idle.append(worker)
            else:
                check = self._checks[worker.index]
                self.stuck[check.name] = worker.kill()
                answer = FAIL, f"no answer in {check.timeout:g} s" if now >= worker.deadline else "its process died"
            self._record(worker.index, *answer, now - worker.started)

    def _record(self, index: int, status: str, message: str, seconds: float) -> None:
        check = self._checks[index]
        self.results[index] = {
            "name": check.name,
            "type": check.type,
            "status": WARN if status == FAIL and not check.holds else status,
            "message": message,
            "seconds": round(seconds, 4),
        }
