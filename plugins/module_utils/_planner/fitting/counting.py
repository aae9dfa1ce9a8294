"""Proofs by counting that some units can or cannot all be placed. They are quick at any size, but miss some cases."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from ..constraints.capacity import GUESTS
from ..constraints.layout import ROUNDING, Layout
from ..constraints.model import NOWHERE

_MOST_SIZES_TRIED = 64


def exceeds_room(base: Layout, units: np.ndarray, usable: np.ndarray, before: Layout | None = None) -> bool:
    """The units are lifted in `base`. A node may stay as full as it was `before`."""
    model = base.model
    rooms = base.room if before is None else np.maximum(base.room, (before.load - base.load)[:-1])
    rooms[:, GUESTS] = np.inf if before else base.crowd_limits() - base.load[:-1, GUESTS]
    at_home = (model.home[units] != NOWHERE) & usable[model.home[units]]
    needs = np.where(at_home[:, None], model.frees[units], model.takes[units])
    for need, room in zip(needs.T, np.maximum(rooms[usable], 0).T + 1e3 * ROUNDING):
        if not np.isfinite(room).all() or not need.any():
            continue
        # Cut into pieces of any one size, the units cannot make more pieces than the nodes do.
        sizes = np.unique(need[need > 0])
        sizes = sizes[:: -(-len(sizes) // _MOST_SIZES_TRIED), None]
        if need.sum() > room.sum() or (np.floor(need / sizes).sum(axis=1) > np.floor(room / sizes).sum(axis=1)).any():
            return True
    # What was there before may break rules.
    return before is None and (_too_crowded(base, units, usable) or _too_few_domains(base, units, usable))


def in_doubt(layout: Layout, units: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Of units that are off the usable nodes, those to find a place for. The rest are then sure of one.

    A node refuses a unit that no rule binds only once it has less room than the largest unit needs. So if the nodes
    can take the weight of all units and each keep that much room, one of them will always say yes.
    """
    model = layout.model
    needs, rooms = np.maximum(model.takes[units], model.frees[units]), layout.room[usable]
    limited = needs.any(axis=0) & np.isfinite(rooms).any(axis=0)
    if model.marks.crowd_marks or not limited.any():
        return units
    needs, rooms = needs[:, limited], rooms[:, limited]
    # Any scale keeps the proof. This one lets the scarcest dimension decide.
    scale = np.maximum(np.minimum(rooms, needs.sum(axis=0)).clip(0).sum(axis=0), ROUNDING)
    absorbed = ((rooms - needs.max(axis=0)) / scale).min(axis=1).clip(0).sum()
    if absorbed < (needs / scale).max(axis=1).sum():
        return units
    return units[model.marks.carries[units].any(axis=1) | ~model.allowed[units][:, usable].all(axis=1)]


def _too_crowded(base: Layout, units: np.ndarray, usable: np.ndarray) -> bool:
    heads, limits = base.model.takes[units, GUESTS], base.model.marks.crowd_limit[units]
    for limit in set(limits.tolist()):
        places = np.minimum(base.crowd_limits(), limit) - base.load[:-1, GUESTS]
        if heads[limits <= limit].sum() > np.maximum(places[usable], 0).sum():
            return True
    # A guest that allows n in all takes up an nth of a node, and any guest takes up something.
    return bool((heads / np.minimum(limits, len(base.model.guests))).sum() > usable.sum() + 1e-9)


def _too_few_domains(base: Layout, units: np.ndarray, usable: np.ndarray) -> bool:
    """A failure domain holds only one of the units that both carry and avoid a mark."""
    model, marks = base.model, base.model.marks
    rows, columns = np.nonzero((marks.avoids[units] > 0) & (marks.avoided_in_self[units] > 0))
    rivals = defaultdict(list)
    for unit, mark in zip(units[rows].tolist(), marks.avoids[units[rows], columns].tolist()):
        rivals[mark].append(unit)
    for mark, some in rivals.items():
        possible = model.allowed[some] | (model.home[some, None] == np.arange(len(usable)))
        free = possible.any(axis=0) & usable & (base.seen[mark, :-1] == 0)
        if len(some) > len(set(marks.domains[mark, :-1][free].tolist())):
            return True
    return False
