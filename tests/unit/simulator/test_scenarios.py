"""Starting from a scenario, a snapshot or a resources reply."""

import codecs
import json
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.notes import with_marker
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import Hold
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json, load_cluster
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import History
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.reader import read_cluster
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator import state
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.scenario import RECORDS
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.simulator import Simulator
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import DEMO, description_from
from support.examples import page_examples
from support.shared import ROOT
from support.simulator import cluster, ct, node, simulate, vm


def snapshot_of(description):
    with simulate(description) as sim:
        snapshot = cluster_to_json(read_cluster(sim.api, History("always"), clock=sim.now), complete=True)
    for guest in snapshot["guests"]:
        guest["moved_at"] = guest["moved_at"] and guest["moved_at"] - snapshot["taken_at"]
    return snapshot


def varied(pve):
    hold = with_marker("", "admin", Hold("admin", "new fan", guests={100: "A"}))
    settings = [
        {"hostpci0": "0000:01:00"},
        {"hostpci1": "mapping=gpu"},
        {"usb0": "mapping=key"},
        {"ide2": "local:iso/x.iso,media=cdrom", "ide0": "local-lvm:vm-113-cloudinit,media=cdrom"},
        {"cpu": "host", "affinity": "0-3", "net1": "bridge=lan"},
        {"vga": "std,clipboard=vnc", "machine": "pc-q35-8.1"},
    ]
    ha = {"ha_groups": [{"name": "g", "nodes": {"A": 2, "B": 1}, "nofailback": True}]}
    if pve == "9":
        ha = {"ha_rules": [{"name": "r", "type": "resource-affinity", "vmids": [100, 103], "positive": False}]}
    return cluster(
        vm(100, "A", 8, memory=16, reported=3, pool="p", ha={"group": "g"} if pve == "8" else True),
        vm(101, "A", storage="local-zfs", replicas=["B"], lock="backup", tags=["a", "b"]),
        vm(102, "A", template=True),
        ct(103, "B", config={"mp0": "/srv,mp=/srv"}, cpus=0.5),
        *(vm(110 + index, "B", 2, config=config) for index, config in enumerate(settings)),
        nodes=[
            node("A", arc=10, host_used=3, pressure={"cpu": 5.0}),
            node("B", 128, cpu_vendor="AuthenticAMD", bridges=["vmbr0", "vmbr1"], ksm=1),
            node("C", description=hold, maintenance=True),
        ],
        mappings=[{"name": "gpu", "nodes": {"A": 1, "B": 2}}, {"name": "key", "type": "usb", "nodes": {"B": 1}}],
        vnets=[{"name": "lan", "nodes": ["A", "B"]}],
        pve=pve,
        **ha,
    )


@pytest.mark.parametrize("description", [description_from(), varied("8"), varied("9")], ids=["demo", "8", "9"])
def test_a_snapshot_reads_back_as_itself_but_is_another_cluster(description):
    first = snapshot_of(description)
    second = snapshot_of(description_from(cluster=first))
    assert first.pop("identity") != second.pop("identity")
    assert second | {"taken_at": 0} == first | {"taken_at": 0}


def test_a_resources_reply_reads_back_as_itself():
    with simulate(description_from()) as sim:
        rows = sim.api.get("/cluster/resources")
    with simulate(description_from(cluster=rows)) as sim:
        assert load_cluster(sim.api.get("/cluster/resources")) == load_cluster(rows)


def test_a_recent_migration_is_remembered():
    assert snapshot_of(cluster(vm(100, "A", migrated_ago=600)))["guests"][0]["moved_at"] == -600


def test_the_first_version_of_the_format_still_opens():
    with simulate(description_from(scenario=str(Path(__file__).with_name("scenario-v1.yml")))) as sim:
        assert sim.report()["nodes"]["pve1"] == {
            "online": True,
            "maintenance": False,
            "memory_percent": 15.6,
            "guests": [100, 101],
        }


def test_the_guide_describes_a_scenario_that_starts_and_every_key():
    example = next(text for text in page_examples("docs/simulator.md") if text.startswith("version"))
    assert Simulator(yaml.safe_load(example), virtual=True).locations()
    guide = (ROOT / "docs/simulator.md").read_text()
    keys = {field.name for record in RECORDS.values() for field in fields(record) if field.init}
    assert [key for key in keys if f"`{key}`" not in guide] == []


