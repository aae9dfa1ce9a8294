"""The awkward parts of Proxmox's API that a client has to cope with."""

import pytest

from support.simulator import TOKEN_HEADERS, cluster, ct, node, simulate, vm

GIB = 2**30


def row(sim, name, auth=None):
    return next((r for r in sim.handle("GET", "/cluster/resources", auth=auth).data if r["id"] == name), None)


def log_in(sim, **changes):
    form = {"username": "evenkeel@pve", "password": sim.password_options["api_password"]}
    return sim.handle("POST", "/access/ticket", form | changes, {})


def test_tokens_tickets_and_their_expiry():
    with simulate(cluster(vm(100, "A"))) as sim:
        assert sim.handle("GET", "/version", auth=TOKEN_HEADERS).status == 200
        for auth in ({}, {"Authorization": TOKEN_HEADERS["Authorization"] + "x"}, {"Cookie": "PVEAuthCookie=x"}):
            reply = sim.handle("GET", "/version", auth=auth)
            assert (reply.status, reply.body()) == (401, None)
        assert log_in(sim, password="wrong").status == 401
        login = log_in(sim).data
        cookie = {"Cookie": f"PVEAuthCookie={login['ticket']}"}
        write = ("PUT", "/nodes/A/config", {"description": "x"})
        assert sim.handle(*write, cookie).status == 401
        assert sim.handle(*write, cookie | {"CSRFPreventionToken": login["CSRFPreventionToken"]}).status == 200
        sim.sleep(7199)
        assert log_in(sim, password=login["ticket"]).status == 200
        sim.sleep(1)
        assert sim.handle("GET", "/version", auth=cookie).status == 401
        assert log_in(sim, password=login["ticket"]).status == 401


def test_a_second_factor_is_asked_for():
    with simulate(cluster(accounts=[{"name": "ann@pve", "secret": "pw", "otp": "123456"}])) as sim:
        half = log_in(sim, username="ann@pve", password="pw").data
        assert half["NeedTFA"] == 1
        assert sim.handle("GET", "/version", auth={"Cookie": f"PVEAuthCookie={half['ticket']}"}).status == 401
        second = {"username": "ann@pve", "tfa-challenge": half["ticket"]}
        assert log_in(sim, password="totp:000000", **second).status == 401
        assert "NeedTFA" not in log_in(sim, password="totp:123456", **second).data


def test_what_a_token_may_not_audit_is_silently_left_out():
    with simulate(cluster(vm(100, "A", pool="p"), vm(101, "A"), auto_rebalance=True)) as sim:
        sim.add_token("u@pve!t", "s", {"/vms": ["VM.Audit"], "/vms/101": [], "/nodes/A": ["Sys.Audit"]})
        auth = {"Authorization": "PVEAPIToken=u@pve!t=s"}
        assert "pool" not in row(sim, "qemu/100", auth)
        assert row(sim, "qemu/101", auth) is None
        assert row(sim, "storage/A/local", auth) is None
        assert "maxmem" in row(sim, "node/A", auth)
        assert "maxmem" not in row(sim, "node/B", auth)
        assert "crs" not in sim.handle("GET", "/cluster/options", auth=auth).data
        assert sim.handle("GET", "/nodes/A/network", {"type": "any_bridge"}, auth).data == []
        assert set(sim.handle("GET", "/access/permissions", auth=auth).data) == {"/vms", "/nodes/A"}
        assert sim.handle("GET", "/cluster/status", auth=auth).reason == "Permission check failed (/, Sys.Audit)"
        assert sim.handle("GET", "/nodes/A/qemu/100/migrate", auth=auth).status == 403


MIGRATE = "/nodes/A/qemu/100/migrate"


