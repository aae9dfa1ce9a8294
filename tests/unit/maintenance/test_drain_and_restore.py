import json
from contextlib import suppress
from itertools import count

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.hosts import accept_proofs, candidates
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.job import Context
from support.maintenance import DyingApi, Killed, drain, guests_on, heal, keeper, record, restore
from support.migrating import snapshot
from support.replay import rebalance
from support.simulator import Api, assert_safe, cluster, ct, node, simulate, vm

SSH = {"inventory": ["a.example", "B", "C"]}
HOME = {"name": "home", "vmids": [102], "nodes": {"A": 2, "B": 1, "C": 1}}


def plain(**fields):
    return cluster(vm(100, "A", 16), ct(101, "A", 2), vm(200, "B", 4), **fields)


def failing_back(**fields):
    return cluster(vm(100, "A", 16), vm(101, "A", 4, ha=True), vm(102, "A", 8, ha=True), ha_rules=[HOME], **fields)


def in_maintenance(sim):
    sim.settle()
    return [name for name, each in sim.world.nodes.items() if each.maintenance]


def test_the_hold_comes_before_the_first_move_and_keeps_a_rebalance_away():
    with simulate(plain()) as sim:
        preview = drain(sim, "a", check=True)
        assert preview.changed and not sim.writes

        done = drain(sim, "a", reason="new {{ disks }}")

        assert sim.writes[0].path == "/nodes/A/config" and done.results["confirm"]["empty"]
        assert "would" not in " ".join(done.lines).lower()
        held = record(sim, "A")
        assert (held.reason, held.guests) == ("new {{ disks }}", {vmid: sim.location(vmid) for vmid in (100, 101)})
        sim.sleep(3600)
        assert "A" not in {move.target for move in rebalance(snapshot(sim)).moves}
        assert not drain(sim, "A").changed and record(sim, "A") == held
        assert_safe(sim)


def test_restore_brings_the_guests_back_and_leaves_the_notes_as_they_were():
    with simulate(plain(nodes=[node("A", description="Rack 4\n"), "B", "C"])) as sim:
        before = sim.locations()
        drain(sim, "A")
        writes = len(sim.writes)
        assert len(restore(sim, "A", check=True).plans[0].moves) == 2 and len(sim.writes) == writes

        assert restore(sim, "all").changed

        assert sim.locations() == before and sim.world.nodes["A"].description == "Rack 4\n"
        assert not restore(sim, "A").changed
        assert_safe(sim)


@pytest.mark.parametrize(
    ("description", "options", "said"),
    [
        (cluster(vm(100, "A", 40), vm(200, "B", 40), nodes="AB"), {}, r"\(100\).*B lacks 19.2 GiB of memory"),
        (failing_back(), {}, "failback.*inventory has no host for A"),
        (cluster(vm(100, "A", ha=True), auto_rebalance=True), {}, "balancer"),
        (plain(), {"stop_starting": "2001-01-01T00:00Z"}, "time to start it has passed"),
        (plain(), {"give_way": ["everything"]}, "give_way"),
        (plain(nodes=[node("A", online=False), "B", "C"]), {}, "A is offline"),
    ],
)
def test_a_drain_that_cannot_finish_changes_nothing(description, options, said):
    with simulate(description) as sim:
        with pytest.raises(EvenkeelError, match=said):
            drain(sim, "A", **options)
        assert not sim.writes


def test_a_partial_drain_says_what_remains():
    with simulate(cluster(vm(100, "A"), vm(101, "A", ha=True, tags=["plb_ignore"]))) as sim:
        result = drain(sim, "A", partial=True, **SSH).results["confirm"]

        assert not result["empty"] and "(101)" in result["msg"]
        assert not in_maintenance(sim) and guests_on(sim, "A") == [101]