@pytest.mark.parametrize("mark", [codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_a_file_saved_on_windows(mark, tmp_path):
    text = DEMO.read_text().replace("\n", "\r\n")
    (tmp_path / "s.yml").write_bytes(mark + text.encode("utf-8" if mark == codecs.BOM_UTF8 else "utf-16-le"))
    assert description_from(scenario=str(tmp_path / "s.yml")) == description_from()


def test_json_with_tabs_nulls_and_numbers_as_text(tmp_path):
    typed = {
        "version": "1",
        "name": None,
        "nodes": [{"name": "A", "cpus": "8"}],
        "guests": [{"vmid": 100.0, "node": "A"}],
    }
    (tmp_path / "s.JSON").write_text(json.dumps(typed, indent="\t"))
    assert Simulator(description_from(scenario=str(tmp_path / "s.JSON"))).locations() == {100: "A"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a mapping"),
        ("nodes: [", "not valid YAML at line"),
        ("a: &a [*a]", "limit of 1,000,000 values"),
        ("[" * 60 + "]" * 60, "limit of 50 levels"),
        ("#" * 5_000_000, "over the limit of 4 MiB"),
        ("version: 2", "reads version 1, not 2"),
        ("nodes: []", "at least one node"),
        ("nodes: [{name: A, memroy: 4}]", "nodes[0]: unknown key 'memroy'"),
        ("nodes: [{name: A, memory: lots}]", "nodes[0].memory: 'lots' is not a size"),
        ("nodes: [{name: A, pve: 7.4}]", "8 and 9, not '7.4'"),
        ("nodes: [{name: A}, {name: A}]", "node A is listed twice"),
        ("{nodes: [{name: A}], guests: [{vmid: 100}]}", "guests[0]: node is missing"),
        ("{nodes: [{name: A}], guests: [{vmid: 100, node: B}]}", "guest 100: the scenario has no node 'B'"),
        ("{nodes: [{name: A}], guests: [{vmid: 100, node: A, status: Stopped}]}", "status is one of"),
        ("{nodes: [{name: A}], ha_rules: [{name: r, nodes: {a: 1}}]}", "HA rule r: the scenario has no node 'a'"),
        ("{nodes: [{name: A}], faults: [{kind: flood}]}", "faults[0]: kind is one of"),
        ("{nodes: [{name: A}], faults: [{kind: kill_node, node: B}]}", "has no node 'B'"),
        ("{nodes: [{name: A}], faults: [{kind: lose_reply, path: '('}]}", "not a regular expression"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_scenario_gives_one_clear_error(text, message, tmp_path):
    (tmp_path / "s.yml").write_text(text)
    with pytest.raises(EvenkeelError) as caught:
        Simulator(description_from(scenario=str(tmp_path / "s.yml")))
    assert message in str(caught.value)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from(["scsi0", "net0", "A"]), SCALARS)
PLACES = [(record, field.name) for record in (state.Scenario, state.Node, state.Guest) for field in fields(record)]


@given(st.sampled_from(PLACES), VALUES)
def test_any_value_is_refused_or_served(place, value):
    description = cluster(vm(100, "A"))
    where = {state.Scenario: description, state.Node: description["nodes"][0], state.Guest: description["guests"][0]}
    where[place[0]][place[1]] = value
    try:
        sim = Simulator(description, virtual=True)
    except EvenkeelError:
        return
    vmid = next(iter(sim.locations()), None)
    if vmid:
        sim.migrate(vmid, "B")
    sim.settle()
    assert sim.handle("GET", "/cluster/resources").status == 200


def test_a_listed_fault_strikes_after_so_many_moves():
    faults = [{"kind": "kill_node", "node": "C", "after_moves": 1}]
    with simulate(cluster(vm(100, "A"), vm(101, "A"), faults=faults)) as sim:
        for vmid in (100, 101):
            sim.api.post(f"/nodes/A/qemu/{vmid}/migrate", target="C", online=1)
            sim.settle()
        assert sim.locations() == {100: "C", 101: "A"}
