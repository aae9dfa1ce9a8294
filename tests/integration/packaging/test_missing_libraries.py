"""A controller that lacks a library is told the command that installs it."""

import json
import sys

import pytest
import tomllib

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json, plan_to_json
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._controller import LIBRARIES
from support import clusters
from support.playbook import run_playbook
from support.sample_plan import sample_plan
from support.shared import ROOT
from support.simulator import cluster, serve, vm

# Python takes a None in sys.modules for a library that is not installed.
HIDE = "import sys\nsys.modules.update(dict.fromkeys({!r}))\n"
RULES = {"rules": [{"type": "apart", "guests": {"query": "[?cpus > `0`]"}}]}
PLANNERS = {
    "rebalance_plan": {"cluster": "cluster.json", **RULES},
    "drain_plan": {"cluster": "cluster.json", "nodes": ["A"], **RULES},
    "placement_plan": {"cluster": "cluster.json", "guests": [{"name": "new", "memory": "1GiB", "cpus": 1}], **RULES},
    "capacity_info": {"cluster": "cluster.json", **RULES},
}
MOVERS = {
    "migrate": {"vmid": 100, "target": "B", **RULES},
    "maintenance_step": {"role": "drain", "step": "survey", "nodes": ["A"], **RULES},
}
CALLERS = {
    "cluster_info": {},
    "node_hold": {"platform": "proxmox", "node": "A", "reason": "Fan"},
    "node_hold_info": {"platform": "proxmox"},
}
NEEDED_BY = {
    "numpy": PLANNERS | MOVERS,
    "highspy": PLANNERS | {"maintenance_step": MOVERS["maintenance_step"]},
    "jmespath": PLANNERS | MOVERS,
    "proxmoxer": CALLERS | MOVERS,
    "requests": CALLERS | MOVERS,
}


def run_without(libraries, tasks, folder, env=None):
    (folder / "hide").mkdir()
    (folder / "hide/sitecustomize.py").write_text(HIDE.format(libraries))
    snapshot = clusters.cluster("AB", [clusters.vm(100, "A", 8)])
    (folder / "cluster.json").write_text(json.dumps(cluster_to_json(snapshot)))
    (folder / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    run = run_playbook("play.json", cwd=folder, env={"PYTHONPATH": str(folder / "hide"), **(env or {})})
    assert run.status == 0 and "Traceback" not in run.output, run.output
    return run.output


def test_every_list_of_libraries_is_the_same():
    required = (ROOT / "requirements.txt").read_text().split()
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"][1:] == required
    assert [line.partition(">")[0] for line in required] == list(LIBRARIES) == sorted(NEEDED_BY)


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_module_that_needs_a_library_gives_the_command(tmp_path, library):
    calls = NEEDED_BY[library]
    tasks = [{"name": name, f"evenkeel.cluster.{name}": calls[name], "ignore_errors": True} for name in calls]
    with serve(cluster(vm(100, "A", 8), nodes="AB")) as sim:
        outputs = run_without([library], tasks, tmp_path, sim.env).split("\nTASK ")[1:]
        assert not sim.writes
    assert len(outputs) == len(calls)
    for output in outputs:
        assert f"lacks the Python library {library}." in output, output
        assert library in output.partition(f"{sys.executable} -m pip install ")[2].split('"')[0].split(), output


def test_the_filters_and_the_other_modules_need_none(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(plan_to_json(sample_plan())))
    expressions = [
        "'db1' in lookup('file', 'plan.json') | evenkeel.cluster.plan_preview",
        "'db1' in lookup('file', 'plan.json') | evenkeel.cluster.plan_report",
        "'options' in {'balancing': {'method': 'memory'}} | evenkeel.cluster.from_proxlb",
        "'* || check_fs_mount_rw -f /' | evenkeel.cluster.from_nhc | length > 0",
        "lookup('evenkeel.cluster.api_options', 'drain') == {}",
    ]
    tasks = [
        {"ansible.builtin.assert": {"that": expressions}},
        {"evenkeel.cluster.plan_artifact": {"plan": "plan.json"}},
        {"evenkeel.cluster.simulator": {"cluster": "cluster.json"}},
    ]
    assert "ok=3" in run_without(LIBRARIES, tasks, tmp_path)