def test_ha_maintenance_is_set_last_and_ended_by_the_restore():
    with simulate(failing_back()) as sim:
        before = sim.locations()

        forecast = drain(sim, "A", **SSH).plans[0].moves[-1]

        assert in_maintenance(sim) == ["A"] and not guests_on(sim, "A")
        assert (forecast.vmid, forecast.target) == (102, sim.location(102))
        assert not drain(sim, "A", **SSH).changed
        writes = len(sim.writes)
        with pytest.raises(EvenkeelError, match="node-maintenance disable A"):
            restore(sim, "A")
        assert len(sim.writes) == writes

        restore(sim, "A", **SSH)

        assert not in_maintenance(sim) and sim.locations() == before and not record(sim, "A")
        assert_safe(sim)


def test_a_maintenance_mode_that_someone_else_set_is_not_ended():
    with simulate(failing_back()) as sim:
        sim.set_maintenance("A")
        sim.sleep(25)
        drain(sim, "A")
        assert not guests_on(sim, "A")

        assert "HA maintenance" in restore(sim, "A", **SSH).plans[0].blocked[0].reason

        assert in_maintenance(sim) == ["A"] and record(sim, "A").guests.keys() == {100}


def test_restore_leaves_other_holds_and_keeps_the_record_until_they_end():
    with simulate(failing_back()) as sim:
        drain(sim, "A", **SSH)
        keeper(sim).hold("A", "admin", "bad fan")

        restore(sim, "A", **SSH)

        assert [hold.owner for hold in keeper(sim).read("A").having("held")] == ["admin"]
        assert in_maintenance(sim) == ["A"] and not restore(sim, "A", **SSH).changed
        keeper(sim).release("A", "admin")
        restore(sim, "A", **SSH)
        assert guests_on(sim, "A") == [100, 101, 102] and not record(sim, "A")


def test_a_guest_that_cannot_return_yet_is_remembered():
    with simulate(plain()) as sim:
        drain(sim, "A")
        sim.change_guest(100, lock="backup")
        restore(sim, "A")
        assert guests_on(sim, "A") == [101] and not snapshot(sim).node("A").holds

        sim.change_guest(100, lock="")
        restore(sim, "A")
        assert guests_on(sim, "A") == [100, 101] and not record(sim, "A")


def test_a_guest_drained_twice_returns_to_its_first_node():
    with simulate(plain()) as sim:
        before = sim.locations()
        for name in ("A", "B"):
            drain(sim, name)
        assert len(guests_on(sim, "C")) == 3
        for name in ("A", "B"):
            restore(sim, name)
        assert sim.locations() == before


def test_a_failed_move_keeps_the_hold_and_a_rerun_finishes():
    with simulate(plain()) as sim:
        sim.fail_migration(100, "no route to host")
        with pytest.raises(EvenkeelError, match=r"no route to host.*The hold stays"):
            drain(sim, "A")

        drain(sim, "A")

        assert not guests_on(sim, "A") and record(sim, "A").guests.keys() == {100, 101}


@pytest.mark.parametrize("movable", [True, False])
def test_a_guest_that_appears_during_the_drain_is_moved_or_fails_it(movable):
    with simulate(plain()) as sim:
        sim.at(6, lambda: sim.add_guest(vm(300, "A", tags=[] if movable else ["plb_ignore"])))
        if movable:
            drain(sim, "A")
            assert not guests_on(sim, "A") and 300 in record(sim, "A").guests
        else:
            with pytest.raises(EvenkeelError, match=r"Not empty: A still runs .*\(300\)"):
                drain(sim, "A")


@pytest.mark.parametrize("doomed", [drain, restore])
def test_a_kill_after_any_write_loses_nothing(doomed):
    for writes in count(1):
        with simulate(failing_back()) as sim:
            before, killed = sim.locations(), True
            for action in (drain, restore):
                if action is doomed:
                    with suppress(Killed):
                        action(sim, "A", api=DyingApi(sim.api, writes), **SSH)
                        killed = False
                action(sim, "A", **SSH)
                assert bool(guests_on(sim, "A")) == (action is restore)
            assert not in_maintenance(sim) and sim.locations() == before and not record(sim, "A")
            assert_safe(sim)
        if not killed:
            assert writes > 4
            return


