"""Replies recorded from real clusters, each through the code that reads its kind."""

import json
import re
from contextlib import closing
from types import SimpleNamespace

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._maintenance.quorum import inactive_storages
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Disk, Guest, Node, Storage
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json, load_cluster
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import (
    access,
    ha_state,
    history,
    node_details,
    tasks,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.activity import past_moves
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.api import Refused, error_for
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.client import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.fetch import Fetcher
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.guest_config import apply_config
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.identity import cluster_identity
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.migration import sight_guests
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.simulation import is_simulator
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.survey import Survey, update_guest_rows
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.transport import Host
from support.rows import GIB, guest_row, node_row
from support.shared import SHARED, needs_shared

pytestmark = needs_shared


def recordings():
    for file in sorted((SHARED / "data/proxmox/captures").glob("*/*.json")):
        yield from json.loads(file.read_text())


def replies(pattern):
    found = [
        each["body"]["data"]
        for each in recordings()
        if (each["method"], each["status"]) == ("GET", 200) and re.fullmatch(pattern, each["path"])
    ]
    assert found
    return found


def api_with(data):
    return SimpleNamespace(get=lambda *_, **__: data)


def answering(data):
    return closing(Fetcher(api_with(data)))


def test_resources():
    seen = set()
    for rows in replies(r"/cluster/resources.*"):
        unlisted = {row["node"] for row in rows if "vmid" in row} - {
            row["node"] for row in rows if row["type"] == "node"
        }
        cluster = load_cluster([*rows, *map(node_row, unlisted)])
        assert [guest.vmid for guest in cluster.guests] == sorted(row["vmid"] for row in rows if "vmid" in row)
        assert load_cluster(cluster_to_json(cluster)) == cluster
        seen |= {(guest.status, guest.migrating_to) for guest in cluster.guests}
    assert {("running", None), ("running", ""), ("stopped", None), ("unknown", None)} <= seen


def test_membership_and_identity():
    (members,), (nodes,) = replies("/cluster/status"), replies("/nodes")
    assert Survey(members, nodes).online == ["node1", "node2", "node3", "node4"]
    assert len(set(cluster_identity(members, nodes).split("-"))) == 3


def test_node_status_and_networks():
    node = Node("node1")
    node_details.apply_status(node, *replies(r"/nodes/\w+/status"))
    assert (node.version, node.cpu_vendor, node.memory_used, node.memory_merged) == ("7.4", "Intel", 8095399936, 0)
    assert "avx2" in node.cpu_flags
    assert [node_details.bridges_in(each) for each in replies(r"/nodes/\w+/network")] == [["vmbr0"], ["vmbr2"]]


def test_guest_configurations():
    storages = {"local-lvm": Storage("lvmthin"), "local": Storage("dir"), "vmstore": Storage("zfspool")}
    guests = []
    for kind, vmid in (("qemu", 100), ("lxc", 100), ("lxc", 101)):
        for config in replies(rf"/nodes/\w+/{kind}/{vmid}/config"):
            guests.append(Guest(vmid, "g", "A", kind))
            apply_config(guests[-1], config, storages)
    disks = [disk for guest in guests for disk in guest.disks]
    assert all(Disk("local-lvm", GIB, shared=False, replicate=each) in disks for each in (True, False))
    reasons = [each.reason for guest in guests for each in guest.obstacles]
    assert reasons == ["bind mount (lxc.mount.entry)", "bind mount (mp0)"]


def test_a_guests_live_status():
    survey = Survey([], [node_row("A"), guest_row(101, "A", status="unknown")])
    with answering(*replies(r".*/status/current(?<!ha/status/current)")) as fetch:
        update_guest_rows(fetch, survey, ())
    guest = load_cluster(survey.rows).guests[0]
    assert (guest.status, guest.memory) == ("running", 2097152000)


def test_histories_with_gaps():
    node, guest = Node("A", cpus=1, cpu_used=9), Guest(101, "g", "A", cpus=4, cpu_used=9)
    (node_rows,), (guest_rows,) = replies(r"/nodes/\w+/rrddata.*"), replies(r".*/qemu/\d+/rrddata.*")
    history.apply_node_history(node, node_rows)
    history.apply_guest_history(guest, guest_rows)
    for item, rows in ((node, node_rows), (guest, guest_rows)):
        loads = [row["cpu"] * item.cpus for row in rows[-15:] if "cpu" in row]
        assert item.cpu_used == pytest.approx(sum(loads) / len(loads) if len(loads) >= 3 else 9)


def test_ha_status():
    assert {ha_state.disarmed_mode(each) for each in replies("/cluster/ha/status/current")} == {None, "freeze"}


def test_an_idle_ha_manager():
    answers = {
        "/cluster/ha/resources": [{"sid": "vm:100"}],
        "/cluster/ha/status/current": replies("/cluster/ha/status/current")[0],
        "/cluster/ha/status/manager_status": replies("/cluster/ha/status/manager_status")[0],
        "/cluster/ha/rules": [],
        "/cluster/options": {},
    }
    cluster = load_cluster([node_row("A"), guest_row(100, "A")])
    with closing(Fetcher(SimpleNamespace(get=answers.get))) as fetch:
        assert ha_state.add_ha(fetch, cluster) == {100}
    assert (cluster.guests[0].ha.state, cluster.nodes[0].maintenance) == ("started", False)
    with answering(*replies("/cluster/ha/resources")) as fetch:
        assert ha_state.add_ha(fetch, cluster) == set()


def test_an_ha_move_as_it_is_sighted():
    seen = [sight_guests(api_with(rows)).get(9301) for rows in replies(r"/cluster/resources\?type=vm")]
    assert [(each.node, each.in_transit) for each in seen if each][-4:-1] == [
        ("pve", False),
        ("pve", True),
        ("pve2", False),
    ]


def test_task_statuses():
    exits = {tasks.exit_status(api_with(each), each["upid"]) for each in replies(r".*/tasks/UPID.*/status")}
    assert exits == {None, "OK", "WARNINGS: 1"}
    assert all(map(tasks.succeeded, exits - {None}))


def test_task_logs():
    logs = replies(r".*/tasks/UPID.*/log")
    causes = {tasks.failure_cause(api_with(log), "UPID:pve:", "no cause") for log in logs}
    assert {cause.partition(" - ")[0] for cause in causes} == {
        "no cause",
        "connection timed out",
        "unable to create CT 100",
    }
    assert not any(map(tasks.target_in, logs))


def test_a_nodes_storages():
    assert inactive_storages(api_with(*replies(r"/nodes/\w+/storage")), "pve") == []


def test_no_real_cluster_passes_for_the_simulator():
    assert not any(is_simulator(api_with(each)) for each in replies("/version"))


def test_logins(monkeypatch):
    logins = [each["body"]["data"] for each in recordings() if each["path"] == "/access/ticket"]
    assert logins
    for login in logins:
        monkeypatch.setattr(Host, "send", lambda host, method, *_, login=login: login if method == "POST" else "read")
        options = {"api_host": "127.0.0.1", "api_user": "a@pve", "api_password": "x", "validate_certs": False}
        assert connect(options).get("/version") == "read"


def test_tasks_that_are_no_migrations():
    for rows in replies(r"/nodes/\w+/tasks(\?.*)?"):
        assert past_moves(rows, {100: "elsewhere"}) == []
        assert tasks.migration_tasks(api_with(rows), "pve", 100) == []


def test_the_metrics_name_the_guests():
    with answering(*replies("/cluster/metrics/export")) as fetch:
        assert access.counted_guests(access.start_census(fetch)) == {100, 101, 111}


def test_refusals_keep_their_reasons():
    refusals = [each for each in recordings() if each["status"] >= 400]
    assert refusals
    for each in refusals:
        errors, reason = each["body"].get("errors"), each.get("reason", "")
        error = error_for(each["method"], each["path"], each["status"], reason, errors)
        assert isinstance(error, Refused)
        assert all(text.strip() in str(error) for text in [reason, *(errors or {}).values()])
