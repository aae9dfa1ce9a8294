"""The other planners, each given every chance: several settings, and credit for the best of them."""

from __future__ import annotations

import atexit
import copy
import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache

import numpy as np

from .cases import GIB, TARGET_SPREAD, Case, guests_of, nodes_of, relocate
from .environments import peer_python
from .ganeti import hbal_moves
from .measure import Stopwatch, cache_path, cached
from .reference import ROOT, score, shared_tool

# In guests.
SMALL = 200


@cache
def _worker(peer: str) -> subprocess.Popen:
    command = [peer_python(peer), "-m", f"peers.drive_{peer}"]
    worker = subprocess.Popen(
        command, cwd=ROOT / "benchmarks", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(worker.communicate)
    return worker


def ask(peer: str, **job: object) -> dict:
    """Run one job in drive_PEER.py. Return its `moves`, and the `cpu` and `wall` seconds of the planning alone."""
    worker = _worker(peer)
    print(json.dumps(job), file=worker.stdin, flush=True)
    if reply := worker.stdout.readline():
        return json.loads(reply)
    raise subprocess.CalledProcessError(worker.wait(), worker.args)


class Progress:
    """A copy of a cluster that follows a peer's moves."""

    def __init__(self, resources: list[dict]) -> None:
        self.resources = copy.deepcopy(resources)
        self._start = {guest["vmid"]: guest["node"] for guest in guests_of(resources)}
        self._nodes = {node["node"]: node for node in nodes_of(self.resources)}
        self._guests = {guest["vmid"]: guest for guest in guests_of(self.resources)}
        self._ruled = {vmid: guest for vmid, guest in self._guests.items() if guest.get("tags")}

    def move(self, vmid: int, target: str) -> None:
        relocate(self._guests[vmid], self._nodes[self._guests[vmid]["node"]], self._nodes[target])

    def follow(self, moves: Iterable[dict]) -> None:
        """Take only as many of the moves as the target needs."""
        for move in moves:
            if not self.arrived():
                self.move(**move)
            if self.arrived():
                break

    def arrived(self) -> bool:
        shares = [100 * node["mem"] / node["maxmem"] for node in self._nodes.values()]
        if max(shares) - min(shares) > TARGET_SPREAD:
            return False
        return not shared_tool("referee").breaches(self._ruled, {v: {g["node"]} for v, g in self._ruled.items()})

    def net_moves(self) -> list[dict]:
        """A guest that moved several times is charged once."""
        return [{"vmid": v, "target": g["node"]} for v, g in self._guests.items() if g["node"] != self._start[v]]


def _greedy(resources: list[dict], seconds: int) -> Iterator[dict]:
    for larger_first in (False, True):
        settings = {"balanciness": TARGET_SPREAD, "balance_larger_guests_first": larger_first}
        progress, spent, seen = Progress(resources), {"cpu": 0.0, "wall": 0.0}, []
        while not progress.arrived() and spent["cpu"] < seconds and progress.net_moves() not in seen:
            seen.append(progress.net_moves())
            result = ask("proxlb", planner="greedy", resources=progress.resources, settings=settings)
            progress.follow(result["moves"])
            spent = {clock: spent[clock] + result[clock] for clock in spent}
        yield {"setting": "larger first" if larger_first else "smaller first", "moves": progress.net_moves(), **spent}


def _solver(resources: list[dict], seconds: int) -> Iterator[dict]:
    # At level 4 a point of spread is worth 250 GiB, so on small clusters it pays for far less spread than was asked.
    # The second setting makes a point worth about what it costs: 1% of half the cluster's memory.
    point = sum(node["maxmem"] for node in nodes_of(resources)) / GIB / 200
    thrifty = {"w_balance": max(1, round(point * 4)), "w_stickiness": 100}
    for name, weights in [("level 4", {}), ("thrifty", thrifty)][: 2 if point < 250 else 1]:
        settings = {"balanciness": 4, **weights}
        result = ask("proxlb", planner="cp_sat", resources=resources, settings=settings, seconds=seconds)
        progress = Progress(resources)
        progress.follow(result["moves"])
        yield result | {"setting": name, "moves": progress.net_moves()}


def _bands(resources: list[dict]) -> dict[str, list[float]]:
    """Rebalancer has to be told the band. It gets the one that takes the fewest bytes, and the one about the mean."""
    load, size = np.array([(node["mem"], node["maxmem"]) for node in nodes_of(resources)], float).T
    width, mean = TARGET_SPREAD / 100 - 1e-6, load.sum() / size.sum()
    bottoms = np.linspace(mean - width, mean, 501)[:, None]
    shed = np.maximum(0, load - (bottoms + width) * size).sum(axis=1)
    gain = np.maximum(0, bottoms * size - load).sum(axis=1)
    starts = {"cheapest band": bottoms[np.maximum(shed, gain).argmin(), 0], "centred band": mean - width / 2}
    return {name: [bottom, bottom + width] for name, bottom in starts.items()}


def _rebalancer(resources: list[dict], seconds: int) -> Iterator[dict]:
    bands, guests = _bands(resources), len(guests_of(resources))
    # Its limit is in wall time, so it is lifted wherever the search ends by itself.
    single, both = (["single"], 3600), (["single", "swap"], 3600 if guests < 10_000 else seconds)
    searches = {"no swaps": [single], "swaps last": [single, both]}
    # With 10,000 guests, swaps from the start use up the time with nine tenths of the work undone.
    searches |= {"swaps": [both]} if guests < 10_000 else {}
    # On large clusters the centred band costs more.
    for band in list(bands)[: 2 if guests <= SMALL else 1]:
        for name, stages in searches.items():
            result = ask("rebalancer", resources=resources, band=bands[band], stages=stages)
            yield result | {"setting": f"{band}, {name}"}


def _hbal(resources: list[dict], seconds: int) -> Iterator[dict]:
    progress = Progress(resources)
    with Stopwatch() as watch, closing(hbal_moves(resources, seconds)) as moves:
        progress.follow(moves)
    yield {"setting": "memory only", "moves": progress.net_moves(), "cpu": watch.cpu, "wall": watch.wall}


PEERS = {"ProxLB": _greedy, "ProxLB solver": _solver, "Rebalancer": _rebalancer, "hbal": _hbal}


def time_limit(case: Case) -> int:
    return 30 if case.guests > SMALL else 5


def peer_runs(peer: str, case: Case, fresh: bool = False) -> list[dict]:
    """One entry for each setting: `cost`, `spread`, `reached`, `cpu` and `wall`."""

    def run() -> list[dict]:
        resources = case.resources()
        return [_judged(resources, result) for result in PEERS[peer](resources, time_limit(case))]

    return cached(_key(peer, case), run, fresh)


def has_run(peer: str, case: Case) -> bool:
    return cache_path(_key(peer, case)).exists()


def _key(peer: str, case: Case) -> str:
    return f"{peer.lower().replace(' ', '-')}/{case.key}"


def _judged(resources: list[dict], result: dict) -> dict:
    """Only where the guests end counts: a peer is forgiven whatever its order of moves breaks on the way."""
    verdict = score(resources, result.pop("moves"), TARGET_SPREAD)
    forbidden = any("must not move" in fault for fault in verdict["faults"])
    reached = verdict["spread_after"] <= TARGET_SPREAD and not verdict["rules_left_broken"] and not forbidden
    return result | {"cost": verdict["cost"], "spread": verdict["spread_after"], "reached": reached}
