"""One move at a time: what is sent, how it is followed, and how each kind of failure is reported."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.client import connect
from support.migrating import PERMISSIVE, migration, outcomes, plan_of, requests_to_migrate, run, session
from support.simulator import assert_safe, cluster, ct, simulate, vm

TOGETHER_IN_HA = [{"name": "pair", "type": "resource-affinity", "vmids": [100, 101]}]


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
@pytest.mark.parametrize(
    ("guest", "path", "params"),
    [
        (vm(100, "A"), "qemu", {"online": "1"}),
        (vm(100, "A", status="stopped"), "qemu", {}),
        (vm(100, "A", template=True), "qemu", {}),
        (vm(100, "A", storage="local-zfs"), "qemu", {"online": "1", "with-local-disks": "1"}),
        (vm(100, "A", storage="local-lvm", status="stopped"), "qemu", {"targetstorage": "local-lvm:local-zfs"}),
        (ct(100, "A"), "lxc", {"restart": "1"}),
        (ct(100, "A", status="stopped"), "lxc", {}),
        (ct(100, "A", storage="local-lvm"), "lxc", {"restart": "1", "target-storage": "local-lvm:local-zfs"}),
    ],
)
def test_each_kind_of_guest_gets_its_own_request(guest, path, params, pve):
    with simulate(cluster(guest, pve=pve)) as sim:
        plan = plan_of(sim, (100, "B"), storage_map={"local-lvm": "local-zfs"})
        result = run(sim, plan, bandwidth_limit="500MiB")
        (request,) = sim.writes
        assert request.path == f"/nodes/A/{path}/100/migrate"
        assert request.params == {"target": "B", "bwlimit": "512000", **params}
        assert (result["changed"], result["failed"], result["complete"]) == (True, False, True)
        assert result["diff"]["after"][0].endswith("(100): B")
        assert not run(sim, plan)["changed"]
        assert len(sim.writes) == 1
        assert_safe(sim)


def test_progress_is_printed_while_the_move_runs():
    with simulate(cluster(vm(100, "A", 40))) as sim:
        lines = []
        run(
            sim, plan_of(sim, (100, "B")), bandwidth_limit=512, say=lambda line: lines.append((line, sim.location(100)))
        )
        assert lines == [
            ("[0/1] moving vm100 (100) A -> B (live, 40.0 GiB)", "A"),
            ("[0/1] still moving vm100 (100) for 1 min", "A"),
            ("[1/1] moved vm100 (100) A -> B after 1 min 23 s", "B"),
        ]


@pytest.mark.parametrize("ha", [None, True])
@pytest.mark.parametrize(("how", "node"), [("aborted", "A"), ("midway", "A"), ("problems", "B"), ("stopped", "B")])
def test_a_failed_task_gives_its_cause_and_where_each_guest_is(how, node, ha):
    # Its log is longer than the 50 lines that Proxmox sends by default.
    with simulate(cluster(vm(100, "A", 58, ha=ha), vm(101, "A", 1))) as sim:
        sim.fail_migration(100, "the tunnel broke", how)
        result = run(sim, plan_of(sim, (100, "B"), (101, "C")))
        assert (result["failed"], result["changed"], result["complete"]) == (True, True, False)
        assert f"vm100 (100) A -> B failed: the tunnel broke. It is now on {node}." in result["msg"]
        assert [(move["outcome"], move["node"]) for move in result["moves"]] == [("failed", node), ("moved", "C")]


def test_warnings_are_a_success():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_migration(100, "conntrack state is not migrated", "warning")
        result = run(sim, plan_of(sim, (100, "B")))
        assert result["complete"]
        assert "WARNINGS: 1" in result["moves"][0]["detail"]


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
@pytest.mark.parametrize("guest", [vm(100, "A", ha=True), ct(100, "A", ha=True)])
def test_an_ha_move_is_followed_until_the_guest_has_arrived(guest, pve):
    with simulate(cluster(guest, pve=pve)) as sim:
        result = run(sim, plan_of(sim, (100, "B")), bandwidth_limit=100)
        (row,) = sim.handle("GET", "/cluster/resources", {"type": "vm"}).data
        assert (row["node"], row["hastate"], row.get("lock")) == ("B", "started", None)
        assert result["moves"][0]["task"] == migration(sim, 100).task.upid
        assert result["moves"][0]["detail"] == "HA ignores bandwidth_limit"


def test_a_stopped_ha_guest_can_go_back_and_forth():
    with simulate(cluster(vm(100, "A", status="stopped", ha={"state": "stopped"}))) as sim:
        assert [outcomes(run(sim, plan_of(sim, (100, target)))) for target in "BAB"] == [["moved"]] * 3


def test_a_request_that_ha_blocks_fails_at_once_with_has_reason():
    apart = [{"name": "apart", "type": "resource-affinity", "vmids": [100, 101], "positive": False}]
    with simulate(cluster(vm(100, "A"), vm(101, "C"), ha_rules=apart)) as sim:
        sim.before("POST", "/migrate$", lambda: sim.change_guest(101, node="B"))
        (move,) = run(sim, plan_of(sim, (100, "B")))["moves"]
        assert (move["outcome"], move["node"]) == ("failed", "A")
        assert "vm:101" in move["detail"]
        assert move["seconds"] < 5


def test_a_request_that_ha_drops_times_out_and_can_be_made_again():
    with simulate(cluster(vm(100, "A", ha=True), vm(101, "A"))) as sim:
        sim.drop_ha_request(100)
        plan = plan_of(sim, (100, "B"), (101, "B"))
        result = run(sim, plan)
        assert outcomes(result) == ["failed", "moved"]
        assert "HA did not act on the request within 2 min (ha_timeout). It is now on A." in result["msg"]
        assert outcomes(run(sim, plan)) == ["moved", "already_there"]


def test_a_move_in_has_queue_outlasts_ha_timeout():
    with simulate(cluster(*(vm(100 + n, "A", 10, ha=True) for n in range(5)))) as sim:
        plan = plan_of(sim, *((100 + n, "B") for n in range(5)))
        assert run(sim, plan, max_per_source=5, max_per_target=5, ha_timeout=20)["complete"]


def test_ha_takes_the_partner_along_and_gets_one_request():
    with simulate(cluster(vm(100, "A"), vm(101, "A", 20), ha_rules=TOGETHER_IN_HA)) as sim:
        result = session(sim).move_one(100, "b", read_policy({}))
        assert [(move["vmid"], move["outcome"], move["node"]) for move in result["moves"]] == [
            (100, "moved", "B"),
            (101, "moved", "B"),
        ]
        assert len(sim.writes) == 1


def test_a_partner_that_the_plan_leaves_behind_refuses_the_move():
    with simulate(cluster(vm(100, "A"), vm(101, "A"), ha_rules=TOGETHER_IN_HA)) as sim:
        result = run(sim, plan_of(sim, (100, "B")))
        assert "it must stay together with vm101 (101), which is not going to B" in result["msg"]
        assert not sim.writes


@pytest.mark.parametrize("ha", [None, True])
@pytest.mark.parametrize("status", [0, 596, 500])
def test_after_a_lost_reply_the_task_is_found(status, ha):
    with simulate(cluster(vm(100, "A", ha=ha))) as sim:
        # An earlier, failed task of the same guest must not be taken for this one.
        sim.fail_migration(100)
        plan = plan_of(sim, (100, "B"))
        assert run(sim, plan)["failed"]
        sim.fail_request("POST", "/migrate$", status, done=True)
        assert outcomes(run(sim, plan)) == ["moved"]
        assert len(requests_to_migrate(sim)) == 2
        assert_safe(sim)


def test_a_request_that_may_have_arrived_is_never_sent_again():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.lose_reply("POST", "/migrate$", done=False)
        result = run(sim, plan_of(sim, (100, "B")))
        assert "the reply to its request was lost, and no task is migrating it. It is now on A." in result["msg"]
        assert len(sim.writes) == 1


@pytest.mark.parametrize("path", ["/migrate$", "/tasks", "/A/status", "/cluster/resources"])
def test_a_few_595s_are_ridden_out(path):
    with simulate(cluster(vm(100, "A"), vm(101, "A"))) as sim:
        plan = plan_of(sim, (100, "B"), (101, "B"))
        sim.before("POST", "/migrate$", lambda: sim.fail_request("*", path, 595, times=4))
        assert outcomes(run(sim, plan)) == ["moved", "moved"]
        assert len(sim.migrations) == 2


def test_a_refused_request_fails_with_proxmoxs_reason():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_request("POST", "/migrate$", 500, reason="no quorum")
        result = run(sim, plan_of(sim, (100, "B")))
        assert "failed: Proxmox refused the request: no quorum" in result["msg"]
        assert not result["changed"]


def test_a_run_outlasts_its_ticket():
    with simulate(cluster(vm(100, "A", 20), vm(101, "A"))) as sim:
        sim.at(10, sim.expire_tickets)
        assert run(sim, plan_of(sim, (100, "B"), (101, "B")), api=connect(sim.password_options))["complete"]
        assert sum(request.path == "/access/ticket" for request in sim.requests) == 2


@pytest.mark.parametrize(("dead", "outcome"), [("A", "unfinished"), ("B", "failed")])
def test_a_node_dies_during_a_move(dead, outcome):
    with simulate(cluster(vm(100, "A", 30), vm(101, "A"), vm(102, "C"), nodes="ABCD")) as sim:
        sim.at(10, lambda: sim.kill_node(dead))
        result = run(sim, plan_of(sim, (100, "B"), (101, "B"), (102, "D")))
        assert outcomes(result) == [outcome, "refused", "moved"]
        assert f"{dead} is offline" in result["moves"][1]["detail"]
        assert {move["vmid"]: move["node"] for move in result["moves"]} == sim.locations()


def test_an_api_that_goes_away_is_reported_without_guessing():
    with simulate(cluster(vm(100, "A", 30), vm(101, "A"))) as sim:
        sim.at(10, lambda: sim.lose_reply("*", "", times=10**6, done=False))
        result = run(sim, plan_of(sim, (100, "B"), (101, "B")))
        assert [(move["outcome"], move["node"]) for move in result["moves"]] == [
            ("unfinished", None),
            ("skipped", None),
        ]
        assert "Where it is now could not be read." in result["msg"]


def test_a_move_that_hangs_is_left_running_and_keeps_its_nodes_busy():
    with simulate(cluster(vm(100, "A"), vm(101, "A"), vm(102, "C"), nodes="ABCD")) as sim:
        sim.fail_migration(100, how="hang")
        started = sim.now()
        result = run(sim, plan_of(sim, (100, "B"), (101, "C"), (102, "D")), move_timeout="5m")
        assert outcomes(result) == ["unfinished", "skipped", "moved"]
        assert "still under way after 5 min (move_timeout)" in result["msg"]
        assert sim.now() - started < 340


@pytest.mark.parametrize(
    ("vmid", "target", "message"), [(999, "B", "no guest 999"), (100, "Z", "no node 'Z'. Its nodes are A, B, C")]
)
def test_one_move_names_what_is_unknown(vmid, target, message):
    with simulate(cluster(vm(100, "A"))) as sim, pytest.raises(EvenkeelError, match=message):
        session(sim).move_one(vmid, target, read_policy({}))


def test_one_move_is_checked_like_any_other_and_is_idempotent():
    with simulate(cluster(vm(100, "A", 40), vm(101, "B", 40))) as sim:
        moves = (session(sim).move_one(100, target, read_policy(PERMISSIVE)) for target in "BCC")
        assert [outcomes(result) for result in moves] == [["refused"], ["moved"], ["already_there"]]


def is_up(sim, vmid):
    return sim.world.guests[vmid].running


def test_an_ha_container_has_moved_only_once_ha_has_started_it():
    apart = {"ha": True, "tags": ["plb_anti_affinity_dns"]}
    with simulate(cluster(ct(100, "A", **apart), ct(101, "C", tags=apart["tags"]), nodes="ABCD")) as sim:
        seen = []
        plan = plan_of(sim, (100, "B"), (101, "D"))
        assert run(sim, plan, say=lambda line: seen.append(("moved ct100" in line, is_up(sim, 100))))["complete"]
        assert (True, True) in seen
        assert_safe(sim)


def test_an_ha_container_that_is_not_started_is_a_failure():
    with simulate(cluster(ct(100, "A", ha=True))) as sim:
        sim.before("GET", "/B/lxc/100/status", lambda: stop(sim, 100), times=10**6)
        result = run(sim, plan_of(sim, (100, "B")))
        assert "HA did not start it within 2 min (ha_timeout). It is now on B." in result["msg"]


def stop(sim, vmid):
    sim.world.guests[vmid].status = "stopped"


def test_the_room_of_a_container_that_ha_has_yet_to_start_is_not_taken():
    with simulate(cluster(ct(100, "A", 40, ha=True), vm(101, "C", 40))) as sim:
        plan = plan_of(sim, (101, "B"))
        sim.migrate(100, "B")
        while not (sim.location(100) == "B" and sim.ha.state_of(sim.world.guests[100]) == "started"):
            sim.sleep(1)
        assert not is_up(sim, 100)
        assert outcomes(run(sim, plan)) == ["refused"]


def test_a_second_run_joins_a_container_that_is_still_shutting_down():
    with simulate(cluster(ct(100, "A"), vm(101, "A"), timing={"container_restart": 60})) as sim:
        plan = plan_of(sim, (100, "B"), (101, "C"))
        upid = sim.migrate(100, "B")
        sim.sleep(5)
        assert not sim.world.guests[100].lock and "to node" not in str(sim.world.tasks[upid].log)
        assert outcomes(run(sim, plan)) == ["moved", "moved"]
        assert len(sim.writes) == 1


@pytest.mark.parametrize(("setup", "most_seconds", "most_looks"), [(0.1, 0.2, 2), (60, 60.5, 123)])
def test_a_quick_move_is_seen_soon_and_a_long_one_twice_a_second(setup, most_seconds, most_looks):
    timing = {"migration_setup": setup, "migration_cleanup": 0}
    with simulate(cluster(vm(100, "A", status="stopped"), timing=timing)) as sim:
        assert run(sim, plan_of(sim, (100, "B")))["moves"][0]["seconds"] <= most_seconds
        assert sum("/tasks/UPID" in request.path for request in sim.requests) <= most_looks


def test_a_container_that_does_not_start_gives_what_its_target_said():
    with simulate(cluster(ct(100, "A"))) as sim:
        sim.fail_migration(100, "bridge 'vmbr7' does not exist", "stopped")
        (move,) = run(sim, plan_of(sim, (100, "B")))["moves"]
        assert move["detail"] == "bridge 'vmbr7' does not exist; command 'pct start 100' failed: exit code 255"
