"""Killed runs, second runs, and other people's migrations."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.migrating import migration, outcomes, overlap, plan_of, requests_to_migrate, run, session
from support.simulator import assert_safe, cluster, ct, simulate, vm

TOGETHER_IN_HA = [{"name": "pair", "type": "resource-affinity", "vmids": [100, 101]}]


class Killed(BaseException):
    pass


def run_for(seconds, sim, plan):
    """Return whether the run was killed before it ended."""
    limit, doomed = sim.now() + seconds, session(sim)

    def sleep(pause):
        sim.sleep(pause)
        if sim.now() >= limit:
            raise Killed

    doomed.sleep = sleep
    try:
        doomed.run_plan(plan)
    except Killed:
        return True
    return False


@pytest.mark.parametrize(
    ("description", "moves", "requests"),
    [
        (cluster(vm(100, "A", 40), vm(101, "B", 40)), [(100, "C"), (101, "A", 2), (100, "B", 3)], 3),
        (cluster(vm(100, "B", 8), vm(101, "A", 4)), [(100, "C"), (101, "B", 2), (100, "B", 3)], 3),
        (cluster(ct(100, "A"), vm(101, "A", ha=True)), [(100, "B"), (101, "B")], 2),
        (cluster(vm(100, "A"), ct(101, "A"), ha_rules=TOGETHER_IN_HA), [(100, "B"), (101, "B")], 1),
        (cluster(*(vm(n, "A", tags=["plb_affinity_x"]) for n in (100, 101))), [(100, "B"), (101, "B")], 2),
    ],
    ids=["swap", "step aside", "container and HA", "HA pair", "tagged pair"],
)
def test_a_run_killed_at_any_time_is_finished_by_the_next(description, moves, requests):
    seconds, killed = 0.25, True
    while killed:
        with simulate(description) as sim:
            plan = plan_of(sim, *moves)
            killed = run_for(seconds, sim, plan)
            assert run(sim, plan, check_mode=True)["complete"], seconds
            assert run(sim, plan)["complete"], seconds
            assert sim.locations() == {vmid: target for vmid, target, *_ in moves}
            assert len(requests_to_migrate(sim)) == requests, seconds
            assert_safe(sim)
        seconds += 1 if seconds < 10 else 7


def test_a_rerun_reports_the_failure_of_a_move_that_it_joined():
    with simulate(cluster(vm(100, "A", 20))) as sim:
        sim.fail_migration(100, "the disk is gone", "problems")
        plan = plan_of(sim, (100, "B"))
        run_for(5, sim, plan)
        assert "failed: the disk is gone. It is now on B." in run(sim, plan)["msg"]


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_rebalance_stops_where_others_are_migrating(check_mode):
    with simulate(cluster(vm(100, "A"), vm(101, "C", 30), nodes="ABCD")) as sim:
        plan = plan_of(sim, (100, "B"))
        sim.migrate(101, "D")
        with pytest.raises(EvenkeelError, match=r"under way: vm101 \(101\) C -> D") as caught:
            run(sim, plan, check_mode=check_mode)
        assert caught.value.details == {"busy": True}
        assert not sim.writes


def test_a_rebalance_can_wait_for_others_instead():
    with simulate(cluster(vm(100, "A"), vm(101, "C", 30), nodes="ABCD")) as sim:
        plan = plan_of(sim, (100, "B"))
        sim.migrate(101, "D")
        assert "Other migrations are under way" in run(sim, plan, when_busy="wait", move_timeout=5)["msg"]
        assert run(sim, plan, when_busy="wait")["complete"]
        assert migration(sim, 100).started_at > migration(sim, 101).ended_at - 1.5


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("other", [vm(101, "C", 30), vm(101, "C", 30, ha=True), ct(101, "C", 30, storage="local-lvm")])
def test_others_migrations_count_against_their_targets_room(other, check_mode):
    with simulate(cluster(vm(100, "A", 40), other)) as sim:
        plan = plan_of(sim, (100, "B"), kind="drain", subject_nodes=["A"])
        sim.migrate(101, "B")
        sim.sleep(15 if other.get("type") else 2)
        assert "B lacks 9.2 GiB of memory" in run(sim, plan, max_per_target=4, check_mode=check_mode)["msg"]
        assert not sim.writes


def test_others_migrations_take_up_their_nodes_slots():
    with simulate(cluster(vm(100, "A"), vm(101, "C", 30))) as sim:
        plan = plan_of(sim, (100, "B"), kind="drain", subject_nodes=["A"])
        sim.migrate(101, "B")
        assert outcomes(run(sim, plan)) == ["moved"]
        assert migration(sim, 100).started_at >= migration(sim, 101).ended_at - 1


def test_a_migration_that_begins_between_the_check_and_the_request_is_joined():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.before("POST", "/migrate$", lambda: sim.migrate(100, "B"))
        (move,) = run(sim, plan_of(sim, (100, "B")))["moves"]
        assert (move["outcome"], move["detail"]) == ("moved", "it was already under way")


def test_a_guest_that_is_moved_on_at_once_did_arrive_but_the_plan_is_not_complete():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.before("GET", "/cluster/resources", lambda: sim.location(100) == "B" and sim.migrate(100, "C"), times=99)
        result = run(sim, plan_of(sim, (100, "B")))
        assert (outcomes(result), result["complete"]) == (["moved"], False)
        assert "reached B. It is now on C." in result["msg"]


@pytest.mark.parametrize("guest", [vm(100, "A", 20), ct(100, "A"), vm(100, "A", ha=True)])
def test_settle_waits_until_the_guest_could_move_again(guest):
    with simulate(cluster(guest, vm(101, "C"))) as sim:
        sim.migrate(100, "B")
        assert session(sim, check_mode=True).settle()["msg"].endswith(("(100) A -> B.", "ct100 (100) A -> ?."))
        with pytest.raises(EvenkeelError, match="Still under way"):
            session(sim, move_timeout=2).settle()
        assert not session(sim).settle()["changed"]
        assert migration(sim, 100).ended_at
        assert run(sim, plan_of(sim, (100, "A")))["complete"]
        assert not overlap(*sim.migrations)


def test_settle_reads_no_configuration_and_does_not_hang_on_a_stale_lock():
    with simulate(cluster(vm(100, "A", lock="migrate"))) as sim:
        started = sim.now()
        assert session(sim).settle()["msg"] == "No migration is under way."
        assert sim.now() - started < 40
        assert not any(request.path.endswith("/config") for request in sim.requests)


def test_a_run_that_joins_after_the_task_has_failed_on_the_target_says_so():
    with simulate(cluster(vm(100, "A", ha=True))) as sim:
        plan = plan_of(sim, (100, "B"))
        sim.fail_migration(100, "the tunnel broke", "problems")
        sim.migrate(100, "B")
        while not (sim.migrations and sim.migrations[0].ended_at):
            sim.sleep(0.1)
        assert "failed: the tunnel broke. It is now on B." in run(sim, plan)["msg"]
