from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import (
    Disk,
    HaResource,
    HaRule,
    Obstacle,
    Storage,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import load_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.fitting.failover import FailoverCheck
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.forecasting.outlook import (
    answer,
    read_questions,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.placement import place
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.wishes import read_wishes
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._capacity_text import render_capacity
from support.clusters import GIB, after_moves, cluster, container, node, policy, vm
from support.packing_problems import random_problem

ZFS = {"zfs": Storage("zfspool", size=1000 * GIB)}
LOCAL = [Disk("zfs", 10 * GIB, shared=False)]
RACKS = {"rack": {"r1": ["A", "B"], "r2": ["C"]}}


def ask(found, **options):
    answers = answer(found, policy(**options), read_questions(options))
    assert render_capacity(answers, None).startswith("Capacity\n")
    return answers


def verdicts(entries):
    return {name: entry["verdict"] for name, entry in entries.items()}


def room(found, options=None, **shape):
    return ask(found, questions="room", shapes=[{"memory": "8GiB", "cpus": 2, **shape}], **options or {})["room"][0]


def test_enough_room_in_total_is_no_proof():
    failover = ask(cluster("ABC", [vm(100, "A", 40), vm(101, "B", 15), vm(102, "B", 15), vm(103, "C", 30)]))["failover"]
    assert verdicts(failover["nodes"]) == {"A": "impossible", "B": "proven", "C": "proven"}
    assert failover["verdict"] == "impossible"
    assert failover["nodes"]["A"]["left_out"] == [
        {"vmid": 100, "name": "vm100", "reason": "B, C each lacks 9.2 GiB of memory", "stranded": False}
    ]


def test_a_rack_fails_as_a_whole():
    failover = ask(cluster("ABC", [vm(100, "A", 25), vm(101, "B", 25), vm(102, "C", 25)]), domains=RACKS)["failover"]
    assert failover["verdict"] == "proven"
    assert verdicts(failover["domains"]["rack"]["members"]) == {"r1": "impossible", "r2": "proven"}


def test_a_replicated_guest_survives_only_on_its_replica():
    guest, nodes = vm(100, "A", 30, disks=LOCAL, replicas=["B"]), [node(name, storages=ZFS) for name in "ABC"]
    assert ask(cluster(nodes, [guest]))["failover"]["nodes"]["A"]["verdict"] == "proven"
    full = ask(cluster(nodes, [guest, vm(101, "B", 40)]))["failover"]["nodes"]["A"]
    assert full["left_out"][0]["reason"] == "B lacks 9.2 GiB of memory; C has no replica of it"


def test_what_only_hinders_a_migration_does_not_hinder_a_restart():
    guests = [
        container(100, "A", 4),
        vm(101, "A", 4, lock="backup"),
        vm(102, "A", 4, tags=["plb_ignore"]),
        vm(103, "A", 60, status="stopped", disks=LOCAL),
        vm(104, "A", 4),
    ]
    preferred = HaRule("prefer", "node-affinity", [104], nodes={"A": 2, "B": 1}, strict=True)
    assert ask(cluster("AB", guests, ha_rules=[preferred]))["failover"]["verdict"] == "proven"


@pytest.mark.parametrize(
    "stranded",
    [
        [vm(200, "A", 1, disks=LOCAL)],
        [vm(200, "A", 1, obstacles=[Obstacle("PCI passthrough")])],
        [vm(200, "A", 1, tags=["plb_pin_a"])],
        [vm(200 + i, on, 1, tags=["plb_anti_affinity_x"]) for i, on in enumerate("ABC")],
    ],
)
def test_a_stranded_guest_is_named_and_leaves_the_rest_protected(stranded):
    found = cluster("ABC", [vm(100, "A", 40), vm(101, "B", 25), vm(102, "B", 25), *stranded])
    failure = ask(found)["failover"]["nodes"]["A"]
    assert (failure["verdict"], failure["others"]) == ("impossible", "proven")
    assert [(guest["vmid"], guest["stranded"]) for guest in failure["left_out"]] == [(200, True)]
    check = FailoverCheck(found, policy())
    evened = np.array([0, 1, 2, *range(len(stranded))])
    assert (check.proven(), check.proven(evened), check.weak_spot(evened).dead.argmax()) == (True, False, 0)


def test_many_failures_are_judged_side_by_side_with_their_rules():
    names = "ABCDEFGH"
    guests = [vm(100 + i, on, 40 if on != "H" else 1) for i, on in enumerate(names)]
    rules = [{"type": "apart", "guests": [102, 107]}]
    nodes = ask(cluster(names, guests), rules=rules, questions="failover")["failover"]["nodes"]
    assert verdicts(nodes) == dict.fromkeys(names, "proven") | {"C": "impossible"}


def test_room_names_what_runs_out_first():
    found = cluster(
        [node(name, storages=ZFS | {"ceph": Storage("rbd", True, 100 * GIB)}) for name in "ABC"], [vm(100, "A", 30)]
    )
    counts = [
        room(found),
        room(found, {"vcpu_ratio": 0.25}),
        room(found, disks="zfs:400"),
        room(found, disks="ceph:30"),
        room(found, coschedule=1),
        room(found, tags="plb_anti_affinity_x"),
        room(
            found, {"domains": RACKS, "rules": [{"type": "apart", "guests": {"tags": "x"}, "domain": "rack"}]}, tags="x"
        ),
        room(found, tags="plb_affinity_x"),
        room(found, colocate="vm100"),
        room(found, cpus=32),
    ]
    assert [(each["fits"], each["runs_out"]) for each in counts] == [
        (17, "memory"),
        (5, "vcpu_ratio"),
        (6, "storage zfs"),
        (3, "storage ceph"),
        (5, "coschedule"),
        (3, "tag plb_anti_affinity_x"),
        (2, "rule 1"),
        (7, "memory"),
        (3, "memory"),
        (0, "has 16 threads for its 32 vCPUs"),
    ]


def test_room_with_failover_leaves_a_node_s_worth_free():
    assert room(cluster("ABC", []))["fits_with_failover"] == 14
    assert room(cluster("ABC", []), {"keep_failover": False})["fits_with_failover"] is None
    assert room(cluster("AB", [vm(100, "A", 40), vm(101, "B", 40)]))["fits_with_failover"] is None


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"coschedule": 3}, {"tags": "plb_anti_affinity_x"}]))
def test_exactly_as_many_can_be_placed_as_are_said_to_fit(seed, keys):
    problem = random_problem(seed, new=3, running=4)
    found = cluster(problem.nodes, [guest for guest in problem.guests if guest.node])
    shape = {"name": "more", "memory": "3GiB", "cpus": 2, **keys}
    fits = room(found, problem.options, **shape)["fits"]
    assert len(place(found, policy(**problem.options), read_wishes([shape | {"count": fits}])).nodes) == fits
    with pytest.raises(EvenkeelError, match="Cannot place"):
        place(found, policy(**problem.options), read_wishes([shape | {"count": fits + 1}]))


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 10**6))
def test_nodes_that_can_be_emptied_agree_with_brute_force(seed):
    problem = random_problem(seed, new=3, running=5)
    problem.guests = [guest for guest in problem.guests if guest.node]
    found, names = problem.build()[0], [host.name for host in problem.nodes]
    emptiable = ask(found, questions="emptiable", keep_failover=False, **problem.options)["emptiable"]
    for name in names:
        hit = [guest.vmid for guest in problem.guests if guest.node == name]
        possible = any(problem.layouts(hit, [other for other in names if other != name]))
        assert emptiable["nodes"][name]["verdict"] == ("proven" if possible else "impossible")
    assert bool(emptiable["plan"]) == ("proven" in verdicts(emptiable["nodes"]).values())
    if emptiable["plan"]:
        where = {guest.vmid: guest.node for guest in after_moves(found, load_plan(emptiable["plan"]).moves).guests}
        assert problem.allows(where)
        assert not set(where.values()) & set(emptiable["together"])


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 10**6))
def test_the_room_counted_with_failover_survives_every_failure(seed):
    problem = random_problem(seed, new=3, running=3)
    problem.guests = [guest for guest in problem.guests if guest.node]
    found, names = problem.build()[0], [host.name for host in problem.nodes]
    counted = room(found, problem.options, memory="5GiB", cpus=1)
    check = FailoverCheck(*problem.build())
    assert (counted["fits_with_failover"] is not None) == check.proven()
    if not counted["fits_with_failover"] or check.has_stranded:
        return
    added = [name for name, each in counted["nodes"].items() for _ in range(each["fits_with_failover"])]
    problem.guests += [vm(200 + i, name, 5) for i, name in enumerate(added)]
    assert problem.allows(problem.homes())
    for name in names:
        hit = [guest.vmid for guest in problem.guests if guest.node == name]
        assert any(problem.layouts(hit, [other for other in names if other != name]))


