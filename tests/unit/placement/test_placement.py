from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import HaRule, Hold, Storage
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.fitting import packing
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.guard import Guard
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.placement import STRATEGIES, place
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.wishes import read_wishes
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._placement import placement_result
from support.clusters import GIB, after_moves, cluster, container, node, policy, vm
from support.packing_problems import random_problem


def guest(name, memory=4, cpus=1, **keys):
    return {"name": name, "memory": f"{memory}GiB", "cpus": cpus, **keys}


def placed(found, *guests, strategy="memory", make_room=False, **options):
    return place(found, policy(**options), read_wishes(list(guests)), strategy, make_room)


def refused(*arguments, **options):
    with pytest.raises(EvenkeelError) as caught:
        placed(*arguments, **options)
    return caught.value


@given(st.integers(0, 10**6), st.sampled_from(STRATEGIES))
def test_every_strategy_agrees_with_brute_force(seed, strategy):
    problem = random_problem(seed)
    new = [each for each in problem.guests if not each.node]
    found = cluster(problem.nodes, [each for each in problem.guests if each.node])
    guests = [guest(each.name, each.memory // GIB, each.cpus, vmid=each.vmid) for each in new]
    if any(problem.layouts([each.vmid for each in new])):
        nodes = placed(found, *guests, strategy=strategy, **problem.options).nodes
        assert problem.allows(problem.homes() | {each.vmid: nodes[each.name] for each in new})
    else:
        assert refused(found, *guests, strategy=strategy, **problem.options).details["proven"]


def test_committed_memory_counts_what_guests_may_grow_to():
    found = cluster("AB", [replace(vm(100, "A", 2), memory=40 * GIB), vm(101, "B", 20)])
    assert placed(found, guest("a")).nodes == {"a": "B"}
    assert placed(found, guest("a"), strategy="used_memory").nodes == {"a": "A"}


def test_each_strategy_follows_its_own_measure():
    guests = [
        vm(100, "A", 1, cpus=8, bridges=["b"] * 4),
        vm(101, "B", 30, cpus=1, bridges=["b"] * 4),
        vm(102, "C", 30, cpus=8),
        vm(103, "D", 4, cpus=2, bridges=["b"]),
    ]
    chosen = [placed(cluster("ABCD", guests), guest("a", nics=1), strategy=name).nodes["a"] for name in STRATEGIES[:5]]
    assert dict(zip(STRATEGIES, chosen)) == {"memory": "A", "used_memory": "A", "cpu": "B", "nics": "C", "all": "D"}


def test_unequal_nodes_fill_to_equal_shares():
    found = cluster([node("A", 64), node("B", 256)], [])
    assert Counter(placed(found, guest("a", 2, count=50)).nodes.values()) == {"A": 10, "B": 40}


def test_packing_uses_few_nodes_and_leaves_empty_ones_empty():
    found = cluster("ABCDE", [vm(100, "A", 56), vm(101, "B", 56), vm(102, "C", 20)])
    assert set(placed(found, guest("a", 4, count=8), strategy="pack").nodes.values()) == {"C"}
    assert set(placed(found, guest("a", 4, count=12), strategy="pack").nodes.values()) == {"A", "B", "C"}
    sizes = [guest(f"g{i}", size) for i, size in enumerate([9, 8, 7, 6, 5, 5])]
    tight = placed(cluster([node(name, 20) for name in "ABCD"], []), *sizes, strategy="pack", memory_ceiling=100)
    assert len(set(tight.nodes.values())) == 2


def test_a_fallback_for_rules_still_spreads_the_rest():
    found = cluster("ABCD", [])
    heads = Counter(placed(found, guest("few", 1, count=4, coschedule=1), guest("any", 1, count=40)).nodes.values())
    assert sorted(heads.values()) == [2, 2, 20, 20]


def test_a_refusal_says_what_each_node_lacks():
    fast = {"fast": Storage("lvmthin", size=100 * GIB)}
    nodes = [
        node("A", own=60, storages=fast),
        node("B", storages=fast, bridges=["vmbr0"]),
        node("C"),
        node("D", storages={"fast": Storage("lvmthin", size=100 * GIB, used=80 * GIB)}),
        node("E", storages=fast, online=False),
        node("F", storages=fast, holds=[Hold("admin", "new disks")]),
        node("G", storages=fast, cpus=2),
        node("H", storages=fast, cpu_used=15),
    ]
    error = refused(cluster(nodes, []), guest("db", 8, 4, disks=["fast:32"], nics=["vmbr1"]))
    assert (error.details["unplaced"], error.details["proven"]) == (["db"], True)
    assert error.details["reasons"][0]["nodes"] == {
        "A": ["lacks 7.2 GiB of memory"],
        "B": ["lacks the bridge vmbr1"],
        "C": ["lacks the storage fast"],
        "D": ["lacks 22.0 GiB of storage fast"],
        "E": ["is offline"],
        "F": ["is held by admin: new disks"],
        "G": ["has 2 threads for its 4 vCPUs"],
        "H": ["would pass its CPU ceiling by 2.2 threads"],
    }
    assert "make_room" not in str(error)


def test_a_search_that_gives_up_claims_no_proof(monkeypatch):
    monkeypatch.setattr(packing.pack, "__defaults__", (None, packing.GREEDY, None))
    sizes = [41, 37, 36, 35, 34, 33, 31, 28, 25, 44, 29, 27]
    found = cluster([node(name, 100) for name in "ABCD"], [])
    error = refused(found, *(guest(f"g{i}", size) for i, size in enumerate(sizes)), memory_ceiling=100)
    assert error.details["proven"] is False
    assert "no placement was found, though one may exist" in str(error)


@pytest.mark.parametrize(
    "guests",
    [
        [guest("a", count=61, coschedule=0)],
        [guest("a", count=60, coschedule=0), guest("b")],
        [guest("a", count=61, tags="plb_anti_affinity_x")],
        [guest("a", 31, count=61)],
    ],
)
def test_counting_proves_what_is_too_large_for_the_solver(guests):
    error = refused(cluster([f"n{number}" for number in range(60)], []), *guests)
    assert (len(error.details["unplaced"]), error.details["proven"]) == (1, True)


def test_shared_storage_is_counted_once_for_all_nodes():
    ceph = {"ceph": Storage("rbd", shared=True, size=100 * GIB)}
    found = cluster([node(name, storages=ceph) for name in "AB"], [])
    assert len(placed(found, guest("a", count=3, disks="ceph:30")).nodes) == 3
    error = refused(found, guest("a", count=4, disks="ceph:30"))
    assert error.details["unplaced"] == ["a-4"]
    assert "ceph lacks 30.0 GiB" in str(error)


def test_tags_and_mapped_devices_hold_for_new_guests():
    nodes = [node("A", mappings={"pci:gpu": 1}), node("B", own=30, mappings={"pci:gpu": 1}), node("C", mappings={})]
    found = cluster(nodes, [vm(100, "A", 1, tags=["plb_anti_affinity_x"])])
    assert set(placed(found, guest("a", count=2, tags="PLB_Anti_Affinity_X")).nodes.values()) == {"B", "C"}
    assert set(placed(found, guest("a", count=2, mappings="pci:gpu")).nodes.values()) == {"A", "B"}
    assert refused(found, guest("a", count=3, mappings="pci:gpu")).details["proven"]


def test_guests_that_must_be_both_together_and_apart_are_refused():
    rules = [{"name": "split", "type": "apart", "guests": ["a", "b"]}]
    error = refused(cluster("AB", []), guest("a"), guest("b", colocate="a"), rules=rules)
    assert "rule split keeps apart guests that must also be together" in str(error)


def test_a_soft_rule_gives_way_only_where_it_must():
    rules = [{"type": "apart", "guests": {"tags": ["web"]}, "soft": True}]
    found = cluster([node("A"), node("B", own=30), node("C", own=30)], [])
    kept = placed(found, guest("a", count=3, tags=["web"]), rules=rules)
    assert (len(set(kept.nodes.values())), kept.plan.notes) == (3, [])
    bent = placed(found, guest("a", count=4, tags=["web"]), rules=rules)
    assert Counter(bent.nodes.values()) == {"A": 2, "B": 1, "C": 1}
    assert "A soft rule gives way" in bent.plan.notes[0]


def test_colocate_follows_a_running_guest_by_name_or_vmid():
    found = cluster("AB", [vm(100, "B", 30, name="db"), vm(101, "B", 1, name="twin"), vm(102, "A", 1, name="twin")])
    result = placed(found, guest("a", colocate="DB"), guest("b", colocate="a"), guest("c", colocate=101))
    assert result.nodes == {"a": "B", "b": "B", "c": "B"}
    assert "the guests 101, 102 share that name" in str(refused(found, guest("a", colocate="twin")))


def test_a_rerun_is_stable_and_keeps_the_room_of_guests_not_yet_started():
    guests = [guest("a", 40, count=2), guest("b", 20, node="A")]
    first = placed(cluster("AB", []), *guests)
    stopped = vm(100, first.nodes["a-1"], 40, name="A-1", status="stopped", memory_used=0)
    second = placed(cluster("AB", [stopped]), *guests)
    assert second.nodes == first.nodes
    result = placement_result(second)
    assert (result["existing"], [each["name"] for each in result["new_guests"]]) == (["a-1"], ["a-2", "b"])


def test_an_existing_guest_stays_where_it_is_even_against_its_pin():
    result = placed(
        cluster("AB", [vm(100, "B", 4, name="a"), vm(101, "A", 0, name="b", template=True)]), guest("a", node="a")
    )
    assert (result.nodes, result.plan.moves) == ({"a": "B"}, [])
    assert result.plan.notes == ["a (100) exists on B, not a, and stays there."]


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        (guest("twin"), "the guests 100, 101 share that name"),
        (guest("new", vmid=100), "the VMID 100 belongs to twin"),
        (guest("twin", vmid=555), "not as VMID 555"),
    ],
)
def test_a_guest_is_never_mistaken_for_another(entry, text):
    assert text in str(refused(cluster("AB", [vm(100, "A", 1, name="twin"), vm(101, "B", 1, name="twin")]), entry))


