import json
import subprocess
import sys

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._health import deploy
from ansible_collections.evenkeel.cluster.plugins.modules import health_agent, health_info
from support.health import ask_agent, install_agent
from support.shared import ROOT

CHECKS = [{"type": "mount", "path": "/proc"}]


@pytest.fixture
def options(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    defaults = {name: spec.get("default") for name, spec in health_agent.ARGUMENT_SPEC.items()}
    places = {"prefix": tmp_path, "config_file": tmp_path / "health.json", "state_dir": tmp_path / "state"}
    return {**defaults, **{name: str(path) for name, path in places.items()}, "checks": CHECKS}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_check_install_repeat_repair_remove(options, tmp_path):
    assert deploy.install(options, True)["changed"]
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "lib/evenkeel-health/older").mkdir(parents=True)
    program = deploy.install(options, False)["program"]
    assert ask_agent(program)[0] == 0
    assert (tmp_path / "health.json").stat().st_mode & 0o777 == 0o600
    assert not deploy.install(options, False)["changed"]

    (library,) = (tmp_path / "lib/evenkeel-health").iterdir()
    (library / "evenkeel_health/_health/cli.py").unlink()
    assert subprocess.run([program], capture_output=True).returncode == 3
    assert deploy.install(options, False)["changed"]
    assert ask_agent(program)[0] == 0

    assert deploy.remove(options, True)["changed"]
    assert deploy.remove(options, False)["changed"]
    assert (files(tmp_path), deploy.remove(options, False)["changed"]) == ({}, False)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"checks": []}, "at least one check"),
        ({"checks": [{"type": "nhc", "lines": ["* || x"], "program": "/no/nhc"}]}, "/no/nhc is not on this host"),
        ({"platform": "slurm", "scontrol": "/no/scontrol"}, "/no/scontrol"),
        ({"trigger": "slurm", "run_timeout": "2m"}, "Slurm stops a run at 60 s"),
        ({"trigger": "slurm", "interval": "1d"}, "Slurm cannot read a slurm.conf"),
        ({"interval": "often"}, "interval: 'often' is not a time"),
        ({"textfile": "/no/folder/a.prom"}, "there is no folder"),
        ({"prefix": "/opt/%n x"}, "goes into a unit file"),
        ({"baseline_from": "n1"}, "has none from n1"),
    ],
)
def test_what_is_refused_leaves_the_old_configuration(options, tmp_path, change, said):
    (tmp_path / "health.json").write_text(json.dumps({"version": 1, "checks": CHECKS}))
    before = files(tmp_path)
    with pytest.raises(EvenkeelError, match=said):
        deploy.install({**options, **change}, False)
    assert files(tmp_path) == before


def test_the_timer_s_units_are_written_when_they_change(options, tmp_path):
    options.update(unit_dir=str(tmp_path / "units"), interval="5m")
    preview = deploy.install(options, True)
    assert (preview["units_changed"], preview["has_timer"], len(preview["diff"])) == (True, False, 3)
    assert deploy.install(options, False)["units_changed"]
    assert "\nOnUnitInactiveSec=300\n" in (tmp_path / "units/evenkeel-health.timer").read_text()
    service = (tmp_path / "units/evenkeel-health.service").read_text()
    assert f"\nExecStart={tmp_path}/sbin/evenkeel-health run --quiet\n" in service
    other = deploy.install({**options, "fail_after": "5"}, False)
    assert (other["changed"], other["units_changed"]) == (True, False)
    assert deploy.install({**options, "trigger": "none"}, False)["has_timer"]


def test_the_agent_reads_a_yaml_kubeconfig_although_it_starts_without_site_packages(tmp_path):
    (tmp_path / "config").write_text("current-context: main")
    config = {"checks": CHECKS, "platform": "kubernetes", "hold": {"kubeconfig": str(tmp_path / "config")}}
    error = ask_agent(install_agent(tmp_path, config))[1]["error"]
    assert error == f"kubeconfig {tmp_path}/config: it has no context 'main'."


def test_a_check_that_fails_now_is_a_warning(options):
    result = deploy.install({**options, "checks": [{"type": "file", "path": "/no/file"}]}, True)
    assert result["warnings"] == ["file /no/file fails now: missing"]


def test_a_healthy_slurm_run_imports_nothing_slow(tmp_path):
    scontrol = tmp_path / "scontrol"
    scontrol.write_text("#!/bin/sh\nprintf 'No reservations in the system\\nNodeName=n1\\n   State=IDLE\\n'\n")
    scontrol.chmod(0o755)
    config = {"checks": CHECKS, "platform": "slurm", "node": "n1", "hold": {"scontrol": str(scontrol)}}
    done = subprocess.run([sys.executable, "-ISv", install_agent(tmp_path, config)], capture_output=True, text=True)
    imported = {line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")}
    assert (done.returncode, "json" in imported) == (0, True)
    assert not imported & {"argparse", "dataclasses", "pathlib", "socket", "subprocess", "typing"}
    assert not [line for line in done.stderr.splitlines() if line.startswith("# created") and "evenkeel" in line]


@pytest.mark.parametrize("module", [health_agent, health_info])
def test_the_documented_options_are_the_real_ones(module):
    documented = yaml.safe_load(module.DOCUMENTATION)["options"]

    def without(key, options):
        return {name: {k: v for k, v in option.items() if k != key} for name, option in options.items()}

    assert without("description", documented) == without("no_log", module.ARGUMENT_SPEC)


def test_the_role_documents_and_passes_on_every_option():
    role = ROOT / "roles" / "health_checks"
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text())
    documented = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    passed = yaml.safe_load((role / "tasks/install.yml").read_text())[-1]["evenkeel.cluster.health_agent"]
    assert set(defaults) == set(documented)
    assert {*passed, "state"} == set(health_agent.ARGUMENT_SPEC)
