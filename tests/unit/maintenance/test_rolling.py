from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.ceph import Ceph
from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.quorum import quorum_problems
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.api import Refused
from support.maintenance import DyingApi, Killed, drain, guests_on, heal, keeper, record, roll
from support.simulator import assert_safe, cluster, ct, node, simulate, vm


def lab(ceph=True, **fields):
    return cluster(vm(100, "A", 16), ct(101, "B", 2), vm(102, "C", 8), ceph=ceph, **fields)


class Reboots:
    """Returns at once, as a task that only asks for a reboot would."""

    def __init__(self, sim, failing=None):
        self.sim, self.failing, self.nodes, self.flags = sim, failing, [], []

    def __call__(self, name):
        if name == self.failing:
            self.failing = None
            raise EvenkeelError("the task failed")
        self.nodes.append(name)
        self.flags.append(flags(self.sim))
        self.sim.api.post(f"/nodes/{name}/status", command="reboot")


def flags(sim):
    return list(sim.world.scenario.ceph.flags)


def assert_as_found(sim, before):
    assert sim.locations() == before and not any(
        each.description or each.maintenance for each in sim.world.nodes.values()
    )
    assert_safe(sim)


def test_each_node_is_rebooted_empty_under_noout_and_all_is_back_in_place():
    rule = {"name": "home", "vmids": [100], "nodes": {"A": 2, "B": 1, "C": 1}}
    with simulate(
        cluster(vm(100, "A", 16, ha=True), ct(101, "B"), vm(102, "C", ha=True), ceph=True, ha_rules=[rule])
    ) as sim:
        before, work = sim.locations(), Reboots(sim)

        roll(sim, work=work, inventory=["A", "B", "C"])

        assert work.nodes == ["A", "B", "C"] and work.flags == [["noout"]] * 3 and not flags(sim)
        assert_as_found(sim, before)


def test_check_mode_shows_whether_every_node_can_be_drained():
    with simulate(lab()) as sim:
        assert [plan.subject_nodes for plan in roll(sim, check=True).plans] == [["A"], ["B"], ["C"]]
        sim.change_guest(102, tags=["plb_ignore"])
        for check in (True, False):
            with pytest.raises(EvenkeelError, match=r"Not every node can be drained \(C\).*plb_ignore"):
                roll(sim, check=check)
        assert not sim.writes


@pytest.mark.parametrize(
    ("description", "options", "said"),
    [
        (lab({"warnings": ["MON_DISK_LOW"]}), {}, "Ceph reports MON_DISK_LOW"),
        (lab({"flags": ["noout", "norecover"]}), {}, "OSDMAP_FLAGS"),
        (lab({"monitors": ["A"]}), {}, "cannot spare mon.A"),
        (cluster(vm(100, "A"), nodes="AB"), {}, "only 1 of 2 votes"),
        (cluster(nodes=["A", "B", node("C", online=False)]), {}, "Offline: C"),
        (cluster(nodes=["A", "B", node("C", online=False)]), {"nodes": ["A"]}, "only 1 of 3 votes"),
        (lab(), {"stable_for": "soon"}, "stable_for"),
        (lab(), {"stand_ins": True}, "inventory has no host for A"),
    ],
)
def test_it_does_not_start(description, options, said):
    with simulate(description) as sim:
        with pytest.raises(EvenkeelError, match=said):
            roll(sim, **options)
        assert not sim.writes


def test_listed_warnings_are_accepted_and_anothers_noout_is_left():
    with simulate(lab({"warnings": ["MON_DISK_LOW"], "flags": ["noout"]})) as sim:
        roll(sim, work=Reboots(sim), ceph_warnings=["mon_disk_low "])

        assert flags(sim) == ["noout"] and not [write for write in sim.writes if "ceph" in write.path]


def test_it_stops_at_the_first_failure_and_resumes_there():
    with simulate(lab()) as sim:
        before, work = sim.locations(), Reboots(sim, failing="B")
        with pytest.raises(EvenkeelError, match="the task failed"):
            roll(sim, work=work)
        assert record(sim, "B").state == "held" and not guests_on(sim, "B") and not record(sim, "C")
        with pytest.raises(EvenkeelError, match="B is in rolling maintenance already"):
            roll(sim, nodes=["C"])

        roll(sim, work=work)

        assert work.nodes == ["A", "B", "C"] and not flags(sim)
        assert_as_found(sim, before)


