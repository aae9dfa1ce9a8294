"""The health agent, installed in a folder as the role installs it on a host."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ansible_collections.evenkeel.cluster.plugins.module_utils._health.install import Installation
from support.playbook import run_playbook

_SYSTEMCTL = """\
#!/bin/sh
echo "$@" >>"${0%/*}/../systemctl.log"
case $1 in
  show) printf 'LoadState=loaded\\nActiveState=active\\n' ;;
  is-enabled) echo enabled ;;
esac
"""


def install_agent(folder, config):
    """Return the launcher. Installing again replaces the configuration and keeps the state."""
    folder = Path(folder)
    installation = Installation(str(folder), str(folder / "health.json"))
    installation.write(installation.outdated({"version": 1, "state_dir": str(folder / "state"), **config}, {}))
    return installation.launcher


def ask_agent(launcher, *arguments, env=None):
    """Return the exit status and the JSON answer. The environment is empty, as Slurm leaves it."""
    done = subprocess.run([launcher, *arguments, "--json"], env=env or {}, capture_output=True, text=True, timeout=90)
    assert not done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


def role_variables(folder, **settings):
    """For this machine, with every path inside the folder. Settings lack the role's prefix."""
    places = {"prefix": ".", "config_file": "health.json", "state_dir": "state", "unit_dir": "units"}
    settings = {"trigger": "none", **{name: str(Path(folder, path)) for name, path in places.items()}, **settings}
    variables = {f"health_checks_{name}": value for name, value in settings.items()}
    return variables | {
        "ansible_become": False,
        "ansible_python_interpreter": sys.executable,
        "ansible_pipelining": True,
    }


def run_role(folder, *arguments, env=None, **settings):
    variables = role_variables(folder, **settings)
    playbook = "evenkeel.cluster.install_health_checks"
    return run_playbook(playbook, "-i", "node,", "-c", "local", *arguments, cwd=folder, env=env, variables=variables)


def write_tree(root, files):
    """Lay out files such as /sys/class/net/eth0/operstate under a folder that stands for the root."""
    for name, content in files.items():
        path = Path(root, name.lstrip("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def fake_systemctl(folder):
    """Return an environment in which systemctl only writes its arguments to `systemctl.log` in the folder."""
    program = Path(folder, "bin", "systemctl")
    program.parent.mkdir()
    program.write_text(_SYSTEMCTL)
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{os.environ['PATH']}"}
