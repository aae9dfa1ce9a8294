"""Time placement and the failover verdicts, and compare the count of room with Ganeti's hspace."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers.cases import guests_of, nodes_of
from peers.environments import ganeti_program
from peers.ganeti import cluster_text
from peers.measure import format_seconds, print_table
from peers.reference import make_cluster

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import load_cluster
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.forecasting.outlook import (
    answer,
    read_questions,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.placement import place
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.wishes import read_wishes

MIB = 2**20
FAMILIES = ("skewed", "mixed", "grown", "rules", "tight")
# hspace has no ceilings, and is given no CPU load.
LIKE_HSPACE = {"memory_ceiling": 100, "cpu_ceiling": 0}


def timed(work: Callable[[], Any], runs: int) -> tuple[Any, float]:
    """The result, and the median time."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, statistics.median(times)


def placement_row(family: str, strategy: str, runs: int) -> list[object]:
    """A generated cluster's guests, at the size that they use, go onto its nodes made empty."""
    resources = make_cluster(family, 100, 10_000)
    sizes = {guest["name"]: guest["mem"] for guest in guests_of(resources)}
    wishes = read_wishes(
        [
            {"name": guest["name"], "memory": guest["mem"] // MIB, "cpus": guest["maxcpu"], "tags": guest.get("tags")}
            for guest in guests_of(resources)
        ]
    )
    held: Counter[str] = Counter()
    for guest in guests_of(resources):
        held[guest["node"]] += guest["mem"]
    nodes = [node | {"mem": node["mem"] - held[node["node"]], "cpu": 0} for node in nodes_of(resources)]
    cluster = load_cluster(nodes)
    placement, seconds = timed(lambda: place(cluster, read_policy({}), wishes, strategy), runs)
    used = Counter({node["node"]: node["mem"] for node in nodes})
    for name, size in sizes.items():
        used[placement.nodes[name]] += size
    fullest = max(100 * used[node["node"]] / node["maxmem"] for node in nodes)
    bound = 100 * used.total() / sum(node["maxmem"] for node in nodes)
    occupied = len(set(placement.nodes.values()))
    return [family, strategy, format_seconds(seconds), occupied, f"{fullest:.2f}%", f"{bound:.2f}%"]


def ask(resources: list[dict], runs: int, **options: Any) -> tuple[dict, float]:
    """The time includes reading the rows, as hspace's includes reading its file."""
    return timed(lambda: answer(load_cluster(resources), read_policy(options), read_questions(options)), runs)


def capacity_row(family: str, nodes: int, guests: int, runs: int) -> list[object]:
    resources = make_cluster(family, nodes, guests)
    answers, seconds = ask(resources, runs, questions="failover")
    verdicts = Counter(each["verdict"] for each in answers["failover"]["nodes"].values())
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return [family, f"{nodes} x {guests:,}", counts, format_seconds(seconds), format_seconds(ask(resources, 1)[1])]


def hspace(resources: list[dict], gib: int, with_failover: bool) -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster.txt")
        path.write_text(cluster_text(resources))
        command = [ganeti_program("hspace"), "-t", path, "--machine-readable", "--disk-template", "sharedfile"]
        # It always counts twice. A tiered size below its policy's minimum ends the other count at once.
        command += ["--standard-alloc", f"1g,{gib}g,2", "--tiered-alloc", "1m,1m,1"]
        command += [] if with_failover else ["--no-capacity-checks"]
        output, seconds = timed(lambda: subprocess.check_output(command, text=True), 1 if with_failover else 3)
    return int(dict(line.split("=", 1) for line in output.splitlines())["HTS_ALLOC_INSTANCES"]), seconds


def room_row(family: str, nodes: int, guests: int, gib: int, with_failover: bool, runs: int) -> list[object]:
    resources = make_cluster(family, nodes, guests)
    shapes = [{"memory": f"{gib}GiB", "cpus": 2}]
    answers, ours = ask(resources, runs, questions="room", shapes=shapes, keep_failover=with_failover, **LIKE_HSPACE)
    fits = answers["room"][0]["fits_with_failover" if with_failover else "fits"] or 0
    count, theirs = hspace(resources, gib, with_failover)
    case = [family, f"{nodes} x {guests:,}", f"{gib} GiB", "yes" if with_failover else "no"]
    return [*case, fits, count, format_seconds(ours), format_seconds(theirs), f"{theirs / ours:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="take the median of this many")
    parser.add_argument("--only", choices=("placement", "capacity", "hspace"))
    arguments = parser.parse_args()
    runs = arguments.runs
    if arguments.only in (None, "placement"):
        cases = [(family, "memory") for family in ("skewed", "mixed", "rules", "tight")]
        cases += [("mixed", strategy) for strategy in ("cpu", "all", "pack")]
        header = ["10,000 on 100", "Strategy", "Planning", "Nodes used", "Fullest node", "Bound"]
        print_table(header, [placement_row(*case, runs) for case in cases])
    if arguments.only in (None, "capacity"):
        sizes = [(family, 32, 1500) for family in FAMILIES] + [("mixed", 100, 10_000), ("rules", 100, 10_000)]
        header = ["Cluster", "Size", "Failover verdicts", "Their time", "All questions"]
        print_table(header, [capacity_row(*size, runs) for size in sizes])
    if arguments.only in (None, "hspace"):
        plain = [("skewed", 5, 80, 8), ("mixed", 8, 200, 8), ("mixed", 32, 1500, 8), ("tight", 32, 1500, 2)]
        kept = [("skewed", 3, 30, 4), ("skewed", 5, 80, 8), ("grown", 5, 80, 2), ("mixed", 8, 200, 8)]
        kept += [("skewed", 8, 200, 32), ("grown", 8, 200, 16), ("mixed", 16, 500, 8)]
        rows = [room_row(*case, False, runs) for case in plain] + [room_row(*case, True, runs) for case in kept]
        header = ["Cluster", "Size", "Guest", "Failover kept", "Fit", "hspace", "Time", "hspace's", "Times as fast"]
        print_table(header, rows)


if __name__ == "__main__":
    main()