@pytest.mark.parametrize(
    ("method", "path", "params", "status", "words"),
    [
        ("GET", "/nowhere", {}, 501, "not implemented"),
        ("GET", "/nodes/Z/status", {}, 500, "hostname lookup 'Z' failed"),
        ("GET", "/nodes/B/qemu/100/config", {}, 500, "'nodes/B/qemu-server/100.conf' does not exist"),
        ("GET", "/nodes/D/status", {}, 595, "No route"),
        ("GET", "/nodes/A/tasks/UPID:A:1/status", {}, 400, "no such task"),
        ("GET", "/nodes/B/lxc/102/migrate", {}, 501, "not implemented"),
        ("GET", "/nodes/A/qemu/101/migrate", {}, 500, "VM is locked (backup)"),
        ("GET", "/cluster/ceph/status", {}, 500, "binary not installed"),
        ("POST", MIGRATE, {}, 400, "property is missing"),
        ("POST", MIGRATE, {"target": "B", "online": True}, 400, "got 'True'"),
        ("POST", MIGRATE, {"target": "B", "restart": 1}, 400, "not defined in schema"),
        ("POST", MIGRATE, {"target": "A", "online": 1}, 400, "target is local node"),
        ("POST", MIGRATE, {"target": "B", "online": 1, "force": 1}, 400, "Only root"),
        ("POST", MIGRATE, {"target": "Z", "online": 1}, 500, "no such cluster node"),
        ("POST", MIGRATE, {"target": "B"}, 500, "without --online"),
        ("POST", "/nodes/B/qemu/103/migrate", {"target": "A", "with-conntrack-state": 1}, 400, "not defined"),
        ("POST", "/nodes/B/qemu/103/migrate", {"target": "A", "online": 1}, 500, "not a replication target"),
        ("POST", "/nodes/B/lxc/102/migrate", {"target": "A"}, 500, "without --online or --restart"),
    ],
)
def test_refusals_have_their_real_status(method, path, params, status, words, schema_problems):
    guests = vm(100, "A"), vm(101, "A", lock="backup"), ct(102, "B"), vm(103, "B", replicas=["C"])
    with simulate(cluster(*guests, nodes=["A", node("B", pve="8.4"), "C", node("D", online=False)])) as sim:
        reply = sim.handle(method, path, params, TOKEN_HEADERS)
    assert reply.status == status
    assert words in f"{reply.reason} {reply.errors}"
    schema_problems.clear()


def test_groups_and_rules_follow_the_versions():
    def statuses(*versions):
        with simulate(cluster(nodes=[node(f"n{i}", pve=pve) for i, pve in enumerate(versions)])) as sim:
            return [sim.handle("GET", f"/cluster/ha/{kind}").status for kind in ("groups", "rules")]

    assert statuses("8", "8") == [200, 501]
    assert statuses("9", "9") == [500, 200]
    assert statuses("9", "8") == [200, 200]


def test_after_a_move_the_place_is_new_and_the_loads_are_old():
    with simulate(cluster(vm(100, "A", 2))) as sim:
        sim.sleep(3)
        sim.migrate(100, "B")
        sim.sleep(4.5)
        assert (row(sim, "qemu/100")["node"], row(sim, "qemu/100")["lock"]) == ("B", "migrate")
        sim.sleep(1)
        assert "lock" not in row(sim, "qemu/100")
        assert (row(sim, "node/A")["mem"], row(sim, "node/B")["mem"]) == (2 * GIB, 0)
        assert sim.api.get("/nodes/B/status")["memory"]["used"] == 2 * GIB
        sim.sleep(10)
        assert (row(sim, "node/A")["mem"], row(sim, "node/B")["mem"]) == (0, 2 * GIB)
        history = sim.api.get("/nodes/A/rrddata", timeframe="hour")
        assert history[0]["memused"] == 2 * GIB


def test_guests_of_a_dead_node_run_for_five_more_minutes():
    with simulate(cluster(vm(100, "C"))) as sim:
        sim.kill_node("C")
        sim.sleep(299)
        assert (row(sim, "node/C")["status"], row(sim, "qemu/100")["status"]) == ("offline", "running")
        sim.sleep(1)
        assert row(sim, "qemu/100") == {"id": "qemu/100", "type": "qemu", "vmid": 100, "node": "C", "status": "unknown"}


def test_without_quorum_nothing_is_written():
    with simulate(cluster(vm(100, "A"), nodes="AB")) as sim:
        sim.kill_node("B")
        assert sim.api.get("/cluster/status")[0]["quorate"] == 0
        assert "no quorum" in sim.handle("POST", MIGRATE, {"target": "B", "online": 1}).reason
        assert sim.handle("PUT", "/nodes/A/config", {"description": "x"}).status == 500


