"""Run the real ansible-playbook on localhost."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent


@dataclass
class Run:
    status: int
    output: str


def run_playbook(playbook, *arguments, cwd, env=None, variables=None, timeout=300):
    """Run a file or a name such as evenkeel.cluster.rebalance, with no settings inherited from the caller."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PROXMOX_", "ANSIBLE_"))}
    extra = ["-e", json.dumps(variables)] if variables else []
    done = subprocess.run(
        [BIN / "ansible-playbook", str(playbook), *map(str, arguments), *extra],
        cwd=cwd,
        env={**inherited, "ANSIBLE_NOCOLOR": "1", **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
    return Run(done.returncode, done.stdout)


def run_modules(calls, *arguments, cwd, env=None):
    """Run (module, options) pairs in one play, which saves a start-up for each. Return every result, failed or not."""
    tasks = [
        {f"evenkeel.cluster.{module}": options, "register": f"result_{index}", "ignore_errors": True}
        for index, (module, options) in enumerate(calls)
    ]
    results = Path(cwd) / "results.json"
    content = "{{ [" + ", ".join(task["register"] for task in tasks) + "] | to_json }}"
    tasks.append({"ansible.builtin.copy": {"content": content, "dest": str(results)}, "check_mode": False})
    playbook = Path(cwd) / "calls.json"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    run = run_playbook(playbook, *arguments, cwd=cwd, env=env)
    assert run.status == 0, run.output
    assert "Traceback" not in run.output, run.output
    return json.loads(results.read_text())
