"""How long a plan may take, with each node in one move at a time, as migrate runs it by default."""

from __future__ import annotations

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable

from ..module_utils._model.plan import Move
from ._wording import copied_memory

PARALLEL_MOVES = 8
SETUP_SECONDS = 5
RESTART_SECONDS = 15


def timetable(moves: list[Move], bandwidth: int) -> list[tuple[float, float]]:
    """When each move starts and ends, in seconds. `bandwidth` is bytes a second."""
    queues: dict[str, deque[int]] = defaultdict(deque)
    for index, move in enumerate(moves):
        for node in {move.source, move.target}:
            queues[node].append(index)

    def next_on(nodes: Iterable[str]) -> set[int]:
        heads = {queues[node][0] for node in nodes if queues[node]}
        return {head for head in heads if queues[moves[head].source][0] == queues[moves[head].target][0]}

    times, now = [(0.0, 0.0)] * len(moves), 0.0
    ready = sorted(next_on(queues))
    running: list[tuple[float, int]] = []
    while ready or running:
        while ready and len(running) < PARALLEL_MOVES:
            index = heapq.heappop(ready)
            times[index] = now, now + _seconds(moves[index], bandwidth)
            heapq.heappush(running, (times[index][1], index))
        now, index = heapq.heappop(running)
        freed = {moves[index].source, moves[index].target}
        for node in freed:
            queues[node].popleft()
        for index in next_on(freed):
            heapq.heappush(ready, index)
    return times


def _seconds(move: Move, bandwidth: int) -> float:
    return SETUP_SECONDS + RESTART_SECONDS * (move.mode == "restart") + (copied_memory(move) + move.disk) / bandwidth


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
