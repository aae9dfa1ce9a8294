"""How many guests of one shape can be added while any one node may still fail.

The new guests are all alike, so a node's room is a number of slots. Each failure's running guests are placed so that
all failures draw on the same few roomy nodes. The slots that no failure touches can be filled, as long as each
failure leaves as many slots in all as there are new guests.
"""

from __future__ import annotations

import numpy as np

from .capacity import MEMORY
from .failover import FailoverCheck
from .layout import ROUNDING, Layout
from .outages import Outage, place_side_by_side, units_on
from .packing import lifted, pack
from .strategies import Tight

# Ways to place a failure's guests: on the roomiest node that fits, where it costs the fewest slots, and tightly.
_WAYS = 3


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
    cap, most = _best_ways(caps, np.broadcast_to(sums, caps.shape[:2]))
    # What is over comes off the roomiest nodes, which are the reserve.
    order = np.argsort(counts, kind="stable")
    cap[order] = np.diff(np.minimum(np.cumsum(cap[order]), most), prepend=0)
    return cap.astype(np.int64)


def _slots_after(layout: Layout, outages: list[Outage], probe: int) -> np.ndarray | None:
    """By failure, way and node. A way that does not work is replaced by one that does."""
    model, found = layout.model, []
    size = model.takes[probe, MEMORY]
    # From 0 for the roomiest node up to 1.
    rank = np.argsort(np.argsort(-layout.room[:, MEMORY], kind="stable")) / len(model.nodes)

    def score(spare: np.ndarray, needed: np.ndarray, rows: np.ndarray) -> np.ndarray:
        lost, over = spare // size - (spare - needed) // size, (spare - needed) % size / size
        way = rows[:, None] % _WAYS
        return np.where(way == 2, spare, np.where(lost == 0, over - 1, rank + lost * way))

    for some, fits, stack in place_side_by_side(layout, outages, score, _WAYS):
        left = np.floor(slots(stack, probe).min(axis=-1)).reshape(len(some), _WAYS, -1)
        for outage, worked, ways in zip(some, fits.reshape(-1, _WAYS), left):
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
    """Start from each way for all failures, then let each failure change its way while that helps."""
    failures, best = np.arange(len(caps)), (caps[0, 0] * 0, -1.0)
    for start in range(_WAYS):
        chosen = np.full(len(caps), start)
        for failure in failures.tolist():
            others = failures != failure
            cap = np.minimum(caps[failure], caps[failures, chosen][others].min(axis=0, initial=np.inf))
            most = np.minimum(sums[failure], sums[failures, chosen][others].min(initial=np.inf))
            fits = np.minimum(cap.sum(axis=1), most)
            chosen[failure] = way = int(np.argmax(fits + 0.5 * (np.arange(_WAYS) == start)))
            if fits[way] > best[1]:
                best = cap[way], float(fits[way])
    return best
