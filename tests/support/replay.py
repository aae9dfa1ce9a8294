"""Replay a plan in plain Python, sharing no logic with the planner, and fail on any unsafe step."""

from collections import Counter
from itertools import groupby

from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import read_goal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.rebalance import plan_rebalance
from support.clusters import policy


def rebalance(cluster, **options):
    """Plan from a module's options, and check every step."""
    plan = plan_rebalance(cluster, policy(**options), read_goal(options))
    assert_safe_steps(cluster, plan, options.get("rules", []))
    assert plan.summary
    assert plan.lower_bound <= plan.cost
    return plan


def route(plan):
    return [(move.vmid, move.target) for move in plan.moves]


def reasons(plan):
    return " | ".join([plan.summary, *(entry.reason for entry in plan.blocked), *plan.notes])


def holds(rule, where):
    """`where` has a set of nodes for each VMID, since a guest in flight is on two. Selectors are lists of VMIDs."""
    guests, kind = rule["guests"], rule["type"]
    nodes = [node for vmid in guests for node in where[vmid]]
    if kind == "apart" and "from_guests" in rule:
        return not set(nodes) & {node for vmid in rule["from_guests"] for node in where[vmid]}
    heads = Counter(node for found in where.values() for node in found)
    return {
        "apart": lambda: len(set(nodes)) == len(nodes),
        "together": lambda: len(set(nodes)) == 1,
        "only_on": lambda: set(nodes) <= set(rule["nodes"]),
        "never_on": lambda: not set(nodes) & set(rule["nodes"]),
        "coschedule": lambda: all(heads[node] <= rule["limit"] + 1 for node in nodes),
    }.get(kind, lambda: True)()


def assert_safe_steps(cluster, plan, rules):
    nodes = {node.name: node for node in cluster.nodes}
    guests = {guest.vmid: guest for guest in cluster.guests}
    memory = {name: node.memory_used for name, node in nodes.items()}
    cpu = {name: node.cpu_used for name, node in nodes.items()}
    where = {vmid: {guest.node} for vmid, guest in guests.items()}
    simple = [rule for rule in rules if isinstance(rule["guests"], list) and set(rule["guests"]) <= set(guests)]
    hard = [rule for rule in simple if not rule.get("soft") and "domain" not in rule]
    held = [rule for rule in hard if holds(rule, where)]
    fixed = {vmid for rule in hard if rule["type"] in ("never_move", "drain_only") for vmid in rule["guests"]}
    assert [move.wave for move in plan.moves] == sorted(move.wave for move in plan.moves)
    for _, wave in groupby(plan.moves, lambda move: move.wave):
        wave = list(wave)
        for move in wave:
            guest, target = guests[move.vmid], nodes[move.target]
            assert where[move.vmid] == {move.source} != {move.target}
            assert move.vmid not in fixed and not guest.lock
            assert target.online and not target.maintenance and not target.holds
            where[move.vmid].add(move.target)
            if guest.running:
                memory[move.target] += guest.memory_used
                cpu[move.target] += guest.cpu_used
                assert memory[move.target] <= target.memory * plan.policy.memory_ceiling / 100 + 1
                limit = target.cpus * (plan.policy.cpu_ceiling or float("inf")) / 100
                assert not guest.cpu_used or cpu[move.target] <= limit + 1e-6
        assert all(holds(rule, where) for rule in held if rule["type"] != "together")
        for move in wave:
            where[move.vmid] = {move.target}
            memory[move.source] -= guests[move.vmid].memory_used * guests[move.vmid].running
            cpu[move.source] -= guests[move.vmid].cpu_used * guests[move.vmid].running
        assert all(holds(rule, where) for rule in held)
