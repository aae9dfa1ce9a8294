"""The rebalance planner's cost and time, beside four other planners and the optimum.

The peers' results and the optima are cached under .cache/, since the first run spends about 45 minutes on them.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from statistics import mean, median

from peers.cases import FAMILIES, Case
from peers.environments import PeerMissing
from peers.measure import format_seconds, print_table
from peers.optimum import branched_bound, optimum
from peers.ours import our_run, peak_bytes
from peers.planners import PEERS, has_run, peer_runs, time_limit

# Seeds below this are for tuning.
FIRST_REPORTED_SEED = 100
LARGE_FAMILIES = ("skewed", "mixed", "grown")
# Nodes and guests, and the most that a plan may cost over the referee's floor.
LARGE_SIZES = {(32, 1500): 1.05, (100, 10_000): 1.02}
THREADED_PEERS = ("ProxLB solver", "Rebalancer")


class Benchmark:
    def __init__(self, first_seed: int, rerun_peers: bool, cached_peers: bool) -> None:
        self.first_seed, self.rerun_peers, self.cached_peers = first_seed, rerun_peers, cached_peers
        self.misses: list[str] = []
        self.remarks: dict[str, None] = {}

    def cases(self, families: tuple[str, ...], nodes: int, guests: int, seeds: int) -> Iterator[Case]:
        for seed in range(self.first_seed, self.first_seed + seeds):
            yield from (Case(family, nodes, guests, seed) for family in families)

    def expect(self, case: Case, met: bool, miss: str) -> None:
        if not met:
            self.misses.append(f"{case.key}: {miss}")

    def ours(self, case: Case, seconds: float | None = None, reachable: bool = True) -> dict:
        run = our_run(case)
        self.expect(case, not run["faults"], f"unsafe: {run['faults'][:3]}")
        self.expect(case, run["reached"] or not reachable, f"target not reached: {run['plan'].summary}")
        self.expect(case, not seconds or run["cpu"] < seconds, f"took {format_seconds(run['cpu'])}")
        return run

    def peers(self, case: Case, ours: dict) -> dict[str, dict]:
        """Each peer's cheapest setting that reaches the target, or else its closest."""
        best = {}
        for peer in PEERS:
            if self.cached_peers and not has_run(peer, case):
                self.remarks[f"{peer} was left out where it has no cached result."] = None
                continue
            try:
                runs = peer_runs(peer, case, self.rerun_peers)
            except PeerMissing as missing:
                self.remarks[f"{peer} was not run: {missing}"] = None
                continue
            cores = os.cpu_count() if peer in THREADED_PEERS else 1
            if peer == "ProxLB solver" and any(_starved(run, time_limit(case)) for run in runs):
                self.remarks[f"{peer} was short of CPU when its time ran out. Use --rerun-peers when quiet."] = None
            runs = [run | {"seconds": run["cpu"] / cores} for run in runs]
            chosen = min(runs, key=lambda run: (0, run["cost"]) if run["reached"] else (1, run["spread"]))
            best[peer] = chosen | {"fastest": min(run["seconds"] for run in runs)}
            cheaper = chosen["reached"] and chosen["cost"] < ours["cost"] - 1e-6
            self.expect(case, not cheaper, f"{peer} costs {chosen['cost']:.1f} against {ours['cost']:.1f}")
        return best

    def against_optimum(self, cases: list[Case], allowed: float, seconds: float) -> list[str]:
        """Where HiGHS has not closed its gap, its lower bound stands in for the optimum."""
        ratios, times, proven = [], [], 0
        for case in cases:
            exact = optimum(case)
            run = self.ours(case, seconds, reachable=exact["cost"] is not None)
            times.append(run["cpu"])
            proven += exact["status"] != "unproven"
            if exact["status"] == "infeasible" or not run["reached"]:
                continue
            bound = exact["cost"] if exact["status"] == "optimal" else max(exact["bound"], branched_bound(case))
            ratios.append(run["cost"] / bound if run["cost"] else 1)
            found = "" if exact["status"] == "optimal" else f"'s bound (HiGHS's best plan costs {exact['cost']})"
            self.expect(case, ratios[-1] <= allowed, f"{run['cost']:.1f} is {ratios[-1]:.3f} x the optimum{found}")
            claimed = run["plan"].lower_bound
            self.expect(case, claimed <= (exact["cost"] or claimed) + 0.01, f"its bound {claimed} passes the optimum")
        solvable = sum(optimum(case)["status"] != "infeasible" for case in cases)
        return [
            f"{proven} of {len(cases)}",
            f"{sum(ratio <= allowed for ratio in ratios)} of {solvable} within {allowed - 1:.0%}",
            *(f"{summary(ratios):.3f}" if ratios else "-" for summary in (mean, max)),
            *(format_seconds(summary(times)) for summary in (median, max)),
        ]

    def small(self) -> None:
        sizes = ((3, 30), (5, 80))
        self._optimum_table(
            [f"{n} x {g}", *self.against_optimum(list(self.cases(FAMILIES, n, g, 10)), 1.02, 0.5)] for n, g in sizes
        )

    def bitbrains(self) -> None:
        cases = list(self.cases(("bitbrains",), 8, 498, 20))
        self._optimum_table([["Bitbrains, 8 x 498", *self.against_optimum(cases, 1.05, 2)]])

    def _optimum_table(self, rows: Iterator[list[str]] | list[list[str]]) -> None:
        ratios = ["Mean cost / optimum", "Worst"]
        print_table(["Clusters", "Settled by HiGHS", "Plans", *ratios, "Median time", "Longest"], rows)

    def medium(self) -> None:
        rows = []
        for family in FAMILIES:
            runs = [(case, self.ours(case, 0.5)) for case in self.cases((family,), 8, 200, 3)]
            others = [(ours, self.peers(case, ours)) for case, ours in runs]
            costs, times = ([ours[key] for _, ours in runs] for key in ("cost", "cpu"))
            relative = [_relative_cost(peer, others) for peer in PEERS]
            rows.append([family, f"{mean(costs):.0f}", format_seconds(max(times)), *relative])
        print_table(["8 x 200", "Mean cost", "Longest time", *(f"{peer}: cost / ours" for peer in PEERS)], rows)

    def large(self) -> None:
        rows = []
        for (nodes, guests), allowed in LARGE_SIZES.items():
            for case in self.cases(LARGE_FAMILIES, nodes, guests, 1):
                ours = self.ours(case)
                peers = self.peers(case, ours)
                ratio, took = ours["cost"] / ours["floor"], format_seconds(ours["cpu"])
                self.expect(case, ratio <= allowed, f"{ratio:.3f} x the floor")
                for peer, run in peers.items():
                    limit = min(run["fastest"] / 2, run["seconds"] / (30 if peer == "Rebalancer" else 2))
                    self.expect(case, ours["cpu"] <= limit, f"took {took}; {peer} allows {format_seconds(limit)}")
                own = [f"{ours['floor']:,.0f}", f"{ours['cost']:,.0f} ({ratio:.3f} x) in {took}"]
                rows.append([f"{case.family} {nodes} x {guests:,}", *own, *(_outcome(peers.get(p)) for p in PEERS)])
        print_table(["Cluster", "Floor", "Evenkeel", *PEERS], rows)

    def scaling(self) -> None:
        rows = []
        for large in self.cases(LARGE_FAMILIES, 100, 10_000, 1):
            for nodes in (10, 100):
                small = Case(large.family, nodes, 1000, large.seed)
                times = [min(our_run(case)["cpu"] for _ in range(2)) for case in (small, large)]
                peaks = [peak_bytes(case) / 2**20 for case in (small, large)]
                growth = [times[1] / times[0], peaks[1] / peaks[0]]
                self.expect(small, max(growth) <= 15, f"time grows {growth[0]:.1f} x and memory {growth[1]:.1f} x")
                time = f"{format_seconds(times[0])} to {format_seconds(times[1])} ({growth[0]:.1f} x)"
                memory = f"{peaks[0]:.1f} to {peaks[1]:.1f} MiB ({growth[1]:.1f} x)"
                rows.append([f"{large.family}, {nodes} x 1,000 to 100 x 10,000", time, memory])
        print_table(["Ten times the guests", "Time", "Peak memory"], rows)


