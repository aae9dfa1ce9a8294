"""Replay 48 hours of the Bitbrains trace, with a rebalance every 15 minutes by the collection and by ProxLB."""

from __future__ import annotations

import argparse
from collections import Counter, deque
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from peers.cases import (
    GIB,
    MEMORY_CEILING,
    MIB,
    bitbrains_guests,
    bitbrains_rows,
    guests_of,
    nodes_of,
    on_unequal_hosts,
)
from peers.measure import cached, print_table
from peers.planners import ask
from peers.reference import shared_file

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.policy import Policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.resources import cluster_from_resources
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import RebalanceGoal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.rebalance import plan_rebalance
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import apply_node_history

HOSTS = 8
STEP_SECONDS = 300
STEPS_PER_RUN = 3
START = 1_375_660_800
CPU_CEILING = 0.8
# With these the hosts average about half their memory and a third of their CPU, and the peaks overload some.
MEMORY_MARGIN = 1.1
THREAD_SHARE = 1 / 3


@cache
def read_trace() -> tuple[list[dict], np.ndarray, np.ndarray]:
    """The traced guests, and their bytes and busy threads by step. A gap repeats the sample before it."""
    samples = np.loadtxt(shared_file("data/workloads/bitbrains-usage-48h.csv.gz"), int, delimiter=",", skiprows=1)
    vms, columns = np.unique(samples[:, 0], return_inverse=True)
    use = np.full((samples[:, 1].max() + 1, len(vms), 2), np.nan)
    use[samples[:, 1], columns] = samples[:, 2:]
    for step in range(len(use)):
        use[step] = np.where(np.isnan(use[step]), use[step - 1] if step else 0, use[step])
    by_number = {int(row["vm"]): (row, guest) for row, guest in zip(bitbrains_rows(), bitbrains_guests())}
    rows, guests = zip(*(by_number[vm] for vm in vms))
    thread_mhz = np.array([int(row["cpu_capacity_mhz"]) / int(row["vcpus"]) for row in rows])
    return list(guests), use[:, :, 1] * MIB, use[:, :, 0] / thread_mhz


