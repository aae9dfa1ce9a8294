"""Say which new guests cannot be placed, and what each node lacks."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ..._errors import EvenkeelError
from ..._sizes import format_size
from ..constraints.layout import Layout, name_some
from ..constraints.model import NOWHERE
from ..fitting.packing import QUICK, Packing, make_room
from .batch import Batch, shared_room

NAMED = 50
# Kinds of guest for which every node is asked, and those of them that the message spells out.
MOST_EXPLAINED = 20
MOST_IN_MESSAGE = 5


def refusal(packing: Packing, made_room: bool) -> EvenkeelError:
    layout, model = packing.layout, packing.layout.model
    names = [guest.name for unit in packing.left_out for guest in model.guests_of(unit)]
    alike: dict[tuple[bytes, ...], list[int]] = {}
    for unit in packing.left_out:
        tables = model.takes, model.allowed, model.marks.avoids, model.marks.seeks, model.marks.crowd_limit
        alike.setdefault(tuple(table[unit].tobytes() for table in tables), []).append(unit)
    reasons = [_explain(layout, units) for units in list(alike.values())[:MOST_EXPLAINED]]
    if packing.impossible:
        verdict = "proven impossible " + ("even by moving other guests" if made_room else "as the cluster stands")
    else:
        verdict = "no placement was found, though one may exist"
    sentences = [f"Cannot place {name_some(names, NAMED)}: {verdict}."]
    if (layout.where != model.home).any():
        sentences.append("With the rest of the batch placed:")
    sentences += [f"{name_some(each['guests'])}: {each['reason']}." for each in reasons[:MOST_IN_MESSAGE]]
    if not made_room and not make_room(packing, np.flatnonzero(model.home == NOWHERE), QUICK).left_out:
        sentences.append("Moving other guests would let them fit: set make_room for that plan.")
    return EvenkeelError(" ".join(sentences), unplaced=names, proven=packing.impossible, reasons=reasons)


def _explain(layout: Layout, units: list[int]) -> dict[str, Any]:
    model, unit = layout.model, units[0]
    tied = model.why_tied(unit)
    return {
        "guests": [guest.name for each in units for guest in model.guests_of(each)],
        "reason": layout.why_stuck(unit),
        "nodes": {node.name: tied or layout.why_not(unit, index) for index, node in enumerate(model.nodes)},
    }


def check_shared_storage(batch: Batch) -> None:
    """Shared storage is the one limit that no choice of nodes changes."""
    room = shared_room(batch.cluster, batch.policy)
    needed: Counter[str] = Counter()
    past: dict[str, dict[str, None]] = {}
    for guest in batch.cluster.guests[batch.first_new :]:
        for disk in guest.disks:
            needed[disk.storage] += disk.size
            if disk.size and needed[disk.storage] > room.get(disk.storage, float("inf")):
                past.setdefault(disk.storage, {})[guest.name] = None
    if not past:
        return
    reasons = [
        {
            "guests": list(guests),
            "reason": f"the shared storage {name} lacks {format_size(needed[name] - room[name])} below storage_ceiling",
            "nodes": {},
        }
        for name, guests in past.items()
    ]
    names = list({name: None for guests in past.values() for name in guests})
    causes = "; ".join(str(each["reason"]) for each in reasons)
    message = f"Cannot place {name_some(names, NAMED)}: proven impossible, since {causes}."
    raise EvenkeelError(message, unplaced=names, proven=True, reasons=reasons)
