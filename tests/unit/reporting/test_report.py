from html.parser import HTMLParser

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.evenkeel.cluster.plugins.filter.plan_report import plan_report
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import plan_to_json
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.plan import Blocked, Spread
from ansible_collections.evenkeel.cluster.plugins.module_utils._sizes import GIB
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._estimate import format_duration, timetable
from support.sample_plan import sample_move, sample_node, sample_plan


class Page(HTMLParser):
    def __init__(self, plan, **options):
        super().__init__()
        self.tags, self.text = [], ""
        self.source = plan_report(plan_to_json(plan), **options)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_tells_the_whole_plan():
    text = Page(sample_plan(complete=False)).text
    for part in (
        "Incomplete",
        "80% → 52%",
        "held by admin: new disks",
        "RESTARTS",
        "COPIES 32.0 GiB of disk",
        "pve1 is fullest",
        "gpu (104): has a passthrough device",
        "10.0% above the lower bound of 60.0",
        "HA rules, bridges",
        "Estimated time80 s",
    ):
        assert part in text


def test_bars_follow_the_loads_and_mark_one_over_the_ceiling():
    tags = Page(sample_plan(nodes=[sample_node("a", 130.0, 52.5)])).tags
    bars = [(given["class"], given["style"]) for tag, given in tags if tag == "i" and "style" in given]
    assert bars[:2] == [("over", "width:100.0%"), ("after", "width:52.5%")]


def test_nothing_is_left_out_of_a_large_plan():
    moves = [sample_move(name=f"guest{number}.") for number in range(300)]
    blocked = [Blocked("guest", "locked", list(range(7000, 7050)), ["a (7000)"])]
    text = Page(sample_plan(moves=moves, blocked=blocked)).text
    assert all(move.name in text for move in moves)
    assert "7049" in text


def test_a_plan_without_moves_has_no_estimate():
    assert "Estimated time" not in Page(sample_plan(moves=[])).text


def test_users_text_stays_text_and_nothing_is_loaded():
    def page(text):
        return Page(
            sample_plan(
                cluster_name=text,
                summary=text,
                moves=[sample_move(name=text, source=text, target=text, reason=text, mode=text)],
                nodes=[sample_node(text, 1.0, 1.0, outside=text, group=text)],
                spreads=[Spread("memory", 1, 1, group=text)],
                blocked=[Blocked("rule", text, [1], [text])],
                notes=[text],
                unchecked=[text],
            )
        )

    hostile = '"><script src=x></script> {{{ 7 * 7 }} {% raw %} {# &amp;'
    plain, attacked = page("harmless"), page(hostile)
    assert attacked.tags == plain.tags
    assert attacked.text.count(hostile) >= 12
    assert not any(mark in attacked.source for mark in ("{{", "{%", "{#", "url(", "@import"))
    assert not any("src" in given or not given.get("href", "#").startswith("#") for _, given in plain.tags)


def test_moves_overlap_only_where_they_share_no_node():
    moves = [sample_move(source=source, target=target) for source, target in ("ab", "cd", "bc")]
    assert timetable(moves, GIB) == [(0, 21), (0, 21), (21, 42)]


def test_at_most_eight_moves_overlap():
    moves = [sample_move(source=f"s{number}", target=f"t{number}") for number in range(9)]
    assert [start for start, _ in timetable(moves, GIB)] == [0] * 8 + [21]


def test_a_waiting_move_holds_up_no_other():
    moves = [sample_move()] * 9 + [sample_move(source="c", target="d")]
    assert timetable(moves, GIB)[-2:] == [(168, 189), (0, 21)]


def test_durations():
    assert [format_duration(seconds) for seconds in (5, 150.1, 7190)] == ["5 s", "3 min", "2 h 0 min"]


@pytest.mark.parametrize("bandwidth", [100, "100", "100 MiB/s"])
def test_bandwidth_as_people_type_it(bandwidth):
    assert "Estimated time9 min" in Page(sample_plan(), bandwidth=bandwidth).text


@pytest.mark.parametrize("bandwidth", [0, "fast", "10Gbit"])
def test_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(AnsibleFilterError, match="bandwidth"):
        Page(sample_plan(), bandwidth=bandwidth)
