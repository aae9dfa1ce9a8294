"""The real agent on real Slurm."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.guest import wait_for
from support.health import ask_agent, install_agent
from support.races import Agent, campaign
from support.slurm import running_slurm

OK, FAILED, ERROR = 0, 2, 3
BOTH = pytest.mark.parametrize("method", ["reservation", "drain"])


@pytest.fixture
def agent(slurm, tmp_path):
    def install(script, node="n1", timeout=5, settings=None, **hold):
        config = {"platform": "slurm", "node": node, "hold": {"slurm_conf": slurm.conf, **hold}}
        config["checks"] = [{"type": "command", "name": "probe", "command": ["sh", "-c", script], "timeout": timeout}]
        return install_agent(tmp_path / str(node), {**config, "fail_after": 1, "pass_after": 1, **(settings or {})})

    return install


def run(launcher, **options):
    return ask_agent(launcher, "run", **options)[0]


@BOTH
def test_a_hung_check_never_touches_the_drain_of_a_busy_node(agent, slurm, method):
    job = slurm.submit("n1")
    wait_for(lambda: slurm.job_state(job) == "RUNNING", "the job", 30, 0.1)
    slurm.update("n1", "drain", "bad RAM")
    stamp = slurm.run("sinfo", "-h", "-n", "n1", "-o", "%T %E %u %H")
    assert stamp.startswith("draining bad RAM")

    assert run(agent("trap '' TERM; while :; do sleep 1; done", timeout=0.5, method=method)) == FAILED
    assert (slurm.node("n1")[1], len(slurm.reservations())) == ("bad RAM", 1)
    assert run(agent("true", method=method)) == OK
    flags, _reason = slurm.node("n1")
    assert ("DRAIN" in flags, slurm.reservations()) == (True, [])
    assert slurm.run("sinfo", "-h", "-n", "n1", "-o", "%E %u %H") == stamp.removeprefix("draining ")
    assert (slurm.home / "slurmctld.log").read_text().rpartition("reason set to: ")[2].startswith("bad RAM")


@BOTH
def test_a_drain_on_top_of_our_hold_stays(agent, slurm, method):
    assert run(agent("exit 2", method=method)) == FAILED
    assert ("DRAIN" in slurm.node("n1")[0], len(slurm.reservations())) == (method == "drain", method != "drain")
    slurm.update("n1", "drain", "bad RAM")
    assert run(agent("true", method=method)) == OK
    flags, reason = slurm.node("n1")
    assert ("DRAIN" in flags, reason, slurm.reservations()) == (True, "bad RAM", [])


def test_a_frozen_scheduler_gets_no_write_and_no_node_is_called_sick(agent, slurm):
    well, sick = agent("true"), agent("exit 2", "n2", method="drain")
    with slurm.frozen(), ThreadPoolExecutor() as pool:
        (status, answer), (_, unheld) = pool.map(lambda launcher: ask_agent(launcher, "run"), [well, sick])
    assert (status, answer["verdict"]) == (ERROR, "healthy")
    assert "scontrol" in answer["error"] and "scontrol" in unheld["error"]
    assert slurm.reservations() == []
    assert not any("DRAIN" in slurm.node(node)[0] for node in slurm.nodes)


@pytest.mark.parametrize("subject", ["node", "reservation"])
def test_a_reply_that_cannot_be_read_gets_no_write(agent, slurm, tmp_path, subject):
    cut = tmp_path / "scontrol"
    cut.write_text(f'#!/bin/sh\ncase "$*" in *"show {subject}"*) scontrol "$@" | head -c 18;; *) scontrol "$@";; esac')
    cut.chmod(0o755)
    status, answer = ask_agent(agent("true", scontrol=str(cut)), "run")
    assert (status, answer["verdict"]) == (ERROR, "healthy")
    assert ask_agent(agent("exit 2", scontrol=str(cut)), "run")[1]["error"]
    assert slurm.reservations() == []


def test_host_n2_example_is_node_n2_and_an_unknown_host_is_an_error(agent, slurm):
    def run_as(host, launcher):
        command = ["unshare", "--uts", "sh", "-c", f'hostname {host} && exec "$0" run --json', launcher]
        done = subprocess.run(command, capture_output=True, text=True, env={"PATH": os.defpath})
        return done.returncode, json.loads(done.stdout)["error"]

    assert run_as("n2.example", agent("exit 2", None)) == (FAILED, None)
    assert [name.split()[1] for name in slurm.reservations()] == ["n2"]
    assert run_as("n9.example", agent("true", None)) == (ERROR, "node: Slurm has no node or host 'n9.example'.")


@BOTH
def test_quotes_and_a_newline_in_a_message(agent, slurm, tmp_path, method):
    (tmp_path / "message").write_text('can\'t open "/data"\n')
    missing = tmp_path / "two\nlines"
    checks = [{"type": "command", "command": ["sh", "-c", f"cat {tmp_path}/message; exit 2"]}]
    settings = {"checks": [*checks, {"type": "file", "path": str(missing)}]}
    assert run(agent("", settings=settings, method=method)) == FAILED
    (line,) = slurm.run("sinfo", "-h", *(["-T"] if method == "reservation" else ["-R", "-o", "%E"])).splitlines()
    assert 'can\'t open "/data"' in line and "two lines" in line


@BOTH
def test_one_shared_fault_stops_at_the_limit_and_is_reported(agent, slurm, method):
    launchers = [agent("exit 2", node, max_held="50%", method=method) for node in slurm.nodes]
    with ThreadPoolExecutor(4) as pool:
        answers = [answer for _status, answer in pool.map(lambda launcher: ask_agent(launcher, "run"), launchers)]
    assert sorted(answer["hold"] for answer in answers) == ["held", "held", "limited", "limited"]
    assert sum("storm guard" in answer["hold_message"] for answer in answers) == 2
    assert len(slurm.reservations()) + sum("DRAIN" in slurm.node(node)[0] for node in slurm.nodes) == 2


def test_races_lose_no_drain(slurm, tmp_path):
    tally = campaign(Agent(slurm, tmp_path, "n1", "reservation"), 40)
    assert tally["killed"] and tally["overlapped"]
    assert (tally["lost"], tally["left_behind"]) == (0, 0)


def test_as_slurm_s_health_check_program(tmp_path):
    well = tmp_path / "well"
    config = {"platform": "slurm", "checks": [{"type": "file", "path": str(well)}], "fail_after": 1, "pass_after": 1}
    # Until the cluster's own slurm.conf is known, the agent has no platform.
    launcher = install_agent(tmp_path, {**config, "platform": "none"})
    with running_slurm(1, f"HealthCheckProgram={launcher}\nHealthCheckInterval=1\n") as slurm:
        install_agent(tmp_path, {**config, "hold": {"slurm_conf": slurm.conf}})
        (name,) = wait_for(lambda: [each for each in slurm.reservations() if " held" in each], "the hold", 30, 0.1)
        assert name.startswith("evenkeel.v1 n1 health held")
        well.touch()
        wait_for(lambda: not slurm.reservations(), "the release", 30, 0.1)