def test_a_node_that_does_not_come_back_stops_the_round_and_is_not_worked_on_twice():
    with simulate(lab()) as sim:
        with pytest.raises(EvenkeelError, match="A is not healthy after"):
            roll(sim, work=lambda name: sim.at(2, lambda: sim.kill_node(name)), health_timeout="5m")
        assert flags(sim) == ["noout"]
        sim.revive_node("A")
        sim.sleep(10)
        work = Reboots(sim)

        roll(sim, work=work)

        assert work.nodes == ["B", "C"] and guests_on(sim, "A") == [100] and not flags(sim)


def test_a_guest_that_starts_on_the_drained_node_keeps_the_tasks_from_running():
    with simulate(lab()) as sim:
        work, calls = Reboots(sim), count()

        def intrude(*_):
            if record(sim, "A") and next(calls) == 0:
                sim.add_guest(vm(300, "A"))

        original = sim.api.get
        api = SimpleNamespace(post=sim.api.post, put=sim.api.put)
        api.get = lambda path, **params: (path.endswith("cmd-safety") and intrude(), original(path, **params))[1]
        with pytest.raises(EvenkeelError, match="Not empty: A"):
            roll(sim, work=work, api=api)
        assert not work.nodes


def test_a_kill_after_any_write_loses_nothing():
    for writes in count(1):
        with simulate(lab(timing={"reboot": 10})) as sim:
            before, work, killed = sim.locations(), Reboots(sim), True
            options = {"work": work, "nodes": ["A", "B"], "label": "january", "stable_for": 5}
            with suppress(Killed):
                roll(sim, api=DyingApi(sim.api, writes), **options)
                killed = False
            sim.sleep(30)

            again = roll(sim, **options)

            assert work.nodes == ["A", "B"] and sim.locations() == before and not flags(sim)
            assert not record(sim, "A") and not record(sim, "B")
            assert_safe(sim)
        if not killed:
            assert writes > 20 and not again.changed
            return


def test_a_label_is_remembered_until_it_changes_or_the_round_starts_over():
    with simulate(lab(ceph=None)) as sim:
        worked = []
        for options in ({"label": "a"}, {"label": "a"}, {"label": "b"}, {"label": "b", "start_over": True}):
            roll(sim, work=worked.append, nodes=["A"], stable_for=0, **options)
        assert worked == ["A"] * 3


def test_a_node_that_an_administrator_drained_is_worked_on_and_stays_drained():
    with simulate(lab()) as sim:
        drain(sim, "A", reason="new disks")
        work = Reboots(sim)

        roll(sim, work=work)

        assert work.nodes == ["A", "B", "C"] and not flags(sim)
        assert record(sim, "A").reason == "new disks" and not guests_on(sim, "A")


def test_heal_keeps_off_a_node_in_its_turn_and_finishes_one_that_came_back_sick():
    with simulate(lab()) as sim:
        keeper(sim).hold("A", "health", "reboot needed")
        heal(sim)

        def work(name):
            keeper(sim).release(name, "health")
            assert not heal(sim).changed
            keeper(sim).hold(name, "health", "bad memory")

        roll(sim, work=work, nodes=["A"])
        assert not guests_on(sim, "A")
        keeper(sim).release("A", "health")
        heal(sim)
        assert guests_on(sim, "A") == [100] and not record(sim, "A")


def answering(sim, replies):
    def get(path, **params):
        if isinstance(replies.get(path), Exception):
            raise replies[path]
        return replies[path] if path in replies else sim.api.get(path, **params)

    return SimpleNamespace(get=get)


@pytest.mark.parametrize(("state", "spared"), [("Connected", True), ("Connect failed", False)])
def test_a_quorum_device_votes_while_it_is_connected(state, spared):
    with simulate(cluster(nodes="AB")) as sim:
        api = answering(sim, {"/cluster/config/qdevice": {"Algorithm": "Fifty-Fifty split", "State": state}})
        assert (not quorum_problems(api, ["A"])) == spared


def test_ceph_is_not_overlooked_because_the_api_host_lacks_it():
    with simulate(lab()) as sim, pytest.raises(EvenkeelError, match="that node lacks Ceph"):
        Ceph(answering(sim, {"/cluster/ceph/status": Refused("", 500, "binary not installed: ceph-mon")})).problems()
