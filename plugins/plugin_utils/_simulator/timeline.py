"""Simulated time: events in order, and transfers that share the nodes' links."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Union


@dataclass(eq=False)
class Transfer:
    source: str
    target: str
    size: float
    remaining: float
    limit: float = math.inf
    rate: float = 0.0


# A process yields seconds to wait, or a transfer to wait for.
Process = Generator[Union[float, Transfer], None, None]


class Timeline:
    """`speed` shortens every delay. The clock itself keeps its pace, so timestamps agree with the client's."""

    def __init__(self, now: float, speed: float, bandwidth: Callable[[str], float]) -> None:
        self.now = self._origin = now
        self.speed = speed
        self._bandwidth = bandwidth
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._transfers: dict[Transfer, Process] = {}

    def at(self, moment: float, action: Callable[[], object]) -> None:
        if moment != math.inf:
            heapq.heappush(self._events, (max(moment, self.now), next(self._order), action))

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        self.at(self.now + seconds / self.speed, action)

    def until_tick(self, period: float, phase: float = 0.0) -> float:
        """Seconds until a daemon with this period next wakes. Never zero, so that a cycle cannot repeat at once."""
        wait = period - ((self.now - self._origin) * self.speed - phase) % period
        return wait if wait > period / 100 else wait + period

    def run(self, process: Process) -> None:
        step = next(process, None)
        if isinstance(step, Transfer):
            self._transfers[step] = process
            self._share_links()
        elif step is not None:
            self.after(step, lambda: self.run(process))

    def cancel(self, process: Process) -> None:
        process.close()
        self._transfers = {transfer: owner for transfer, owner in self._transfers.items() if owner is not process}
        self._share_links()

    def next_moment(self) -> float:
        ends = (self._end_of(transfer) for transfer in self._transfers)
        return min(self._events[0][0] if self._events else math.inf, min(ends, default=math.inf))

    def advance_to(self, moment: float) -> None:
        while (due := self.next_moment()) <= moment:
            done = next((transfer for transfer in self._transfers if self._end_of(transfer) <= due), None)
            self._pass_time(due)
            if done:
                process = self._transfers.pop(done)
                self._share_links()
                self.run(process)
            else:
                heapq.heappop(self._events)[2]()
        self._pass_time(moment)

    def _end_of(self, transfer: Transfer) -> float:
        return self.now + max(transfer.remaining, 0) / (transfer.rate * self.speed)

    def _pass_time(self, moment: float) -> None:
        if moment > self.now:
            for transfer in self._transfers:
                transfer.remaining -= transfer.rate * self.speed * (moment - self.now)
            self.now = moment

    def _share_links(self) -> None:
        """Max-min fair rates on full-duplex links, which is about what TCP settles on."""
        rising = list(self._transfers)
        free: dict[tuple[str, str], float] = {}
        while rising:
            users: dict[tuple[str, str], list[Transfer]] = {}
            for transfer in rising:
                for link in _links(transfer):
                    free.setdefault(link, self._bandwidth(link[1]))
                    users.setdefault(link, []).append(transfer)
            bottlenecks = [(free[link] / len(group), group) for link, group in users.items()]
            bottlenecks += [(transfer.limit, [transfer]) for transfer in rising]
            rate, group = min(bottlenecks, key=lambda bottleneck: bottleneck[0])
            for transfer in group:
                transfer.rate = rate
                rising.remove(transfer)
                for link in _links(transfer):
                    free[link] -= rate


def _links(transfer: Transfer) -> tuple[tuple[str, str], ...]:
    return ("out", transfer.source), ("in", transfer.target)
