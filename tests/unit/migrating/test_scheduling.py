"""Which move starts when."""

from itertools import combinations

import pytest

from support.migrating import migration, outcomes, overlap, plan_of, run
from support.simulator import assert_safe, cluster, ct, node, simulate, vm

APART, TOGETHER = ["plb_anti_affinity_x"], ["plb_affinity_x"]
WIDE = {"max_per_source": 8, "max_per_target": 8}


def most_at_once(migrations):
    return max(sum(other.started_at <= one.started_at < other.ended_at for other in migrations) for one in migrations)


def test_by_default_a_node_takes_part_in_one_move_at_a_time():
    with simulate(cluster(vm(100, "A"), vm(101, "B"), vm(102, "A"), vm(103, "D"), nodes="ABCDE")) as sim:
        assert run(sim, plan_of(sim, (100, "B"), (101, "C"), (102, "C"), (103, "E")))["complete"]
        for one, other in combinations(sim.migrations, 2):
            assert not (overlap(one, other) and {one.source, one.target} & {other.source, other.target})
        assert overlap(migration(sim, 100), migration(sim, 103))


@pytest.mark.parametrize(
    ("limits", "most"),
    [({"max_per_source": 3}, 2), ({"max_per_source": 3, "max_per_target": 2}, 3), (WIDE | {"max_parallel": 4}, 4)],
)
def test_limits_are_kept_and_used(limits, most):
    with simulate(cluster(*(vm(100 + n, "A") for n in range(8)))) as sim:
        assert run(sim, plan_of(sim, *((100 + n, "BC"[n % 2]) for n in range(8))), **limits)["complete"]
        assert most_at_once(sim.migrations) == most


@pytest.mark.parametrize("wave", [1, 2])
def test_the_third_move_starts_as_soon_as_a_slot_is_free(wave):
    with simulate(cluster(vm(100, "A", 40), vm(101, "A", 1), vm(102, "A", 2))) as sim:
        run(sim, plan_of(sim, (100, "B"), (101, "C"), (102, "C", wave)), max_parallel=2, **WIDE)
        assert 0 <= migration(sim, 102).started_at - migration(sim, 101).ended_at <= 0.5
        assert migration(sim, 102).ended_at < migration(sim, 100).ended_at


def test_a_move_waits_for_the_room_that_an_earlier_one_frees():
    with simulate(cluster(vm(100, "A", 40), vm(101, "B", 40))) as sim:
        assert run(sim, plan_of(sim, (101, "C"), (100, "B", 2)), **WIDE)["complete"]
        assert 0 <= migration(sim, 100).started_at - migration(sim, 101).ended_at <= 0.5
        assert_safe(sim)


@pytest.mark.parametrize(("size", "tags"), [(35, []), (1, APART)])
def test_a_later_move_never_takes_what_an_earlier_one_needs(size, tags):
    # 101 is to pass through C, but has to wait for A's slot. Meanwhile C and D are idle.
    guests = vm(100, "A", 20), vm(101, "A", size, tags=tags), vm(102, "D", size, tags=tags)
    with simulate(cluster(*guests, nodes="ABCDE")) as sim:
        assert run(sim, plan_of(sim, (100, "B"), (101, "C", 2), (101, "E", 3), (102, "C", 4)))["complete"]
        assert [each.vmid for each in sim.migrations] == [100, 101, 101, 102]
        assert_safe(sim)


def test_a_failure_skips_only_the_moves_that_depend_on_it():
    with simulate(cluster(vm(100, "A", 40), vm(101, "B", 40), vm(102, "A", 2), vm(103, "D", 40), nodes="ABCD")) as sim:
        sim.fail_migration(101)
        result = run(sim, plan_of(sim, (101, "C"), (100, "B", 2), (102, "B", 2), (103, "A", 3)))
        assert outcomes(result) == ["failed", "skipped", "moved", "skipped"]
        assert "it depends on the move of vm101 (101): B lacks 21.2 GiB of memory" in result["moves"][1]["detail"]
        assert_safe(sim)


def test_a_later_move_leaves_the_room_that_a_failed_one_needs_for_its_rerun():
    with simulate(cluster(vm(100, "A", 35), vm(101, "D", 35), nodes="ABCD")) as sim:
        sim.fail_migration(100)
        plan = plan_of(sim, (100, "B"), (100, "C", 2), (101, "B", 3))
        assert outcomes(run(sim, plan)) == ["failed", "skipped", "skipped"]
        assert run(sim, plan)["complete"]


@pytest.mark.parametrize("check_mode", [False, True])
def test_no_room_is_kept_for_a_move_that_cannot_fit_anyway(check_mode):
    with simulate(cluster(vm(100, "A", 40), vm(101, "A", 4))) as sim:
        plan = plan_of(sim, (100, "B"), (101, "B", 2))
        sim.change_node("B", host_used="30GiB")
        assert outcomes(run(sim, plan, check_mode=check_mode)) == ["refused", "would_move" if check_mode else "moved"]


def test_nothing_starts_after_max_failures():
    with simulate(cluster(*(vm(100 + n, "A") for n in range(5)))) as sim:
        for _ in range(5):
            sim.fail_migration(None)
        result = run(sim, plan_of(sim, *((100 + n, "B") for n in range(5))))
        assert outcomes(result) == ["failed"] * 3 + ["skipped"] * 2