def test_a_digest_guards_notes_only_once_there_are_some():
    with simulate(cluster()) as sim:
        assert sim.api.get("/nodes/A/config") == {}
        sim.api.put("/nodes/A/config", description="one", digest="anything")
        first = sim.api.get("/nodes/A/config")
        assert first["description"] == "one\n"
        sim.api.put("/nodes/A/config", description="two", digest=first["digest"])
        late = sim.handle("PUT", "/nodes/A/config", {"description": "three", "digest": first["digest"]})
        assert "detected modified configuration" in late.reason
        assert sim.api.get("/nodes/A/config", property="description") == {"description": "two\n"}


def test_a_config_shows_pending_values_unless_asked_not_to():
    with simulate(cluster(vm(100, "A", config={"cpu": "host"}, pending={"cpu": "kvm64"}))) as sim:
        assert sim.api.get("/nodes/A/qemu/100/config")["cpu"] == "kvm64"
        assert sim.api.get("/nodes/A/qemu/100/config", current=True)["cpu"] == "host"


def test_the_precondition_reply_lists_every_node_and_overlooks_dead_ones():
    storages = [{"name": "fast", "nodes": ["A", "C"]}]
    with simulate(cluster(vm(100, "A", storage="fast"), storages=storages)) as sim:
        sim.kill_node("C")
        reply = sim.api.get(MIGRATE)
    assert reply["not_allowed_nodes"] == {"B": {"unavailable_storages": ["fast"]}, "C": {}}
    assert reply["allowed_nodes"] == ["C"]
    assert [disk["volid"] for disk in reply["local_disks"]] == ["fast:vm-100-disk-0"]


def test_task_lists_and_logs_are_paged():
    with simulate(cluster(vm(100, "A", 60))) as sim:
        upid = sim.api.post(MIGRATE, target="B", online=True)
        assert upid.endswith(":qmigrate:100:evenkeel@pve!simulator:")
        assert sim.api.get("/nodes/A/tasks") == []
        assert [task["upid"] for task in sim.api.get("/nodes/A/tasks", source="active", vmid=100)] == [upid]
        assert "endtime" not in sim.api.get("/cluster/tasks")[0]
        sim.settle()
        assert sim.api.get("/nodes/A/tasks", typefilter="qmigrate")[0]["status"] == "OK"
        assert len(sim.api.get(f"/nodes/A/tasks/{upid}/log")) == 50
        assert sim.api.get(f"/nodes/A/tasks/{upid}/log", limit=0)[-1]["t"] == "TASK OK"


def test_ceph_cannot_spare_a_node_until_the_last_has_recovered():
    with simulate(cluster(ceph={})) as sim:

        def seen():
            safe = sim.api.get("/nodes/A/ceph/cmd-safety", action="stop", service="osd", id=0)["safe"]
            return safe, set(sim.api.get("/cluster/ceph/status")["health"]["checks"])

        assert seen() == (1, set())
        sim.api.put("/cluster/ceph/flags/noout", value=True)
        sim.api.post("/nodes/C/status", command="reboot")
        sim.sleep(10)
        assert seen() == (0, {"OSDMAP_FLAGS", "OSD_DOWN", "MON_DOWN", "PG_DEGRADED"})
        sim.sleep(120)
        assert seen() == (0, {"OSDMAP_FLAGS", "PG_DEGRADED"})
        assert sim.api.get("/nodes/C/status")["uptime"] < 10
        sim.settle()
        sim.api.put("/cluster/ceph/flags", noout=False)
        assert seen() == (1, set())


def test_a_lost_reply_takes_effect_and_a_595_does_not():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_request("POST", "/migrate$", 595)
        sim.lose_reply("POST", "/migrate$", skip=1)
        assert (sim.handle("POST", MIGRATE, {"target": "B", "online": 1}).status, sim.migrations) == (595, [])
        assert sim.handle("POST", MIGRATE, {"target": "B", "online": 1}).status == 0
        sim.settle()
        assert sim.location(100) == "B"
        assert [request.status for request in sim.writes] == [595, 0]
