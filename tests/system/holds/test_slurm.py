"""Holds on real Slurm."""

import shlex
import time

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.tasks import list_holds
from support.examples import module_examples, page_examples
from support.guest import wait_for
from support.holds import HoldContract, held
from support.playbook import BIN, run_modules

BOTH = pytest.mark.parametrize("method", ["reservation", "drain"])


@pytest.fixture
def nodes(slurm):
    return slurm.nodes


@pytest.fixture
def method():
    return "reservation"


@pytest.fixture
def keeper(slurm, method, tmp_path):
    usual = {"slurm_conf": slurm.conf, "method": method, "state_dir": str(tmp_path)}
    return lambda **options: connect("slurm", **{**usual, **options})


class TestByReservation(HoldContract):
    def test_slurm_s_own_commands_show_the_latest_reason(self, keeper, slurm):
        keeper().hold("n1", "health", "first")
        assert keeper().hold("n1", "health", "/scratch is 99% full").changed
        assert slurm.reservations() == ["evenkeel.v1 n1 health held: /scratch is 99% full"]
        assert "n1 health held: /scratch is 99% full" in slurm.run("sinfo", "-T")

    def test_a_running_job_goes_on_and_a_new_one_waits_for_a_timed_release(self, keeper, slurm):
        running = slurm.submit("n1")
        wait_for(lambda: slurm.job_state(running) == "RUNNING", "the job", 30, 0.1)
        keeper().hold("n1", "health", "sick")
        waiting, elsewhere = slurm.submit("n1"), slurm.submit("n2")
        wait_for(lambda: slurm.job_state(elsewhere) == "RUNNING", "a later job on another node", 30, 0.1)
        assert (slurm.job_state(running), slurm.job_state(waiting)) == ("RUNNING", "PENDING")
        keeper().release("n1", "health", 3600)
        wait_for(lambda: slurm.job_state(waiting) == "RUNNING", "a job without a time limit to start", 30, 0.1)

    def test_reservations_that_are_not_provably_ours_stay(self, keeper, slurm):
        theirs = {"course": "n1", "evenkeel.v1 n1 health held: widened by hand": "n[1-2]"}
        for name, where in theirs.items():
            settings = ["StartTime=now", "Duration=60", "Users=root", "Flags=overlap", f"Nodes={where}"]
            slurm.run("scontrol", "create", "reservation", f"ReservationName={name}", *settings)
        keeper().hold("n1", "health", "sick")
        keeper().release("n1", "health")
        assert slurm.reservations() == list(theirs)


class TestByDrain(HoldContract):
    @pytest.fixture
    def method(self):
        return "drain"

    def test_it_is_a_drain_that_any_host_can_release(self, keeper, slurm, tmp_path):
        keeper().hold("n1", "health", "sick", max_held=1)
        assert (slurm.run("sinfo", "-h", "-R", "-o", "%12E|%N"), slurm.reservations()) == ("health: sick|n1\n", [])
        assert not keeper().hold("n1", "health", "another reason").changed
        keeper(method="reservation", state_dir=str(tmp_path / "elsewhere")).release("n1", "health")
        assert "DRAIN" not in slurm.node("n1")[0]

    @pytest.mark.parametrize("edit", ["{} - keep it out", "bad RAM, {}", "{}\nand more"])
    def test_an_edited_reason_is_no_longer_ours(self, keeper, slurm, edit):
        keeper().hold("n1", "health", "sick")
        slurm.update("n1", "drain", edit.format(slurm.node("n1")[1]))
        before = slurm.node("n1")
        assert not keeper().release("n1", "health").changed
        assert slurm.node("n1") == before

    def test_our_reason_pasted_by_a_person_is_not_ours(self, keeper, slurm):
        keeper().hold("n1", "health", "sick")
        reason = slurm.node("n1")[1]
        slurm.update("n1", "drain", "something else")
        time.sleep(1.1)
        for node in ("n1", "n2"):
            slurm.update(node, "drain", reason)
            keeper().release(node, "health")
            assert "DRAIN" in slurm.node(node)[0]

    def test_a_drain_that_shares_the_node_with_a_reboot_is_left_for_a_person(self, keeper, slurm):
        job = slurm.submit("n1")
        wait_for(lambda: slurm.job_state(job) == "RUNNING", "the job", 30, 0.1)
        keeper().hold("n1", "health", "sick")
        slurm.run("scontrol", "reboot", "asap", "n1")
        try:
            with pytest.raises(HoldError, match="is also REBOOT_REQUESTED"):
                keeper().release("n1", "health")
            assert {"DRAIN", "REBOOT_REQUESTED"} <= slurm.node("n1")[0]
        finally:
            slurm.run("scontrol", "cancel_reboot", "n1")

    @pytest.mark.parametrize("action", ["hold", "release"])
    def test_a_drain_between_the_decision_and_the_write_is_seen(self, keeper, slurm, action):
        if action == "release":
            keeper().hold("n1", "health", "sick")
        mine = keeper()
        write = mine.platform.write
        mine.platform.write = lambda *arguments: (slurm.update("n1", "drain", "bad RAM"), write(*arguments))
        getattr(mine, action)("n1", "health", None)
        flags, reason = slurm.node("n1")
        assert ("DRAIN" in flags, reason) == (True, "bad RAM")


@BOTH
@pytest.mark.parametrize("state", ["drain", "down", "fail"])
def test_a_person_s_state_and_reason_stay_and_are_listed(keeper, slurm, state):
    slurm.update("n1", state, "bad RAM")
    keeper().hold("n1", "health", "sick")
    assert list_holds(keeper(), None, None)["summary"] == ["n1: held by health: sick", f"n1: {state.upper()}: bad RAM"]
    keeper().release("n1", "health")
    flags, reason = slurm.node("n1")
    assert (state.upper() in flags, reason, slurm.reservations()) == (True, "bad RAM", [])


def test_a_host_name_and_the_caller_s_settings(keeper, monkeypatch):
    monkeypatch.setenv("SCONTROL_JSON", "1")
    monkeypatch.setenv("SLURM_TIME_FORMAT", "relative")
    monkeypatch.setenv("SLURMD_NODENAME", "n3")
    assert keeper().hold("host2.example", "admin", "x").node == "n2"
    assert keeper().hold(None, "admin", "x").node == "n3"
    assert [node for node, *_ in held(keeper())] == ["n2", "n3"]


def test_the_modules_and_their_example(slurm, tmp_path):
    tasks = [task["evenkeel.cluster.node_hold"] for task in module_examples("node_hold")]
    (example,) = (options for options in tasks if options["platform"] == "slurm")
    hold = ("node_hold", {"platform": "slurm", "node": "n1", "owner": "health", "reason": "sick"})
    listing = ("node_hold_info", {"platform": "slurm"})
    results = run_modules(
        [hold, listing, ("node_hold", example), listing], cwd=tmp_path, env={"SLURM_CONF": slurm.conf}
    )
    assert [result["changed"] for result in results] == [True, False, True, False]
    assert results[1]["summary"] == ["n1: held by health: sick"]
    (release,) = results[3]["released"]
    assert (results[3]["holds"], release["until"] - release["since"]) == ([], 7200)


def test_the_guide_s_commands(keeper, slurm):
    keeper().hold("n1", "health", "sick")
    listing, release = (shlex.split(each) for each in page_examples("docs/holds.md", "sh") if "=slurm" in each)
    assert "n1: held by health: sick" in slurm.run(BIN / listing[0], *listing[1:])
    slurm.run(BIN / release[0], *release[1:])
    assert keeper().hold("n1", "health", "sick").status == "suspended"