def test_the_returned_rules_hold_for_later_moves_and_reruns():
    guests = [guest("solo", coschedule=0), guest("db"), guest("cache", colocate="db")]
    first = placed(cluster("ABC", []), *guests)
    rules = placement_result(first)["rules"]
    created = cluster("ABC", [vm(100 + i, on, 4, name=name) for i, (name, on) in enumerate(first.nodes.items())])
    assert "coschedule" in " ".join(Guard(created, policy(rules=rules)).refusals(101, first.nodes["solo"]))
    assert placed(created, *guests, rules=rules).plan.policy == policy(rules=rules)
    assert first.nodes["solo"] not in placed(created, guest("more", count=6), rules=rules).nodes.values()


def test_room_is_made_only_when_asked_and_at_least_cost():
    found = cluster("AB", [vm(100, "A", 20), vm(101, "A", 6), vm(102, "B", 30)])
    assert "set make_room" in str(refused(found, guest("big", 40)))
    result = placed(found, guest("big", 40), make_room=True)
    assert [(move.vmid, move.target) for move in result.plan.moves] == [(101, "B")]
    assert (result.nodes, result.plan.optimal) == ({"big": "A"}, True)
    assert placed(after_moves(found, result.plan.moves), guest("big", 40)).nodes == result.nodes


