"""How many more guests of one shape fit, and what runs out first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._model.cluster import Cluster
from .._model.policy import Policy
from .._model.resources import MAX_GUESTS
from .._sizes import GIB, MIB
from .batch import Batch, shared_room
from .capacity import MEMORY
from .failover import FailoverCheck
from .layout import ROUNDING, Layout
from .model import NOWHERE, Model
from .packing import GREEDY
from .wishes import Wish

_LIMIT_NAMES = {"vcpus": "vcpu_ratio", "cpu": "cpu_ceiling", "guests": "coschedule"}


def typical_shape(cluster: Cluster) -> Wish:
    """The median running guest, or a small one where none runs."""
    shapes = sorted((guest.memory, round(guest.cpus)) for guest in cluster.guests if guest.running and guest.memory)
    return Wish(["typical"], *(shapes[len(shapes) // 2] if shapes else (4 * GIB, 2)))


def headroom(cluster: Cluster, policy: Policy, shape: Wish, with_failover: bool) -> dict[str, Any]:
    """Running guests stay where they are. Soft rules give way, as they would in a placement."""
    batch = _probes(cluster, policy, shape, 1)
    model = Model(batch.cluster, batch.placing_policy).lenient()
    layout = Layout(model)
    counts, limits = _by_node(layout)
    _heed_each_other(model, counts, limits)
    total, limit = int(counts.sum()), _commonest(limits, counts, model.open)
    for name, room in shared_room(cluster, policy).items():
        if (size := sum(size for storage, size in shape.disks if storage == name)) and room // size < total:
            total, limit = int(room // size), f"storage {name}"
    return {
        "shape": shape.names[0],
        "memory": shape.memory // MIB,
        "cpus": shape.cpus,
        "fits": total,
        "fits_with_failover": _with_failover(cluster, policy, shape, layout, counts, total) if with_failover else None,
        "runs_out": limit,
        "nodes": {
            node.name: {"fits": int(count), "runs_out": why} for node, count, why in zip(model.nodes, counts, limits)
        },
    }


def _probes(cluster: Cluster, policy: Policy, shape: Wish, count: int) -> Batch:
    # No real guest's name has a space.
    names = [f"{shape.names[0]} #{number}" for number in range(count)]
    return Batch(cluster, policy, [replace(shape, names=names, vmid=None)])


def _by_node(layout: Layout) -> tuple[np.ndarray, list[str]]:
    model, probe = layout.model, int(layout.model.unit_of[-1])
    takes = model.takes[probe]
    each = np.where(takes > 0, (layout.room_for(probe) + ROUNDING) / np.maximum(takes, ROUNDING), np.inf)
    counts = np.floor(np.clip(each.min(axis=1), 0, 10**9)).astype(np.int64) * layout.targets(probe)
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


def _with_failover(
    cluster: Cluster, policy: Policy, shape: Wish, layout: Layout, counts: np.ndarray, total: int
) -> int | None:
    """The most for which a layout is found that is proven to survive any one node's failure."""
    model = layout.model
    room = np.maximum(layout.room[:, MEMORY], 0) * model.open
    if total > MAX_GUESTS:
        return None
    batch = _probes(cluster, policy, shape, total)
    check = FailoverCheck(batch.cluster, batch.policy)
    if not total or not check.proven():
        return 0
    # Guests that must be together are one unit, which cannot be placed in part.
    if len(check.model.members(int(check.model.unit_of[-1]))) > 1:
        return None
    best = 0
    for order in _filling_orders(room, counts, shape.memory / GIB):

        def survives(count: int, order: np.ndarray = order) -> bool:
            nodes = np.concatenate([check.model.guest_homes[: batch.first_new], order[:total]])
            nodes[batch.first_new + count :] = NOWHERE
            return check.weak_node(nodes, GREEDY) is None

        best = _largest(survives, best, total)
    return best


def _filling_orders(room: np.ndarray, counts: np.ndarray, size: float) -> list[np.ndarray]:
    """Each lists a node for one guest after another. They leave what room there is on all nodes, or on a few."""
    nodes = np.repeat(np.arange(len(counts)), counts)
    # How many more would fit on the node after each guest.
    after = np.repeat(np.cumsum(counts), counts) - np.arange(len(nodes)) - 1
    left = (room - counts * size)[nodes] + after * size
    rank = np.argsort(np.argsort(-room, kind="stable"))[nodes]
    return [nodes[np.lexsort((-left, -(rank // few)))] for few in (len(counts), 4)[: 1 + (len(counts) > 4)]]


def _largest(holds: Callable[[int], bool], low: int, high: int) -> int:
    """The largest number up to `high` that is found to hold. `low` is known to."""
    if low and (low == high or not holds(low + 1)):
        return low
    low += bool(low)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if holds(middle) else (low, middle - 1)
    return low
