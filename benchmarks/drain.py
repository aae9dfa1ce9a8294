"""Drain a node of 40 mixed guests beside ProxLB's parallel mode, on the simulator in real time."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from peers.environments import peer_python
from peers.measure import Stopwatch, cached, format_seconds, print_table

from support.playbook import run_playbook
from support.simulator import cluster, ct, node, serve, vm

GIB = 2**30
LATENCY = 0.005
# ProxLB's default for parallel_jobs.
AT_ONCE = 5
NODES = ("pve1", "pve2", "pve3", "pve4")


def guests():
    """30 VMs, four of them under HA, and 10 containers, on shared storage."""
    rng = random.Random(0)
    sizes = [1] * 4 + [2] * 8 + [4] * 9 + [8] * 6 + [16] * 3
    kinds = [partial(vm, used=size, ha=(number % 8 == 0) or None) for number, size in enumerate(sizes)]
    kinds += [partial(ct, used=rng.choice([0.5, 1, 2])) for _ in range(10)]
    rng.shuffle(kinds)
    return [kind(100 + number, NODES[0]) for number, kind in enumerate(kinds)]


def timed(gigabits, drain):
    bandwidth = gigabits * 1e9 / 8
    nodes = [node(name, 256, cpus=64, host_used=4, bandwidth=bandwidth / GIB) for name in NODES]
    with (
        serve(cluster(*guests(), nodes=nodes), speed=1, latency=LATENCY) as sim,
        tempfile.TemporaryDirectory() as folder,
    ):
        with Stopwatch() as watch:
            output = drain(sim, folder)
        if NODES[0] in sim.locations().values() or sim.world.moving:
            sys.exit(f"The node was not emptied:\n{output[-3000:]}")
        moves = sim.migrations
        return {
            "seconds": watch.wall,
            "moving": max(move.ended_at for move in moves) - min(move.started_at for move in moves),
            "bound": sum(guest.holds for guest in sim.world.guests.values() if guest.type == "qemu") / bandwidth,
            "moves": len(moves),
            "at_once": max(sum(one.started_at <= other.started_at < one.ended_at for one in moves) for other in moves),
        }


def ours(sim, folder):
    limits = dict.fromkeys(("drain_max_parallel", "drain_max_per_source", "drain_max_per_target"), AT_ONCE)
    variables = {"drain_nodes": NODES[0], **limits}
    run = run_playbook("evenkeel.cluster.drain", cwd=folder, env=sim.env, variables=variables, timeout=3600)
    if run.status:
        sys.exit(run.output[-3000:])
    return run.output


def proxlb(sim, folder):
    options = sim.options
    api = {"hosts": [f"{options['api_host']}:{sim.server.port}"], "ssl_verification": False}
    api |= {name: options[f"api_{name}"] for name in ("user", "token_id", "token_secret")}
    balancing = {"balance_types": ["vm", "ct"], "parallel": True, "parallel_jobs": AT_ONCE}
    settings = {
        "proxmox_api": api,
        "proxmox_cluster": {"maintenance_nodes": [NODES[0]]},
        # No spread passes 100, so it makes no moves besides the drain's.
        "balancing": {"enable": True, "balanciness": 100, **balancing},
        "service": {"daemon": False},
    }
    Path(folder, "proxlb.yaml").write_text(json.dumps(settings))
    command = [peer_python("proxlb"), "-m", "proxlb", "-c", "proxlb.yaml"]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=float, nargs="+", default=[10], help="link speeds in Gbit/s (default: 10)")
    parser.add_argument("--fresh", action="store_true", help="run ProxLB again, which takes minutes")
    arguments = parser.parse_args()
    peer_python("proxlb")
    rows = []
    for link in arguments.links:
        theirs = cached(f"drain/proxlb-{link:g}", partial(timed, link, proxlb), arguments.fresh)
        for name, run in (("evenkeel", timed(link, ours)), ("ProxLB", theirs)):
            times = (format_seconds(run[key]) for key in ("bound", "seconds", "moving"))
            ratios = (f"{run['seconds'] / base:.2f}" for base in (run["bound"], theirs["seconds"]))
            rows.append([f"{link:g} Gbit/s", name, run["moves"], run["at_once"], *times, *ratios])
    header = ["Link", "Tool", "Moves", "At once", "Bound", "Whole run", "Migrating", "x bound", "x ProxLB"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
