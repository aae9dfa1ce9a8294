"""The modules that only read, through ansible-playbook. Those that change a host are in tests/system."""

import json

from support.cpu import machine, write_sysfs
from support.cpu_host import HEADER
from support.examples import module_examples
from support.playbook import run_modules, run_playbook

OTHER_MACHINE = {"topology": "{{ cpu_topology }}"}


def test_examples_on_another_machines_sysfs(tmp_path):
    write_sysfs(tmp_path / "other", machine())
    tasks = [task for name in ("cpu_topology_facts", "cpu_plan") for task in module_examples(name)]
    tasks[0]["evenkeel.cluster.cpu_topology_facts"] = {"sysroot": str(tmp_path / "other")}
    tasks[2]["evenkeel.cluster.cpu_plan"].update(OTHER_MACHINE)
    survey = {"reserved": "3", "shared": "", "workloads": [{"name": "{{ '{{ 6 * 7 }}' }}", "cpu": "2"}]}
    tasks += [
        {"evenkeel.cluster.cpu_plan": {**OTHER_MACHINE, **survey}, "register": "typed"},
        {"ansible.builtin.debug": {"var": "typed.preview"}},
        {"evenkeel.cluster.cpu_plan": {**OTHER_MACHINE, "reserved": "0,2"}, "ignore_errors": True},
        {**module_examples("cpu_drift_info")[0], "ignore_errors": True},
    ]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))

    run = run_playbook(tmp_path / "play.json", "--check", cwd=tmp_path)

    assert run.status == 0, run.output
    for expected in (
        "8 CPUs on 4 cores",
        "odd: refused, SMTAlignmentError",
        "router: exclusive CPUs 4-7",
        "rounded up from 3 to 4 CPUs",
        "{{ 6 * 7 }}: exclusive CPUs 4-5",
        "0,2 splits a physical core",
        "No CPU partition has been applied",
    ):
        assert expected in run.output
    assert "Traceback" not in run.output


def test_the_controller_parses_the_kubelet_s_file_and_runs_no_template_in_it(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(HEADER + "clusterDomain: '{{ undefined }}'\nmaxPods: '{{ 6 * 7 }}'\n")
    (result,) = run_modules([("kubelet_cpu", {"path": str(path), "version": "1.34"})], "--check", cwd=tmp_path)
    assert result["msg"] == f"{path}: maxPods must be a whole number."
