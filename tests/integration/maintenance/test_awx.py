"""The example workflows, followed as AWX would, with ansible-runner running each job."""

import json
import os
import subprocess
from functools import cache
from types import SimpleNamespace

import ansible_runner
import jinja2
import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json
from support import clusters
from support.examples import page_examples
from support.maintenance import guests_on, record
from support.playbook import BIN
from support.shared import ROOT
from support.simulator import assert_safe, cluster, serve, vm

WORKFLOWS = ("rebalance", "drain", "rolling-maintenance")


@cache
def example(name):
    return yaml.safe_load((ROOT / f"examples/awx/{name}.yml").read_text())


class Awx:
    def __init__(self, folder, inventory=None, env=None):
        self.folder, self.inventory, self.env, self.approvals = folder, inventory, env or {}, 0
        self.groups = {"evenkeel_clusters": "clusters"} if inventory else {}

    def job(self, name, variables):
        (template,) = (each for each in example("base")["job_templates"] if each["name"] == name)
        private = self.folder / f"job-{len(list(self.folder.iterdir()))}"
        private.mkdir()
        return ansible_runner.run(
            private_data_dir=str(private),
            project_dir=str(ROOT),
            playbook=template["playbook"],
            inventory=self.inventory,
            extravars=json.loads(template.get("extra_vars", "{}")) | self.groups | variables,
            cmdline="--check" if template["job_type"] == "check" else None,
            envvars={"PATH": f"{BIN}:{os.environ['PATH']}", **self.env},
            quiet=True,
            # Without one, ansible-runner takes over SIGTERM and SIGINT for good.
            cancel_callback=lambda: False,
            timeout=600,
        )

    def launch(self, name, **answers):
        """Approve whatever is asked. Return the last job."""
        related = example(name)["workflow_job_templates"][0]["related"]
        questions = {each["variable"]: each.get("default", "") for each in related["survey_spec"]["spec"]}
        assert answers.keys() <= questions.keys()
        nodes = {node["identifier"]: node for node in related["workflow_nodes"]}
        variables, following = questions | answers, [nodes["plan"]]
        while following:
            node, succeeded = nodes[following[0]["identifier"]], True
            if "unified_job_template" in node:
                job = self.job(node["unified_job_template"]["name"], variables)
                variables |= artifacts(job)
                succeeded = job.rc == 0
            else:
                self.approvals += 1
            following = node.get("related", {}).get("success_nodes" if succeeded else "failure_nodes")
        self.variables = variables
        assert job.rc == 0, output(job)
        return job


def artifacts(job):
    return next((e["event_data"].get("artifact_data", {}) for e in job.events if e["event"] == "playbook_on_stats"), {})


def output(job):
    with job.stdout as text:
        return text.read()


def two_clusters(east, west, **variables):
    inventory = yaml.safe_load(page_examples("docs/awx.md")[0])
    inventory["clusters"]["vars"] = {"east_api": east.options, "west_api": west.options, **variables}
    return inventory


def uneven(**fields):
    return cluster(vm(100, "A", 16), vm(101, "A", 16), vm(102, "A", 16), **fields)


def test_two_clusters_are_rebalanced_side_by_side_and_an_empty_plan_needs_no_approval(tmp_path):
    with serve(uneven()) as east, serve(uneven(identity="west")) as west:
        awx = Awx(tmp_path, two_clusters(east, west))

        awx.launch("rebalance")

        assert awx.approvals == 1 and len(east.migrations) == len(west.migrations) == 2
        plans = awx.variables["evenkeel_plans"]
        swapped = awx.job("Apply the plan", {"evenkeel_plans": {"east": plans["west"]}})
        assert swapped.rc and all(text in output(swapped) for text in ("another cluster", "no plan for west"))

        awx.launch("rebalance")

        assert awx.approvals == 1 and len(east.migrations) == len(west.migrations) == 2


