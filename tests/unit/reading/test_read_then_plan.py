"""Cases where a plan is right only if the cluster was read right."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.policy import Policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import RebalanceGoal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.rebalance import plan_rebalance
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import History
from support.reading import read, read_described
from support.simulator import cluster, node, simulate, storage, vm


def moves(found, policy=None, **goal):
    plan = plan_rebalance(found, policy or Policy(), RebalanceGoal(keep_failover=False, cooldown=0, **goal))
    return {move.vmid: move.target for move in plan.moves}


def crowd(on, **fields):
    return [vm(100 + index, on, 6, **fields) for index in range(6)]


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
@pytest.mark.parametrize("resource", ["memory", "cpu"])
def test_a_run_straight_after_another_does_not_move_the_load_twice(pve, resource):
    history = History(balances_cpu=resource == "cpu")
    with simulate(cluster(*crowd("A", cpu=0.9), pve=pve, timing={"statistics": 50})) as sim:
        first = moves(read(sim, history), balance=[resource])
        assert sorted(first.values()) == ["B", "B", "C", "C"]
        for vmid, target in first.items():
            sim.migrate(vmid, target)
        while any(move.ended_at is None for move in sim.migrations):
            sim.sleep(0.2)
        for _ in range(12):
            assert moves(read(sim, history), balance=[resource]) == {}
            sim.sleep(30)


def test_a_dead_node_is_neither_source_nor_target():
    with simulate(cluster(*crowd("A"), vm(200, "C", 1))) as sim:
        sim.kill_node("C")
        sim.sleep(60)
        assert list(moves(read(sim)).values()) == ["B"] * 3
        sim.kill_node("B")
        assert moves(read(sim)) == {}


@pytest.mark.parametrize("pve", ["8.4", "9.2"])
def test_a_ballooned_vm_is_not_sent_where_only_its_own_figure_fits(pve):
    guests = vm(100, "A", 30, reported=4, memory=32), vm(101, "A", 30, lock="backup")
    assert moves(read_described(cluster(*guests, nodes=["A", node("B", 24)], pve=pve))) == {}
    assert moves(read_described(cluster(*guests, nodes=["A", "B"], pve=pve))) == {100: "B"}


@pytest.mark.parametrize(
    ("guest", "b"),
    [
        ({"config": {"cpu": "host"}}, {"cpu_vendor": "AuthenticAMD"}),
        ({"config": {"cpu": "host"}}, {"cpu_flags": ["fpu"]}),
        ({"bridge": "vmbr0"}, {"bridges": ["vmbr1"]}),
        ({"storage": "not-b"}, {}),
        ({"storage": "local-zfs", "replicas": ["C"]}, {}),
        ({"cpus": 8, "cpu": 0.01}, {"cpus": 4}),
        ({}, {"host_used": 60}),
    ],
)
def test_guests_go_only_where_they_can_run(guest, b):
    storages = [storage("not-b", type="nfs", shared=True, nodes=["A", "C"])]
    found = read_described(cluster(*crowd("A", **guest), nodes=["A", node("B", **b), "C"], storages=storages))
    assert set(moves(found, Policy(copy_local_disks=True)).values()) == {"C"}


def test_no_live_move_from_9_to_8():
    found = read_described(cluster(*crowd("A"), nodes=["A", node("B", pve="8.4"), "C"]))
    assert set(moves(found).values()) == {"C"}
