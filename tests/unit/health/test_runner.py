import os
import signal
import time
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._health import runner, worker
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.catalog import read_checks
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.runner import run_checks
from support.guest import wait_for


def shell(script, **options):
    return {"type": "command", "command": ["sh", "-c", script], "timeout": 30, **options}


def run(*checks, budget=100, stuck=None):
    results, stuck = run_checks(read_checks(list(checks)), budget, stuck or {})
    return [(result["status"], result["message"]) for result in results], stuck


def running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def test_one_worker_runs_the_checks_in_order(tmp_path):
    results, _ = run(*[shell(f"echo {n} $PPID >>{tmp_path}/log") for n in range(5)], budget=3000)
    rows = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    assert [row[0] for row in rows] == list("01234")
    assert len({row[1] for row in rows} | {str(os.getpid())}) == 2
    assert results == [("pass", "exit status 0")] * 5


def test_a_check_that_ignores_term_is_killed_with_all_that_it_started(tmp_path):
    script = (
        f"trap '' TERM; setsid sleep 60 & echo $! $$ >{tmp_path}/pids; (sleep 60 & echo $! >>{tmp_path}/pids); wait"
    )
    results, _ = run(shell(script, timeout=1), shell("true"), shell("exit 1", action="warn"))
    assert results == [("fail", "no answer in 1 s"), ("pass", "exit status 0"), ("warn", "exit status 1")]
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 3
    wait_for(lambda: not any(map(running, pids)), "the check's processes to end", timeout=20, interval=0.05)


def test_slow_checks_make_way_so_that_all_fit_the_budget(tmp_path):
    # Each waits for the last, which therefore starts while they are still running.
    waiting = shell(f"until test -e {tmp_path}/last; do sleep 0.05; done")
    results, _ = run(waiting, waiting, waiting, shell(f"touch {tmp_path}/last"), budget=30.2)
    assert results == [("pass", "exit status 0")] * 4


@given(st.lists(st.integers(1, 30), min_size=1, max_size=50))
def test_every_deadline_fits_the_budget(timeouts):
    starts = runner._latest_starts(read_checks([shell("true", timeout=timeout) for timeout in timeouts]), 35, 35)
    assert starts == sorted(set(starts))
    assert all(0 < start <= 35 - timeout for start, timeout in zip(starts, timeouts))


def test_a_probe_that_cannot_be_killed_is_not_started_again(tmp_path, monkeypatch):
    survivors = []
    monkeypatch.setattr(worker, "_kill", survivors.append)
    monkeypatch.setattr(runner, "_SECONDS_TO_DIE", 0)
    hung = shell(f"echo >>{tmp_path}/starts; test -e {tmp_path}/well || exec sleep 60", timeout=1)
    _, stuck = run(hung)
    results, stuck = run(hung, shell("true"), stuck=stuck)
    assert results[0][1].startswith("still stuck since an earlier run")
    assert [status for status, _ in results] == ["fail", "pass"]
    assert (tmp_path / "starts").read_text() == "\n"

    os.killpg(min(survivors), signal.SIGKILL)
    wait_for(lambda: not any(map(running, survivors)), "the probe to end", interval=0.02)
    (tmp_path / "well").touch()
    assert run({**hung, "timeout": 30}, stuck=stuck) == ([("pass", "exit status 0")], {})


def test_a_reused_process_id_is_not_taken_for_a_stuck_probe():
    assert run(shell("true"), stuck={"command sh": [f"{os.getpid()}@1"]}) == ([("pass", "exit status 0")], {})


def test_a_worker_that_dies_is_replaced():
    assert run(shell("kill -9 $PPID"), shell("true"))[0] == [("fail", "its process died"), ("pass", "exit status 0")]


def test_a_hang_inside_the_worker_itself(monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _path: time.sleep(60))
    results, _ = run({"type": "mount", "path": "/", "timeout": 0.2}, {"type": "file", "path": "/"})
    assert [results[0], results[1][0]] == [("fail", "no answer in 0.2 s"), "pass"]


def test_one_call_of_systemctl_serves_every_unit(tmp_path, monkeypatch):
    program = tmp_path / "systemctl"
    program.write_text(f'#!/bin/sh\necho "$*" >>{tmp_path}/calls\nprintf "active\\nfailed\\n"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    units = [{"unit": "a"}, {"unit": "b@1.service"}, {"unit": "a", "state": "inactive"}]
    results, _ = run(*[{"type": "systemd", **unit} for unit in units], budget=3000)
    assert results == [("pass", "active"), ("fail", "failed"), ("fail", "active")]
    assert (tmp_path / "calls").read_text() == "is-active -- a b@1.service\n"