def test_two_clusters_are_patched_from_one_workflow(tmp_path):
    with serve(uneven(ceph=True)) as east, serve(cluster(vm(100, "B"), identity="west")) as west:
        tasks = tmp_path / "tasks.yml"
        tasks.write_text(
            json.dumps(
                [{"shell": f"echo {{{{ rolling_maintenance_node }}}} >> {tmp_path}/{{{{ inventory_hostname }}}}"}]
            )
        )
        settings = {"stand_ins": True, "run_on": "controller", "stable_for": 0}
        inventory = two_clusters(east, west, **{f"rolling_maintenance_{key}": each for key, each in settings.items()})
        awx = Awx(tmp_path, inventory)

        awx.launch("rolling-maintenance", rolling_maintenance_tasks=str(tasks), rolling_maintenance_nodes="B,A")

        assert awx.approvals == 1 and (len(east.migrations), len(west.migrations)) == (6, 2)
        assert [(tmp_path / name).read_text().split() for name in ("east", "west")] == [["B", "A"]] * 2
        assert guests_on(east, "A") == [100, 101, 102] and guests_on(west, "B") == [100]
        assert_safe(east)


def test_a_drain_with_the_credential_type_and_a_template_in_a_holds_reason(tmp_path):
    marker = '`evenkeel-hold: {"version":1,"owner":"admin","reason":"{{ undefined }}"}`'
    with serve(cluster(vm(100, "A"), nodes=["A", "B", {"name": "C", "description": marker}])) as sim:
        fields = {name: sim.options[f"api_{name}"] for name in ("user", "token_id", "token_secret")}
        fields |= {"host": f"127.0.0.1:{sim.server.port}", "ca_certificate": "given"}
        injected = example("base")["credential_types"][0]["injectors"]["env"]
        tower = SimpleNamespace(filename=sim.options["ca_path"])
        awx = Awx(
            tmp_path, env={name: jinja2.Template(text).render(fields, tower=tower) for name, text in injected.items()}
        )

        awx.launch("drain", drain_nodes="A", drain_reason="new disks")

        assert awx.approvals == 1 and sim.location(100) == "B" and record(sim, "A").reason == "new disks"


def test_the_results_of_a_large_plan_stay_under_the_runners_limit(tmp_path):
    names = [f"node{number}" for number in range(100)]
    guests = [clusters.vm(100 + i, names[i % 100 if i < 8500 else i % 10], 2 + i % 3) for i in range(10_000)]
    snapshot = tmp_path / "large.json"
    snapshot.write_text(json.dumps(cluster_to_json(clusters.cluster([clusters.node(n, 1024) for n in names], guests))))

    job = Awx(tmp_path).job("Plan a rebalance", {"rebalance_cluster": str(snapshot)})

    assert job.rc == 0 and artifacts(job)["evenkeel_plans"]["localhost"]["moves"] > 500, output(job)
    results = [event["event_data"]["res"] for event in job.events if event["event"] == "runner_on_ok"]
    assert all(results) and max(len(json.dumps(event)) for event in job.events) < 700_000


@pytest.mark.parametrize("name", ["base", *WORKFLOWS])
def test_the_examples_refer_only_to_what_exists(name):
    def mappings(value):
        if isinstance(value, (dict, list)):
            yield from [value] * isinstance(value, dict)
            for each in value.values() if isinstance(value, dict) else value:
                yield from mappings(each)

    defined = [each["natural_key"] for each in mappings([example("base"), example(name)]) if "natural_key" in each]
    specs = ROOT.glob("roles/*/meta/argument_specs.yml")
    variables = {
        option for spec in specs for option in yaml.safe_load(spec.read_text())["argument_specs"]["main"]["options"]
    }
    for each in mappings(example(name)):
        if "variable" in each:
            assert each["variable"] in variables
        elif "playbook" in each:
            assert (ROOT / each["playbook"]).is_file()
        elif "type" in each and "id" not in each:
            assert each in defined or each["name"] in ("Default", "Machine")


def test_the_execution_environment_has_the_collections_requirements(tmp_path):
    definition = ROOT / "examples/awx/execution-environment.yml"

    subprocess.run(
        [BIN / "ansible-builder", "create", "-f", definition, "-c", tmp_path, "--output-filename", "Containerfile"],
        check=True,
    )

    assert (tmp_path / "_build/requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()
    assert "ansible-core>=2.18" in (tmp_path / "Containerfile").read_text()
