import re

import pytest
from ansible.errors import AnsibleFilterError
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.filter.plan_preview import plan_preview
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import plan_to_json
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.plan import Blocked, Spread
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._preview import render_preview
from support.examples import page_examples
from support.sample_plan import sample_move, sample_node, sample_plan


def test_the_guide_shows_what_is_printed():
    assert page_examples("docs/reports.md", "text") == [plan_preview(plan_to_json(sample_plan())) + "\n"]


def test_a_plan_without_moves_gives_its_reason_and_no_cost():
    text = render_preview(sample_plan(moves=[], summary="Balanced already.", taken_at=None, cluster_name=None))
    assert text.startswith("Rebalance plan\nBalanced already.\n")
    assert "Cost" not in text


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"optimal": True}, "proven optimal"),
        ({"lower_bound": 66.0}, "equal to the lower bound"),
        ({"lower_bound": 65.999}, "0.1% above"),
        ({"lower_bound": 0.0}, "no lower bound"),
    ],
)
def test_only_a_proven_plan_is_called_optimal(changes, verdict):
    text = render_preview(sample_plan(**changes))
    assert verdict in text
    assert ("optimal" in text) == ("optimal" in changes)


def test_a_huge_plan_is_cut_short_but_shows_its_downtime_and_its_drained_node():
    moves = [sample_move(vmid=vmid) for vmid in range(5000)] + [sample_move(name="last", mode="restart")]
    nodes = [sample_node(f"n{number}", 60.0, 50.0) for number in range(999)] + [sample_node("drained", 1.0, 1.0)]
    blocked = [Blocked("guest", "locked", list(range(900)), ["a (0)"])] * 500
    text = render_preview(sample_plan(moves=moves, nodes=nodes, blocked=blocked, subject_nodes=["drained"]))
    assert len(text.splitlines()) < 200
    assert re.search(r"last \(101\).*RESTARTS", text)
    for part in ("\ndrained ", "4,901 more moves", "968 more nodes", "a (0) and 899 more: locked", "and 480 more"):
        assert part in text


def test_a_name_cannot_clear_the_screen_or_forge_a_line():
    text = render_preview(sample_plan(moves=[sample_move(name="a\x1b[2J\nb\u202e")]))
    assert r"a\x1b[2J b\u202e (101)" in text


def test_long_names_that_differ_at_the_end_stay_apart():
    nodes = [sample_node(f"frankfurt-production-hypervisor-{number}", 1.0, 1.0) for number in (17, 18)]
    assert re.findall(r"visor-(\d+)", render_preview(sample_plan(nodes=nodes))) == ["17", "18"]


def test_a_move_that_ha_makes_says_so():
    assert "HA moves it with 100" in render_preview(sample_plan(moves=[sample_move(follows=100)]))


TEXT = st.builds(lambda text, times: text * times, st.text(max_size=12), st.sampled_from([1, 3, 200]))


@given(name=TEXT, node=TEXT, prose=TEXT, number=st.integers(0, 2**62))
def test_any_text_gives_printable_lines_within_the_width(name, node, prose, number):
    loads = {"memory": float(number), "cpu": 1.0, "storage": 2.0}
    plan = sample_plan(
        summary=prose,
        cluster_name=name,
        taken_at=number,
        moves=[sample_move(vmid=number, name=name, source=node, target=node, reason=prose, memory=number)],
        nodes=[sample_node(node, 1.0, 2.0, outside=prose, group=name), sample_node("b", 0, 0, memory=number)],
        spreads=[Spread("cpu", 1, 2, group=name)],
        blocked=[Blocked("rule", prose, [1], [name])],
        notes=[prose],
        unchecked=[prose],
    )
    plan.nodes[1].before = loads
    assert all(len(line) <= 100 and line.isprintable() for line in render_preview(plan).split("\n"))


def test_the_filter_says_what_is_wrong_with_its_input():
    with pytest.raises(AnsibleFilterError, match="it is not a plan"):
        plan_preview({"changed": False})
