"""What a rebalance moves for load, and what it says when it cannot."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Disk, HaResource, Hold, Storage
from support.clusters import GIB, after_moves, cluster, container, node, vm
from support.replay import reasons, rebalance, route


def lopsided(count=6, size=8, nodes="AB", **fields):
    return cluster(nodes, [vm(100 + i, "A", size, **fields) for i in range(count)])


def test_share_of_the_node_counts_not_free_bytes():
    guests = [container(100 + i, "AB"[i % 2], 1) for i in range(20)]
    before = cluster([node("A", 100), node("B", 24)], guests)

    plan = rebalance(before, restart_containers=True)

    assert {(move.source, move.target, move.mode) for move in plan.moves} == {("B", "A", "restart")}
    assert len(plan.moves) == 6
    assert plan.cost == 6 * (2 + 16)


def test_containers_stay_unless_restarts_are_allowed_and_the_plan_says_what_that_would_do():
    plan = rebalance(cluster("AB", [container(100 + i, "A", 4) for i in range(4)]))

    assert not plan.moves and not plan.complete
    assert "restart_containers is off" in plan.summary
    assert plan.notes == [
        "With restart_containers: 2 moves (0 MiB to copy) would take the memory spread from 25.0 to 0.0 points."
    ]


def test_one_large_guest_stays_and_the_plan_says_why():
    plan = rebalance(cluster("AB", [vm(100, "A", 32)]))

    assert not plan.moves
    assert plan.summary.startswith("Blocked: the memory spread stays at 50.0 points")
    assert "too large, too small or too few" in reasons(plan)


@pytest.mark.parametrize(
    ("before", "cause"),
    [(cluster("ABC", []), "no guests"), (cluster("A", [vm(100, "A", 8)]), "fewer than two nodes")],
)
def test_nothing_to_balance_is_no_error(before, cause):
    plan = rebalance(before)

    assert not plan.moves and plan.complete and cause in plan.summary


@pytest.mark.parametrize("closed", [{"maintenance": True}, {"online": False}, {"holds": [Hold("admin", "disks")]}])
def test_a_closed_node_is_outside_the_spread(closed):
    guests = [vm(100, "A", 32), vm(101, "A", 1.28), vm(102, "B", 32)]

    plan = rebalance(cluster(["A", "B", node("C", **closed)], guests))

    assert plan.summary == "Balanced: the memory spread is 2.0 points, within the trigger of 10."
    assert plan.nodes[2].outside


def test_a_dead_node_is_no_source_and_no_quorum_means_no_moves():
    guests = [vm(100 + i, "C", 8) for i in range(6)]
    assert not rebalance(cluster(["A", "B", node("C", online=False)], guests)).moves

    plan = rebalance(cluster("ABC", guests, quorate=False))

    assert not plan.moves and not plan.complete and "no quorum" in plan.summary


def test_the_hosts_own_use_takes_room():
    plan = rebalance(cluster(["A", node("B", own=44)], [vm(100, "A", 24), vm(101, "A", 36)]))

    assert not plan.moves
    assert "B lacks 7.2 GiB of memory" in reasons(plan)


def test_overcommit_is_no_error():
    guests = [vm(100 + i, "A", 8) for i in range(5)]
    for guest in guests:
        guest.memory = 32 * GIB

    assert len(rebalance(cluster("AB", guests)).moves) == 2


def test_a_guest_of_uncertain_size_needs_room_for_the_most_it_may_hold():
    def guests(most):
        return [vm(100, "A", 10, memory_least=4 * GIB, memory_most=most * GIB)]

    nodes = [node("A", own=45), node("B", own=35)]

    assert route(rebalance(cluster(nodes, guests(20)))) == [(100, "B")]
    assert not rebalance(cluster(nodes, guests(30))).moves


def test_no_step_eats_into_a_reserve():
    before = cluster([node("A", 16), node("B", 16), node("C", 384)], [vm(100 + i, "C", 1) for i in range(340)])

    plan = rebalance(before, memory_reserve="4GiB")

    assert [entry.memory_used / GIB for entry in after_moves(before, plan.moves).nodes] == [12, 12, 316]


def test_cpu_load_is_the_fraction_times_the_vcpus():
    plan = rebalance(lopsided(4, 2, cpus=4, cpu_used=3.6), balance=["cpu"])

    assert len(plan.moves) == 2 and plan.optimal
    assert plan.nodes[1].after["cpu"] == 45


def test_memory_and_cpu_are_evened_out_together():
    busy = [vm(100 + i, "A", 4, cpus=2, cpu_used=2) for i in range(6)]
    idle = [vm(200 + i, "B", 4) for i in range(6)]

    plan = rebalance(cluster("AB", busy + idle), balance=["memory", "cpu"])

    assert sorted(move.target for move in plan.moves) == list("AAABBB")


def test_configured_size_can_be_the_basis():
    guests = [vm(100 + i, "A", 1) for i in range(4)]
    for guest in guests:
        guest.memory = 16 * GIB

    assert not rebalance(cluster("AB", guests)).moves
    assert len(rebalance(cluster("AB", guests), basis="configured").moves) == 2


def test_local_storage_is_evened_out_when_disks_may_be_copied():
    def with_disks(name, used):
        return node(name, storages={"lvm": Storage("lvm", False, 1000 * GIB, used * GIB)})

    guests = [vm(100 + i, "A", 1, disks=[Disk("lvm", 100 * GIB, shared=False)]) for i in range(4)]
    before = cluster([with_disks("A", 400), with_disks("B", 0)], guests)

    assert "With copy_local_disks: 2 moves (202.0 GiB to copy)" in reasons(rebalance(before, balance=["storage"]))
    plan = rebalance(before, balance=["storage"], copy_local_disks=True)
    assert plan.cost == 2 * 103 and plan.nodes[1].after["storage"] == 20


def test_balance_never_passes_the_cpu_ceiling():
    before = cluster(["A", node("B", cpu_used=11.0)], [vm(100 + i, "A", 8, cpus=2, cpu_used=1) for i in range(6)])

    plan = rebalance(before)

    assert len(plan.moves) == 1
    assert "B would pass its CPU ceiling" in reasons(plan)


@pytest.mark.parametrize(("sustained", "moves"), [(True, 1), (False, 0)])
def test_only_sustained_cpu_load_is_relieved(sustained, moves):
    guests = [vm(100 + i, "A", 1, cpus=4, cpu_used=3.6) for i in range(4)]

    plan = rebalance(cluster([node("A", cpu_from_history=sustained), "B"], guests))

    assert [move.reason for move in plan.moves] == ["relieves CPU load on A"] * moves
    assert ("one sample" in reasons(plan)) != sustained


def test_a_node_under_pressure_gives_up_load_and_takes_none():
    guests = [vm(100 + i, "AB"[i % 2], 2) for i in range(8)] + [vm(200 + i, "C", 4) for i in range(8)]

    plan = rebalance(cluster([node("A", pressure={"memory": 35.0}), "B", "C"], guests))

    assert [move.reason for move in plan.moves if move.source == "A"] == ["relieves memory pressure on A"]
    assert {move.target for move in plan.moves} == {"B"}


def test_groups_are_balanced_separately():
    guests = [vm(100 + i, "A", 8) for i in range(6)] + [vm(200 + i, "C", 4) for i in range(2)]

    plan = rebalance(cluster("ABCD", guests), node_groups={"north": ["A", "B"], "south": "c, d"})

    assert {(move.source, move.target) for move in plan.moves} == {("A", "B"), ("C", "D")}
    assert [(spread.group, spread.after) for spread in plan.spreads] == [("north", 0), ("south", 0)]
    assert plan.optimal


def test_the_load_floor_leaves_a_light_cluster_alone():
    assert "load floor of 60%" in rebalance(lopsided(4), load_floor=60).summary
    assert rebalance(lopsided(6), load_floor=60).moves


def test_a_spread_that_swings_explain_is_left_alone_unless_a_node_is_nearly_full():
    def swinging(own):
        return cluster([node("A", own=own, memory_swing=6 * GIB), node("B", own=own)], [vm(1, "A", 4), vm(2, "A", 4)])

    assert "own swings" in rebalance(swinging(20)).summary
    assert rebalance(swinging(50)).moves


def test_a_guest_that_just_moved_is_not_moved_again():
    before = lopsided(2, 16)
    before.taken_at = 10_000
    for guest in before.guests:
        guest.moved_at = 9_000

    assert "cooldown of 60 minutes" in rebalance(before).summary
    assert len(rebalance(before, cooldown=10).moves) == 1


def test_proxmoxs_own_balancer_keeps_its_guests():
    guests = [vm(100, "A", 8, ha=HaResource()), vm(101, "A", 8.5, ha=HaResource(auto_rebalance=False))]

    plan = rebalance(cluster("AB", guests, auto_rebalance=True))

    assert route(plan) == [(101, "B")]
    assert "Proxmox's own balancer is on" in reasons(plan)


def test_a_migration_in_flight_counts_at_its_target():
    assert not rebalance(cluster("AB", [vm(100, "A", 16, migrating_to="B"), vm(101, "A", 8), vm(102, "A", 8)])).moves


def test_a_swap_where_no_single_move_helps():
    plan = rebalance(cluster("AB", [vm(1, "A", 20), vm(2, "A", 20), vm(3, "B", 14), vm(4, "B", 14)]))

    assert sorted(move.target for move in plan.moves) == ["A", "B"]
    assert plan.optimal and plan.cost == 38


def test_two_full_nodes_swap_through_a_third():
    guests = [vm(1, "A", 24), vm(2, "B", 18)]
    nodes = [node("A", own=35), node("B", own=29), node("C", 256, own=212)]

    plan = rebalance(cluster(nodes, guests), keep_failover=False)

    assert route(plan) == [(2, "C"), (1, "B"), (2, "A")]
    assert "parked" in plan.moves[0].reason


def test_a_container_is_never_parked():
    guests = [container(1, "A", 24), container(2, "B", 18)]
    nodes = [node("A", own=35), node("B", own=29), node("C", 256, own=212)]

    plan = rebalance(cluster(nodes, guests), keep_failover=False, restart_containers=True)

    assert len({move.vmid for move in plan.moves}) == len(plan.moves)
    assert not plan.complete


def test_a_node_that_can_take_nothing_does_not_hold_up_the_rest():
    before = cluster(["A", "B", node("C", cpus=2)], [vm(100 + i, "A", 8, cpus=4) for i in range(6)])

    plan = rebalance(before)

    assert [move.target for move in plan.moves] == ["B"] * 3
    assert "C has 2 threads for its 4 vCPUs" in reasons(plan)


@pytest.mark.parametrize("budget", [{"max_moves": 2}, {"max_bytes": "17GiB"}])
def test_a_budget_buys_the_best_that_it_can(budget):
    guests = [vm(100 + i, "A", size) for i, size in enumerate([8] * 6 + [2] * 4)]

    plan = rebalance(cluster("AB", guests), **budget)

    assert [move.memory for move in plan.moves] == [8 * GIB] * 2
    assert [entry.kind for entry in plan.blocked] == ["budget"]


def test_a_budget_too_small_to_change_the_spread_still_makes_progress():
    guests = [vm(100 + i, "AB"[i % 2], 8) for i in range(8)]

    assert len(rebalance(cluster("ABCD", guests), max_moves=1).moves) == 1
    assert "max_moves" in rebalance(cluster("ABCD", guests), max_moves=0).summary


def test_failover_outranks_the_target():
    # Only while C is nearly empty can it take the large guest.
    guests = [vm(1, "A", 40)] + [vm(100 + i, "B", 2) for i in range(24)]
    before = cluster("ABC", guests)

    assert rebalance(before, keep_failover=False, target_spread=10).spreads[0].after == 25
    plan = rebalance(before, target_spread=10)

    assert min(entry.after["memory"] for entry in plan.nodes) <= 95 - 100 * 40 / 64
    assert plan.moves and "keep_failover" in reasons(plan)
