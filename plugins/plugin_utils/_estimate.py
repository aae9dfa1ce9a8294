"""How long a plan may take, with each node in one move at a time, as migrate runs it by default."""

from __future__ import annotations

import heapq
from collections import defaultdict

from ..module_utils._model.plan import Move
from ._wording import copied_memory

PARALLEL_MOVES = 8
SETUP_SECONDS = 5
RESTART_SECONDS = 15


def timetable(moves: list[Move], bandwidth: int) -> list[tuple[float, float]]:
    """When each move starts and ends, in seconds. `bandwidth` is bytes a second."""
    slots = [0.0] * PARALLEL_MOVES
    free_at: dict[str, float] = defaultdict(float)
    times = []
    for move in moves:
        start = max(heapq.heappop(slots), free_at[move.source], free_at[move.target])
        fixed = SETUP_SECONDS + RESTART_SECONDS * (move.mode == "restart")
        end = start + fixed + (copied_memory(move) + move.disk) / bandwidth
        free_at[move.source] = free_at[move.target] = end
        heapq.heappush(slots, end)
        times.append((start, end))
    return times


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
