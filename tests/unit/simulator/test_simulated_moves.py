"""How long migrations take, how they fail, and what HA does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.simulator import cluster, ct, node, simulate, storage, vm

INSTANT = {"migration_setup": 0, "migration_cleanup": 0}


def send(sim, vmid, target, **params):
    guest = sim.world.guests[vmid]
    usual = {"online": 1} if guest.type == "qemu" else {"restart": 1}
    return sim.api.post(f"/nodes/{guest.node}/{guest.type}/{vmid}/migrate", target=target, **usual, **params)


def outcome(sim, upid):
    sim.settle()
    path = f"/nodes/{upid.split(':')[1]}/tasks/{upid}"
    log = "\n".join(line["t"] for line in sim.api.get(f"{path}/log", limit=0))
    return sim.api.get(f"{path}/status").get("exitstatus"), log


def durations(sim):
    sim.settle()
    return [round(move.ended_at - move.started_at, 3) for move in sim.migrations]


def test_moves_share_a_link_and_a_limited_one_leaves_the_rest():
    guests = vm(100, "A", 10), vm(101, "A", 20), vm(102, "B", 8)
    with simulate(cluster(*guests, timing=INSTANT)) as sim:
        for vmid, target in ((100, "B"), (101, "C"), (102, "A")):
            send(sim, vmid, target)
        assert durations(sim) == [20, 30, 8]
    with simulate(cluster(*guests, timing=INSTANT)) as sim:
        send(sim, 100, "B", bwlimit=2**18)
        send(sim, 101, "C")
        assert durations(sim) == [40, 26.667]


@given(st.lists(st.tuples(st.permutations("ABC"), st.integers(1, 30)), min_size=1, max_size=8))
def test_no_link_carries_more_than_its_bandwidth_or_idles(moves):
    guests = [vm(100 + index, ends[0], size) for index, (ends, size) in enumerate(moves)]
    with simulate(cluster(*guests, timing=INSTANT)) as sim:
        for index, (ends, _) in enumerate(moves):
            sim.migrate(100 + index, ends[1])
        busiest = max(sum(size for ends, size in moves if ends[end] == name) for name in "ABC" for end in (0, 1))
        assert busiest - 0.01 <= max(durations(sim)) <= min(2 * busiest, sum(size for _, size in moves)) + 0.01


def test_local_disks_are_copied_to_the_mapped_storage():
    with simulate(cluster(vm(100, "A", 4, storage="local-lvm", disk=50), timing=INSTANT)) as sim:
        send(sim, 100, "B", targetstorage="local-lvm:local-zfs", **{"with-local-disks": 1})
        assert durations(sim) == [54]
        assert sim.api.get("/nodes/B/qemu/100/config")["scsi0"].startswith("local-zfs:")
        assert sim.api.get("/nodes/B/storage", storage="local-zfs")[0]["used"] == 50 * 2**30


def test_a_replicated_guest_sends_a_delta_and_its_job_turns_round():
    with simulate(cluster(vm(100, "A", 4, storage="local-zfs", disk=100, replicas=["B"]), timing=INSTANT)) as sim:
        send(sim, 100, "B", **{"with-local-disks": 1})
        assert durations(sim) == [6]
        assert sim.api.get("/cluster/replication")[0]["target"] == "A"


@pytest.mark.parametrize(
    ("guest", "status", "cause", "place"),
    [
        (vm(100, "A", config={"hostpci0": "0000:01:00"}), "migration aborted", "local devices: hostpci0", "A"),
        (vm(100, "A", config={"hostpci0": "mapping=gpu"}), "migration aborted", "missing mapped devices", "A"),
        (vm(100, "A", config={"ide2": "local:iso/x.iso,media=cdrom"}), "migration aborted", "local cdrom image", "A"),
        (vm(100, "A", storage="local-lvm"), "migration aborted", "without with-local-disks", "A"),
        (vm(100, "A", storage="small", status="stopped"), "migration aborted", "no space left", "A"),
        (vm(100, "A", bridge="vmbr1"), "migration problems", "bridge 'vmbr1' does not exist", "A"),
        (vm(100, "A", config={"cpu": "host"}), "migration problems", "device 'cpu'", "A"),
        (vm(100, "A", cpus=32), "migration problems", "MAX 16 vcpus", "A"),
        (ct(100, "A", config={"mp0": "/srv,mp=/srv"}), "migration aborted", "bind mount point 'mp0'", "A"),
        (ct(100, "A", bridge="vmbr1"), "migration problems", "bridge 'vmbr1' does not exist", "B"),
        (ct(100, "A", lock="backup"), "CT is locked (backup)", "CT is locked", "A"),
    ],
)
def test_a_move_that_cannot_work_fails_inside_its_task(guest, status, cause, place):
    nodes = [node("A", cpus=32, bridges=["vmbr0", "vmbr1"]), node("B", cpu_vendor="AuthenticAMD")]
    with simulate(cluster(guest, nodes=nodes, storages=[storage("small", 10)])) as sim:
        ended, log = outcome(sim, send(sim, 100, "B"))
        assert (ended, sim.location(100)) == (status, place)
        assert cause in log


@pytest.mark.parametrize(
    ("how", "status", "place", "state"),
    [
        ("aborted", "migration aborted", "A", "running"),
        ("midway", "migration problems", "A", "running"),
        ("problems", "migration problems", "B", "running"),
        ("stopped", "migration problems", "B", "stopped"),
        ("warning", "WARNINGS: 1", "B", "running"),
        ("hang", None, "A", "running"),
    ],
)
def test_injected_failures(how, status, place, state):
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_migration(100, "the cable", how)
        ended, log = outcome(sim, send(sim, 100, "B"))
        assert (ended, sim.location(100), sim.world.guests[100].status) == (status, place, state)
        assert ("the cable" in log) == (how != "hang")


@pytest.mark.parametrize(
    ("dead", "status", "lock"), [("B", "migration problems", ""), ("A", "unexpected status", "migrate")]
)
def test_a_node_dies_in_mid_copy(dead, status, lock):
    with simulate(cluster(vm(100, "A", 30))) as sim:
        upid = send(sim, 100, "B")
        sim.at(10, lambda: sim.reboot_node(dead))
        assert (outcome(sim, upid)[0], sim.location(100), sim.world.guests[100].lock) == (status, "A", lock)


def test_an_ha_request_ends_ok_long_before_the_guest_moves():
    with simulate(cluster(vm(100, "A", 8, ha=True))) as sim:
        upid = send(sim, 100, "B", bwlimit=1)
        seen = []
        for _ in range(40):
            sim.sleep(1)
            row = sim.api.get("/cluster/resources", type="vm")[0]
            if (state := (row["node"], row["hastate"], row.get("lock"))) not in seen[-1:]:
                seen.append(state)
        request, real = sim.api.get("/nodes/A/tasks")[::-1]
    assert seen == [
        *(("A", "started", None), ("A", "migrate", None), ("A", "migrate", "migrate")),
        *(("B", "migrate", "migrate"), ("B", "migrate", None), ("B", "started", None)),
    ]
    assert (request["upid"], request["type"], request["status"]) == (upid, "hamigrate", "OK")
    assert (real["type"], real["user"]) == ("qmigrate", "root@pam")
    assert real["starttime"] > request["endtime"] + 10


def test_ha_takes_partners_along_and_refuses_to_join_rivals():
    rules = [
        {"name": "pair", "type": "resource-affinity", "vmids": [100, 101]},
        {"name": "rivals", "type": "resource-affinity", "vmids": [101, 102], "positive": False},
    ]
    with simulate(cluster(vm(100, "A"), ct(101, "A"), vm(102, "C"), ha_rules=rules)) as sim:
        blocked = sim.api.post("/cluster/ha/resources/vm:100/migrate", node="C")
        assert blocked["blocking-resources"] == [{"sid": "vm:102", "cause": "resource-affinity"}]
        assert "failed: exit code" in outcome(sim, send(sim, 100, "C"))[0]
        assert outcome(sim, send(sim, 100, "B"))[0] == "OK"
        assert sim.locations() == {100: "B", 101: "B", 102: "C"}


@pytest.mark.parametrize("target", ["B", "C"])
def test_ha_loses_requests_without_a_word(target):
    with simulate(cluster(vm(100, "A", ha=True), nodes=["A", "B", node("C", maintenance=True)])) as sim:
        if target == "B":
            sim.drop_ha_request(100)
        assert outcome(sim, send(sim, 100, target))[0] == "OK"
        assert sim.migrations == []


@pytest.mark.parametrize(("nofailback", "place"), [(False, "A"), (True, "B")])
def test_failback(nofailback, place):
    groups = [{"name": "g", "nodes": {"A": 2, "B": 1}, "nofailback": nofailback}]
    with simulate(cluster(vm(100, "A", ha={"group": "g"}), pve="8", ha_groups=groups)) as sim:
        outcome(sim, send(sim, 100, "B"))
        assert (sim.migrations[0].arrived, sim.location(100)) == (True, place)


def test_maintenance_takes_only_ha_guests_away_four_at_once_and_returns_them():
    with simulate(cluster(vm(99, "A"), *(vm(100 + n, "A", 8, ha=True) for n in range(6)))) as sim:
        sim.set_maintenance("A")
        sim.sleep(30)
        assert len(sim.migrations) == 4
        sim.settle()
        assert [vmid for vmid, place in sim.locations().items() if place == "A"] == [99]
        assert sim.api.get("/cluster/ha/status/manager_status")["manager_status"]["node_status"]["A"] == "maintenance"
        sim.set_maintenance("A", False)
        sim.settle()
        assert set(sim.locations().values()) == {"A"}


def test_ha_recovers_its_guests_from_a_dead_node():
    with simulate(cluster(vm(100, "C", ha=True), vm(101, "C"))) as sim:
        sim.kill_node("C")
        sim.sleep(100)
        assert sim.location(100) == "C"
        sim.settle()
        assert sim.locations() == {100: "A", 101: "C"}


def test_the_built_in_balancer_moves_only_ha_guests_that_have_not_opted_out():
    guests = vm(100, "A", 16), vm(101, "A", 16, ha={"auto_rebalance": False}), vm(102, "A", 16, ha=True)
    with simulate(cluster(*guests, auto_rebalance=True)) as sim:
        sim.settle()
        assert [(move.vmid, move.by) for move in sim.migrations] == [(102, "balancer")]
        assert sim.unsafe_acts() == []


VMIDS, NODES = st.integers(100, 104), st.sampled_from("ABC")
STEPS = st.one_of(
    st.tuples(st.just("migrate"), VMIDS, NODES),
    st.tuples(st.just("send"), VMIDS, NODES),
    st.tuples(st.sampled_from(["kill_node", "revive_node", "reboot_node"]), NODES),
    st.tuples(st.just("set_maintenance"), NODES, st.booleans()),
    st.tuples(st.just("fail_migration"), VMIDS, st.just("x"), st.sampled_from(["aborted", "midway", "stopped"])),
    st.tuples(st.just("sleep"), st.floats(0, 30)),
)


@given(st.lists(STEPS, min_size=10, max_size=40))
def test_whatever_happens_it_comes_to_rest_with_every_task_ended(steps):
    guests = vm(100, "A", 20), ct(101, "A", storage="local-lvm"), vm(102, "B", 9), ct(103, "B"), vm(104, "C", 30)
    rules = [
        {"name": "pair", "type": "resource-affinity", "vmids": [102, 103]},
        {"name": "c", "vmids": [104], "nodes": {"C": 1}},
    ]
    with simulate(cluster(*guests, ha_rules=rules, auto_rebalance=True)) as sim:
        for name, *arguments in steps:
            if name == "send":
                guest = sim.world.guests[arguments[0]]
                how = "online" if guest.type == "qemu" else "restart"
                sim.handle(
                    "POST", f"/nodes/{guest.node}/{guest.type}/{guest.vmid}/migrate", {"target": arguments[1], how: 1}
                )
            else:
                getattr(sim, name)(*arguments)
            for path in ("/cluster/resources", "/cluster/ha/status/manager_status", "/cluster/tasks"):
                sim.handle("GET", path)
        for name in "ABC":
            sim.revive_node(name)
        sim.settle()
        assert not sim.world.moving
        assert all(task.status for task in sim.world.tasks.values())
        nodes = sim.api.get("/cluster/resources", type="node")
        held = sum(guest.holds for guest in sim.world.guests.values() if guest.running)
        assert sum(row["mem"] for row in nodes) == held
