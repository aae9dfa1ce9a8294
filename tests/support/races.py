"""Races between an administrator's drain and the health agent on real Slurm, with the agent killed at random."""

import os
import random
import signal
import statistics
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from support.health import install_agent

KILLED_SHARE = 0.6


class Agent:
    """The real agent, whose one check passes while a file exists."""

    def __init__(self, slurm, folder, node, method):
        self.slurm, self.node = slurm, node
        self.flag = Path(folder, "well")
        self.options = {"method": method, "slurm_conf": slurm.conf}
        self.state_dir = str(Path(folder, "state"))
        config = {"platform": "slurm", "node": node, "hold": {**self.options, "max_held": "100%"}}
        config.update(checks=[{"type": "file", "path": str(self.flag)}], fail_after=1, pass_after=1, max_relapses=0)
        self.command = [install_agent(folder, config), "run"]

    def prepare(self, releasing):
        if releasing:
            connect("slurm", state_dir=self.state_dir, **self.options).hold(self.node, "health", "sick")
            self.flag.touch()
        else:
            self.flag.unlink(missing_ok=True)

    def recover(self):
        self.flag.touch()
        done = subprocess.run(self.command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


class PlainUndrain:
    """The usual way, which shows that the campaign can catch a loss: read the reason, then write."""

    def __init__(self, slurm, node):
        self.slurm, self.node = slurm, node

    def prepare(self, releasing):
        show, update = f"scontrol show node {self.node}", f"scontrol update nodename={self.node}"
        script = f"{show} | grep -q +DRAIN || {update} state=drain reason=plain"
        if releasing:
            self.slurm.update(self.node, "drain", "plain")
            script = f"{show} | grep -q Reason=plain && {update} state=undrain"
        self.command = ["sh", "-c", script]

    def recover(self):
        pass


def _run(contender, drain_at=None, kill_at=None, whole_group=False, reason=None):
    """Return the run's length, and whether it was killed, once all that it started has ended."""
    slurm = contender.slurm
    drain = threading.Timer(drain_at or 0, slurm.update, [contender.node, "drain", reason])
    ended, running = os.pipe()
    start = time.monotonic()
    process = subprocess.Popen(
        contender.command, env=slurm.env, stdout=subprocess.DEVNULL, pass_fds=[running], start_new_session=True
    )
    os.close(running)
    if reason:
        drain.start()
    if kill_at is not None:
        time.sleep(kill_at)
        # Killing the agent alone leaves its scontrol to finish a write.
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    killed = process.wait() == -signal.SIGKILL
    seconds = time.monotonic() - start
    os.read(ended, 1)
    os.close(ended)
    if reason:
        drain.join()
    return seconds, killed


def campaign(contender, races, seed=1):
    """Half of the races are against a hold, and half against a release."""
    slurm, node = contender.slurm, contender.node
    chance, tally = random.Random(seed), Counter()
    lengths = {False: [], True: []}
    for releasing in (False, True) * 2:
        contender.prepare(releasing)
        lengths[releasing].append(_run(contender)[0])
        contender.recover()
        slurm.update(node, "undrain")
    for number in range(races):
        releasing, reason = number % 2 == 1, f"administrator {number}"
        length = statistics.median(lengths[releasing][-9:])
        # The first third of a run is the interpreter starting.
        drain_at, kill_at = (length * chance.uniform(0.3, 1) for _ in range(2))
        doomed, whole_group = chance.random() < KILLED_SHARE, chance.random() < 0.5
        contender.prepare(releasing)
        seconds, killed = _run(contender, drain_at, kill_at if doomed else None, whole_group, reason)
        if not doomed:
            lengths[releasing].append(seconds)
        ours = f"evenkeel.v1 {node} "
        halfway = any(name.startswith(f"{ours}health claimed") for name in slurm.reservations())
        contender.recover()
        flags, shown = slurm.node(node)
        tally.update(
            races=1,
            killed=int(killed),
            killed_between_writes=int(halfway),
            overlapped=int(drain_at < seconds),
            lost=int("DRAIN" not in flags or shown != reason),
            left_behind=int(any(name.startswith(ours) for name in slurm.reservations())),
        )
        slurm.update(node, "undrain")
    return tally