def test_an_approved_plan_is_run_as_it_is_or_refused():
    with simulate(plain()) as sim:
        plan = drain(sim, "A", check=True).results["drain"]["plan"]
        with pytest.raises(EvenkeelError, match="old"):
            drain(sim, approved_plan=plan | {"taken_at": plan["taken_at"] - 90000})
        with pytest.raises(EvenkeelError, match="another cluster"):
            drain(sim, approved_plan=plan | {"cluster_identity": "other"})
        with pytest.raises(EvenkeelError, match="does not move"):
            drain(sim, approved_plan=plan | {"moves": plan["moves"][:1]})
        assert not sim.writes

        drain(sim, "B", approved_plan=plan | {"moves": [move | {"target": "B"} for move in plan["moves"]]})

        assert guests_on(sim, "B") == [100, 101, 200]
        assert not drain(
            sim, approved_plan=plan | {"moves": [move | {"target": "B"} for move in plan["moves"]]}
        ).changed


def test_heal_empties_what_the_checks_hold_and_restores_what_they_release():
    with simulate(failing_back()) as sim:
        assert not heal(sim, **SSH).changed
        keeper(sim).hold("A", "health", "disk errors")

        assert heal(sim, **SSH).changed and not guests_on(sim, "A") and not heal(sim, **SSH).changed
        keeper(sim).release("A", "health")
        assert heal(sim, **SSH).changed and guests_on(sim, "A") == [100, 101, 102]
        assert not record(sim, "A") and not in_maintenance(sim)
        assert_safe(sim)


@pytest.mark.parametrize("order", [(drain, heal), (heal, drain)])
def test_heal_never_undoes_an_administrators_drain(order):
    with simulate(plain()) as sim:
        keeper(sim).hold("A", "health", "disk errors")
        for action in order:
            action(sim, "A", reason="new disks") if action is drain else action(sim)
        keeper(sim).release("A", "health")

        assert not heal(sim).changed and record(sim, "A").reason == "new disks" and not guests_on(sim, "A")


def test_only_a_host_that_is_this_node_of_this_cluster_is_accepted():
    def answer(sim, host, itself):
        members = [row | {"local": row.get("name") == itself} for row in sim.api.get("/cluster/status")]
        return {
            "item": {"node": "A", "host": host},
            "stdout": f"{json.dumps(members)}\n{json.dumps(sim.api.get('/nodes'))}",
        }

    with simulate(plain()) as sim, simulate(plain(identity="twin")) as twin:
        item = {"item": {"node": "A", "host": "x"}}
        for result, doubt in [
            (answer(twin, "x", "A"), "another cluster"),
            (answer(sim, "x", "B"), "is the node B"),
            (item | {"unreachable": True, "msg": "timed out"}, "cannot be reached (timed out)"),
            (item | {"stdout": "", "stderr": "pvesh: not found"}, "cannot run pvesh"),
        ]:
            context = Context(0, False)
            accept_proofs(sim.api, context, [result])
            assert not context.hosts and doubt in context.no_host["A"]
        accept_proofs(sim.api, context, [answer(twin, "a.west", "A"), answer(sim, "a.east", "A")])
        assert context.hosts == {"A": "a.east"}
    assert candidates(["A", "B"], ["a.east", "ab", "b", "x"], {"b": "x"}) == [
        {"node": "A", "host": "a.east"},
        {"node": "B", "host": "x"},
    ]


def test_a_login_that_may_not_migrate_previews_a_drain_and_takes_no_hold():
    audit = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit"]
    with simulate(plain()) as sim:
        sim.add_token("a@pve!t", "s", {"/": [*audit, "Sys.Modify"]})
        api = Api(sim, {"authorization": "PVEAPIToken=a@pve!t=s"})
        assert "lacks VM.Migrate" in drain(sim, "A", api=api, check=True).results["drain"]["warning"]
        with pytest.raises(EvenkeelError, match=r"vm100 \(100\) and 1 more: it lacks VM\.Migrate"):
            drain(sim, "A", api=api)
        assert not sim.writes
