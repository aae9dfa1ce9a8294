"""Read and plan a 1,024-CPU machine, and time unchanged runs of the roles in the test guest."""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from peers.measure import format_seconds, print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.host import Host
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import format_mask
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.plan import make_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import Topology
from support.cpu import machine, options_for, put_files, write_sysfs
from support.guest import Guest
from support.playbook import run_playbook
from support.shared import ROOT


def median_time(work: Callable[[], object], runs: int = 9) -> str:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return format_seconds(statistics.median(times))


def add_what_lscpu_reads(root: Path, topology: Topology) -> None:
    cpus = "sys/devices/system/cpu"
    everything = f"0-{len(topology.online) - 1}\n"
    files = {f"{cpus}/possible": everything, f"{cpus}/present": everything, f"{cpus}/kernel_max": "8191\n"}
    files["proc/cpuinfo"] = "".join(f"processor\t: {cpu}\nvendor_id\t: Made up\n\n" for cpu in sorted(topology.online))
    for node, members in topology.nodes.items():
        files[f"sys/devices/system/node/node{node}/cpumap"] = format_mask(members) + "\n"
    for core in topology.cores:
        for cpu in core.cpus:
            files[f"{cpus}/cpu{cpu}/topology/thread_siblings"] = format_mask(core.cpus) + "\n"
            files[f"{cpus}/cpu{cpu}/topology/core_siblings"] = format_mask(topology.sockets[core.socket]) + "\n"
    put_files(root, files)


def planning(folder: Path) -> None:
    rows = []
    for shape in ((2, 1, 4, 8), (2, 4, 8, 8)):
        topology = machine(*shape, adjacent=False)
        root = folder / str(len(topology.online))
        write_sysfs(root, topology)
        add_what_lscpu_reads(root, topology)
        pods = {"workloads": [{"cpu": 8, "count": 110}], "topology_policy": "single-numa-node"}
        plain, predicting = (options_for("cpu_plan", reserved="2%", **more) for more in ({}, pods))
        lscpu = ["lscpu", "--parse", "--sysroot", str(root)]
        works = (
            lambda root=root, options=plain: make_plan(Host(str(root)), options),
            lambda root=root, options=predicting: make_plan(Host(str(root)), options),
            lambda command=lscpu: subprocess.run(command, check=True, stdout=subprocess.DEVNULL),
        )
        rows.append([len(topology.online), *map(median_time, works)])
    print_table(["CPUs", "Read and plan", "And predict 110 pods", "lscpu --parse (reads only)"], rows)


def unchanged_runs(folder: Path) -> None:
    guest = Guest("benchmark")
    plays = {
        "One `ping`, for scale": "tasks: [ping: ]",
        "Role `kubelet_cpu`": "roles: [evenkeel.cluster.kubelet_cpu]",
        "Role `cpuset`": "roles: [evenkeel.cluster.cpuset]",
        "`partition_cpus`, with both": "roles: [evenkeel.cluster.partition_cpus]",
        "Its audit": "roles: [{role: evenkeel.cluster.partition_cpus, partition_cpus_audit: true}]",
    }

    def play(body: str) -> str:
        (folder / "play.yml").write_text(f"- hosts: all\n  gather_facts: false\n  {body}\n")
        run = run_playbook(folder / "play.yml", "-i", guest.inventory, "-vvv", cwd=folder, timeout=1800)
        assert run.status == 0, run.output[-3000:]
        return run.output

    try:
        guest.start().run("sh -s up", input=(ROOT / "tests/system/cpu/kubelet-node").read_text())
        play(plays["`partition_cpus`, with both"])
        rows = []
        for name, body in plays.items():
            start = time.perf_counter()
            output = play(body)
            assert "changed=0" in output
            rows.append([name, output.count("Using module file"), format_seconds(time.perf_counter() - start)])
    finally:
        guest.stop()
    print_table(["Unchanged run", "Remote module calls", "Time on the emulated guest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-guest", action="store_true", help="skip the runs that need QEMU and root")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        planning(Path(folder))
        if arguments.no_guest or not shutil.which("qemu-system-x86_64"):
            print("The roles were not timed. `make test-system` installs what their guest needs.")
        else:
            unchanged_runs(Path(folder))


if __name__ == "__main__":
    main()
