"""How many guests of one shape can be added while any one node may still fail.

The new guests are all alike, so a node's room is a number of slots. Each failure's running guests are placed so that
all failures draw on the same few roomy nodes. The slots that no failure touches can be filled, as long as each
failure leaves as many slots in all as there are new guests.
"""

from __future__ import annotations

import numpy as np

from ..constraints.capacity import MEMORY
from ..constraints.layout import ROUNDING, Layout
from ..fitting.failover import FailoverCheck
from ..fitting.outages import Outage, place_side_by_side, units_on
from ..fitting.packing import lifted, pack
from ..fitting.strategies import Tight

# Up to this many nodes, each of them is tried as the first of the reserve.
_FEW_NODES = 8


def slots(layout: Layout, probe: int) -> np.ndarray:
    """How many of a unit each dimension of each node has room for."""
    takes = layout.model.takes[probe]
    each = (layout.room_for(probe) + ROUNDING) / np.maximum(takes, ROUNDING)
    return np.where(takes > 0, np.maximum(each, 0), np.inf)


def room_with_failover(check: FailoverCheck, counts: np.ndarray, total: int) -> np.ndarray | None:
    """A number for each node, within `counts` and `total`, or None where failover is not proven as it is.

    The last guest of the check's cluster is a new one of the shape, to which no rule among guests applies.
    """
    layout, model = check.start, check.model
    probe, outages = int(model.unit_of[-1]), check.single_outages()
    left = _slots_after(layout, outages, probe)
    if left is None:
        return None
    stranded = model.allowed[probe].sum() < 2
    if stranded and not check.has_stranded:
        return np.zeros_like(counts)
    dead = np.array([outage.dead for outage in outages])[:, None]
    # For each failure and way: what each node may hold, and how many new guests can run in all.
    caps = np.where(dead, counts, np.minimum(left, counts))
    sums = np.minimum(total, np.inf if stranded else (left * (model.allowed[probe] & ~dead)).sum(axis=2))
    cap, most = _best_ways(caps, np.broadcast_to(sums, caps.shape[:2]).astype(float))
    # What is over comes off the roomiest nodes, which are the reserve.
    order = np.argsort(counts, kind="stable")
    cap[order] = np.diff(np.minimum(np.cumsum(cap[order]), most), prepend=0)
    return cap.astype(np.int64)


def _slots_after(layout: Layout, outages: list[Outage], probe: int) -> np.ndarray | None:
    """By failure, way and node. A way that does not work is replaced by one that does."""
    model, found = layout.model, []
    size = model.takes[probe, MEMORY]
    by_room = np.argsort(np.argsort(-layout.room[:, MEMORY], kind="stable")) / len(model.nodes)
    ranks = [by_room]
    if len(model.nodes) <= _FEW_NODES:
        ranks += [np.where(first, 0, (by_room + 1) / 2) for first in np.eye(len(by_room), dtype=bool)]
    # A way has an order of nodes, from 0 up to 1, and may put first that few slots are lost. The last packs tightly.
    order, thrifty = np.repeat([*ranks, by_room], 2, axis=0)[:-1], np.arange(2 * len(ranks) + 1) % 2

    def score(spare: np.ndarray, needed: np.ndarray, rows: np.ndarray) -> np.ndarray:
        lost, over = spare // size - (spare - needed) // size, (spare - needed) % size / size
        way = rows % len(order)
        scores = np.where(lost == 0, over - 1, order[way] + lost * thrifty[way, None])
        return np.where(way[:, None] == len(order) - 1, spare, scores)

    for some, fits, stack in place_side_by_side(layout, outages, score, len(order)):
        left = np.floor(slots(stack, probe).min(axis=-1)).reshape(len(some), len(order), -1)
        for outage, worked, ways in zip(some, fits.reshape(len(some), -1), left):
            if worked.any():
                ways[~worked] = ways[worked.argmax()]
                continue
            packing = pack(
                lifted(layout, units_on(layout, outage.dead)), outage.units, Tight(model), usable=outage.usable
            )
            if packing.left_out:
                return None
            ways[:] = np.floor(slots(packing.layout, probe).min(axis=-1))
        found.append(left)
    return np.concatenate(found)


def _best_ways(caps: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, float]:
    """Start from each way for all failures at once, and let one failure after another change to a better way."""
    starts = np.arange(caps.shape[1])
    chosen_caps, chosen_sums = caps.copy(), sums.copy()
    for failure in range(len(caps)):
        chosen_caps[failure], chosen_sums[failure] = np.inf, np.inf
        # By start and by this failure's way.
        totals = np.minimum(chosen_caps.min(axis=0)[:, None], caps[failure]).sum(axis=2)
        totals = np.minimum(totals, np.minimum(chosen_sums.min(axis=0)[:, None], sums[failure]))
        ways = (totals + np.eye(len(starts)) / 2).argmax(axis=1)
        chosen_caps[failure], chosen_sums[failure] = caps[failure, ways], sums[failure, ways]
    best = totals[starts, ways].argmax()
    return chosen_caps[:, best].min(axis=0), float(totals[best, ways[best]])
