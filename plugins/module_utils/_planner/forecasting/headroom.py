"""How many more guests of one shape fit, and what runs out first."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ..._model.cluster import Cluster
from ..._model.policy import Policy
from ..._sizes import GIB, MIB
from ..constraints.layout import Layout
from ..constraints.model import Model
from ..fitting.failover import FailoverCheck
from ..placing.batch import Batch, shared_room
from ..placing.wishes import Wish
from .reserve import room_with_failover, slots

_LIMIT_NAMES = {"vcpus": "vcpu_ratio", "cpu": "cpu_ceiling", "guests": "coschedule"}


def typical_shape(cluster: Cluster) -> Wish:
    """The median running guest, or a small one where none runs."""
    shapes = sorted((guest.memory, round(guest.cpus)) for guest in cluster.guests if guest.running and guest.memory)
    return Wish(["typical"], *(shapes[len(shapes) // 2] if shapes else (4 * GIB, 2)))


def headroom(cluster: Cluster, policy: Policy, shape: Wish, with_failover: bool) -> dict[str, Any]:
    """Running guests stay where they are. Soft rules give way, as they would in a placement."""
    # No real guest's name has a space.
    batch = Batch(cluster, policy, [replace(shape, names=[f"new {shape.names[0]}"])])
    model = Model(batch.cluster, batch.placing_policy).lenient()
    counts, limits = _by_node(Layout(model))
    _heed_each_other(model, counts, limits)
    total, limit = int(counts.sum()), _commonest(limits, counts, model.open)
    for name, room in shared_room(cluster, policy).items():
        if (size := sum(size for storage, size in shape.disks if storage == name)) and room // size < total:
            total, limit = int(room // size), f"storage {name}"
    safe = None
    if with_failover and model.open.any() and not _linked(model):
        safe = room_with_failover(FailoverCheck(batch.cluster, batch.policy), counts, total)
    by_node = zip(model.nodes, counts.tolist(), [None] * len(counts) if safe is None else safe.tolist(), limits)
    return {
        "shape": shape.names[0],
        "memory": shape.memory // MIB,
        "cpus": shape.cpus,
        "fits": total,
        "fits_with_failover": None if safe is None else int(safe.sum()),
        "runs_out": limit,
        "nodes": {
            node.name: {"fits": count, "fits_with_failover": kept, "runs_out": why}
            for node, count, kept, why in by_node
        },
    }


def _linked(model: Model) -> bool:
    """Whether a rule ties the probe to other guests, so that its copies are more than a matter of room."""
    probe = len(model.guests) - 1
    kinds = ("apart", "together", "coschedule")
    return any(rule.type in kinds and probe in (*rule.guests, *(rule.from_guests or ())) for rule in model.rules)


def _by_node(layout: Layout) -> tuple[np.ndarray, list[str]]:
    model, probe = layout.model, int(layout.model.unit_of[-1])
    each = slots(layout, probe)
    counts = np.floor(np.minimum(each.min(axis=1), 10**9)).astype(np.int64) * layout.targets(probe)
    limits = [_LIMIT_NAMES.get(model.dimensions[index], model.dimensions[index]) for index in each.argmin(axis=1)]
    for node in np.flatnonzero((counts == 0) & ((each.min(axis=1) >= 1) | ~model.allowed[probe])).tolist():
        limits[node] = " and ".join(model.why_tied(probe) or layout.why_not(probe, node))
    return counts, limits


def _heed_each_other(model: Model, counts: np.ndarray, limits: list[str]) -> None:
    """Cut the counts where a rule selects the shape, and so holds among the new guests themselves."""
    probe = len(model.guests) - 1
    rules = [rule for rule in model.rules if probe in rule.guests]
    apart = [rule for rule in rules if rule.type == "apart" and rule.from_guests is None]
    together = [rule for rule in rules if rule.type == "together"]
    taken: set[tuple[int, int]] = set()
    for node in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        domains = [(number, rule.domains[node] if rule.domains else node) for number, rule in enumerate(apart)]
        if clash := [apart[number] for number, domain in domains if (number, domain) in taken]:
            counts[node], limits[node] = 0, clash[0].name
            continue
        taken.update(domains)
        if apart and counts[node] > 1:
            counts[node], limits[node] = 1, apart[0].name
    if together:
        for node in np.argsort(-counts, kind="stable")[1 : np.count_nonzero(counts)].tolist():
            counts[node], limits[node] = 0, together[0].name


def _commonest(limits: list[str], counts: np.ndarray, is_open: np.ndarray) -> str:
    """What stops the nodes that take guests, or the open ones where none does."""
    among = counts > 0 if counts.any() else is_open if is_open.any() else ~is_open
    return Counter(limits[node] for node in np.flatnonzero(among).tolist()).most_common(1)[0][0]
