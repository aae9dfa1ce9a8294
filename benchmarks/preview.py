"""Time the whole preview beside ProxLB's dry run, against one simulator that takes 5 ms over each request."""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from peers.environments import peer_python
from peers.measure import Stopwatch, cached, format_seconds, print_table
from peers.reference import make_cluster

from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.server import Server, environment
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.simulator import Simulator
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from

LATENCY = 0.005
# Nodes, guests, and how many times faster the preview has to be.
SIZES = ((8, 200, 25), (32, 1500, 80))
# What ProxLB 2.3.0 sleeps for each node and each guest, in seconds.
PROXLB_SLEEP = 0.3


def timed(rows: list[dict], run: Callable[[Server, str], None]) -> dict[str, float]:
    simulator = Simulator(description_from(rows), latency=LATENCY)
    with Server(simulator) as server, tempfile.TemporaryDirectory() as folder, Stopwatch() as watch:
        run(server, folder)
    if writes := [request for request in simulator.writes if request.path != "/access/ticket"]:
        sys.exit(f"A dry run wrote to the cluster: {writes[0]}")
    return {"seconds": watch.wall, "requests": len(simulator.requests)}


def check(command: list, folder: str, variables: dict[str, str], expected: str) -> None:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PROXMOX_", "ANSIBLE_"))}
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    if done.returncode or not re.search(expected, output):
        sys.exit(f"{command[0]} failed, or named no guest:\n{output[-3000:]}")


def preview(server: Server, folder: str) -> None:
    command = [Path(sys.executable).with_name("ansible-playbook"), "evenkeel.cluster.rebalance", "--check", "--diff"]
    check(command, folder, environment(server.options), r"guest\d+")


def proxlb(python: Path, server: Server, folder: str) -> None:
    options = server.options
    settings = {
        "proxmox_api": {
            "hosts": [f"{options['api_host']}:{server.port}"],
            "user": options["api_user"],
            "token_id": options["api_token_id"],
            "token_secret": options["api_token_secret"],
            "ssl_verification": False,
        },
        "proxmox_cluster": {},
        "balancing": {"enable": True, "balance_types": ["vm", "ct"], "balanciness": 5},
        "service": {"daemon": False},
    }
    Path(folder, "proxlb.yaml").write_text(json.dumps(settings))
    check([python, "-m", "proxlb", "-c", "proxlb.yaml", "--dry-run", "--json"], folder, {}, r"guest\d+")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="run ProxLB again, which takes ten minutes")
    parser.add_argument("--runs", type=int, default=5, help="previews to take the median of")
    arguments = parser.parse_args()
    python = peer_python("proxlb")
    clusters = [make_cluster("mixed", nodes, guests) for nodes, guests, _ in SIZES]
    peers = [
        cached(f"preview/proxlb-{nodes}-{guests}", partial(timed, rows, partial(proxlb, python)), arguments.fresh)
        for (nodes, guests, _), rows in zip(SIZES, clusters)
    ]
    table = []
    for (nodes, guests, target), rows, theirs in zip(SIZES, clusters, peers):
        runs = [timed(rows, preview) for _ in range(arguments.runs)]
        ours, asleep = statistics.median(run["seconds"] for run in runs), PROXLB_SLEEP * (nodes + guests)
        times = map(format_seconds, (ours, theirs["seconds"], asleep))
        requests = f"{runs[0]['requests']:,} / {theirs['requests']:,}"
        table.append([f"{nodes} x {guests:,}", *times, f"{theirs['seconds'] / ours:.0f}", target, requests])
    print_table(["Cluster", "Preview", "ProxLB", "of which asleep", "Times faster", "Target", "Requests"], table)


if __name__ == "__main__":
    main()