def test_making_room_keeps_the_rules_of_a_rebalance():
    pinned = HaRule("home", "node-affinity", [102], nodes={"B": 1}, strict=True)
    found = cluster(
        "AB", [vm(100, "A", 20, lock="backup"), container(101, "A", 6), vm(102, "B", 30)], ha_rules=[pinned]
    )
    assert "proven impossible even by moving" in str(refused(found, guest("big", 40), make_room=True))
    moves = placed(found, guest("big", 40), make_room=True, restart_containers=True).plan.moves
    assert [(move.vmid, move.mode) for move in moves] == [(101, "restart")]


def test_room_is_made_in_a_cluster_too_large_for_the_solver():
    names = [f"n{number:02}" for number in range(30)]
    found = cluster(names, [vm(100 + i, names[i % 30], 4) for i in range(360)])
    result = placed(found, guest("big", 30, count=3), guest("solo", coschedule=0), make_room=True)
    after = after_moves(found, result.plan.moves)
    assert len(result.plan.moves) == 3 * 5 + 12
    assert not [each for each in after.guests if each.node == result.nodes["solo"]]
    assert all(each.memory_used <= 0.95 * each.memory for each in after.nodes)


def test_a_batch_that_ends_proven_failover_is_reported():
    found = cluster("AB", [vm(100, "A", 20), vm(101, "B", 20)])
    assert placed(found, guest("a", 20)).failover_warning is None
    result = placed(found, guest("a", 21))
    assert placement_result(result)["failover_lost"]
    assert result.plan.notes == [result.failover_warning]
    assert "If A fails, no place is found for vm100 (100): B lacks 205 MiB of memory." in result.failover_warning
    local = cluster([node(name, storages={"fast": Storage(size=100 * GIB)}) for name in "AB"], [])
    assert "local disks are not replicated" in placed(local, guest("a", disks="fast:8")).failover_warning
    assert placed(cluster("AB", [vm(100, "A", 40), vm(101, "B", 40)]), guest("a")).failover_warning is None


def test_new_guests_come_in_the_form_of_the_create_modules():
    local = {"fast": Storage("lvmthin", size=1000 * GIB)}
    keys = {"disks": ["fast:32", {"storage": "fast", "size": "512M"}], "nics": ["vmbr0"]}
    result = placed(cluster([node("A", storages=local)], []), guest("v", **keys), guest("c", type="lxc", **keys))
    common = {"node": "A", "memory": 4096, "cores": 1}
    assert placement_result(result)["new_guests"] == [
        {
            "name": "v",
            "type": "qemu",
            "scsi": {"scsi0": "fast:32", "scsi1": "fast:0.5"},
            "net": {"net0": "virtio,bridge=vmbr0"},
            **common,
        },
        {
            "name": "c",
            "type": "lxc",
            "disk": "fast:32",
            "mounts": {"mp0": "fast:0.5,mp=/mnt/mp0"},
            "netif": {"net0": "name=eth0,bridge=vmbr0"},
            **common,
        },
    ]


def test_an_empty_batch_places_nothing():
    assert placed(cluster("AB", []), guest("a", count=0)).plan.summary == "Nothing to place."
