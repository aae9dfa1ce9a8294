"""Which nodes could be emptied: each by itself, and as many as possible at once."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from .._model.cluster import Cluster
from .._model.plan import Plan
from .._model.policy import Policy
from .assembly import assemble_plan, count_of, describe_moves
from .capacity import MEMORY
from .compatibility import Purpose
from .failover import FailoverCheck
from .layout import Layout, name_some
from .model import NOWHERE, Model
from .ordering import Schedule, order_moves
from .outages import Outage, judge, units_on
from .packing import GREEDY, QUICK, THOROUGH, exceeds_room, lifted, pack

# How many nodes that do not go with the others are passed over before the search ends.
_MOST_PASSED_OVER = 3


@dataclass
class Emptying:
    # One for each open node.
    alone: list[Outage]
    # Empties the most nodes at once that a way was found for.
    plan: Plan | None


def find_emptiable(cluster: Cluster, policy: Policy, failover: FailoverCheck | None) -> Emptying:
    """With `failover`, the plan leaves a cluster that is still proven to survive any one node's failure."""
    model = Model(cluster, policy, Purpose.MAINTENANCE)
    # HA's failback follows the nodes in service, so it is heeded once the nodes to empty are chosen.
    if waived := [rule.name for rule in model.rules if rule.soft or (rule.type == "only_on" and not rule.repair)]:
        model = model.relaxed(waived)
    layout = Layout(model)
    singles = np.eye(len(model.nodes), dtype=bool)[model.open]
    alone = list(judge(layout, [Outage(one, model.open & ~one, units_on(layout, one)) for one in singles], THOROUGH))
    # Small nodes first, since more of them can go, and then those that are cheap to empty.
    ranked = sorted(
        (outage for outage in alone if outage.absorbed),
        key=lambda outage: (model.ceiling[outage.dead, MEMORY].sum(), model.cost[outage.units].sum()),
    )
    nodes = _most_at_once(layout, [int(outage.dead.argmax()) for outage in ranked], failover)
    for count in range(len(nodes), 0, -1)[:_MOST_PASSED_OVER]:
        if schedule := _drain(cluster, policy, nodes[:count], failover):
            return Emptying(alone, _plan(schedule))
    return Emptying(alone, None)


def _most_at_once(layout: Layout, ranked: list[int], failover: FailoverCheck | None) -> list[int]:
    model = layout.model

    def too_many(count: int) -> bool:
        gone = np.isin(np.arange(len(model.nodes)), ranked[:count])
        units, usable = units_on(layout, gone), model.open & ~gone
        if not usable.any() or exceeds_room(lifted(layout, units), units, usable):
            return True
        packing = pack(layout, units, effort=QUICK, usable=usable)
        return bool(packing.left_out) or not _keeps(failover, packing.layout, gone)

    count = bisect_left(range(1, len(ranked) + 1), True, key=too_many)
    for _ in range(_MOST_PASSED_OVER):
        if count + 1 >= len(ranked):
            break
        del ranked[count]
        if not too_many(count + 1):
            count = bisect_left(range(1, len(ranked) + 1), True, count + 1, key=too_many)
    return ranked[:count]


def _keeps(failover: FailoverCheck | None, layout: Layout, gone: np.ndarray) -> bool:
    return failover is None or failover.weak_node(layout.where[layout.model.unit_of], GREEDY, gone) is None


def _drain(cluster: Cluster, policy: Policy, nodes: list[int], failover: FailoverCheck | None) -> Schedule | None:
    strict = Model(cluster, policy, Purpose.MAINTENANCE, [cluster.nodes[node].name for node in nodes])
    gone = np.isin(np.arange(len(cluster.nodes)), nodes)
    for model in dict.fromkeys([strict, strict.lenient()]):
        start = Layout(model)
        packing = pack(start, units_on(start, gone))
        if NOWHERE not in packing.layout.where and _keeps(failover, packing.layout, gone):
            schedule = order_moves(model, packing.layout.where)
            if not schedule.stuck:
                return schedule
    return None


def _plan(schedule: Schedule) -> Plan:
    model = schedule.layout.model
    names = sorted(model.leaving)
    return assemble_plan(
        schedule,
        lambda step: f"empties {model.nodes[step.source].name}",
        kind="drain",
        summary=f"Empties {count_of(len(names), 'node')} ({name_some(names, 8)}) with {describe_moves(schedule)}.",
        complete=True,
        lower_bound=float(model.cost[schedule.layout.moved()].sum()),
        blocked=[],
        subject_nodes=names,
    )
