"""The role as Slurm's HealthCheckProgram, on real Slurm."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from support.examples import page_examples
from support.guest import wait_for
from support.health import ask_agent, fake_systemctl, role_variables, run_role
from support.playbook import run_playbook
from support.shared import ROOT
from support.slurm import running_slurm


def test_slurm_runs_the_agent_and_removal_leaves_its_hold(tmp_path):
    with running_slurm(count=1) as slurm:
        settings = {
            "trigger": "slurm",
            "platform": "slurm",
            "slurm_conf": slurm.conf,
            "node": "n1",
            "interval": "2s",
            "checks": [{"type": "file", "name": "fan", "path": str(tmp_path / "fault"), "state": "absent"}],
        }
        unknown = run_role(tmp_path, **{**settings, "node": "n9"})
        assert "Slurm has no node or host 'n9'" in unknown.output
        assert not (tmp_path / "sbin").exists()
        unused = run_role(tmp_path, **settings)
        assert (unused.status, "Slurm does not run it" in unused.output) == (2, True), unused.output

        settings["edit_slurm_conf"] = "true"
        installed = run_role(tmp_path, **settings)
        assert installed.status == 0, installed.output
        assert "changed=0" in run_role(tmp_path, **settings).output
        configuration = Path(slurm.conf).read_text()
        Path(slurm.conf).write_text(configuration + "HealthCheckNodeState=ALLOC,MIXED\n")
        slurm.run("scontrol", "reconfigure")
        busy_only = run_role(tmp_path, **settings)
        assert (busy_only.status, "could then never release" in busy_only.output) == (2, True), busy_only.output
        Path(slurm.conf).write_text(configuration)
        slurm.run("scontrol", "reconfigure")
        (tmp_path / "fault").touch()
        wait_for(lambda: any("health held: fan" in name for name in slurm.reservations()), "the hold", timeout=120)

        removed = run_role(tmp_path, **settings, state="absent")
        assert (removed.status, "The hold on slurm stays" in removed.output) == (0, True), removed.output
        assert "HealthCheckProgram" not in Path(slurm.conf).read_text()
        assert "evenkeel-health" not in slurm.run("scontrol", "show", "config")
        assert (len(slurm.reservations()), list((tmp_path / "sbin").iterdir())) == (1, [])


@pytest.mark.parametrize(("page", "check"), [("health", "space /scratch"), ("from-nhc", "file /etc/passwd")])
def test_a_guide_s_variables_and_commands(tmp_path, page, check):
    variables = yaml.safe_load(page_examples(f"docs/{page}.md")[0])
    variables |= role_variables(tmp_path, trigger="timer", node="n1", nhc_program="true")
    inventory = {"all": {"hosts": {"n1": {"ansible_connection": "local"}}, "vars": variables}}
    (tmp_path / "inventory").write_text(json.dumps(inventory))
    (tmp_path / "files").mkdir()
    shutil.copy(ROOT / "tests/unit/health/samples/nhc.conf", tmp_path / "files")
    launcher, installed = tmp_path / "sbin/evenkeel-health", []
    with running_slurm(count=1) as slurm:
        env = {**fake_systemctl(tmp_path), "SLURM_CONF": slurm.conf}
        for command in page_examples("docs/health.md", "sh")[0].splitlines():
            run = run_playbook(*shlex.split(command)[1:], cwd=tmp_path, env=env)
            assert run.status == 0, run.output
            installed.append(launcher.exists())
        answer = ask_agent(launcher, "--dry-run", env=env)[1]
    assert (installed, answer["error"]) == ([False, True], None)
    assert check in [each["name"] for each in answer["checks"]]
