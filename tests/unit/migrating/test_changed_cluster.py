"""Plans that meet another cluster than the one that they were made from, in a real run and in check mode alike."""

from dataclasses import replace

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from support.migrating import outcomes, plan_of, run, session, snapshot
from support.simulator import Api, assert_safe, cluster, ct, simulate, vm

both_modes = pytest.mark.parametrize("check_mode", [False, True])


def offline(plan):
    return replace(plan, cluster_identity=None, cluster_name=None, taken_at=None)


def hold(sim, node, owner):
    connect("proxmox", api=Api(sim)).hold(node, owner, "new disks")


@both_modes
def test_a_plan_for_a_twin_cluster_is_refused(check_mode):
    with simulate(cluster(vm(100, "A"), identity="one")) as sim:
        plan, foreign_snapshot = plan_of(sim, (100, "B")), snapshot(sim)
    with simulate(cluster(vm(100, "A"), identity="two")) as sim:
        with pytest.raises(EvenkeelError, match="made for another cluster"):
            session(sim, check_mode).run_plan(plan, foreign_snapshot)
        assert not sim.writes


@both_modes
def test_an_old_plan_is_refused(check_mode):
    with simulate(cluster(vm(100, "A"))) as sim:
        plan = plan_of(sim, (100, "B"))
        sim.sleep(25 * 3600)
        with pytest.raises(EvenkeelError, match="The plan is 25 h old, and max_plan_age is 24 h"):
            run(sim, plan, check_mode=check_mode)
        assert run(sim, plan, check_mode=check_mode, max_plan_age=0)["complete"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (cluster(vm(100, "A", name="db"), vm(101, "A")), "guest 100 is the qemu db, not the qemu vm100"),
        (cluster(ct(100, "A", name="vm100"), vm(101, "A")), "guest 100 is the lxc vm100"),
        (cluster(vm(200, "A")), "none of its guests exists"),
        (cluster(vm(100, "A"), vm(101, "A"), nodes="AB"), "no node 'C'"),
    ],
)
def test_an_offline_plan_is_refused_where_the_cluster_looks_different(other, message):
    with simulate(cluster(vm(100, "A"), vm(101, "A"))) as sim:
        plan = offline(plan_of(sim, (101, "B"), (100, "C")))
    with simulate(other) as sim:
        with pytest.raises(EvenkeelError, match=message):
            run(sim, plan)
        assert not sim.writes


@pytest.mark.parametrize(
    ("moves", "message"),
    [([(100, "A")], "to the same node"), ([(100, "B", 1), (100, "C", 1)], "the second does not follow the first")],
)
def test_a_plan_that_contradicts_itself_is_refused(moves, message):
    with simulate(cluster(vm(100, "A"))) as sim, pytest.raises(EvenkeelError, match=message):
        run(sim, plan_of(sim, *moves))


@both_modes
@pytest.mark.parametrize(
    ("guest", "reason"),
    [(ct(100, "A"), "restart_containers is off"), (vm(100, "A", storage="local-lvm"), "copy_local_disks is off")],
)
def test_what_a_move_entails_is_read_from_the_cluster_not_from_the_plan(guest, reason, check_mode):
    with simulate(cluster(guest)) as sim:
        plan = offline(plan_of(sim, (100, "B"), restart_containers=False, copy_local_disks=False))
        plan.moves[0].mode, plan.moves[0].disk = "live", 0
        assert reason in run(sim, plan, check_mode=check_mode)["msg"]
        assert not sim.writes


CHANGES = [
    (lambda sim: sim.change_node("B", host_used="55GiB"), "B lacks 2.2 GiB of memory"),
    (lambda sim: sim.change_guest(100, lock="backup"), "it is locked (backup)"),
    (lambda sim: sim.change_guest(100, lock="migrate"), "it is locked (migrate)"),
    (lambda sim: sim.change_guest(100, tags=["plb_pin_a"]), "B is ruled out by tag plb_pin_a"),
    (lambda sim: sim.change_guest(100, node="C"), "it is no longer on A"),
    (lambda sim: sim.change_guest(100, name="db"), "that VMID is now the qemu db"),
    (lambda sim: sim.delete_guest(100), "it no longer exists"),
    (lambda sim: sim.change_node("B", bridges=[]), "B lacks the bridge vmbr0"),
    (lambda sim: sim.kill_node("B"), "B is offline"),
    (lambda sim: sim.set_maintenance("B"), "B is in HA maintenance"),
    (lambda sim: hold(sim, "B", "admin"), "B is held by admin: new disks"),
]


@both_modes
@pytest.mark.parametrize(("change", "reason"), CHANGES)
def test_unsafe_moves_are_refused_made_ones_passed_over_and_the_rest_run(change, reason, check_mode):
    with simulate(cluster(vm(100, "A", 8), vm(101, "A"), vm(102, "A"))) as sim:
        plan = plan_of(sim, (100, "B"), (101, "C"), (102, "C"))
        sim.migrate(101, "C")
        change(sim)
        sim.sleep(60)
        sim.read_only = check_mode
        result = run(sim, plan, check_mode=check_mode)
        assert outcomes(result) == ["refused", "already_there", "would_move" if check_mode else "moved"]
        assert result["moves"][0]["detail"] == reason
        assert result["failed"]
        assert_safe(sim)


