import random
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import (
    Disk,
    HaResource,
    HaRule,
    Hold,
    Storage,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.draining.drain import plan_drain
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.draining.restore import plan_restore
from support.clusters import GIB, after_moves, cluster, container, node, policy, vm
from support.replay import assert_safe_steps, holds, reasons, route

SEEDS = st.integers(0, 2**32)
LOCAL = {"storages": {"lvm": Storage("lvmthin", size=1000 * GIB)}}


def drain(before, nodes="A", rules=(), **choices):
    return plan_drain(
        before, policy(rules=list(rules), restart_containers=True, copy_local_disks=True), nodes, **choices
    )


def test_a_guest_that_fits_nowhere_is_named_with_the_shortfall():
    plan = drain(cluster("AB", [vm(100, "A", 40), vm(101, "A", 1), vm(200, "B", 40)]))

    assert not plan.complete and not plan.moves
    assert "vm100 (100)" in plan.summary and "B lacks" in plan.blocked[0].reason and "GiB of memory" in reasons(plan)


def test_a_pin_a_together_pair_and_an_apart_pair_hold_and_each_guest_moves_once():
    tags = ["plb_pin_a", "plb_pin_c"], ["plb_affinity_t"], ["plb_affinity_t"], ["plb_anti_affinity_x"]
    guests = [vm(100 + i, "A", 8, tags=each) for i, each in enumerate(tags)] + [vm(200, "C", 2, tags=tags[3])]

    plan = drain(cluster("ABC", guests))

    targets = dict(route(plan))
    assert len(plan.moves) == 4 and plan.complete and plan.optimal
    assert (targets[100], targets[103]) == ("C", "B") and targets[101] == targets[102]


def test_stopped_guests_move_where_that_is_cheap_and_are_otherwise_listed():
    heavy = vm(102, "A", 4, status="stopped", disks=[Disk("lvm", 100 * GIB, shared=False)])
    guests = [vm(100, "A", 400, status="stopped"), vm(101, "A", 4, status="stopped", template=True), heavy]
    before = cluster([node("A", **LOCAL), node("B", **LOCAL)], guests)

    plan = drain(before)

    assert plan.complete and sorted(route(plan)) == [(100, "B"), (101, "B")]
    assert [(each.vmids, "100.0 GiB of local disk" in each.reason) for each in plan.blocked] == [([102], True)]
    assert len(drain(before, stopped_guests="all").moves) == 3
    assert not drain(before, stopped_guests="none").moves


def test_containers_restart_and_local_disks_are_copied_unless_forbidden():
    guests = [container(100, "A", 1), vm(101, "A", 4, disks=[Disk("lvm", 10 * GIB, shared=False)])]
    before = cluster([node("A", **LOCAL), node("B", **LOCAL)], guests)

    assert {(move.mode, move.disk) for move in drain(before).moves} == {("restart", 0), ("live", 10 * GIB)}
    assert len(plan_drain(before, policy(), ["A"]).blocked) == 2


def test_every_blocker_is_listed_and_only_a_partial_drain_moves_the_rest():
    guests = [vm(100 + i, "A", 2) for i in range(6)] + [
        vm(106, "A", 2, lock="backup"),
        vm(107, "A", 2, tags=["plb_ignore"]),
    ]
    before = cluster("AB", guests)

    refused, partial = drain(before), drain(before, partial=True)

    assert not refused.moves and sorted(each.vmids for each in refused.blocked) == [[106], [107]]
    assert len(partial.moves) == 6 and not partial.complete and "2 guests cannot leave" in partial.summary


CACHED = node("B", own=30, memory_reclaimable=20 * GIB)
SOFT = [
    {"name": name, "type": "apart", "guests": pair, "soft": True}
    for name, pair in (("x", [100, 200]), ("y", [101, 201]))
]


@pytest.mark.parametrize(
    ("nodes", "guests", "rules", "step", "said"),
    [
        (["A", CACHED], [vm(100, "A", 40)], [], "cache", "ZFS cache"),
        ("AB", [vm(100, "A", 4), vm(200, "B", 4)], SOFT[:1], "soft_rules", "rule x"),
        ("AB", [vm(100, "A", 4, cpu_used=8), vm(200, "B", 4, cpu_used=8)], [], "cpu_ceiling", "CPU ceiling"),
        ("ABC", [vm(100, "A", 40), vm(200, "B", 25), vm(300, "C", 25)], [], "other_guests", "make room"),
    ],
)
def test_it_gives_way_only_as_allowed_and_says_so(nodes, guests, rules, step, said):
    before = cluster(nodes, guests)

    plan = drain(before, rules=rules)

    assert plan.complete and len(plan.notes) == 1 and said in plan.notes[0]
    assert (plan.policy.shrink_cache, plan.policy.cpu_ceiling is None) == (step == "cache", step == "cpu_ceiling")
    others = {"cache", "soft_rules", "cpu_ceiling", "other_guests"} - {step}
    assert not drain(before, rules=rules, concessions=others).complete


def test_what_need_not_give_way_does_not():
    guests = [vm(100, "A", 4, tags=["plb_pin_b"]), vm(101, "A", 4), vm(200, "B", 4), vm(201, "C", 1)]

    plan = drain(cluster(["A", CACHED, "C"], guests), rules=SOFT)

    assert plan.notes == ["Soft rules give way, or the drain could not finish: rule x."]
    assert not plan.policy.shrink_cache and dict(route(plan))[101] == "B"


def test_held_nodes_take_no_guests_and_several_nodes_empty_at_once():
    before = cluster(["A", "B", node("C", holds=[Hold("admin")]), "D"], [vm(100, "A", 4), vm(200, "B", 4)])

    assert sorted(route(drain(before, ["a", " B"]))) == [(100, "D"), (200, "D")]
    with pytest.raises(EvenkeelError, match="no node 'E'"):
        drain(before, ["E"])


def test_a_guest_on_its_way_out_is_no_blocker_and_one_on_its_way_in_is():
    assert drain(cluster("AB", [vm(100, "A", 4, migrating_to="B")])).complete
    assert "on its way to A" in drain(cluster("AB", [vm(100, "B", 4, migrating_to="A")])).summary


def preferring_a(*others, nodes="ABC"):
    rule = HaRule("home", "node-affinity", [100], nodes={"A": 2, "B": 1, "C": 1})
    return cluster(nodes, [vm(100, "A", 30, ha=HaResource()), *others], ha_rules=[rule])


def test_failback_blocks_unless_ha_maintenance_will_move_the_guest_and_then_its_room_is_kept():
    before = preferring_a(vm(101, "A", 32))

    assert "failback" in drain(before).blocked[0].reason
    moves = drain(before, ha_maintenance=True).moves
    assert [(move.vmid, move.target, move.by_ha, move.wave) for move in moves] == [
        (101, "C", False, 1),
        (100, "B", True, 2),
    ]


def test_it_refuses_where_ha_would_pick_a_node_that_cannot_take_the_guest():
    plan = drain(preferring_a(nodes=["A", node("B", holds=[Hold("health")]), "C"]), ha_maintenance=True)

    assert not plan.moves and "would pick B, which is held by health" in plan.blocked[0].reason


def test_proxmoxs_balancer_blocks_unless_the_node_is_in_maintenance():
    before = cluster("AB", [vm(100, "A", 4), vm(200, "B", 4, ha=HaResource())], auto_rebalance=True)

    assert "balancer" in drain(before).summary and drain(before, ha_maintenance=True).complete
    assert drain(replace(before, nodes=[replace(before.nodes[0], maintenance=True), before.nodes[1]])).complete


def test_a_restore_brings_back_what_is_still_safe():
    apart = {"tags": ["plb_anti_affinity_x"]}
    guests = [vm(100, "B", 4), vm(101, "B", 4, **apart), vm(102, "C", 50), vm(103, "A", 20, **apart)]

    plan = plan_restore(cluster("ABC", guests), policy(), {"A": [100, 101, 102, 999]})

    assert route(plan) == [(100, "A")] and not plan.complete
    assert all(text in reasons(plan) for text in ("plb_anti_affinity_x", "A lacks", "No longer in the cluster: 999"))


def random_problem(seed, most_nodes, most_guests):
    rng = random.Random(seed)
    names = "ABCDEF"[: rng.randint(2, most_nodes)]
    nodes = {name: node(name, rng.choice([32, 64, 64]), own=2) for name in names}
    room, guests = {name: each.memory / GIB * 0.9 - 2 for name, each in nodes.items()}, []
    for vmid in range(100, 100 + rng.randint(3, most_guests)):
        size, name = rng.choice([1, 4, 8, 12, 20]), rng.choice(names + "A")
        fits = room[name] >= size
        room[name] -= size * fits
        guests.append(vm(vmid, name, size, cpu_used=rng.choice([0, 1, 4]), status="running" if fits else "stopped"))
    rules = []
    for kind in rng.choices(["apart", "together", "never_on"], k=rng.randint(0, 3)):
        rule = {"type": kind, "guests": [guest.vmid for guest in rng.sample(guests, 2)], "soft": rng.random() < 0.3}
        rules.append(rule | ({"nodes": [rng.choice(names)]} if kind == "never_on" else {}))
    where = {guest.vmid: {guest.node} for guest in guests}
    return cluster(nodes.values(), guests), [rule for rule in rules if holds(rule, where)]


@settings(max_examples=settings.default.max_examples)
@given(SEEDS, st.booleans())
def test_every_step_is_safe_and_a_restore_undoes_it(seed, partial):
    before, rules = random_problem(seed, 5, 22)

    plan = drain(before, rules=rules, partial=partial)

    assert_safe_steps(before, plan, rules)
    assert plan == drain(before, rules=rules, partial=partial) and plan.lower_bound <= plan.cost
    after = after_moves(before, plan.moves)
    staying = {guest.vmid for guest in after.guests if guest.node == "A" and guest.running}
    assert plan.complete == (not staying) and (plan.complete or partial or not plan.moves)
    if plan.complete or partial:
        listed = {vmid for each in plan.blocked for vmid in each.vmids}
        assert {guest.vmid for guest in after.guests if guest.node == "A"} == listed
        moved = [move.vmid for move in plan.moves if move.source == "A"]
        back = plan_restore(after, policy(rules=rules, cpu_ceiling=0), {"A": moved})
        assert_safe_steps(after, back, rules)
        assert back.complete or rules


@given(SEEDS)
def test_it_is_refused_only_where_no_placement_exists(seed):
    before, rules = random_problem(seed, 3, 8)
    before.guests = [guest for guest in before.guests if guest.running]
    rules = [rule for rule in rules if {*rule["guests"]} <= {guest.vmid for guest in before.guests}]
    leaving = [guest for guest in before.guests if guest.node == "A"]

    def fits(targets):
        where = {guest.vmid: {guest.node} for guest in before.guests} | {
            g.vmid: {t.name} for g, t in zip(leaving, targets)
        }
        return all(holds(rule, where) for rule in rules if not rule["soft"]) and all(
            each.memory_used + sum(g.memory for g, t in zip(leaving, targets) if t is each) <= 0.95 * each.memory
            for each in before.nodes[1:]
        )

    possible = any(map(fits, product(before.nodes[1:], repeat=len(leaving))))
    assert drain(before, rules=rules, concessions=["soft_rules", "cpu_ceiling"]).complete == possible
