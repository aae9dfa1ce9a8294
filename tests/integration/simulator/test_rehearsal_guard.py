"""A rehearsal writes to the simulator and to nothing else. The real cluster here is a simulator that hides it."""

import json
import os

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.simulation import check_address
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.api import cluster as endpoints
from support.playbook import run_modules, run_playbook
from support.simulator import cluster, serve, vm

HOLD = {"platform": "proxmox", "node": "A", "reason": "Fan"}
REHEARSING = {"EVENKEEL_REHEARSAL": "1"}


@pytest.fixture
def real(monkeypatch):
    monkeypatch.setattr(endpoints, "REPOID", "0123456789abcdef")
    with serve(cluster(vm(100, "A"))) as sim:
        yield sim


@pytest.mark.parametrize("hosts", ["pve1.invalid", "127.0.0.1,pve1.invalid", "127.0.0.1:1,127.0.0.1:2"])
def test_only_one_address_on_loopback_is_taken(hosts):
    login = {"api_user": "a@pve", "api_password": "x"}
    check_address(login | {"api_host": "127.0.0.1"})
    with pytest.raises(EvenkeelError, match=r"rehearsal.*not the simulator"):
        check_address(login | {"api_host": hosts})


def test_a_real_cluster_is_refused_by_a_tunnel_and_by_pvesh(real, tmp_path):
    real.commands(tmp_path, "A")
    calls = [
        ("node_hold", HOLD | real.options),
        ("node_hold", HOLD),
        ("migrate", {"vmid": 100, "target": "B", **real.options}),
        ("node_hold", HOLD | {"platform": "slurm", "scontrol": str(tmp_path / "absent")}),
    ]
    results = run_modules(calls, cwd=tmp_path, env=REHEARSING | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert [result["msg"].partition(", but ")[2] for result in results] == [
        "api_host is no simulator.",
        "this host's pvesh is no simulator.",
        "api_host is no simulator.",
        "there is no simulator of slurm.",
    ]
    assert not real.writes


def test_a_host_that_does_not_inherit_the_variable_is_told(real, tmp_path):
    shell = tmp_path / "sh"
    shell.write_text('#!/bin/sh\nunset EVENKEEL_REHEARSAL\nexec /bin/sh "$@"\n')
    shell.chmod(0o755)
    task = {"evenkeel.cluster.node_hold": HOLD | real.options, "vars": {"ansible_shell_executable": str(shell)}}
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    assert "api_host is no simulator" in run_playbook("play.json", cwd=tmp_path, env=REHEARSING).output
    assert not real.writes
    assert run_playbook("play.json", cwd=tmp_path).status == 0
    assert len(real.writes) == 1