def test_emptying_stops_where_failover_would_end():
    found = cluster("ABCDE", [vm(100 + i, on, 10) for i, on in enumerate("ABCDE")])
    assert len(ask(found)["emptiable"]["together"]) == 3
    assert len(ask(found, keep_failover=False)["emptiable"]["together"]) == 4


def test_nodes_that_cannot_both_go_do_not_end_the_search():
    guests = [vm(100, "A", 1, tags=["plb_pin_a", "plb_pin_b"]), *(vm(101 + i, on, 5) for i, on in enumerate("CDE"))]
    assert len(ask(cluster("ABCDE", guests), keep_failover=False)["emptiable"]["together"]) == 4


def test_the_plan_leaves_out_nodes_that_ha_would_refill():
    guests = [vm(100, "A", 1, ha=HaResource()), vm(101, "B", 9), vm(102, "C", 9)]
    found = cluster("ABC", guests, ha_rules=[HaRule("home", "node-affinity", [100], nodes={"A": 1})])
    assert ask(found, keep_failover=False)["emptiable"]["together"] == ["B", "C"]
    balanced = ask(cluster("ABC", guests, auto_rebalance=True))["emptiable"]
    assert (balanced["plan"], "balancer" in balanced["hindrance"]) == (None, True)


def test_a_container_keeps_its_node_unless_it_may_restart():
    found = cluster("ABC", [container(100, "A", 4)])
    assert "restart_containers" in ask(found)["emptiable"]["nodes"]["A"]["left_out"][0]["reason"]
    assert ask(found, restart_containers=True)["emptiable"]["nodes"]["A"]["verdict"] == "proven"