def test_containers_kept_apart_are_never_down_together():
    with simulate(cluster(ct(100, "A", tags=APART), ct(101, "B", tags=APART), nodes="ABCD")) as sim:
        assert run(sim, plan_of(sim, (100, "C"), (101, "D")))["complete"]
        assert not overlap(*sim.migrations)


def test_a_container_is_not_restarted_while_a_failed_move_has_left_its_rival_down():
    with simulate(cluster(ct(100, "A", tags=APART), ct(101, "B", tags=APART), nodes="ABCD")) as sim:
        sim.fail_migration(100, "it does not start", "stopped")
        result = run(sim, plan_of(sim, (100, "C"), (101, "D")))
        assert outcomes(result) == ["failed", "skipped"]


def test_a_container_that_is_down_for_its_move_keeps_its_room_at_both_ends():
    guests = ct(100, "A", 40, storage="local-lvm", disk=100), vm(101, "C", 30), vm(102, "D", 30), vm(103, "E", 20)
    with simulate(cluster(*guests, nodes="ABCDEF")) as sim:
        run(sim, plan_of(sim, (100, "B"), (103, "F"), (101, "B", 2), (102, "A", 2)), **WIDE)
        assert [each.vmid for each in sim.migrations] == [100, 103, 102]
        assert not overlap(migration(sim, 100), migration(sim, 102))


@pytest.mark.parametrize(
    "change",
    [
        lambda sim: sim.change_guest(101, lock="backup"),
        lambda sim: sim.change_guest(101, config={"hostpci0": "0000:01:00.0"}),
        lambda sim: sim.change_node("B", host_used="45GiB"),
        lambda sim: sim.fail_request("GET", "/101/migrate", 500, times=9),
    ],
)
def test_a_group_stays_whole_where_one_of_it_cannot_go(change):
    with simulate(cluster(vm(100, "A", 10, tags=TOGETHER), vm(101, "A", 10, tags=TOGETHER))) as sim:
        plan = plan_of(sim, (100, "B"), (101, "B"))
        change(sim)
        result = run(sim, plan)
        assert set(outcomes(result)) <= {"refused", "skipped"}
        assert "it goes with vm101 (101)" in result["msg"]
        assert not sim.writes


def test_a_group_stays_whole_where_its_first_move_fails():
    with simulate(cluster(vm(100, "A", tags=TOGETHER), vm(101, "A", tags=TOGETHER))) as sim:
        sim.fail_migration(100)
        assert outcomes(run(sim, plan_of(sim, (100, "B"), (101, "B")))) == ["failed", "skipped"]
        assert_safe(sim)


def test_a_group_that_a_failed_task_splits_is_reported_and_reunited_by_the_next_run():
    with simulate(cluster(vm(100, "A", tags=TOGETHER), vm(101, "A", tags=TOGETHER))) as sim:
        sim.fail_migration(101)
        plan = plan_of(sim, (100, "B"), (101, "B"))
        assert "vm101 (101) and vm100 (100) must be together, and are apart" in run(sim, plan)["msg"]
        assert outcomes(run(sim, plan)) == ["already_there", "moved"]
        assert_safe(sim)


def test_a_guest_does_not_go_where_its_partner_no_longer_will():
    with simulate(cluster(vm(100, "A", tags=TOGETHER), vm(101, "A", tags=TOGETHER))) as sim:
        plan = plan_of(sim, (100, "B"), (101, "B"))
        sim.change_guest(101, node="C")
        assert outcomes(run(sim, plan)) == ["skipped", "refused"]


def test_a_group_that_has_begun_keeps_its_room_and_ignores_stop_starting():
    guests = vm(100, "A", 20, tags=TOGETHER), vm(101, "A", 20, tags=TOGETHER), vm(102, "C", 30)
    with simulate(cluster(*guests)) as sim:
        result = run(sim, plan_of(sim, (100, "B"), (102, "B"), (101, "B")), max_per_target=2, stop_starting="5s")
        assert outcomes(result) == ["moved", "postponed", "moved"]
        assert_safe(sim)


def test_stop_starting_lets_moves_end_and_is_no_failure():
    with simulate(cluster(vm(100, "A", 30), vm(101, "A"))) as sim:
        result = run(sim, plan_of(sim, (100, "B"), (101, "B")), stop_starting="10s")
        assert outcomes(result) == ["moved", "postponed"]
        assert (result["failed"], result["complete"]) == (False, False)


def test_the_deadline_stops_the_waiting_too():
    with simulate(cluster(vm(100, "A", 30), vm(101, "A"))) as sim:
        started = sim.now()
        result = run(sim, plan_of(sim, (100, "B"), (101, "B")), deadline="10s")
        assert outcomes(result) == ["unfinished", "postponed"]
        assert result["failed"]
        assert sim.now() - started <= 11


def test_a_drain_may_use_room_that_a_zfs_cache_gives_back():
    with simulate(cluster(vm(100, "A", 40), nodes=["A", node("B", arc=30)])) as sim:
        plan = plan_of(sim, (100, "B"), kind="drain", subject_nodes=["A"])
        assert outcomes(run(sim, plan)) == ["refused"]
        plan.policy.shrink_cache = True
        assert outcomes(run(sim, plan)) == ["moved"]
