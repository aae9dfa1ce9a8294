"""Time whole runs of the health agent with 30 common checks, beside a bare start of Python.

The Slurm rows need root and Debian's slurmctld, slurmd and munge, which run in namespaces of their own.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from peers.measure import print_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.host import Host
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._nhc.convert import convert
from support.health import install_agent
from support.slurm import running_slurm

# Nodes run the system's Python, and NHC's figures were taken beside it.
PYTHON = shutil.which("python3", path="/usr/bin") or sys.executable
DAEMONS = ("bench-sshd", "bench-munged", "bench-slurmd", "bench-chronyd")
# NHC 1.4.3 is in no package registry. Its recorded CPU time in bare starts, by Slurm look-up and extra processes.
NHC_STARTS = {(False, 0): 54 / 6, (True, 0): 65 / 6, (True, 1000): 126 / 6}


def common_checks():
    """The mix that public nhc.conf files have, written for NHC and converted."""
    lines = [
        *(f"check_fs_mount_rw -f {path}" for path in ("/", "/proc", "/dev")),
        "check_fs_mount -t sysfs -f /sys",
        "check_fs_mount_rw -t 'tmp*' -f /dev/shm",
        "check_fs_mount_rw /dev/pts '/(none|devpts)/' devpts",
        *(f"check_fs_used {path} 99%" for path in ("/", "/dev/shm")),
        *(f"check_fs_free {path} 1MB" for path in ("/tmp", "/var")),
        "check_fs_iused / 99%",
        "check_fs_ifree /tmp 1k",
        "check_hw_cpuinfo {sockets} {cores} {threads}".format(**Host().cpus),
        "check_hw_physmem 1GB 64TB 3%",
        "check_hw_swap 0 1TB",
        "check_hw_physmem_free 1MB",
        "check_hw_mem_free 1MB",
        "check_hw_eth lo",
        "check_ps_loadavg $((500*HW_CORES))",
        *(f"check_ps_service -u {os.geteuid()} {daemon}" for daemon in DAEMONS),
        "check_file_test -r -w -x -d -k /tmp",
        "check_file_test -r -s /etc/passwd",
        "check_file_test -c -r -w /dev/zero",
        "check_file_stat -m 0666 -t 1 -T 3 /dev/null",
        "check_file_contents /etc/passwd '/^root:/'",
        "check_file_contents /etc/group '/^root:/'",
        "check_cmd_output -m Linux uname",
    ]
    checks = convert("".join(f"* || {line}\n" for line in lines))["checks"]
    assert len(checks) == 30
    return checks


@contextmanager
def processes(names):
    with ExitStack() as stack:
        for name in names:
            stack.callback(stack.enter_context(subprocess.Popen([name, "900"])).kill)
        yield


def cost(argv, status):
    """Milliseconds of CPU, with all children, and of wall time."""
    began = time.perf_counter()
    _, code, usage = os.wait4(os.posix_spawn(argv[0], argv, {}), 0)
    assert os.waitstatus_to_exitcode(code) == status, f"{argv} ended with {os.waitstatus_to_exitcode(code)}"
    return (usage.ru_utime + usage.ru_stime) * 1000, (time.perf_counter() - began) * 1000


def peak_memory(folder, config):
    """MiB of the agent and its worker together, read by one more check. Pages that they share count twice."""
    script = "p=$(awk '/^PPid/ {print $2}' /proc/$PPID/status); awk '/^VmHWM/ {n += $2} END {print n}' "
    probe = {"type": "nagios", "command": ["sh", "-c", script + "/proc/$p/status /proc/$PPID/status"]}
    launcher = install_agent(folder / "memory", {**config, "checks": [*config["checks"], probe]})
    subprocess.run([PYTHON, "-IS", launcher, "--quiet"])
    answer = subprocess.run([PYTHON, "-IS", launcher, "--json"], capture_output=True).stdout
    return int(json.loads(answer)["checks"][-1]["message"]) / 1024


def measure(folder, config, runs, status=0):
    agent = [PYTHON, "-IS", str(install_agent(folder, config)), "--quiet"]
    cost(agent, status)
    pairs = [(cost(agent, status), cost([PYTHON, "-IS", "-c", "pass"], 0)) for _ in range(runs)]
    cpu, wall = (statistics.median(ours[column] for ours, _ in pairs) for column in (0, 1))
    return cpu, wall, statistics.median(bare[0] for _, bare in pairs), peak_memory(folder, config)


def rows(folder, slurm, runs):
    checks = common_checks()
    sleep = shutil.which("sleep")
    for daemon in DAEMONS:
        shutil.copy(sleep, folder / daemon)
    held = {"platform": "slurm", "node": "n1", "hold": {"slurm_conf": slurm.conf}} if slurm else {}
    cases = [("No platform", {}, 0, DAEMONS), ("No platform, 300 checks", {"checks": checks * 10}, 0, DAEMONS)]
    name = "Slurm" if slurm else "No platform"
    cases += [("Slurm", held, 0, DAEMONS)] if slurm else []
    cases += [(f"{name}, 1,000 more processes", held, 1000, DAEMONS)]
    cases += [("The same, with a daemon missing", held, 1000, DAEMONS[1:])]
    for index, (label, settings, extra, daemons) in enumerate(cases):
        # The daemons start last, so that they are found last.
        with processes([sleep] * extra + [folder / daemon for daemon in daemons]):
            config = {"checks": checks, **settings}
            cpu, wall, bare, memory = measure(folder / str(index), config, runs, 0 if daemons == DAEMONS else 2)
        nhc = NHC_STARTS.get((bool(settings), extra)) if daemons == DAEMONS and "checks" not in settings else None
        against = [f"{nhc:.1f}", f"{cpu / bare / nhc:.2f}"] if nhc else ["", ""]
        yield [label, f"{cpu:.1f}", f"{wall:.1f}", f"{memory:.1f}", f"{bare:.1f}", f"{cpu / bare:.1f}", *against]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        has_slurm = os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "munged")))
        if not has_slurm:
            print("Without root and Slurm, which 'make test-system' installs, no run has its Slurm look-up.\n")
        slurm = stack.enter_context(running_slurm()) if has_slurm else None
        header = [
            "Run",
            "CPU ms",
            "Wall ms",
            "MiB",
            "Bare start, CPU ms",
            "In bare starts",
            "NHC, recorded",
            "Ours / NHC",
        ]
        print_table(header, list(rows(folder, slurm, runs)))


if __name__ == "__main__":
    main()
