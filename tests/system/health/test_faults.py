"""Faults that need a kernel of our own."""

import json
import subprocess
from pathlib import Path

import pytest

from support.guest import wait_for
from support.health import install_agent

HOME = "/opt/health-test"


@pytest.fixture
def agent(guest, tmp_path):
    def install(*checks):
        launcher = install_agent(tmp_path, {"checks": checks, "timeout": 20, "state_dir": f"{HOME}/state"})
        script = launcher.read_text().replace(str(tmp_path), HOME).partition("\n")[2]
        launcher.write_text(f"#!/usr/bin/python3 -IS\n{script}")
        archive = subprocess.run(["tar", "-cC", tmp_path, "."], capture_output=True, check=True).stdout
        subprocess.run([*guest.ssh_command, f"mkdir {HOME} && tar -xC {HOME}"], input=archive, check=True)
        return lambda: json.loads(guest.run(f"env -i {HOME}/sbin/evenkeel-health --json", check=False))

    yield install
    guest.run(f"rm -r {HOME}")


def statuses(answer):
    return [check["status"] for check in answer["checks"]]


def test_one_dead_mount(guest, agent):
    run = agent(
        {"type": "mount", "path": "/mnt", "timeout": 3},
        {"type": "command", "command": "df /mnt", "timeout": 3},
        {"type": "space", "path": "/", "min_free": "1MiB"},
        {"type": "process", "program": "sshd"},
    )

    def stuck():
        return guest.run("ps -e -o state=,pid=,comm= | grep -E '^D.* (df|evenkeel-health)$' || true").splitlines()

    guest.write(f"{HOME}/dead_mount.py", Path(__file__).with_name("dead_mount.py").read_text())
    guest.run(f"modprobe fuse; systemd-run --unit=dead-mount --collect python3 {HOME}/dead_mount.py /mnt")
    try:
        wait_for(lambda: "dead /mnt" in guest.run("cat /proc/mounts"), "the mount")
        first = run()
        probes = stuck()
        later = [run(), run()]
        assert first["checks"][0]["message"] == "no answer in 3 s"
        assert [statuses(answer) for answer in (first, *later)] == [["fail", "fail", "pass", "pass"]] * 3
        assert (len(probes), stuck(), later[-1]["verdict"]) == (2, probes, "sick")
    finally:
        guest.run("systemctl stop dead-mount; umount -l /mnt")
    guest.run("mount -t tmpfs none /mnt")
    try:
        assert (statuses(run()), stuck()) == (["pass"] * 4, [])
    finally:
        guest.run("umount /mnt")


def test_a_full_tmp_fails_only_the_checks_on_it(guest, agent):
    run = agent(
        {"type": "space", "path": "/tmp", "max_used": "95%"},
        {"type": "space", "path": "/", "min_free": "1MiB"},
        {"type": "command", "command": "seq 100000", "match": "^100000$"},
        {"type": "systemd", "unit": "ssh"},
    )
    guest.run("mount -t tmpfs -o size=1m none /tmp; cat /dev/zero >/tmp/filler", check=False)
    try:
        answer = run()
    finally:
        guest.run("umount /tmp")
    assert (statuses(answer), answer["error"]) == (["fail", "pass", "pass", "pass"], None)
