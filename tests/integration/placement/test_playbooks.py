"""The playbooks and every example, on the simulator. A stand-in for community.proxmox records what it would create."""

import json
import shlex

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from
from support.examples import module_examples, page_examples
from support.playbook import run_playbook
from support.shared import ROOT
from support.simulator import assert_safe, cluster, serve, vm

RECORDER = """
import json
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        with open("created.jsonl", "a") as file:
            print(json.dumps(self._task.args), file=file)
        return {"changed": True}
"""
LOCAL = {"hosts": "localhost", "gather_facts": False}


@pytest.fixture
def with_recorder(tmp_path):
    plugins = tmp_path / "stand-in/ansible_collections/community/proxmox/plugins"
    for kind, text in (
        ("action", RECORDER.replace('"created.jsonl"', repr(str(tmp_path / "created.jsonl")))),
        ("modules", ""),
    ):
        (plugins / kind).mkdir(parents=True)
        for name in ("proxmox", "proxmox_kvm"):
            (plugins / kind / f"{name}.py").write_text(text)
    return {"ANSIBLE_COLLECTIONS_PATH": f"{tmp_path / 'stand-in'}:{ROOT / 'collections'}"}


def created(folder):
    calls = map(json.loads, (folder / "created.jsonl").read_text().splitlines())
    return {call.get("name") or call["hostname"]: call for call in calls}


def fragmented():
    return cluster(vm(100, "A", 20), vm(101, "A", 6), vm(102, "B", 28), nodes=["A", "B"])


def test_every_example_runs(tmp_path, with_recorder):
    plays = [LOCAL | {"tasks": module_examples(module)} for module in ("placement_plan", "capacity_info")]
    plays += yaml.safe_load(page_examples("docs/placement.md")[1]) + yaml.safe_load(*page_examples("docs/capacity.md"))
    plays += [
        LOCAL | {"vars": yaml.safe_load(page_examples("docs/placement.md")[0]), "roles": ["evenkeel.cluster.place"]}
    ]
    (tmp_path / "examples.json").write_text(json.dumps(plays))
    with serve(description_from()) as sim:
        run = run_playbook("examples.json", cwd=tmp_path, env=sim.env | with_recorder)
        assert run.status == 0, run.output
        assert not sim.writes
    guests = created(tmp_path)
    assert len(guests) == 9
    assert len({guests[f"shop-{number}"]["node"] for number in (1, 2, 3)}) == 3
    assert guests["orders"]["node"] == guests["orders-cache"]["node"]
    assert guests["orders"]["scsi"] == {"scsi0": "local-lvm:32"}
    assert "any one failed rack" in run.output
    assert "The same, with pve5" in run.output


def test_the_guides_commands_run(tmp_path, with_recorder):
    (tmp_path / "guests.yml").write_text(page_examples("docs/placement.md")[0])
    pages = ("docs/capacity.md", "docs/placement.md")
    with serve(description_from()) as sim:
        for line in "".join(text for page in pages for text in page_examples(page, "console")).splitlines():
            run = run_playbook(*shlex.split(line)[1:], cwd=tmp_path, env=sim.env | with_recorder)
            assert run.status == 0, run.output
            assert (tmp_path / "created.jsonl").exists() == ("place_create" in line)
            assert ("without pve4" in run.output) == ("remove_nodes" in line)
    (rule,) = read_policy({"rules": yaml.safe_load(run.output.split("evenkeel_rules:\n")[1].splitlines()[0])}).rules
    assert (rule.type, sorted(rule.guests.names)) == ("together", ["orders", "orders-cache"])


def test_place_makes_room_and_then_creates_from_survey_answers(tmp_path, with_recorder):
    guests = "- {name: big, memory: 38G, cpus: '2', nics: vmbr0}\r\n- {name: box, type: LXC, memory: 64, cpus: 1}\r\n"
    (tmp_path / "batch.yml").write_text(guests)
    with serve(fragmented()) as sim:
        variables = {
            "evenkeel_api": sim.options,
            "place_guests": "{{ lookup('file', '" + str(tmp_path / "batch.yml") + "') }}",
            "place_create": "true",
            "place_make_room": "yes",
            "place_strategy": "Memory",
            "place_rules": "- {type: only_on, guests: [box], nodes: B}",
            "place_memory_ceiling": "95",
            "place_vm_options": {"ostype": "l26"},
            "place_container_options": "ostemplate: local:vztmpl/debian.tar.zst",
        }
        run = run_playbook("evenkeel.cluster.place", cwd=tmp_path, env=with_recorder, variables=variables)
        assert run.status == 0, run.output
        assert sim.location(101) == "B"
        assert_safe(sim)
    assert sim.options["api_token_secret"] not in run.output
    big, box = created(tmp_path)["big"], created(tmp_path)["box"]
    assert (big["node"], big["memory"], big["ostype"], big["net"]) == (
        "A",
        38912,
        "l26",
        {"net0": "virtio,bridge=vmbr0"},
    )
    assert (big["api_token_secret"], big["validate_certs"]) == (sim.options["api_token_secret"], True)
    assert (box["node"], box["memory"], box["ostemplate"]) == ("B", 64, "local:vztmpl/debian.tar.zst")


def test_nothing_moves_where_community_proxmox_is_missing(tmp_path):
    variables = {
        "place_guests": [{"name": "big", "memory": "38G", "cpus": 1}],
        "place_create": True,
        "place_make_room": True,
    }
    with serve(fragmented()) as sim:
        run = run_playbook("evenkeel.cluster.place", cwd=tmp_path, env=sim.env, variables=variables)
        assert run.status != 0
        assert "community.proxmox" in run.output
        assert not sim.writes


def test_nothing_is_created_on_another_cluster_than_was_read(tmp_path, with_recorder):
    with serve(fragmented()) as read, serve(cluster(nodes=["A", "B"], identity="other")) as other:
        defaults = {"group/evenkeel.cluster.proxmox": read.options | {"validate_certs": False}}
        variables = {"place_guests": [{"name": "a", "memory": "1G", "cpus": 1}], "place_create": True}
        play = LOCAL | {"module_defaults": defaults, "vars": variables, "roles": ["evenkeel.cluster.place"]}
        (tmp_path / "play.json").write_text(json.dumps([play]))
        run = run_playbook("play.json", cwd=tmp_path, env=other.env | with_recorder)
    assert "reaches the same cluster" in run.output
    assert run.status != 0
    assert not (tmp_path / "created.jsonl").exists()


def test_capacity_can_require_failover_and_keeps_names_as_text(tmp_path):
    with serve(cluster(vm(100, "A", 40), vm(101, "B", 40), nodes=["A", "B"])) as sim:
        rows = sim.api.get("/cluster/resources")
    next(row for row in rows if row.get("vmid") == 100)["name"] = "{{ 6 * 7 }}"
    (tmp_path / "resources.json").write_text(json.dumps(rows))
    answers = ["capacity_cluster=resources.json", "capacity_require_failover=true", "capacity_questions=failover,room"]
    run = run_playbook(ROOT / "playbooks/capacity.yml", *(f"-e{answer}" for answer in answers), cwd=tmp_path)
    assert run.status != 0
    assert "if A fails, {{ 6 * 7 }} (100): B lacks" in run.output
    assert "It is not proven" in run.output
