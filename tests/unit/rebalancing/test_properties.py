"""What holds for every plan. `rebalance` itself replays each step against capacities and rules."""

import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.clusters import GIB, after_moves, cluster, node, vm
from support.replay import holds, rebalance

SEEDS = st.integers(0, 2**32)
QUICK = settings(max_examples=settings.default.max_examples * 6 // 10)


def random_rule(rng, vmids, names):
    kind = rng.choice(["apart", "apart", "split", "together", "only_on", "never_on", "never_move", "coschedule"])
    guests = rng.sample(vmids, rng.randint(2, 3) if kind in ("apart", "split", "together") else 1)
    if kind == "split":
        return {"type": "apart", "guests": guests[:1], "from_guests": guests[1:]}
    extra = {"only_on": {"nodes": rng.sample(names, 2)}, "never_on": {"nodes": rng.sample(names, 1)}}
    return {
        "type": kind,
        "guests": guests,
        **({"limit": rng.randint(0, 4)} if kind == "coschedule" else extra.get(kind, {})),
    }


def random_problem(seed, most_nodes, most_guests):
    rng = random.Random(seed)
    names = list("ABCDEFGH"[: rng.randint(2, most_nodes)])
    nodes = [node(name, rng.choice([32, 64, 64, 128]), own=rng.choice([0, 2, 12])) for name in names]
    pull = [rng.random() for _ in names]
    guests = [
        vm(100 + i, rng.choices(names, pull)[0], rng.choice([1, 2, 4, 8, 16, 24]) * rng.choice([1, 0.75, 0.875]),
           cpus=4, cpu_used=rng.choice([0, 0.25, 1, 3]), status=rng.choice(["running"] * 9 + ["stopped"]))
        for i in range(rng.randint(3, most_guests))
    ]  # fmt: skip
    rules = [random_rule(rng, [guest.vmid for guest in guests], names) for _ in range(rng.choice([0, 0, 1, 2, 4]))]
    options = {"rules": rules, "trigger_spread": rng.choice([5, 10]), "keep_failover": rng.random() < 0.3}
    return cluster(nodes, guests), options


@QUICK
@given(SEEDS, st.sampled_from([["memory"], ["memory"], ["memory"], ["cpu"], ["memory", "cpu"]]))
def test_every_step_is_safe_and_a_second_run_moves_nothing(seed, balance):
    before, options = random_problem(seed, 5, 20)

    plan = rebalance(before, balance=balance, **options)

    assert not rebalance(after_moves(before, plan.moves), balance=balance, **options).moves


@QUICK
@given(SEEDS, st.integers(0, 4))
def test_budgets_hold_and_the_same_input_gives_the_same_plan(seed, moves):
    before, options = random_problem(seed, 4, 12)

    plan = rebalance(before, max_moves=moves, max_bytes="24GiB", **options)

    assert len(plan.moves) <= moves and sum(move.memory for move in plan.moves) <= 24 * GIB
    assert plan == rebalance(before, max_moves=moves, max_bytes="24GiB", **options)


def cheapest_by_brute_force(before, rules, spread):
    """The least cost of any placement that keeps the rules and ceilings, whether or not its moves can be ordered."""
    fixed = {vmid for rule in rules if rule["type"] == "never_move" for vmid in rule["guests"]}
    best = float("inf")
    for targets in product(before.nodes, repeat=len(before.guests)):
        moved = [(guest, target) for guest, target in zip(before.guests, targets) if guest.node != target.name]
        cost = sum(guest.memory_used * guest.running / GIB + 2 for guest, _ in moved)
        if cost >= best or any(guest.vmid in fixed for guest, _ in moved):
            continue
        used = {entry.name: entry.memory_used for entry in before.nodes}
        for guest, target in moved:
            used[guest.node] -= guest.memory_used * guest.running
            used[target.name] += guest.memory_used * guest.running
        shares = [100 * used[entry.name] / entry.memory for entry in before.nodes]
        where = {guest.vmid: {target.name} for guest, target in zip(before.guests, targets)}
        fits = all(used[target.name] <= 0.95 * target.memory for guest, target in moved if guest.running)
        if fits and max(shares) - min(shares) <= spread + 1e-9 and all(holds(rule, where) for rule in rules):
            best = cost
    return best


@QUICK
@given(SEEDS)
def test_the_bound_never_exceeds_the_optimum_and_optimal_is_true(seed):
    before, options = random_problem(seed, 3, 7)
    plan = rebalance(before, **options | {"cpu_ceiling": 0, "trigger_spread": 5, "keep_failover": False})

    if not any(entry.kind == "rule" for entry in plan.blocked):
        shares = [100 * entry.memory_used / entry.memory for entry in after_moves(before, plan.moves).nodes]
        optimum = cheapest_by_brute_force(before, options["rules"], max(5, max(shares) - min(shares)))
        assert plan.lower_bound <= optimum + 1e-3
        assert not plan.optimal or plan.cost == pytest.approx(optimum, abs=1e-3)


@pytest.mark.parametrize("balance", [["memory"], ["memory", "cpu"]])
def test_a_larger_cluster_reaches_the_target_near_its_bound(balance):
    rng = random.Random(1)
    nodes = [node(f"n{i}", 256 * (1 + i % 2), cpus=64 * (1 + i % 2)) for i in range(8)]
    guests = [
        vm(100 + i, f"n{rng.randrange(7)}", rng.uniform(0.5, 9), cpus=2, cpu_used=rng.random()) for i in range(300)
    ]

    plan = rebalance(cluster(nodes, guests), balance=balance)

    assert plan.complete and plan.cost <= 1.1 * plan.lower_bound
