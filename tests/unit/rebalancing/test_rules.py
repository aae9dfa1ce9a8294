"""Rules from variables, tags and HA: kept, repaired and reported."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import HaResource, HaRule
from support.clusters import after_moves, cluster, container, node, vm
from support.replay import reasons, rebalance, route


def managed(vmid, on, memory, **fields):
    return vm(vmid, on, memory, ha=HaResource(**fields))


def final_nodes(before, plan):
    return {guest.vmid: guest.node for guest in after_moves(before, plan.moves).guests}


def test_a_broken_pin_and_anti_affinity_are_repaired_on_a_cool_cluster():
    guests = [vm(1, "A", 1, tags=["plb_pin_b"])] + [vm(i, "A", i, tags=["plb_anti_affinity_x"]) for i in (2, 3)]

    plan = rebalance(cluster("AB", guests))

    assert sorted(route(plan)) == [(1, "B"), (2, "B")]
    assert {move.reason for move in plan.moves} == {"repairs tag plb_pin_b", "repairs tag plb_anti_affinity_x"}
    assert plan.complete and plan.optimal


def test_repair_takes_the_fewest_moves_even_where_more_would_copy_less():
    guests = [vm(1, "A", 20), vm(2, "B", 1), vm(3, "B", 1)]
    together = [{"type": "together", "guests": [1, 2, 3]}]
    assert route(rebalance(cluster("AB", guests), rules=together, repair_only=True)) == [(1, "B")]

    guests = [vm(1, "A", 20), vm(2, "A", 1), vm(3, "A", 1)]
    apart = [{"type": "apart", "guests": [1, other]} for other in (2, 3)]
    assert route(rebalance(cluster("AB", guests), rules=apart, repair_only=True)) == [(1, "B")]


def test_repair_makes_room_where_it_must():
    guests = [vm(1, "A", 30, tags=["plb_pin_b"]), vm(2, "B", 20), vm(3, "B", 25)]

    plan = rebalance(cluster("AB", guests), repair_only=True, keep_failover=False)

    assert [(move.vmid, move.reason) for move in plan.moves] == [
        (2, "makes room for a repair"),
        (1, "repairs tag plb_pin_b"),
    ]


def test_three_apart_on_two_nodes_is_reported_and_the_rest_planned():
    ruled = [vm(i, "AB"[i % 2], 1, tags=["plb_anti_affinity_x"]) for i in (1, 2, 3)]

    plan = rebalance(cluster("AB", ruled + [vm(100 + i, "A", 8) for i in range(4)]))

    assert "tag plb_anti_affinity_x cannot be met" in reasons(plan)
    assert plan.spreads[0].after <= 5 and not plan.complete


def test_a_conflict_names_both_rules():
    rules = [{"name": name, "type": name, "guests": [1, 2]} for name in ("together", "apart")]

    plan = rebalance(
        cluster("AB", [vm(1, "A", 1), vm(2, "A", 1)] + [vm(100 + i, "B", 8) for i in range(4)]), rules=rules
    )

    assert "rule apart conflicts with rule together" in reasons(plan)
    assert plan.spreads[0].after <= 5


@pytest.mark.parametrize(
    ("pin", "cause"), [("z", "names the node z, which the cluster does not have"), ("c", "C is offline")]
)
def test_a_pin_to_an_unknown_or_offline_node_still_pins(pin, cause):
    guests = [vm(100 + i, "A", 16, tags=[f"plb_pin_{pin}"]) for i in range(2)]

    plan = rebalance(cluster(["A", "B", node("C", online=False)], guests))

    assert not plan.moves and cause in reasons(plan)


@pytest.mark.parametrize("tag", ["plb_ignore", "plb_ignore_dev"])
def test_an_ignored_guest_never_moves(tag):
    assert route(rebalance(cluster("AB", [vm(1, "A", 16, tags=[tag]), vm(2, "A", 17)]))) == [(2, "B")]


def test_guests_of_one_node_affinity_rule_need_not_be_together():
    guests = [managed(100 + i, "A", 8) for i in range(4)]
    rule = HaRule("ab", "node-affinity", [100, 101, 102, 103], nodes={"A": 0, "B": 0})

    plan = rebalance(cluster("ABC", guests, ha_rules=[rule]))

    assert [move.target for move in plan.moves] == ["B", "B"]


@pytest.mark.parametrize(("failback", "moves"), [(True, 0), (False, 1)])
def test_no_move_that_failback_would_undo(failback, moves):
    guests = [managed(100 + i, "A", 16, failback=failback) for i in range(2)]
    rule = HaRule("prefer", "node-affinity", [100, 101], nodes={"A": 2, "B": 1})

    assert len(rebalance(cluster("AB", guests, ha_rules=[rule])).moves) == moves


def test_a_negative_node_affinity_rule_is_kept():
    rule = HaRule("not-b", "node-affinity", [100, 101], positive=False, nodes={"B": 0})

    plan = rebalance(cluster("ABC", [managed(100 + i, "A", 16) for i in range(2)], ha_rules=[rule]))

    assert [move.target for move in plan.moves] == ["C"]


def test_ha_partners_are_planned_and_charged_as_one():
    guests = [managed(1, "A", 8), managed(2, "A", 8), vm(3, "A", 16, lock="backup")]

    plan = rebalance(cluster("AB", guests, ha_rules=[HaRule("pair", "resource-affinity", [1, 2])]))

    assert [(move.vmid, move.wave, move.follows) for move in plan.moves] == [(1, 1, None), (2, 1, 1)]
    assert plan.cost == 20


def test_containers_kept_apart_never_restart_together():
    guests = [container(1, "A", 1, tags=["plb_pin_c"]), container(2, "B", 1, tags=["plb_pin_d"])]

    plan = rebalance(cluster("ABCD", guests), rules=[{"type": "apart", "guests": [1, 2]}], restart_containers=True)

    assert [move.wave for move in plan.moves] == [1, 2]


def test_apart_by_rack():
    before = cluster("ABC", [vm(1, "A", 1), vm(2, "B", 2)])
    rules = [{"type": "apart", "guests": [1, 2], "domain": "rack"}]

    assert route(rebalance(before, rules=rules, domains={"rack": {"r1": ["A", "B"], "r2": ["C"]}})) == [(1, "C")]
    with pytest.raises(EvenkeelError, match="the node C is in no rack"):
        rebalance(before, rules=rules, domains={"rack": {"r1": ["A", "B"]}})


def test_a_group_is_kept_apart_from_another_but_not_from_itself():
    before = cluster("AB", [vm(1, "A", 1, pool="Prod"), vm(2, "A", 1, pool="Prod"), vm(3, "A", 2, tags=["dev"])])
    rules = [{"type": "apart", "guests": {"pools": "prod"}, "from_guests": {"tags": ["DEV"]}}]

    assert route(rebalance(before, rules=rules)) == [(3, "B")]


def test_coschedule_is_repaired_by_moving_the_neighbour():
    rules = [{"type": "coschedule", "guests": [1], "limit": 0}, {"type": "never_move", "guests": [1]}]

    assert route(rebalance(cluster("AB", [vm(1, "A", 1), vm(2, "A", 1)]), rules=rules)) == [(2, "B")]


def test_a_soft_rule_holds_against_balance_but_gives_way_to_a_hard_one():
    soft = {"name": "pair", "type": "together", "guests": [1, 2], "soft": "true"}
    before = cluster("AB", [vm(1, "A", 16), vm(2, "A", 17)])
    assert not rebalance(before, rules=[soft]).moves

    plan = rebalance(before, rules=[soft, {"type": "apart", "guests": [1, 2]}])

    assert route(plan) == [(1, "B")]
    assert "The soft rule pair gives way" in reasons(plan)


def test_a_query_selects_guests_and_a_selector_without_a_match_is_reported():
    before = cluster("AB", [vm(1, "A", 16, cpus=8), vm(2, "A", 17)])
    rules = [{"name": "big", "type": "drain_only", "guests": {"query": "[?cpus > `4`]", "tags": ["gone"]}}]

    plan = rebalance(before, rules=rules)

    assert route(plan) == [(2, "B")]
    assert plan.notes == ["rule big: no guest matches tag gone."]


def test_guests_that_share_a_name_are_planned_by_vmid_and_cannot_be_named():
    before = cluster("ABC", [vm(100 + i, "A", 16, name="web") for i in range(3)])

    assert sorted(final_nodes(before, rebalance(before)).values()) == list("ABC")
    with pytest.raises(EvenkeelError, match="'web' is ambiguous: guests 100, 101, 102"):
        rebalance(before, rules=[{"type": "never_move", "guests": ["Web"]}])
