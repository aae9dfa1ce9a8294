"""Which nodes could be emptied: each by itself, and as many as possible at once."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from ..._model.cluster import Cluster
from ..._model.plan import Plan
from ..._model.policy import Policy
from ..constraints.capacity import MEMORY
from ..constraints.compatibility import Purpose
from ..constraints.layout import Layout
from ..constraints.model import Model
from ..draining.drain import plan_drain
from ..fitting.counting import exceeds_room
from ..fitting.failover import FailoverCheck
from ..fitting.outages import Outage, judge, units_on
from ..fitting.packing import GREEDY, QUICK, THOROUGH, lifted, pack

# How many nodes that do not go with the others are passed over before the search ends.
_MOST_PASSED_OVER = 3


@dataclass
class Emptying:
    # One for each open node.
    alone: list[Outage]
    # Empties the most nodes at once that a way was found for.
    plan: Plan | None
    # Why there is no plan, where room and failover are not the cause.
    hindrance: str | None = None


def find_emptiable(cluster: Cluster, policy: Policy, failover: FailoverCheck | None) -> Emptying:
    """With `failover`, the plan leaves a cluster that is still proven to survive any one node's failure."""
    model = Model(cluster, policy, Purpose.MAINTENANCE)
    # Guests that HA would bring back can leave once their node is in maintenance, which no plan here arranges.
    if waived := [rule for rule in model.rules if rule.soft or (rule.type == "only_on" and not rule.repair)]:
        model = model.relaxed([rule.name for rule in waived])
    layout = Layout(model)
    singles = np.eye(len(model.nodes), dtype=bool)[model.open]
    alone = list(judge(layout, [Outage(one, model.open & ~one, units_on(layout, one)) for one in singles], THOROUGH))
    # Small nodes first, since more of them can go, and then those that are cheap to empty.
    ranked = sorted(
        (outage for outage in alone if outage.absorbed),
        key=lambda outage: (model.ceiling[outage.dead, MEMORY].sum(), model.cost[outage.units].sum()),
    )
    returning = {
        node for rule in waived if rule.type == "only_on" and not rule.soft for node in model.guest_homes[rule.guests]
    }
    candidates = [node for outage in ranked if (node := int(outage.dead.argmax())) not in returning]
    nodes, hindrance = _most_at_once(layout, candidates, failover), None
    for count in range(len(nodes), 0, -1)[:_MOST_PASSED_OVER]:
        names = [model.nodes[node].name for node in nodes[:count]]
        plan = plan_drain(cluster, policy, names, stopped_guests="all", concessions=["soft_rules"])
        hindrance = plan.blocked[0].reason if plan.blocked else None
        if not hindrance and _keeps(failover, _nodes_after(model, plan), np.isin(list(model.node_index), names)):
            return Emptying(alone, plan)
    return Emptying(alone, None, hindrance)


def _most_at_once(layout: Layout, ranked: list[int], failover: FailoverCheck | None) -> list[int]:
    model = layout.model

    def too_many(count: int) -> bool:
        gone = np.isin(np.arange(len(model.nodes)), ranked[:count])
        units, usable = units_on(layout, gone), model.open & ~gone
        if not usable.any() or exceeds_room(lifted(layout, units), units, usable):
            return True
        packing = pack(layout, units, effort=QUICK, usable=usable)
        return bool(packing.left_out) or not _keeps(failover, packing.layout.where[model.unit_of], gone)

    count = bisect_left(range(1, len(ranked) + 1), True, key=too_many)
    for _ in range(_MOST_PASSED_OVER):
        if count + 1 >= len(ranked):
            break
        del ranked[count]
        if not too_many(count + 1):
            count = bisect_left(range(1, len(ranked) + 1), True, count + 1, key=too_many)
    return ranked[:count]


def _keeps(failover: FailoverCheck | None, guest_nodes: np.ndarray, gone: np.ndarray) -> bool:
    return failover is None or failover.weak_spot(guest_nodes, GREEDY, gone) is None


def _nodes_after(model: Model, plan: Plan) -> np.ndarray:
    targets = {move.vmid: move.target for move in plan.moves}
    return np.array([model.node_index[targets.get(guest.vmid, guest.node)] for guest in model.guests], np.intp)