@pytest.mark.parametrize(("change", "reason"), CHANGES)
def test_a_change_during_the_run_is_seen_before_the_next_move(change, reason):
    with simulate(cluster(vm(100, "A", 8), vm(101, "A", 20))) as sim:
        sim.at(11, lambda: change(sim))
        result = run(sim, plan_of(sim, (101, "C"), (100, "B")))
        assert outcomes(result) == ["moved", "refused"]
        assert result["moves"][1]["detail"] == reason


def test_check_mode_judges_later_waves_as_if_earlier_ones_had_run():
    with simulate(cluster(vm(100, "A", 40), vm(101, "B", 40), vm(102, "C", 10))) as sim:
        swap = plan_of(sim, (100, "C"), (101, "A", 2), (100, "B", 3))
        result = run(sim, swap, check_mode=True)
        assert (result["changed"], result["complete"], result["msg"]) == (True, True, "3 would move.")
        assert result["diff"] == {
            "before": ["vm100 (100): A", "vm101 (101): B"],
            "after": ["vm100 (100): B", "vm101 (101): A"],
        }
        sim.change_node("C", host_used="20GiB")
        assert outcomes(run(sim, swap, check_mode=True)) == ["refused", "skipped", "skipped"]
        assert not sim.writes


def test_check_mode_follows_ha_rules_through_the_waves():
    apart = [{"name": "apart", "type": "resource-affinity", "vmids": [100, 101], "positive": False}]
    with simulate(cluster(vm(100, "A"), vm(101, "B"), ha_rules=apart)) as sim:
        plan = plan_of(sim, (101, "C"), (100, "B", 2))
        assert run(sim, plan, check_mode=True)["complete"]
        assert run(sim, plan, max_per_source=2, max_per_target=2)["complete"]
        assert_safe(sim)


def test_check_mode_with_a_fresh_snapshot_asks_only_for_the_prechecks():
    with simulate(cluster(*(vm(100 + n, "A", 1) for n in range(30)))) as sim:
        plan, fresh = plan_of(sim, (100, "B"), (101, "C")), snapshot(sim)
        sim.requests.clear()
        assert session(sim, check_mode=True).run_plan(plan, fresh)["complete"]
        assert sorted(request.path for request in sim.requests) == [
            "/cluster/status",
            "/nodes",
            "/nodes/A/qemu/100/migrate",
            "/nodes/A/qemu/101/migrate",
        ]
        sim.change_node("B", bridges=[])
        sim.sleep(600)
        assert session(sim, check_mode=True).run_plan(plan, fresh)["failed"]


def test_check_mode_previews_a_restore_whose_hold_is_still_in_place():
    with simulate(cluster(vm(100, "B"))) as sim:
        plan = plan_of(sim, (100, "A"), kind="restore", subject_nodes=["A"])
        hold(sim, "A", "maintenance")
        assert run(sim, plan, check_mode=True)["complete"]
        assert run(sim, plan)["failed"]
        hold(sim, "A", "health")
        assert run(sim, plan, check_mode=True)["failed"]


@pytest.mark.parametrize(("guest", "pve"), [(vm(100, "A"), "9.2"), (ct(100, "A"), "8.4")])
def test_a_login_that_may_only_read_is_told_what_it_lacks(guest, pve):
    with simulate(cluster(guest, pve=pve)) as sim:
        sim.add_token("a@pve!t", "s", {"/": ["Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit"]})
        plan, api = plan_of(sim, (100, "B")), Api(sim, {"authorization": "PVEAPIToken=a@pve!t=s"})
        preview = run(sim, plan, api=api, check_mode=True)
        assert (outcomes(preview), preview["failed"]) == (["would_move"], False)
        assert "A real run would be refused" in preview["warning"]
        assert preview["missing_privileges"] == ["VM.Migrate on /vms/100"]
        assert "lacks VM.Migrate" in run(sim, plan, api=api)["msg"]
        assert not sim.writes


def test_a_real_run_with_a_fresh_snapshot_reads_only_the_guests_that_move():
    with simulate(cluster(vm(100, "A"), vm(101, "A"), vm(102, "A"))) as sim:
        plan, fresh = plan_of(sim, (100, "B"), (101, "C")), snapshot(sim)
        sim.change_guest(101, config={"usb0": "host=1:2"})
        sim.requests.clear()
        assert outcomes(session(sim).run_plan(plan, fresh)) == ["moved", "refused"]
        assert not any("/102/" in request.path for request in sim.requests)


@pytest.mark.parametrize("hidden", ["/vms/101", "/nodes"])
def test_a_snapshot_does_not_excuse_a_login_that_sees_less(hidden):
    with simulate(cluster(vm(100, "A"), vm(101, "B"))) as sim:
        plan, fresh = plan_of(sim, (100, "B")), snapshot(sim)
        sim.add_token("a@pve!t", "s", {"/": sim.access.accounts["root@pam"].acl["/"], hidden: []})
        with pytest.raises(EvenkeelError, match=f"sees only part.*{hidden}"):
            session(sim, api=Api(sim, {"authorization": "PVEAPIToken=a@pve!t=s"})).run_plan(plan, fresh)
        assert not sim.writes


@pytest.mark.parametrize("rival", [vm(101, "C", 40), ct(101, "C", 40), vm(101, "C", 40, ha=True)])
def test_a_migration_that_starts_after_the_reading_keeps_its_room(rival):
    with simulate(cluster(vm(100, "A", 40), rival)) as sim:
        plan = plan_of(sim, (100, "B"))
        sim.before("GET", "/100/migrate$", lambda: sim.migrate(101, "B"))
        assert outcomes(run(sim, plan)) == ["refused"]
        assert not sim.writes
