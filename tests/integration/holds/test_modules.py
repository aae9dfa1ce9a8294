"""node_hold and node_hold_info through ansible-playbook, on the Proxmox simulator."""

import json
import os

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._hold_options import argument_spec
from ansible_collections.evenkeel.cluster.plugins.modules import node_hold, node_hold_info
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._controller import documented_options
from support.examples import module_examples, page_examples
from support.playbook import run_modules, run_playbook
from support.simulator import cluster, serve

HOLD = {"platform": "proxmox", "node": "pve2"}


@pytest.fixture
def sim():
    with serve(cluster(nodes=["pve1", "pve2", "pve3"])) as simulator:
        yield simulator


@pytest.mark.parametrize("module", [node_hold, node_hold_info])
def test_the_documented_options_are_the_real_ones(module):
    def essentials(options):
        keys = ("type", "elements", "default", "choices", "required")
        return {name: [spec.get(key) for key in keys] for name, spec in options.items()}

    documented = documented_options(module.__name__.rpartition(".")[2])
    assert essentials(documented) == essentials({**argument_spec(None), **module.OPTIONS})


def test_check_mode_shows_the_change_and_writes_nothing(sim, tmp_path):
    calls = [("node_hold", {**HOLD, "reason": "Fan", "max_held": "50%"})]
    (result,) = run_modules(calls, "--check", "--diff", cwd=tmp_path, env=sim.env)
    assert (result["changed"], result["diff"]["after"], sim.writes) == (True, "held by admin: Fan\n", [])


def test_by_the_api_and_by_pvesh_with_a_survey_s_strings(sim, tmp_path):
    sim.commands(tmp_path, "pve2")
    api = {**sim.options, "api_port": str(sim.options["api_port"])}
    survey = {**HOLD, "reason": "{{ '{{ 7 * 7 }}' }} é\n<b>", "duration": "", "max_held": "", "evict": "false"}
    calls = [
        ("node_hold", {**survey, **api}),
        ("node_hold", survey),
        ("node_hold", {**HOLD, "owner": "health", "max_held": 1}),
        ("node_hold", {**HOLD, "owner": "health", "max_held": 1, "node": "pve3"}),
        ("node_hold_info", {"platform": "proxmox"}),
        ("node_hold", {**HOLD, **api, "api_token_secret": "not-the-secret"}),
    ]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PROXMOX_PORT": ""}
    first, again, second, limited, listing, rejected = run_modules(calls, cwd=tmp_path, env=env)
    assert [first["changed"], again["changed"], second["changed"], limited["limited"]] == [True, False, True, True]
    assert listing["summary"] == ["pve2: held by admin: {{ 7 * 7 }} é <b>", "pve2: held by health"]
    assert "rejected the API token" in rejected["msg"] and "not-the-secret" not in json.dumps(rejected)


def test_the_examples_for_proxmox(sim, tmp_path):
    guide = [task for block in page_examples("docs/holds.md") for task in yaml.safe_load(block)]
    tasks = [*module_examples("node_hold"), *module_examples("node_hold_info"), *guide]
    tasks = [task for task in tasks if task.get("evenkeel.cluster.node_hold", HOLD)["platform"] == "proxmox"]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    run = run_playbook("play.json", cwd=tmp_path, env=sim.env)
    assert run.status == 0, run.output
    assert len(sim.writes) == sum("evenkeel.cluster.node_hold" in task for task in tasks)
