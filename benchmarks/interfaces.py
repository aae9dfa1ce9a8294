"""Time the modules, roles and playbooks as users call them: a whole ansible-playbook process, small and large."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml
from peers.measure import Stopwatch, format_seconds, print_table
from peers.reference import ROOT, make_cluster

sys.path.insert(0, str(ROOT / "tests"))

from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.server import Server, environment
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.simulator import Simulator
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from
from support.cpu import machine, write_sysfs
from support.health import fake_systemctl, run_role
from support.playbook import run_playbook

# A name, a playbook or tasks, and variables.
Job = tuple[str, "str | list[dict]", dict]


def task(module: str, **options: object) -> list[dict]:
    return [{f"evenkeel.cluster.{module}": options}]


def offline_jobs(guests: int) -> Iterator[Job]:
    batch = [{"name": "new", "count": guests // 10, "memory": "2GiB", "cpus": 1}]
    yield "`rebalance`", "rebalance", {"rebalance_cluster": "rows.json"}
    for name, variable, value in (("of memory and CPU", "balance", "memory,cpu"), ("out of reach", "target_spread", 0)):
        yield f"`rebalance` {name}", "rebalance", {"rebalance_cluster": "rows.json", f"rebalance_{variable}": value}
    yield "`rebalance` with `report`", "rebalance", {"rebalance_cluster": "rows.json", "rebalance_report": True}
    yield "`drain`", "drain", {"drain_cluster": "rows.json", "drain_nodes": "pve01"}
    yield "`place`, a tenth more guests", "place", {"place_cluster": "rows.json", "place_guests": batch}
    entries = [{"name": f"new{n}", "memory": f"{1 + n % 4}GiB", "cpus": 1} for n in range(guests // 10)]
    for name, value in (("one entry each", entries), ("one entry each, as text", json.dumps(entries))):
        yield f"the same, {name}", "place", {"place_cluster": "rows.json", "place_guests": value}
    yield "`capacity`", "capacity", {"capacity_cluster": "rows.json"}
    yield "`rebalance_plan` alone", task("rebalance_plan", cluster="rows.json"), {}
    yield "`drain_plan` alone", task("drain_plan", cluster="rows.json", nodes="pve01"), {}
    yield "`placement_plan` alone", task("placement_plan", cluster="rows.json", guests=batch), {}
    yield "`capacity_info` alone", task("capacity_info", cluster="rows.json"), {}


def live_jobs() -> Iterator[Job]:
    """In this order, since restore needs what drain did."""
    yield "`cluster_info` to a file", task("cluster_info", dest="snapshot.json"), {}
    yield "`cluster_info` to a variable", task("cluster_info"), {}
    yield "`node_hold_info`", task("node_hold_info", platform="proxmox"), {}
    yield "`node_hold` --check", task("node_hold", platform="proxmox", node="pve01", reason="test"), {}
    yield "`rebalance` --check", "rebalance", {}
    yield "`rolling_maintenance` --check", "rolling_maintenance", {"rolling_maintenance_tasks": "nothing.yml"}
    yield "`heal`, with nothing held", "heal", {}
    yield "`drain`", "drain", {"drain_nodes": "pve01"}
    yield "`restore`", "restore", {"restore_nodes": "pve01"}
    yield "`rebalance`, through `migrate`", "rebalance", {}


def file_checks(folder: Path, count: int) -> list[dict]:
    return [{"name": f"file{n}", "type": "file", "path": str(folder)} for n in range(count)]


def host_jobs(folder: Path, shape: tuple[int, ...], checks: int) -> Iterator[Job]:
    write_sysfs(folder / "root", machine(*shape, adjacent=False))
    facts = task("cpu_topology_facts", sysroot=str(folder / "root"))
    yield "`ansible.builtin.ping`, for scale", [{"ansible.builtin.ping": {}}], {}
    yield "`cpu_topology_facts`", facts, {}
    yield "the same, then `cpu_plan`", facts + task("cpu_plan", topology="{{ cpu_topology }}", reserved=2), {}
    yield "`health_info`", task("health_info", checks=file_checks(folder, checks)), {}


def time_jobs(jobs: Iterator[Job], folder: Path, env: dict[str, str] | None = None) -> dict[str, str]:
    times = {}
    (folder / "nothing.yml").write_text("[]")
    for name, work, variables in jobs:
        (folder / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": work}]))
        playbook = f"evenkeel.cluster.{work}" if isinstance(work, str) else "play.json"
        (folder / "variables.yml").write_text(yaml.safe_dump(variables))
        with Stopwatch() as watch:
            run = run_playbook(playbook, "-e@variables.yml", *["--check"] * ("--check" in name), cwd=folder, env=env)
        if run.status:
            sys.exit(f"{name} failed:\n{run.output[-3000:]}")
        times[name] = format_seconds(watch.wall)
    return times


def offline(folder: Path, nodes: int, guests: int) -> dict[str, str]:
    (folder / "rows.json").write_text(json.dumps(make_cluster("mixed", nodes, guests, 100)))
    return time_jobs(offline_jobs(guests), folder)


def live(folder: Path, nodes: int, guests: int) -> dict[str, str]:
    description = description_from(make_cluster("skewed", nodes, guests, 100))
    with Server(Simulator(description, latency=0.005, speed=1000)) as server:
        return time_jobs(live_jobs(), folder, environment(server.options))


def on_host(folder: Path, cpus: int, checks: int) -> dict[str, str]:
    return time_jobs(host_jobs(folder, (2, 2, 2, cpus // 16), checks), folder) | install_checks(folder, checks)


def install_checks(folder: Path, checks: int) -> dict[str, str]:
    """The agent and its timer go into the folder, and a stand-in answers for systemctl."""
    times, env = {}, fake_systemctl(folder)
    (folder / "units").mkdir()
    for name in ("`install_health_checks`", "the same, unchanged"):
        with Stopwatch() as watch:
            run = run_role(folder, env=env, trigger="timer", checks=file_checks(folder, checks))
        if run.status or ("changed=0" in run.output) != bool(times):
            sys.exit(f"{name} failed:\n{run.output[-3000:]}")
        times[name] = format_seconds(watch.wall)
    return times


TABLES = {
    "offline": ("From a file", offline, "{} x {:,}", [(5, 80), (100, 10_000)]),
    "live": ("On the simulator", live, "{} x {:,}", [(5, 80), (32, 2_000)]),
    "host": ("On a host", on_host, "{:,} CPUs, {} checks", [(32, 30), (1024, 300)]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    for title, measure, label, sizes in map(TABLES.get, parser.parse_args().only):
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                columns.append(measure(Path(folder), *size))
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print_table([title, *(label.format(*size) for size in sizes)], rows)


if __name__ == "__main__":
    main()
