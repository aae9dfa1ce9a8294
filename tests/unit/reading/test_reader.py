import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.notes import with_marker
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import Hold as Record
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import (
    Cluster,
    Disk,
    Guest,
    HaRule,
    Hold,
    Node,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json, load_cluster
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.fetch import Fetcher
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import History, add_history_of_newcomers
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.identity import same_cluster
from support.reading import by_vmid, read, read_described
from support.rows import GIB
from support.simulator import cluster, ct, node, simulate, storage, vm


@pytest.mark.parametrize("versions", [("8.4", "8.4"), ("9.2", "9.2"), ("8.4", "9.1"), ("9.1", "8.4")])
def test_all_that_decides_where_a_guest_can_run(versions):
    nodes = [node("A", pve=versions[0], host_used=3), node("B", 128, pve=versions[1], cpu_vendor="AuthenticAMD")]
    secrets = {"cipassword": "hunter2", "description": "hunter2", "cpu": "host", "affinity": "2-3"}
    guests = [
        vm(100, "A", 8, tags=["Web"], pool="prod", storage="local-zfs", replicas=["B"], config=secrets, ha=True),
        ct(101, "B", 2, lock="backup"),
    ]
    with simulate(cluster(*guests, nodes=nodes)) as sim:
        found = read(sim)
    (a, b), (first, second) = found.nodes, found.guests
    assert (found.name, found.quorate, found.unchecked, sim.writes) == ("lab", True, [], [])
    assert (a.memory, a.memory_used, b.memory, b.memory_used) == (64 * GIB, 11 * GIB, 128 * GIB, 2 * GIB)
    assert (a.version[:3], b.version[:3], a.cpu_vendor, b.cpu_vendor) == (*versions, "Intel", "AMD")
    assert (a.bridges, a.architecture, a.storages["shared"].shared) == (["vmbr0"], "x86_64", True)
    assert (first.tags, first.pool, first.replicas, first.affinity) == (["web"], "prod", ["B"], [2, 3])
    assert (first.cpu_type, first.bridges, first.ha.state) == ("host", ["vmbr0"], "started")
    assert first.disks == [Disk("local-zfs", 32 * GIB, shared=False)]
    assert (second.type, second.lock, second.memory_used, second.ha) == ("lxc", "backup", 2 * GIB, None)
    saved = json.dumps(cluster_to_json(found))
    assert load_cluster(saved) == found
    assert "hunter2" not in saved


def test_a_standalone_host_without_guests():
    found = read_described(cluster(nodes=["A"], name=""))
    assert (found.name, found.quorate, found.guests, found.nodes[0].online) == (None, True, [], True)


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
def test_a_ballooned_vm_needs_what_it_holds(pve):
    found = read_described(cluster(vm(100, "A", 30, reported=4, memory=48), nodes=[node("A", host_used=2)], pve=pve))
    guest = found.guests[0]
    assert guest.memory_used == 30 * GIB
    assert guest.memory_most == (32 * GIB if pve == "8.4" else None)


def test_merged_pages_do_not_hide_a_vms_memory():
    found = read_described(cluster(vm(100, "A", 30, reported=4, memory=48), nodes=[node("A", ksm=20)], pve="8.4"))
    assert found.guests[0].memory_most == 30 * GIB


@pytest.mark.parametrize("mode", ["auto", "never"])
def test_zfs_cache_above_its_minimum_is_reclaimable(mode):
    found = read_described(cluster(nodes=[node("A", arc=44), node("B", arc=1)]), History(mode))
    assert [(each.memory_used, each.memory_reclaimable) for each in found.nodes] == [(44 * GIB, 42 * GIB), (GIB, 0)]


def test_guests_of_a_node_that_has_just_died():
    with simulate(cluster(vm(100, "A"), vm(101, "B"))) as sim:
        sim.kill_node("B")
        sim.sleep(60)
        found = read(sim)
    assert [each.online for each in found.nodes] == [True, False, True]
    assert found.guests[1].running
    assert found.guests[1].obstacles
    assert not [request for request in sim.requests if request.status == 595]


def test_a_node_that_does_not_answer_is_not_online():
    with simulate(cluster(*(vm(100 + index, "B") for index in range(40)))) as sim:
        sim.fail_request("GET", "^/nodes/B/(?!rrddata)", 595, times=10**6)
        found = read(sim)
    assert not found.node("B").online
    assert found.unchecked == ["node B, which does not answer (No route to host)"]
    assert sum(request.status == 595 for request in sim.requests) < 40


def test_no_quorum():
    assert not read_described(cluster(nodes=["A", node("B", online=False), node("C", online=False)])).quorate


def test_a_guest_moves_another_goes_and_a_third_comes_during_the_read():
    with simulate(cluster(vm(100, "A", 8, config={"cpu": "host"}), vm(101, "A", 2))) as sim:

        def disturb():
            sim.change_guest(100, node="B")
            sim.delete_guest(101)
            sim.add_guest(vm(102, "C", 3))

        sim.before("GET", r"/qemu/\d+/config", disturb)
        found = read(sim)
    assert [(each.vmid, each.node, each.obstacles) for each in found.guests] == [(100, "B", []), (102, "C", [])]
    assert (found.guests[0].cpu_type, found.guests[1].memory_used) == ("host", 3 * GIB)
    assert [each.memory_used for each in found.nodes] == [0, 8 * GIB, 3 * GIB]


def test_a_guest_whose_configuration_cannot_be_read_stays():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_request("GET", "/qemu/100/config", 500, times=10)
        assert "could not be read" in read(sim).guests[0].obstacles[0].reason


def test_pending_changes_are_not_yet_true():
    guest = vm(100, "A", config={"cpu": "host"}, pending={"cpu": "x86-64-v2-AES"})
    assert read_described(cluster(guest)).guests[0].cpu_type == "host"


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
@pytest.mark.parametrize("delay", [0, 4, 8, 12, 100, 400])
def test_loads_are_right_however_soon_after_a_move(pve, delay):
    guests = vm(100, "A", 1, cpus=4, cpu=0.5), ct(101, "A", 2, cpus=2, cpu=0.5), vm(102, "A", 16, cpus=2, cpu=0.5)
    with simulate(cluster(*guests, pve=pve)) as sim:
        sim.migrate(100, "B")
        sim.migrate(101, "C")
        while any(move.ended_at is None for move in sim.migrations):
            sim.sleep(0.2)
        sim.sleep(delay)
        found = read(sim)
    assert [each.memory_used for each in found.nodes] == [16 * GIB, GIB, 2 * GIB]
    assert [each.memory_used for each in found.guests] == [GIB, 2 * GIB, 16 * GIB]
    assert [each.cpu_used for each in found.nodes] == pytest.approx([1, 2, 1], abs=0.2)
    assert [each.moved_at for each in found.guests] == [*(int(move.ended_at) for move in sim.migrations), None]


def test_a_failed_migration_is_no_move():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_migration(100)
        sim.migrate(100, "B")
        sim.settle()
        assert read(sim).guests[0].moved_at is None


@pytest.mark.parametrize("make", [vm, ct])
@pytest.mark.parametrize("ha", [None, True])
def test_a_migration_shows_from_its_request_to_its_end(make, ha):
    with simulate(cluster(make(100, "A", 8, ha=ha))) as sim:
        sim.migrate(100, "B")
        seen = set()
        for _ in range(30):
            guest = read(sim, History("never")).guests[0]
            seen.add((guest.node, guest.migrating_to))
            sim.sleep(2)
    # A container logs its target only once it has shut down.
    assert seen - {("A", "")} == {("A", "B"), ("B", None)}
    assert guest.lock is None


def test_a_request_that_ha_dropped_is_soon_forgotten():
    with simulate(cluster(vm(100, "A", ha=True))) as sim:
        sim.drop_ha_request(100)
        sim.migrate(100, "B")
        sim.sleep(40)
        assert read(sim).guests[0].migrating_to is None


def test_a_lock_left_by_a_crash_is_no_migration():
    guest = read_described(cluster(vm(100, "A", lock="migrate"))).guests[0]
    assert (guest.lock, guest.migrating_to) == ("migrate", None)


def test_holds_and_maintenance():
    notes = with_marker("Rack 4\n", "admin", Record("admin", "new {{ disks }}", guests={100: "A"}))
    found = read_described(
        cluster(vm(100, "A", ha=True), nodes=["A", node("B", description=notes), node("C", maintenance=True)])
    )
    assert found.node("B").holds == [Hold("admin", "new {{ disks }}", [100])]
    assert [each.maintenance for each in found.nodes] == [False, False, True]


def test_a_damaged_hold_stops_the_read():
    with pytest.raises(EvenkeelError, match="notes of node A"):
        read_described(cluster(nodes=[node("A", description="evenkeel-hold: {")]))


@pytest.mark.parametrize("versions", [("8.4", "8.4"), ("9.1", "8.4")])
def test_ha_groups_become_rules(versions):
    groups = [{"name": "near", "nodes": {"A": 2, "B": 0}, "restricted": True, "nofailback": True}, {"name": "idle"}]
    guests = vm(100, "A", ha={"group": "near"}), vm(101, "A", ha={"group": "near", "state": "ignored"})
    nodes = [node(name, pve=pve) for name, pve in zip("AB", versions)]
    found = read_described(cluster(*guests, nodes=nodes, ha_groups=groups))
    assert found.ha_rules == [HaRule("near", "node-affinity", [100], nodes={"A": 2, "B": 0}, strict=True)]
    assert (found.guests[0].ha.failback, found.guests[1].ha) == (False, None)


def test_only_active_ha_rules_count():
    rules = [
        {"name": "apart", "type": "resource-affinity", "vmids": [100, 101], "positive": False},
        {"name": "avoid", "vmids": [100], "nodes": {"C": 0}, "positive": False},
        {"name": "broken", "vmids": [101], "nodes": {"C": 0}, "errors": {"nodes": "conflict"}},
        {"name": "off", "vmids": [101], "nodes": {"C": 0}, "disable": True},
    ]
    guests = vm(100, "A", ha={"failback": False}), ct(101, "B", ha={"auto_rebalance": False})
    found = read_described(cluster(*guests, ha_rules=rules, auto_rebalance=True))
    assert found.ha_rules == [
        HaRule("apart", "resource-affinity", [100, 101], positive=False),
        HaRule("avoid", "node-affinity", [100], positive=False, nodes={"C": 0}),
    ]
    assert [(each.ha.failback, each.ha.auto_rebalance) for each in found.guests] == [(False, True), (True, False)]
    assert found.auto_rebalance


@pytest.mark.parametrize(
    ("mode", "frozen", "managed"), [("", False, True), ("freeze", True, True), ("ignore", False, False)]
)
def test_disarmed_ha(mode, frozen, managed):
    found = read_described(cluster(vm(100, "A", ha=True), ha_disarmed=mode))
    assert (found.ha_frozen, bool(found.guests[0].ha)) == (frozen, managed)


def test_mapped_devices():
    mappings = [{"name": "gpu", "nodes": {"A": 2, "B": 1}}, {"name": "vgpu", "nodes": {"A": 1}, "live": True}]
    guests = vm(100, "A", config={"hostpci0": "mapping=gpu"}), vm(101, "A", config={"hostpci0": "mapping=vgpu"})
    found = read_described(cluster(*guests, mappings=mappings))
    assert [each.mappings for each in found.nodes] == [{"pci:gpu": 2, "pci:vgpu": 1}, {"pci:gpu": 1}, {}]
    assert [[each.live_only for each in guest.obstacles] for guest in found.guests] == [[True], []]


def test_storage_and_bridges_differ_by_node():
    storages = [storage("shared", type="nfs", shared=True, inactive=["B"]), storage("fast", nodes=["A"])]
    description = cluster(
        nodes=["A", node("B", bridges=["vmbr1"])], storages=storages, vnets=[{"name": "dmz", "nodes": ["A"]}]
    )
    a, b = read_described(description).nodes
    assert ({"fast", "shared"} & set(a.storages), {"fast", "shared"} & set(b.storages)) == ({"fast", "shared"}, set())
    assert (a.bridges, b.bridges) == (["dmz", "vmbr0"], ["vmbr1"])


def test_a_base_image_in_use_stays_and_a_detached_disk_has_a_size():
    guests = [
        vm(100, "A", status="stopped", template=True, config={"scsi0": "local-zfs:base-100-disk-0,size=8G"}),
        vm(101, "A", config={"scsi0": "local-zfs:base-100-disk-0/vm-101-disk-0,size=8G"}),
        vm(102, "A", config={"unused0": "local-zfs:vm-102-disk-5"}),
    ]
    with simulate(cluster(*guests)) as sim:
        sim.fail_request("GET", "/content$", 403)
        found = read(sim)
    assert found.guests[0].obstacles[0].reason == "linked clones use its local disk"
    assert found.guests[2].disks[-1] == Disk("local-zfs", found.nodes[0].storages["local-zfs"].used, shared=False)


def test_identity_tells_twins_apart_and_survives_a_new_node():
    one, grown, twin = (
        read_described(cluster(nodes=list(names), identity=seed)).identity
        for names, seed in (("AB", "x"), ("ABCD", "x"), ("AB", "y"))
    )
    assert same_cluster(one, grown)
    assert not same_cluster(one, twin)


def histories_read(sim):
    return sorted(
        int(each.path.split("/")[4]) for each in sim.requests if each.path.endswith("rrddata") and "/qemu/" in each.path
    )


def test_a_quiet_cluster_needs_no_guests_history():
    with simulate(cluster(vm(100, "A", cpus=4, cpu=0.9), vm(101, "B"))) as sim:
        found = read(sim)
    assert histories_read(sim) == []
    assert all(each.cpu_from_history for each in found.nodes)


@pytest.mark.parametrize("history", [History("always"), History(balances_cpu=True)])
def test_a_spike_is_not_a_load(history):
    guest = vm(100, "A", cpus=8, cpu=1.0, cpu_history=[0.1])
    found = read_described(cluster(guest), history)
    assert (found.guests[0].cpu_used, found.nodes[0].cpu_used) == pytest.approx((0.8, 0.8), abs=0.6)


def test_history_is_read_for_guests_of_a_node_that_is_busy_or_stalling():
    nodes = ["A", node("B", pressure={"cpu": 30}), "C"]
    with simulate(cluster(vm(100, "A", cpus=16, cpu=0.9), vm(101, "B"), vm(102, "C"), nodes=nodes)) as sim:
        found = read(sim)
    assert histories_read(sim) == [100, 101]
    assert found.node("B").pressure["cpu"] == pytest.approx(30, abs=3)


def test_history_is_read_for_a_guest_that_could_fill_a_target():
    guests = vm(100, "A", cpus=12, cpu=0.9), vm(101, "B", cpus=4, cpu=0.9), vm(102, "C", cpus=1)
    with simulate(cluster(*guests)) as sim:
        read(sim)
    assert histories_read(sim) == [100, 101]


def test_never_reads_none():
    with simulate(cluster(vm(100, "A", cpus=16, cpu=0.9))) as sim:
        found = read(sim, History("never"))
    assert (histories_read(sim), found.nodes[0].cpu_from_history, found.unchecked) == ([], False, ["load history"])
    assert by_vmid(found)[100].cpu_used == pytest.approx(14.4)


def test_a_restarted_container_counts_for_what_it_held_before():
    moved = 1_800_000_000
    rows = [{"time": moved + 60 * step, "cpu": 0.5, "mem": (6 if step < 0 else 1) * GIB} for step in range(-10, 3)]
    guest = Guest(100, "ct", "B", "lxc", memory=8 * GIB, memory_used=GIB, cpus=2, moved_at=moved)
    found = Cluster([Node("B", memory_used=3 * GIB)], [guest], taken_at=moved + 150)
    with closing(Fetcher(SimpleNamespace(get=lambda *_, **__: rows))) as fetch:
        add_history_of_newcomers(fetch, found)
    assert (guest.memory_used, guest.cpu_used, found.nodes[0].memory_used) == (6 * GIB, 1, 8 * GIB)


def test_a_reply_of_an_unknown_shape_is_one_error():
    with simulate(cluster()) as sim:
        sim.fail_request("GET", "/cluster/status", 200)
        with pytest.raises(EvenkeelError, match="shape that this release does not know"):
            read(sim)
