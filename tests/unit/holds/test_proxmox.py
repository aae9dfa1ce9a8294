"""Holds on the Proxmox simulator, through the real client."""

import random

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.tasks import list_holds, set_hold
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import client
from ansible_collections.evenkeel.cluster.plugins.modules.node_hold import OPTIONS
from support.holds import HoldContract, held
from support.simulator import cluster, simulate

CONFIG = "/nodes/A/config"


@pytest.fixture
def nodes():
    return list("ABCDEFGH")


@pytest.fixture
def sim(nodes):
    with simulate(cluster(nodes=nodes)) as simulator:
        yield simulator


@pytest.fixture
def api(sim):
    return client.connect(sim.options)


@pytest.fixture
def keeper(api):
    return lambda **options: connect("proxmox", api=api, **options)


@pytest.fixture
def task(keeper):
    defaults = {name: spec.get("default") for name, spec in OPTIONS.items()}
    return lambda **options: set_hold(keeper(), {**defaults, "node": "A", **options})


class TestByMarker(HoldContract):
    pass


@pytest.mark.parametrize("notes", [None, "# Räck 4\n\n- PDU `b`\n"])
def test_the_notes_are_as_before_after_a_release(keeper, api, notes):
    api.put(CONFIG, description=notes)
    keeper().hold("A", "admin", "x")
    assert api.get(CONFIG)["description"].startswith(notes or "`evenkeel-hold: ")
    keeper().release("A", "admin")
    assert api.get(CONFIG).get("description") == notes


@pytest.mark.parametrize("notes", [None, "Rack 4"])
def test_a_write_between_ours_and_our_read_is_kept_even_with_no_digest(keeper, api, notes):
    api.put(CONFIG, description=notes)
    mine = keeper()
    write = mine.platform.write
    mine.platform.write = lambda *arguments: (keeper().hold("A", "maintenance", "theirs"), write(*arguments))
    mine.hold("A", "health", "ours")
    assert held(keeper()) == [("A", "health", "ours"), ("A", "maintenance", "theirs")]


def test_a_lost_reply_is_not_written_twice(keeper, sim):
    sim.lose_reply("PUT", CONFIG)
    assert keeper().hold("A", "admin", "x").changed
    assert (len(sim.writes), held(keeper())) == (1, [("A", "admin", "x")])


def test_a_refused_write_names_the_cause(keeper, sim):
    sim.fail_request("PUT", CONFIG, 403, reason="Permission check failed (/, Sys.Modify)")
    with pytest.raises(HoldError, match=r"notes of node A.*Sys\.Modify"):
        keeper().hold("A", "admin", "x")


def test_nothing_is_written_when_a_node_cannot_be_read(keeper, sim):
    sim.fail_request("GET", "/nodes/B/config", 500, times=99)
    for node, limit in (("B", None), ("A", "50%")):
        with pytest.raises(HoldError, match="/nodes/B/config"):
            keeper().hold(node, "health", "x", max_held=limit)
    assert not sim.writes


def test_an_offline_node_is_listed_and_is_outside_the_storm_guard_s_share(keeper, sim):
    sim.kill_node("H")
    sim.sleep(120)
    assert list_holds(keeper(), None, None)["offline"] == ["H"]
    assert [keeper().hold(node, "health", "x", max_held="25%").status for node in "AB"] == ["held", "limited"]
    with pytest.raises(HoldError, match="H is offline"):
        keeper().hold("H", "admin", "x")


def test_a_drain_s_record_is_merged_and_handed_back(task):
    task(owner="maintenance", reason="Upgrade", guests={100: "B", "101": "C"}, data={"noout": True, "stage": "drain"})
    merged = task(owner="maintenance", guests={"101": None, "102": "B"}, data={"stage": "reboot"})
    assert merged["hold"]["guests"] == {"100": "B", "102": "B"}
    assert merged["diff"]["after"] == 'held by maintenance: Upgrade (guests moved: 2, noout=true, stage="reboot")\n'
    assert not task(owner="maintenance", guests={100: "B"}, data={"noout": True})["changed"]
    released = task(owner="maintenance", state="released")
    assert (released["previous"], released["hold"], released["held"]) == (merged["hold"], None, False)


def test_a_drain_s_record_outlasts_a_timed_release(task):
    task(guests={100: "B"})
    task(state="released", duration="1h")
    assert task(max_held="1")["hold"]["guests"] == {"100": "B"}


def test_five_thousand_guests_with_the_longest_vmids_fit(task):
    guests = {str(vmid): "BCD"[vmid % 3] for vmid in random.Random(1).sample(range(10**8, 10**9), 5000)}
    task(guests=guests)
    assert task()["hold"]["guests"] == guests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guests": dict.fromkeys(range(10**8, 10**8 + 7000), "B")}, "7000 guests, the notes of node A"),
        ({"guests": {"web": "B"}}, "guests: 'web'"),
        ({"guests": {100: ["B"]}}, "guests: 100"),
        ({"data": {"log": "x" * 5000}, "max_held": "1"}, "at most 4096 bytes"),
        ({"owner": "on call"}, "owner: 'on call'"),
        ({"duration": "2h"}, "duration is for state released"),
        ({"state": "released", "duration": "30"}, "needs a unit"),
        ({"evict": True}, "evict is for platform kubernetes"),
        ({"max_held": "0"}, "storm guard"),
        ({"node": ""}, "node: ''"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(task, sim, options, message):
    with pytest.raises(HoldError, match=message):
        task(**options)
    assert not sim.writes
