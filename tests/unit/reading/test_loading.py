import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model import loading
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import (
    cluster_to_json,
    load_cluster,
    load_plan,
    plan_to_json,
)
from support.rows import GIB, guest_row, node_row
from support.sample_plan import sample_move, sample_plan
from support.shared import ROOT

SAMPLES = Path(__file__).parent / "samples"
SNAPSHOT = json.loads((SAMPLES / "snapshot-1.json").read_text())
PLAN = json.loads((SAMPLES / "plan-1.json").read_text())
ROWS = [node_row("A", 10), node_row("B"), guest_row(100, "A", name="größe {{ x }}", tags="web")]

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def test_the_first_snapshot_format_still_opens():
    cluster = load_cluster(SAMPLES / "snapshot-1.json")
    assert cluster.nodes[1].holds[0].guests == [101]
    assert (cluster.guests[0].disks[0].size, cluster.guests[0].ha.failback) == (32 * GIB, False)
    assert cluster.ha_rules[0].nodes == {"pve1": 2, "pve2": 1}


def test_the_first_plan_format_still_opens():
    plan = load_plan(SAMPLES / "plan-1.json")
    assert [(move.vmid, move.target, move.wave) for move in plan.moves] == [(101, "pve2", 1)]
    assert plan.policy.rules[0].guests.tags == ["db"]


def test_every_stored_field_is_documented():
    page = (ROOT / "docs/formats.md").read_text()
    cluster, plan = cluster_to_json(load_cluster(SNAPSHOT), complete=True), plan_to_json(load_plan(PLAN))
    parts = [cluster, cluster["nodes"][0], cluster["guests"][0], plan, plan["moves"][0], plan["nodes"][0]]
    assert [key for part in parts for key in part if f"`{key}`" not in page] == []


@pytest.mark.parametrize("complete", [False, True])
def test_a_snapshot_survives_saving(complete):
    cluster = load_cluster(SNAPSHOT)
    saved = cluster_to_json(cluster, complete)
    assert load_cluster(json.dumps(saved)) == cluster
    assert ("quorate" in saved) is complete


def test_a_plan_has_every_key_and_only_plain_values():
    plan = sample_plan(moves=[sample_move(vmid=np.int64(7), cost=np.float32(2), name=np.str_("x"))], optimal=np.True_)
    saved = plan_to_json(plan)
    assert repr(json.loads(json.dumps(saved))) == repr(saved)
    assert load_plan({"plan": saved, "changed": False}) == plan
    assert plan_to_json(sample_plan(moves=[], blocked=[]))["moves"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_editors_and_powershell_save_them(tmp_path, encoding):
    path = tmp_path / "resources.json"
    path.write_bytes(json.dumps(ROWS, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding))
    assert load_cluster(str(path)) == load_cluster(ROWS)


@pytest.mark.parametrize(
    "value", [{"data": ROWS}, {"json": {"data": ROWS}}, json.dumps(ROWS), "\ufeff " + json.dumps({"data": ROWS})]
)
def test_every_form_gives_the_same_cluster(value):
    assert load_cluster(value) == load_cluster(ROWS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("┌────┬──────┐\n│ id │ type │", "not JSON.*line 1.*--output-format json"),
        (json.dumps(ROWS)[:-30], "not JSON"),
        ("[" * 100_000, "nested"),
        ("[" + "9" * 9000 + "]", "thousands of digits"),
        ("[" + "[]," * 2_000_000 + "[]]", "over the limit"),
        (b'["\xff"]', "not UTF-8"),
        ('{"data": null}', "neither a snapshot nor a reply"),
        (json.dumps(PLAN), "it is a plan"),
        (json.dumps(SNAPSHOT | {"version": 2}), "format version 2"),
        ('{"nodes": [], "guests": []}', "version is missing"),
        ('{"version": 1, "nodes": [], "guests": []}', "no nodes"),
        (json.dumps(SNAPSHOT | {"guests": [{"vmid": 1, "name": "a"}]}), r"guests\[0\]\.node is missing"),
        (json.dumps(SNAPSHOT | {"nodes": [{"name": "a", "memroy": 1}]}), r"nodes\[0\]\.memroy is not a known field"),
        (json.dumps(SNAPSHOT | {"quorate": "no"}), "quorate must be true or false, not text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_gives_one_clear_error(tmp_path, content, message):
    path = tmp_path / "cluster.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(EvenkeelError, match=f"^cluster {path}: .*{message}"):
        load_cluster(path)


def test_a_missing_or_huge_file(tmp_path):
    with pytest.raises(EvenkeelError, match="No such file"):
        load_cluster(str(tmp_path / "absent.json"))
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(4 * loading.MAX_BYTES)
    with pytest.raises(EvenkeelError, match="over the limit of 64 MiB"):
        load_cluster(tmp_path / "huge.json")


def test_a_snapshot_is_no_plan():
    with pytest.raises(EvenkeelError, match="not a plan"):
        load_plan(SNAPSHOT)


@pytest.mark.parametrize(
    ("load", "save", "sample"),
    [(load_cluster, cluster_to_json, SNAPSHOT), (load_cluster, cluster_to_json, ROWS), (load_plan, plan_to_json, PLAN)],
)
@given(st.data(), json_values)
def test_a_damaged_document_is_refused_or_read_consistently(load, save, sample, data, junk):
    document = parent = copy.deepcopy(sample)
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not (isinstance(parent[key], (dict, list)) and parent[key] and data.draw(st.integers(0, 5))):
            break
        parent = parent[key]
    parent[key] = junk
    try:
        loaded = load(document)
    except EvenkeelError:
        return
    assert load(json.dumps(save(loaded), allow_nan=False)) == loaded