def _starved(run: dict, limit: int) -> bool:
    """The solver's limit is in wall time."""
    return run["wall"] >= limit > run["cpu"]


def _relative_cost(peer: str, results: list[tuple[dict, dict]]) -> str:
    if any(peer not in peers for _, peers in results):
        return "not run"
    ratios = [peers[peer]["cost"] / ours["cost"] for ours, peers in results if peers[peer]["reached"] and ours["cost"]]
    missed = sum(not peers[peer]["reached"] for _, peers in results)
    return ", ".join(([f"{mean(ratios):.2f}"] if ratios else []) + ([f"missed {missed}"] if missed else []))


def _outcome(run: dict | None) -> str:
    if run is None:
        return "not run"
    result = f"{run['cost']:,.0f}" if run["reached"] else f"missed ({run['spread']:.1f} points)"
    return f"{result} in {format_seconds(run['seconds'])}"


def main() -> None:
    tables = ("small", "medium", "large", "bitbrains", "scaling")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=tables, help="the tables to print")
    parser.add_argument("--tuning", action="store_true", help="use the seeds from 0, not those of the reported figures")
    parser.add_argument("--rerun-peers", action="store_true", help="replace the peers' cached results")
    parser.add_argument("--cached-peers", action="store_true", help="leave out the peers' runs that are not cached")
    arguments = parser.parse_args()
    first_seed = 0 if arguments.tuning else FIRST_REPORTED_SEED
    benchmark = Benchmark(first_seed, arguments.rerun_peers, arguments.cached_peers)
    # Libraries load on first use, and no peer's time includes its imports either.
    our_run(Case("rules", 3, 30, 0))
    for table in arguments.only:
        getattr(benchmark, table)()
    print(*benchmark.remarks, "Targets missed:" if benchmark.misses else "No miss in what was run.", sep="\n")
    print("".join(f"- {miss}\n" for miss in benchmark.misses), end="")


if __name__ == "__main__":
    main()
