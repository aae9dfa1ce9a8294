import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.constraints.compatibility import Purpose
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.constraints.layout import Layout
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.constraints.model import NOWHERE, Model
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.fitting.counting import in_doubt
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.fitting.failover import FailoverCheck
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.fitting.packing import (
    GREEDY,
    THOROUGH,
    make_room,
    pack,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.ordering import order_moves
from support.clusters import GIB, cluster, node, policy, vm
from support.packing_problems import Problem, random_problem

SEEDS = st.integers(0, 10**6)


def nodes_of(layout):
    model = layout.model
    indexes = layout.where[model.unit_of]
    return {guest.vmid: model.nodes[index].name for guest, index in zip(model.guests, indexes) if index != NOWHERE}


def pack_new(found, rules, **arguments):
    model = Model(found, rules)
    units = np.flatnonzero(model.home == NOWHERE)
    return pack(Layout(model), units, **arguments), units


@settings(max_examples=max(300, settings().max_examples))
@given(SEEDS)
def test_agrees_with_brute_force_on_whether_a_placement_exists(seed):
    problem = random_problem(seed)
    exists = any(problem.layouts([guest.vmid for guest in problem.guests if not guest.node]))
    packing, _ = pack_new(*problem.build())
    assert problem.allows(nodes_of(packing.layout))
    assert (not packing.left_out, packing.impossible) == (exists, not exists)


@given(SEEDS)
def test_making_room_costs_no_less_than_its_bound_and_is_refused_only_rightly(seed):
    problem = random_problem(seed, new=1, running=5)
    homes = problem.homes()
    costs = [
        sum(2 + guest.memory / 2**30 for guest in problem.guests if guest.node not in ("", where[guest.vmid]))
        for where in problem.layouts(list(homes))
    ]
    packing = make_room(*pack_new(*problem.build()))
    schedule = order_moves(packing.layout.model, packing.layout.where)
    assert problem.allows(nodes_of(packing.layout))
    assert not schedule.stuck
    assert packing.impossible == (not costs)
    if not packing.left_out:
        assert packing.room_bound - 1e-6 <= min(costs) <= schedule.cost + 1e-6


@given(SEEDS)
def test_failover_agrees_with_brute_force(seed):
    problem = random_problem(seed, new=0, running=7)
    problem.guests = [guest for guest in problem.guests if guest.node]
    names = [host.name for host in problem.nodes]
    check = FailoverCheck(*problem.build())
    failures = check.failures(np.eye(len(names), dtype=bool))
    for name, failure in zip(names, failures):
        hit = [guest.vmid for guest in problem.guests if guest.node == name]
        survives = any(problem.layouts(hit, [other for other in names if other != name]))
        assert (failure.absorbed and not failure.stranded.size) == survives
        assert failure.absorbed or failure.packing.impossible
    assert check.proven() == all(failure.absorbed for failure in failures)


def test_units_that_counting_leaves_in_no_doubt_fit_however_badly_they_are_placed():
    certain = 0
    for seed in range(300):
        rng = random.Random(seed)
        nodes = [node(f"n{index}", rng.randint(20, 90), cpus=rng.choice([16, 48])) for index in range(4)]
        guests = [vm(100 + index, "", rng.randint(1, 12), cpus=rng.randint(1, 4)) for index in range(20)]
        layout = Layout(Model(cluster(nodes, guests), policy(memory_ceiling=100, vcpu_ratio=1)))
        if in_doubt(layout, np.arange(20), layout.model.open).size:
            continue
        certain += 1
        for unit in np.argsort(layout.model.takes[:, 0]).tolist():
            targets = np.flatnonzero(layout.targets(unit)).tolist()
            assert targets, seed
            layout.move(unit, rng.choice(targets))
    assert 30 < certain < 270


def test_counting_leaves_guests_with_rules_in_doubt():
    guests = [vm(100 + index, "", 1) for index in range(5)]
    rules = [{"type": "apart", "guests": [100, 101]}, {"type": "only_on", "guests": [103], "nodes": ["A"]}]
    model = Model(cluster([node("A", 100), node("B", 100)], guests), policy(rules=rules))
    assert in_doubt(Layout(model), np.arange(5), model.open).tolist() == [0, 1, 3]


@pytest.mark.parametrize("effort", [GREEDY._replace(swaps=THOROUGH.swaps), THOROUGH._replace(swaps=0, evictions=0)])
def test_swaps_and_the_solver_each_find_what_no_greedy_order_does(effort):
    sizes = [41, 37, 36, 35, 34, 33, 31, 28, 25, 44, 29, 27]
    problem = cluster([node(name, 100) for name in "ABCD"], [vm(100 + i, "", size) for i, size in enumerate(sizes)])
    full = policy(memory_ceiling=100)
    found, _ = pack_new(problem, full, effort=effort)
    assert (found.left_out, found.layout.load[:-1, 0].tolist()) == ([], [100] * 4)
    greedy, _ = pack_new(problem, full, effort=GREEDY)
    assert greedy.left_out
    assert not greedy.impossible


def test_a_tight_packing_in_two_dimensions_is_found_beyond_the_solver_s_size():
    rng = random.Random(0)
    guests = [vm(100 + i, "", rng.randint(25, 50), cpus=rng.randint(1, 8)) for i in range(150)]
    trios = [guests[start : start + 3] for start in range(0, 150, 3)]
    nodes = [
        node(f"n{i}", sum(each.memory for each in trio) / GIB / 0.97, cpus=sum(each.cpus for each in trio) + 2)
        for i, trio in enumerate(trios)
    ]
    problem = Problem(nodes, guests, [], {"r1": [each.name for each in nodes]})
    assert pack_new(*problem.build(), effort=GREEDY)[0].left_out
    packing, _ = pack_new(*problem.build())
    assert not packing.left_out
    assert problem.allows(nodes_of(packing.layout))


def test_guests_of_a_leaving_node_never_go_back_to_it():
    model = Model(
        cluster("AB", [vm(100, "A", 30), vm(101, "A", 8), vm(102, "B", 40)]), policy(), Purpose.MAINTENANCE, ["A"]
    )
    packing = pack(Layout(model), np.array([0, 1]))
    assert nodes_of(packing.layout) == {101: "B", 102: "B"}
    assert (packing.left_out, packing.impossible) == ([0], True)
