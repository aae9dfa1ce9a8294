"""What runs on managed hosts, on a real Python 3.9 that has no libraries."""

import os
import shutil
import subprocess
from glob import glob
from pathlib import Path

import ansible
import pytest
import yaml

from support.cpu import machine, write_sysfs
from support.health import ask_agent
from support.playbook import run_modules
from support.shared import ROOT
from support.simulator import cluster, serve


@pytest.fixture(scope="module")
def python():
    # pyenv puts a python3.9 on PATH that fails unless that version is selected.
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    for found in filter(None, [*glob(f"{pyenv}/versions/3.9*/bin/python3.9"), shutil.which("python3.9")]):
        if subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return str(found)
    pytest.skip("needs python3.9")


def test_the_modules_and_the_agent(python, tmp_path):
    write_sysfs(tmp_path / "other", machine())
    healthy = tmp_path / "healthy"
    healthy.touch()
    checks = [{"type": "file", "path": str(healthy)}, {"type": "command", "command": "true"}]
    with serve(cluster(nodes="ABCD")) as sim:
        sim.commands(tmp_path, "A")
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        agent = {"prefix": str(tmp_path), "config_file": f"{tmp_path}/health.json", "state_dir": f"{tmp_path}/state"}
        agent |= {"checks": checks, "platform": "proxmox", "node": "A", "fail_after": 1, "environment": env}
        calls = [
            ("cpu_topology_facts", {"sysroot": str(tmp_path / "other")}),
            ("cpu_plan", {"topology": "{{ cpu_topology }}"}),
            ("health_info", {"checks": checks, "baseline": True}),
            ("health_agent", {**agent, "trigger": "none"}),
            ("node_hold", {"platform": "proxmox", "node": "A", "reason": "Fan"}),
            ("node_hold_info", {"platform": "proxmox"}),
            ("cpu_drift_info", {}),
        ]
        *results, drift = run_modules(calls, "-e", f"ansible_python_interpreter={python}", cwd=tmp_path, env=env)
        assert not [result for result in results if result["failed"]]
        assert results[-1]["summary"] == ["A: held by admin: Fan"]
        assert "No CPU partition has been applied" in drift["msg"]

        launcher = tmp_path / "sbin/evenkeel-health"
        assert Path(launcher.read_text().split()[0].removeprefix("#!")).samefile(python)
        assert ask_agent(launcher, "run")[0] == 0
        healthy.unlink()
        writes = len(sim.writes)
        assert ask_agent(launcher, "run")[0] == 2
        assert len(sim.writes) > writes


def test_the_changes_to_cpus_on_a_stand_in(python, tmp_path):
    # The script plays the controller's part too, which takes these two.
    for library in (ansible, yaml):
        (tmp_path / library.__name__).symlink_to(Path(library.__file__).parent)
    (tmp_path / "host").mkdir()
    path = os.pathsep.join(map(str, (tmp_path, ROOT / "collections", ROOT / "tests")))
    script = Path(__file__).with_name("partition_fake_host.py")
    subprocess.run([python, "-BS", script, tmp_path / "host"], env={"PYTHONPATH": path}, check=True)
