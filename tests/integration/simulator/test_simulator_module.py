"""The simulator as users start it: from a playbook, and from the command line."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import requests
import yaml

from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator import service
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from
from support.examples import module_examples, page_examples
from support.playbook import BIN, run_modules, run_playbook
from support.simulator import cluster, simulate, vm

COMMAND = [sys.executable, "-m", "ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def save_demo(path):
    with simulate(description_from()) as sim:
        path.write_text(json.dumps(sim.api.get("/cluster/resources")))


def test_the_examples(tmp_path):
    save_demo(tmp_path / "snapshot.json")
    guide = next(text for text in page_examples("docs/simulator.md") if text.startswith("- name"))
    plays = [{"hosts": "localhost", "gather_facts": False, "tasks": module_examples("simulator")}]
    (tmp_path / "p.json").write_text(json.dumps(plays + yaml.safe_load(guide)))
    run = run_playbook("p.json", cwd=tmp_path)
    assert run.status == 0, run.output


def test_it_starts_in_check_mode_ends_with_the_run_and_explains_bad_input(tmp_path):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    calls = [
        {"speed": "50"},
        {"speed": "50"},
        {"scenario": cluster(vm(100, "A"))},
        {"name": "second"},
        {"name": "second", "state": "stopped"},
        {"name": "second", "state": "stopped"},
        {"name": "bad", "scenario": cluster(vm(100, "Z"))},
        {"name": "bad", "cluster": "missing.json"},
        {"name": "bad", "port": 70000},
        {"state_file": "notes.json", "state": "stopped"},
    ]
    results = run_modules([("simulator", options) for options in calls], "--check", cwd=tmp_path)
    assert [result["changed"] for result in results[:6]] == [True, False, True, True, True, False]
    assert results[0]["api"] == results[1]["api"]
    assert results[2]["nodes"]["A"]["guests"] == [100]
    causes = (
        "has no node 'Z'",
        "missing.json: cannot read it",
        "cannot listen on port 70000",
        "not the state of a simulator",
    )
    for result, cause in zip(results[6:], causes, strict=True):
        assert cause in result["msg"]
    assert (tmp_path / "notes.json").exists()
    # Its folder goes last of all.
    eventually(lambda: not any(Path(result["api"]["ca_path"]).exists() for result in results[:4]))


def test_with_a_state_file_it_outlives_the_run(tmp_path):
    options = {"state_file": str(tmp_path / "state.json"), "log": str(tmp_path / "log"), "read_only": True}
    try:
        (started,) = run_modules([("simulator", options)], cwd=tmp_path)
        assert json.loads((tmp_path / "state.json").read_text())["api"] == started["api"]
        subprocess.run([Path(started["commands"]["pve1"], "pvesh"), "set", "/nodes/pve1/config"], check=True)
        login = {key: value for key, value in started["api"].items() if "token" not in key}
        calls = [("cluster_info", login | {"api_password": "simulated-password-7c1e"})]
        read, stopped = run_modules([*calls, ("simulator", options | {"state": "stopped"})], cwd=tmp_path)
    finally:
        service.stop(tmp_path / "state.json")
    assert read["summary"]["name"] == "demo"
    assert stopped["unsafe"] == ["write: PUT /nodes/pve1/config in a run that should only read"]
    log = (tmp_path / "log").read_text()
    assert len(log.splitlines()) == stopped["requests"]
    assert "simulated-password" not in log


def test_it_ends_when_idle_or_when_its_owner_is_killed(tmp_path):
    settings = {"description": cluster(), "speed": 1, "latency": 0, "port": 0, "read_only": False, "log": None}
    with subprocess.Popen(["sleep", "120"]) as owner:
        service.start(tmp_path / "owned", settings | {"owner": owner.pid, "idle_timeout": 120})
        service.start(tmp_path / "idle", settings | {"owner": None, "idle_timeout": 1})
        eventually(lambda: not (tmp_path / "idle").exists())
        assert service.running(tmp_path / "owned")
        owner.kill()
    eventually(lambda: not (tmp_path / "owned").exists())


def test_the_command_line_in_the_guide(tmp_path):
    save_demo(tmp_path / "snapshot.json")
    words = shlex.split(page_examples("docs/simulator.md", "sh")[0].replace("\\\n", ""))
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", "PROXMOX_PASSWORD": "of the real cluster"}
    done = subprocess.run(
        [*COMMAND, *words[1:]], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 migrations" not in done.stderr
    assert done.stderr.endswith("0 unsafe acts\n")


def test_the_command_line_serves_until_stopped_and_reports_unsafe_acts():
    with subprocess.Popen(
        [*COMMAND, "--read-only"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = [process.stdout.readline() for _ in range(7)]
            env = dict(shlex.split(line)[1].split("=", 1) for line in lines[1:])
            token = f"PVEAPIToken={env['PROXMOX_USER']}!{env['PROXMOX_TOKEN_ID']}={env['PROXMOX_TOKEN_SECRET']}"
            url = f"https://{env['PROXMOX_HOST']}:{env['PROXMOX_PORT']}/api2/json/nodes/pve1/config"
            assert requests.put(url, headers={"Authorization": token}, verify=env["PROXMOX_CA_PATH"], timeout=30).ok
        finally:
            process.send_signal(signal.SIGTERM)
        assert "write: PUT /nodes/pve1/config" in process.stderr.read()
    assert process.returncode == 3
