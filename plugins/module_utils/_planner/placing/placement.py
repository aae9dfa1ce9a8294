"""Choose a node for each new guest of a batch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster
from ..._model.plan import Plan
from ..._model.policy import Policy
from ..._sizes import count_of
from ..assembly import assemble_plan, describe_moves
from ..constraints.capacity import GUESTS, MEMORY
from ..constraints.compatibility import Purpose, ties
from ..constraints.layout import Layout, name_some
from ..constraints.model import NOWHERE, Model
from ..constraints.resources import Resource, measure
from ..fitting.counting import exceeds_room
from ..fitting.failover import FailoverCheck
from ..fitting.packing import QUICK, THOROUGH, Packing, make_room, pack
from ..fitting.strategies import Even, Strategy, Tight
from ..ordering import Schedule, order_moves
from .batch import Batch
from .refusal import check_shared_storage, refusal
from .wishes import Wish

STRATEGIES = ("memory", "used_memory", "cpu", "nics", "all", "pack")
_OTHER_NAMES = {"memcommit": "memory", "cpucommit": "cpu", "netcommit": "nics", "network": "nics"}
_NODE_COUNTS_TRIED = 3


@dataclass
class Placement:
    batch: Batch
    # The node of each wished-for name.
    nodes: dict[str, str]
    plan: Plan
    # Set where the batch would cost the cluster its proven failover.
    failover_warning: str | None


def read_strategy(name: str) -> str:
    typed = name.strip().lower()
    if (strategy := _OTHER_NAMES.get(typed, typed)) not in STRATEGIES:
        raise EvenkeelError(f"strategy: {name[:60]!r} is not one of {', '.join(STRATEGIES)}.")
    return strategy


def place(
    cluster: Cluster,
    policy: Policy,
    wishes: list[Wish],
    strategy: str = "memory",
    may_make_room: bool = False,
    keep_failover: bool = True,
) -> Placement:
    """Every guest gets a node, or an error says why some cannot."""
    batch = Batch(cluster, policy, wishes)
    check_shared_storage(batch)
    strict = Model(batch.cluster, batch.placing_policy, Purpose.BALANCE)
    packing = _search(strict, strategy, may_make_room)
    if packing.left_out:
        raise refusal(packing, may_make_room)
    layout, model = packing.layout, packing.layout.model
    guest_nodes = layout.where[model.unit_of]
    names = [model.nodes[node].name for node in guest_nodes.tolist()]
    warning = _lost_failover(batch, guest_nodes) if keep_failover and model.open.sum() > 1 else None
    schedule = Schedule(order_moves(model, layout.where).steps, layout, [])
    plan = assemble_plan(
        schedule,
        lambda _: "makes room for new guests",
        kind="placement",
        summary=_summary(batch, names, schedule),
        complete=True,
        lower_bound=packing.room_bound,
        blocked=[],
        policy=batch.policy,
        notes=[*filter(None, [warning]), *batch.notes, *_notes(strict, guest_nodes)],
    )
    return Placement(batch, {name: names[index] for name, index in batch.positions.items()}, plan, warning)


def _new_units(model: Model) -> np.ndarray:
    return np.flatnonzero(model.home == NOWHERE)


def _search(strict: Model, strategy: str, may_make_room: bool) -> Packing:
    """Soft rules give way before any running guest is moved, and only for guests that need it where that suffices."""
    first = packing = _pack(strict, strategy)
    soft = any(rule.soft for rule in strict.rules)
    if packing.left_out and soft:
        lenient = strict.lenient()
        layout = Layout(lenient).with_guests_on(first.layout.where[strict.unit_of])
        packing = pack(layout, np.flatnonzero(layout.where == NOWHERE), _strategy(lenient, strategy))
        if packing.left_out:
            packing = _pack(lenient, strategy)
    if packing.left_out and may_make_room:
        roomy = make_room(first, _new_units(strict))
        if not soft:
            return roomy
        if roomy.left_out:
            return make_room(packing, _new_units(packing.layout.model))
        # Its bound holds only with the soft rules kept.
        return Packing(roomy.layout, [])
    return packing


def _pack(model: Model, strategy: str) -> Packing:
    packing = pack(Layout(model), _new_units(model), _strategy(model, strategy))
    return _on_fewer_nodes(packing) if strategy == "pack" and not packing.left_out else packing


def _strategy(model: Model, name: str) -> Strategy:
    if name == "pack":
        return Tight(model, spare_empty=True)
    if name == "used_memory":
        return Even(model, [measure(model, "memory", "used")])
    measures = {"memory": _committed_memory(model), "cpu": measure(model, "cpu", "configured"), "nics": _nics(model)}
    if name == "all":
        return Even(model, list(measures.values()))
    return Even(model, [measures[name]], [] if name == "memory" else [measures["memory"]])


def _committed_memory(model: Model) -> Resource:
    """What each node would hold if its running guests used all that they were given."""
    committed, used = (measure(model, "memory", basis) for basis in ("configured", "used"))
    committed.load += np.maximum(used.load - model.demands.by_node(model.demands.memory), 0)
    return committed


def _nics(model: Model) -> Resource:
    counts = np.array([len(guest.bridges) for guest in model.guests]) * model.demands.running
    return Resource("nics", model.by_unit(counts), model.home, model.demands.by_node(counts), np.ones(len(model.nodes)))


def _on_fewer_nodes(packing: Packing) -> Packing:
    """Filling gaps opens few empty nodes, but scatters the batch. Try it on the few roomiest nodes instead."""
    model = packing.layout.model
    base, units = Layout(model), _new_units(model)
    empty = model.load[:, GUESTS] == 0

    def extent(nodes: np.ndarray) -> tuple[int, int]:
        return int(empty[nodes].sum()), len(nodes)

    allowed = model.allowed[units]
    wanted = allowed[allowed.sum(axis=1) == 1].any(axis=0)
    ranked = np.lexsort((-base.room[:, MEMORY], empty, ~wanted, ~allowed.any(axis=0)))
    reached, tries = extent(np.unique(packing.layout.where[units])), 0
    for count in range(max(1, wanted.sum()), len(ranked)):
        usable = np.isin(np.arange(len(ranked)), ranked[:count])
        if extent(ranked[:count]) >= reached or tries == _NODE_COUNTS_TRIED:
            break
        if not exceeds_room(base, units, usable):
            tighter, tries = pack(base, units, Tight(model, spare_empty=True), QUICK, usable), tries + 1
            if not tighter.left_out:
                return tighter
    return packing


def _lost_failover(batch: Batch, guest_nodes: np.ndarray) -> str | None:
    if batch.first_new == len(guest_nodes):
        return None
    check = FailoverCheck(batch.cluster, batch.policy)
    if check.proven(guest_nodes) or not check.proven():
        return None
    weak = check.weak_spot(guest_nodes, THOROUGH)
    if weak is None or weak.packing is None:
        return None
    model, unit = check.model, weak.packing.left_out[0]
    guest = model.guests_of(unit)[0]
    cause = "; ".join(ties(guest, model.policy, Purpose.FAILOVER))
    return (
        "With these guests, the cluster is no longer proven to survive the failure of any one node. "
        f"If {model.nodes[weak.dead.argmax()].name} fails, no place is found for {guest.label}: "
        f"{cause or weak.packing.layout.why_stuck(unit, np.flatnonzero(weak.usable).tolist())}."
    )


def _summary(batch: Batch, nodes: list[str], schedule: Schedule) -> str:
    new = nodes[batch.first_new :]
    existing = len(batch.existing)
    summary = f"Places {count_of(len(new), 'new guest')} on {count_of(len(set(new)), 'node')}"
    if schedule.steps:
        summary += f", after {describe_moves(schedule)} to make room"
    already = f" {count_of(existing, 'guest')} already exist{'s' * (existing == 1)}." * bool(existing)
    return (f"{summary}." if new else "Nothing to place.") + already


def _notes(strict: Model, guest_nodes: np.ndarray) -> Iterator[str]:
    if not strict.cluster.quorate:
        yield "The cluster has no quorum, so Proxmox will create no guest until it has."
    if any(rule.soft for rule in strict.rules):
        layout, units = Layout(strict).with_guests_on(guest_nodes), _new_units(strict)
        apart = strict.unit_of[layout.where[strict.unit_of] != guest_nodes]
        bent = np.intersect1d(units, np.union1d(apart, units[~layout.admits(units, layout.where[units])]))
        if bent.size:
            names = [guest.name for unit in bent.tolist() for guest in strict.guests_of(unit)]
            yield f"A soft rule gives way for {name_some(names)}, since no place was found that keeps it."
