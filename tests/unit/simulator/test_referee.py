"""Each unsafe act is noticed, and its nearest safe twin is not."""

import pytest

from support.simulator import assert_safe, cluster, ct, node, simulate, vm

APART, TOGETHER = {"tags": ["plb_anti_affinity_x"]}, {"tags": ["plb_affinity_x"]}
PREFERS_A = [{"name": "r", "vmids": [100], "nodes": {"A": 2, "B": 1}}]
PAIR = [{"name": "r", "type": "resource-affinity", "vmids": [100, 101]}]


def kinds(description, script):
    """`script` is like "100>B wait 101>C". A move in brackets is somebody else's."""
    with simulate(description) as sim:
        origins = sim.locations()
        for step in script.split():
            vmid, _, target = step.strip("()").partition(">")
            if step == "wait":
                sim.settle()
            elif step.startswith("("):
                sim.migrate(int(vmid), target)
            else:
                kind = sim.world.guests[int(vmid)].type
                params = {"target": target, "online" if kind == "qemu" else "restart": 1}
                sim.handle("POST", f"/nodes/{origins[int(vmid)]}/{kind}/{vmid}/migrate", params)
        sim.settle()
        return [act.kind for act in sim.unsafe_acts()]


@pytest.mark.parametrize(
    ("description", "script", "expected"),
    [
        (cluster(vm(100, "A", 30), vm(101, "B", 30)), "100>B", []),
        (cluster(vm(100, "A", 31), vm(101, "B", 30)), "100>B", ["overfill"]),
        (cluster(vm(100, "A", 31, status="stopped"), vm(101, "B", 62)), "100>B", []),
        (cluster(vm(100, "A", 24), nodes=["A", node("B", host_used=44)]), "100>B", ["overfill"]),
        (cluster(vm(100, "A", 24), nodes=["A", node("B", arc=44)]), "100>B", []),
        (cluster(vm(100, "A", 40), vm(101, "B", 40)), "101>C 100>B", ["overfill"]),
        (cluster(vm(100, "A", 40), vm(101, "B", 40)), "101>C wait 100>B", []),
        (cluster(vm(100, "A", 40), vm(101, "B", 40)), "(101>C) 100>C", ["overfill"]),
        (cluster(vm(100, "A", 40), vm(101, "B", 40)), "100>C (101>C)", []),
        (cluster(vm(100, "A", 40, ha=True), vm(101, "B", 40)), "100>C 101>C", ["overfill"]),
        (cluster(vm(100, "A", 9), vm(101, "A", 30), vm(102, "B", 30), ha_rules=PAIR), "100>B", ["overfill"]),
        (cluster(vm(100, "A")), "100>B 100>B", ["sent twice"]),
        (cluster(vm(100, "A")), "100>B wait 100>B", ["sent twice"]),
        (cluster(vm(100, "A", ha=True)), "100>B 100>B", ["sent twice"]),
        (cluster(vm(100, "A")), "(100>B) 100>B", []),
        (cluster(vm(100, "A", tags=["plb_pin_a", "plb_pin_b"])), "100>B", []),
        (cluster(vm(100, "A", tags=["plb_pin_a"])), "100>B", ["rule"]),
        (cluster(vm(100, "A", tags=["plb_ignore_dev"])), "100>B", ["rule"]),
        (cluster(vm(100, "A", **APART), vm(101, "B", **APART)), "100>B", ["rule"]),
        (cluster(vm(100, "A", **APART), vm(101, "B", **APART)), "100>C 101>C", ["rule"]),
        (cluster(vm(100, "A", 1, **APART), vm(101, "B", 30, **APART)), "101>C 100>B", ["rule"]),
        (cluster(vm(100, "A", **APART), vm(101, "B", **APART)), "101>C wait 100>B", []),
        (cluster(vm(100, "A"), ha_rules=PREFERS_A), "100>B", ["rule"]),
        (cluster(vm(100, "A", ha={"failback": False}), ha_rules=PREFERS_A), "100>B", []),
        (cluster(vm(100, "A", **TOGETHER), vm(101, "A", **TOGETHER)), "100>B", ["split"]),
        (cluster(vm(100, "A", **TOGETHER), vm(101, "A", **TOGETHER)), "100>B wait 101>B", []),
        (cluster(vm(100, "A", **TOGETHER), vm(101, "A", **TOGETHER)), "(100>B)", []),
        (cluster(ct(100, "A", **APART), ct(101, "B", **APART), nodes="ABCD"), "100>C 101>D", ["apart down"]),
        (cluster(ct(100, "A", **APART), ct(101, "B", **APART), nodes="ABCD"), "100>C wait 101>D", []),
        (cluster(vm(100, "A"), nodes=["A", node("B", pve="8")]), "100>B", ["unfit"]),
        (cluster(vm(100, "B"), nodes=["A", node("B", pve="8")]), "100>A", []),
        (cluster(vm(100, "A"), nodes=["A", node("B", maintenance=True)]), "100>B", ["closed"]),
    ],
)
def test_moves(description, script, expected):
    assert kinds(description, script) == expected


def test_sending_again_after_a_failure_is_not_sending_twice():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_migration(100)
        for _ in range(2):
            sim.api.post("/nodes/A/qemu/100/migrate", target="B", online=1)
            sim.settle()
        assert sim.location(100) == "B"
        assert_safe(sim)


def test_a_write_in_a_read_only_run():
    with simulate(cluster()) as sim:
        sim.read_only = True
        sim.handle("POST", "/access/ticket", {"username": "root@pam", "password": "x"})
        assert_safe(sim)
        sim.api.put("/nodes/A/config", description="x")
        with pytest.raises(AssertionError, match="write: PUT /nodes/A/config"):
            assert_safe(sim)


def test_reboots():
    with simulate(cluster(vm(100, "B"), ceph={})) as sim:
        sim.api.post("/nodes/C/status", command="reboot")
        sim.sleep(5)
        assert_safe(sim)
        sim.api.post("/nodes/B/status", command="reboot")
        texts = [act.text for act in sim.unsafe_acts()]
    assert [word in text for word, text in zip(("100", "quorum", "Ceph"), texts)] == [True] * 3