def test_an_added_node_changes_the_answers():
    found = cluster("ABC", [vm(100 + i, on, 40) for i, on in enumerate("ABC")])
    added = [{"name": "D", "memory": "128G", "count": 2, "domains": {"rack": "r3"}}]
    answers = ask(found, add_nodes=added, domains=RACKS, shapes=[{"memory": "20G", "cpus": 1}])
    after = answers["what_if"]
    assert (answers["failover"]["verdict"], answers["room"][0]["fits"]) == ("impossible", 3)
    assert (after["added"], after["failover"]["verdict"], after["room"][0]["fits"]) == (["D-1", "D-2"], "proven", 15)
    assert verdicts(after["failover"]["domains"]["rack"]["members"]) == dict.fromkeys(["r1", "r2", "r3"], "proven")


def test_a_removed_node_s_guests_move_first():
    guests = [container(100, "A", 25, disks=LOCAL), vm(101, "B", 25, lock="backup"), vm(102, "C", 25)]
    found = cluster([node(name, storages=ZFS) for name in "ABC"], guests)
    unchanged = replace(found, nodes=[replace(each) for each in found.nodes])
    one = ask(found, remove_nodes=["a"], shapes=[{"memory": "10G", "cpus": 1}])["what_if"]
    assert (one["verdict"], list(one["failover"]["nodes"]), one["failover"]["others"]) == (
        "proven",
        ["B", "C"],
        "impossible",
    )
    assert one["room"][0]["fits"] == 4
    two = ask(found, remove_nodes="A,B")["what_if"]
    assert (two["verdict"], len(two["left_out"]), "room" in two) == ("impossible", 1, False)
    assert found == unchanged


def test_one_node_and_no_open_node_get_answers_too():
    assert ask(cluster("A", [vm(100, "A", 4)]))["failover"]["verdict"] == "impossible"
    closed = ask(cluster([node("A", maintenance=True), node("B", online=False)], [vm(100, "A", 4)]))
    assert (closed["room"][0]["fits"], closed["emptiable"]["together"]) == (0, [])


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"questions": "size"}, "'size' is not one of"),
        ({"shapes": [{"memory": 0, "cpus": 1}]}, "more than 0"),
        ({"shapes": [{"memory": 1, "cpus": 1, "count": 2}]}, "no count"),
        ({"remove_nodes": ["Z"]}, "no node 'Z'"),
        ({"add_nodes": ["a"]}, "has a node a already"),
        ({"add_nodes": [{"ram": 1}]}, "ram is not one of"),
        ({"add_nodes": [{"memory": 256}]}, "with a unit"),
        ({"add_nodes": [{"count": 10**9}]}, "limit of 1,000"),
        ({"add_nodes": [{"domains": {"rack": "r3"}}]}, "domains must map"),
    ],
)
def test_mistakes_are_named(options, text):
    with pytest.raises(EvenkeelError, match=text):
        ask(cluster([node("A", own=2), node("B")], []), **options)
