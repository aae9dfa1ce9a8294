"""The health agent, installed in a folder as the role installs it on a host."""

import json
import subprocess
from pathlib import Path

from ansible_collections.evenkeel.cluster.plugins.module_utils._health.install import Installation


def install_agent(folder, config):
    """Return the launcher. Installing again replaces the configuration and keeps the state."""
    folder = Path(folder)
    installation = Installation(str(folder), str(folder / "health.json"))
    installation.write(installation.outdated({"version": 1, "state_dir": str(folder / "state"), **config}))
    return installation.launcher


def ask_agent(launcher, *arguments, env=None):
    """Return the exit status and the JSON answer. The environment is empty, as Slurm leaves it."""
    done = subprocess.run([launcher, *arguments, "--json"], env=env or {}, capture_output=True, text=True, timeout=90)
    assert not done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


def write_tree(root, files):
    """Lay out files such as /sys/class/net/eth0/operstate under a folder that stands for the root."""
    for name, content in files.items():
        path = Path(root, name.lstrip("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
