import copy
from dataclasses import replace

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.notes import with_marker
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import Hold
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.reader import refresh
from support.reading import api_of, by_vmid, read
from support.rows import GIB
from support.simulator import cluster, ct, node, simulate, vm


def again(sim, previous, vmids=(), nodes=None):
    return refresh(api_of(sim), previous, vmids, nodes, clock=sim.now)


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
@pytest.mark.parametrize(("vmids", "nodes"), [((), None), ((), ()), ([100, 101], ["A", "B"])])
def test_an_unchanged_cluster_reads_the_same(pve, vmids, nodes):
    guests = [
        vm(100, "A", 8, reported=2, memory=16, ha=True, storage="local-zfs", replicas=["B"]),
        vm(101, "B", 8, reported=2, memory=16, config={"hostpci0": "mapping=gpu"}),
        ct(102, "C", config={"mp0": "/mnt,mp=/mnt"}),
    ]
    mappings = [{"name": "gpu", "nodes": {"B": 1}}]
    with simulate(cluster(*guests, nodes=[node("A", arc=10), "B", "C"], mappings=mappings, pve=pve)) as sim:
        first = read(sim)
        assert again(sim, first, vmids, nodes) == first


def test_requests_do_not_grow_with_the_cluster():
    def requests_for(size):
        names = [f"n{index}" for index in range(size)]
        with simulate(cluster(*(vm(100 + i, names[i % size], 1) for i in range(4 * size)), nodes=names)) as sim:
            first = read(sim)
            sim.requests.clear()
            again(sim, first, [100], ["n0", "n1"])
        return len(sim.requests)

    assert requests_for(2) == requests_for(12) < 16


def test_it_sees_what_changed_and_leaves_the_old_cluster_alone():
    with simulate(cluster(vm(100, "A", 8, cpus=4, cpu=0.5), vm(101, "A"), vm(102, "A"))) as sim:
        first = read(sim)
        kept = copy.deepcopy(first)
        sim.migrate(100, "B")
        while sim.migrations[0].ended_at is None:
            sim.sleep(0.2)
        sim.change_guest(101, config={"usb0": "host=1:2"})
        sim.delete_guest(102)
        sim.add_guest(vm(103, "B", 5))
        sim.change_node("B", description=with_marker("", "admin", Hold("admin", "fans")))
        sim.kill_node("C")
        second = again(sim, first, [101], ["A", "B"])
    guests = by_vmid(second)
    assert {vmid: guest.node for vmid, guest in guests.items()} == {100: "B", 101: "A", 103: "B"}
    assert replace(guests[100], node="A", moved_at=None) == first.guests[0]
    assert guests[101].obstacles
    assert guests[103].disks
    assert [each.memory_used for each in second.nodes[:2]] == [4 * GIB, 13 * GIB]
    assert second.node("B").cpu_used == pytest.approx(2, abs=0.2)
    assert (second.node("B").holds[0].reason, second.node("C").online) == ("fans", False)
    assert first == kept


def test_a_node_that_comes_back_is_read_in_full():
    with simulate(cluster(vm(100, "B"), nodes=["A", node("B", online=False), "C"])) as sim:
        first = read(sim)
        sim.revive_node("B")
        sim.sleep(20)
        second = again(sim, first, nodes=())
    assert (second.node("B").bridges, second.guests[0].obstacles) == (["vmbr0"], [])


def test_cache_that_has_shrunk_is_not_counted_twice():
    with simulate(cluster(nodes=[node("A", arc=30)])) as sim:
        first = read(sim)
        sim.change_node("A", arc="10GiB")
        assert again(sim, first).nodes[0].memory_reclaimable == 8 * GIB
