"""Place units one after another, asking the layout about many of them at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..constraints.capacity import GUESTS
from ..constraints.layout import ROUNDING, Layout
from ..constraints.model import NOWHERE, Model
from .strategies import Strategy

BATCH = 256


def hardest_first(model: Model, units: np.ndarray, strategy: Strategy, usable: np.ndarray) -> np.ndarray:
    """Those with one place to go, then those that limit their neighbours, then by choice of nodes and by size."""
    choices = np.where(model.marks.seeks[units].any(axis=1), 1, (model.allowed[units] & usable).sum(axis=1))
    return units[np.lexsort((-strategy.sizes[units], choices, model.marks.crowd_limit[units], choices > 1))]


def fill(layout: Layout, order: np.ndarray, strategy: Strategy, usable: np.ndarray) -> np.ndarray:
    """Move lifted units onto the usable nodes, and return those that found no place."""
    strategy.start(layout)
    for batch in _batches(layout.model, order):
        targets = _choose(layout, batch, strategy, usable)
        layout.move(batch[targets != NOWHERE], targets[targets != NOWHERE])
    return order[layout.where[order] == NOWHERE]


def _batches(model: Model, order: np.ndarray) -> Iterator[np.ndarray]:
    """No rule links two units of a batch, so the layout's answers hold throughout it, room aside."""
    marks = model.marks
    for start in range(0, len(order), BATCH):
        window = order[start : start + BATCH]
        watched = np.hstack([marks.avoids[window], marks.seeks[window]])
        rounds = np.zeros(len(window), int)
        next_round: dict[int, int] = defaultdict(int)
        for position in np.flatnonzero(watched.any(axis=1)).tolist():
            rounds[position] = turn = max(next_round[mark] for mark in watched[position].tolist() if mark)
            for mark in marks.carries[window[position]].tolist():
                next_round[mark] = max(next_round[mark], turn + 1)
        yield from (window[rounds == turn] for turn in range(rounds.max() + 1))


def _choose(layout: Layout, batch: np.ndarray, strategy: Strategy, usable: np.ndarray) -> np.ndarray:
    model = layout.model
    barred = np.where(layout.admits(batch[:, None], np.arange(len(usable))) & usable, 0, np.inf)
    # What the batch itself uses up is counted here, as the layout learns of it only afterwards.
    room, most_heads = layout.room, np.minimum(layout.crowd_limits(), len(model.guests))
    room[:, GUESTS] = most_heads - layout.load[:-1, GUESTS]
    room = np.maximum(room, 0) + ROUNDING
    targets, rooms, limits = [], list(room), model.marks.crowd_limit[batch].tolist()
    for unit, need, limit, bars in zip(batch.tolist(), model.takes[batch], limits, barred):
        scores = strategy.scores(unit) + bars
        if limit < np.inf:
            scores[most_heads - room[:, GUESTS] + need[GUESTS] > limit] = np.inf
        node = int(scores.argmin())
        if True in (need > rooms[node]).tolist():
            scores[(need > room).any(axis=1)] = np.inf
            node = int(scores.argmin())
        if scores[node] == np.inf:
            targets.append(NOWHERE)
            continue
        rooms[node] -= need
        if limit < most_heads[node]:
            room[node, GUESTS] -= most_heads[node] - limit
            most_heads[node] = limit
        strategy.add(unit, node)
        targets.append(node)
    return np.array(targets)
