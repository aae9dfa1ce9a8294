"""The collection's planner, called as the peers are: in process, with the cluster already read."""

from __future__ import annotations

import tracemalloc

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Cluster
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.plan import Plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.policy import Policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.resources import cluster_from_resources
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import RebalanceGoal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.rebalance import plan_rebalance

from .cases import TARGET_SPREAD, Case, nodes_of
from .measure import Stopwatch
from .planners import Progress
from .reference import score


def _plan(cluster: Cluster, case: Case) -> Plan:
    spreads = {"trigger_spread": TARGET_SPREAD, "target_spread": TARGET_SPREAD}
    return plan_rebalance(cluster, Policy(), RebalanceGoal(balance=case.balance, keep_failover=False, **spreads))


def our_run(case: Case) -> dict:
    """The referee's verdict, with `reached`, `cpu` and the plan. Unlike a peer's, our order of moves is judged too."""
    resources = case.resources()
    cluster = cluster_from_resources(resources)
    with Stopwatch() as watch:
        plan = _plan(cluster, case)
    moves = [{"vmid": move.vmid, "target": move.target, "wave": move.wave} for move in plan.moves]
    verdict = score(resources, moves, TARGET_SPREAD)
    spreads = [verdict["spread_after"], *([_cpu_spread(resources, plan)] if "cpu" in case.balance else [])]
    reached = max(spreads) <= TARGET_SPREAD and not verdict["faults"] and not verdict["rules_left_broken"]
    return verdict | {"reached": reached, "cpu": watch.cpu, "plan": plan}


def peak_bytes(case: Case) -> int:
    """The most that Python and numpy hold at once while planning."""
    cluster = cluster_from_resources(case.resources())
    tracemalloc.start()
    _plan(cluster, case)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def _cpu_spread(resources: list[dict], plan: Plan) -> float:
    progress = Progress(resources)
    for move in plan.moves:
        progress.move(move.vmid, move.target)
    shares = [100 * node["cpu"] for node in nodes_of(progress.resources)]
    return max(shares) - min(shares)
