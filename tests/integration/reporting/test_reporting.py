"""The filters, the role and their documented examples, through ansible-playbook."""

import json
import shutil
from importlib import import_module

import pytest
import yaml

from support.examples import page_examples
from support.playbook import run_playbook
from support.shared import ROOT

GIB = 2**30
HOSTILE = "{{7*7}}<b>"


def filter_examples(name):
    return yaml.safe_load(import_module(f"ansible_collections.evenkeel.cluster.plugins.filter.{name}").EXAMPLES)


def resources():
    nodes = [
        {"type": "node", "node": f"pve{n}", "maxmem": 64 * GIB, "mem": (50 if n == 1 else 2) * GIB, "maxcpu": 16}
        for n in (1, 2, 3, 4)
    ]
    guest = {"type": "qemu", "node": "pve1", "status": "running", "maxmem": 8 * GIB, "mem": 8 * GIB, "maxcpu": 1}
    return nodes + [guest | {"vmid": 100 + n, "name": f"{HOSTILE}{n}"} for n in range(6)]


def play(tasks):
    return {"hosts": "localhost", "gather_facts": False, "tasks": tasks}


def report(**variables):
    return {"ansible.builtin.include_role": {"name": "evenkeel.cluster.report"}, "vars": variables}


def run(folder, plays, *arguments):
    (folder / "resources.json").write_text(json.dumps(resources()))
    shutil.copy(ROOT / "tests/unit/reporting/proxlb.yaml", folder)
    (folder / "play.yml").write_text(yaml.safe_dump(plays))
    return run_playbook("play.yml", *arguments, cwd=folder)


@pytest.fixture
def guide():
    return yaml.safe_load(page_examples("docs/reports.md")[0])


def test_the_examples_run_and_keep_names_as_text_and_secrets_unseen(tmp_path, guide):
    tasks = [task for name in ("plan_preview", "plan_report", "from_proxlb") for task in filter_examples(name)]
    tasks += [task for example in page_examples("docs/from-proxlb.md") for task in yaml.safe_load(example)]
    done = run(tmp_path, [*guide, play(tasks)], "-vvv")
    assert done.status == 0, done.output
    assert "hunter2" not in done.output
    assert "excluded" in done.output
    assert HOSTILE in (tmp_path / "plan.txt").read_text()
    for page in ("plan.html", "rebalance.html"):
        assert "&#123;{7*7}}&lt;b&gt;" in (tmp_path / page).read_text()


def test_check_mode_writes_the_report_and_another_host_is_never_taken_for_this_one(tmp_path, guide):
    (tmp_path / "hosts").write_text("web ansible_ssh_executable=/bin/false\n")
    plan = "{{ planned }}"
    survey = report(report_plan=plan, report_dest="", report_host="", report_bandwidth="")
    elsewhere = report(report_plan=plan, report_dest=str(tmp_path / "remote.html"), report_host="web")
    done = run(tmp_path, [*guide, play([survey, elsewhere]) | {"connection": "local"}], "-i", "hosts", "-CD")
    assert "Moves, in order" in (tmp_path / "evenkeel-report.html").read_text()
    assert "<html" not in done.output
    assert "[localhost -> web]" in done.output
    assert done.status != 0
    assert not (tmp_path / "remote.html").exists()