class Replay:
    """A cluster that follows the trace. Migrations take no time."""

    def __init__(self, seed: int) -> None:
        guests, self.memory, self.threads = read_trace()
        sized = [
            guest | {"mem": int(use.mean() * MEMORY_MARGIN), "maxmem": max(MIB, int(use.max()))}
            for guest, use in zip(guests, self.memory.T)
        ]
        self.resources = on_unequal_hosts(sized, HOSTS, seed, THREAD_SHARE)
        self.guests, self.nodes = guests_of(self.resources), nodes_of(self.resources)
        self.host_of = {node["node"]: index for index, node in enumerate(self.nodes)}
        self.column_of = {guest["vmid"]: index for index, guest in enumerate(self.guests)}
        self.moved_at: dict[int, int] = {}
        self.node_moved_at: dict[str, int] = {}
        # Each node's last hour as Proxmox keeps it, a row a minute.
        self.history: dict[str, deque] = {node["node"]: deque(maxlen=60) for node in self.nodes}
        self.step = 0

    @property
    def now(self) -> int:
        return START + self.step * STEP_SECONDS

    def reply(self, cpu_samples: int = 1) -> list[dict]:
        """What /cluster/resources reads now, with CPU as the mean of the last few samples."""
        threads = self.threads[max(0, self.step + 1 - cpu_samples) : self.step + 1].mean(axis=0)
        for node in self.nodes:
            node.update(mem=2 * GIB, cpu=0.01)
        for guest, memory, busy in zip(self.guests, self.memory[self.step].tolist(), threads.tolist()):
            guest.update(mem=int(memory), memhost=int(memory), cpu=busy / guest["maxcpu"])
            node = self.nodes[self.host_of[guest["node"]]]
            node["mem"] += guest["mem"]
            node["cpu"] += busy / node["maxcpu"]
        return self.resources

    def _record(self) -> None:
        for node in nodes_of(self.reply()):
            minutes = range(self.now - STEP_SECONDS + 60, self.now + 1, 60)
            self.history[node["node"]] += [{"time": at, "cpu": node["cpu"], "memused": node["mem"]} for at in minutes]

    def run(self, balancer: Callable[[Replay], list[dict]]) -> dict:
        """Each sample is judged before the run that sees it, so a move only counts for the samples after it."""
        totals: Counter = Counter()
        for step in range(len(self.memory)):
            self.step = step
            self._record()
            memory, cpu = np.array([(node["mem"] / node["maxmem"], node["cpu"]) for node in self.nodes]).T
            overloads = {"memory": memory > MEMORY_CEILING, "cpu": cpu > CPU_CEILING}
            overloads["either"] = overloads["memory"] | overloads["cpu"]
            totals.update({name: int(over.sum()) * STEP_SECONDS // 60 for name, over in overloads.items()})
            totals["spread"] += 100 * np.ptp(memory) / len(self.memory)
            for move in balancer(self) if self.step % STEPS_PER_RUN == 0 else []:
                guest = self.guests[self.column_of[move["vmid"]]]
                self.node_moved_at |= dict.fromkeys((guest["node"], move["target"]), self.now)
                guest["node"], self.moved_at[move["vmid"]] = move["target"], self.now
                totals.update(moves=1, gib=guest["mem"] / GIB)
        return totals


def evenkeel(replay: Replay) -> list[dict]:
    """With its defaults, and the history and the recent migrations that cluster_info reads."""
    cluster = cluster_from_resources(replay.reply(cpu_samples=STEPS_PER_RUN))
    cluster.taken_at = replay.now
    for node in cluster.nodes:
        apply_node_history(node, list(replay.history[node.name]), since=replay.node_moved_at.get(node.name, 0) + 60)
    for guest in cluster.guests:
        guest.moved_at = replay.moved_at.get(guest.vmid)
    plan = plan_rebalance(cluster, Policy(), RebalanceGoal())
    return [{"vmid": move.vmid, "target": move.target} for move in plan.moves]


def proxlb(replay: Replay, larger_first: bool) -> list[dict]:
    settings = {"balance_larger_guests_first": larger_first}
    return ask("proxlb", planner="greedy", resources=replay.reply(), settings=settings)["moves"]


def replay_all(seed: int, rerun_peers: bool) -> dict[str, dict]:
    results = {"No balancing": Replay(seed).run(lambda _: []), "Evenkeel": Replay(seed).run(evenkeel)}
    for order in ("smaller", "larger"):
        run = partial(Replay(seed).run, partial(proxlb, larger_first=order == "larger"))
        results[f"ProxLB, {order} first"] = cached(f"replay/proxlb-{order}-{seed}", run, rerun_peers)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[100, 101, 102], help="0 to 19 are for tuning")
    parser.add_argument("--rerun-peers", action="store_true", help="replace ProxLB's cached results")
    arguments = parser.parse_args()
    totals: dict[str, Counter] = {}
    for seed in arguments.seeds:
        for name, result in replay_all(seed, arguments.rerun_peers).items():
            totals.setdefault(name, Counter()).update(result)
    columns = {
        "moves": "Migrations",
        "gib": "GiB moved",
        "either": "Node-minutes overloaded",
        "memory": "In memory",
        "cpu": "In CPU",
        "spread": "Mean spread",
    }
    rows = [[name, *(f"{sums[key] / len(arguments.seeds):,.0f}" for key in columns)] for name, sums in totals.items()]
    print_table(["Mean of a replay", *columns.values()], rows)
    ours = totals["Evenkeel"]
    for name, theirs in totals.items():
        if name.startswith("ProxLB"):
            moves, overload = (ours[key] / max(1, theirs[key]) for key in ("moves", "either"))
            verdict = "met" if moves <= 0.5 and overload <= 1 else "MISSED"
            print(f"Against {name}: {moves:.2f} x the migrations, {overload:.2f} x the overload. Target {verdict}.")


if __name__ == "__main__":
    main()
