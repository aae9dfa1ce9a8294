"""Sustained CPU load, pressure and the ZFS cache, from Proxmox's round-robin databases."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean, median
from typing import Any

from .._model.cluster import Cluster, Guest, Node
from .activity import STATISTICS_LAG, PastMove
from .fetch import Fetcher, unless_refused

# Samples are a minute apart.
WINDOW = 15 * 60
_STEP = 60
_FEWEST_SAMPLES = 3
# A node that stalls this much, in percent, may have to shed guests.
_NOTABLE_PRESSURE = 5.0
# ZFS keeps at least this share of a host's memory for its cache, unless told otherwise.
_CACHE_FLOOR = 1 / 32

Row = dict[str, Any]


@dataclass(frozen=True)
class History:
    """How much to read. "auto" reads every node's history, and a guest's only where it can change the plan."""

    mode: str = "auto"
    cpu_ceiling: float | None = 80.0
    balances_cpu: bool = False


def add_history(fetch: Fetcher, cluster: Cluster, moves: list[PastMove], history: History) -> None:
    nodes = [node for node in cluster.nodes if node.online]
    sampled = {node.name: node.cpu_used for node in nodes}
    wanted = [node for node in nodes if history.mode != "never" or _has_zfs(node)]
    guests = {guest.vmid: guest for guest in cluster.guests}
    for node, rows in zip(wanted, _read(fetch, [node.name for node in wanted])):
        own_moves = [move for move in moves if node.name in (move.source, move.target)]
        _apply_cache(node, rows, [(move.ended, guests[move.vmid]) for move in own_moves if move.target == node.name])
        if history.mode != "never":
            # What a node carried before its last migration says nothing of what it carries now.
            apply_node_history(node, rows, since=max((move.ended + _STEP for move in own_moves), default=0))
    chosen = _deciding_guests(cluster, sampled, history) if history.mode != "never" else []
    for guest, rows in _read_guests(fetch, chosen):
        apply_guest_history(guest, rows)


def add_history_of_newcomers(fetch: Fetcher, cluster: Cluster) -> None:
    """A guest that has just moved has no true CPU sample yet, and a restarted container has yet to fill its memory."""
    now, nodes = cluster.taken_at or 0, {node.name: node for node in cluster.nodes if node.online}
    newcomers = [
        guest
        for guest in cluster.guests
        if guest.running
        and guest.node in nodes
        and now - (guest.moved_at or 0) < (WINDOW if guest.type == "lxc" else STATISTICS_LAG)
    ]
    for guest, rows in _read_guests(fetch, newcomers):
        apply_guest_history(guest, rows)
        before = _recent([row for row in rows if row["time"] < (guest.moved_at or 0) - _STEP], "mem")
        if guest.type == "lxc" and before:
            growth = max(0, min(int(before[-1]), guest.memory) - guest.memory_used)
            guest.memory_used += growth
            nodes[guest.node].memory_used += growth


def apply_guest_history(guest: Guest, rows: list[Row]) -> None:
    if loads := _recent(rows, "cpu"):
        guest.cpu_used = fmean(loads) * guest.cpus


def apply_node_history(node: Node, rows: list[Row], since: int = 0) -> None:
    if loads := _recent(rows, "cpu", since):
        node.cpu_used, node.cpu_from_history = fmean(loads) * node.cpus, True
    hour = sorted((row["time"], float(row["memused"])) for row in rows if row.get("memused") is not None)
    # Unlike the load, this looks back past the last move, which is a mere step. Forgetting would invite the next move.
    node.memory_swing = int(swing([used for _, used in hour]))
    for resource in ("cpu", "memory", "io"):
        if stalls := _recent(rows, f"pressure{resource}some", since):
            node.pressure[resource] = median(stalls)


def swing(samples: list[float]) -> float:
    """The lesser of the largest rise and the largest fall, so a step or a steady climb has none."""
    rise = max((sample - low for sample, low in zip(samples, accumulate(samples, min))), default=0)
    fall = max((high - sample for sample, high in zip(samples, accumulate(samples, max))), default=0)
    return min(rise, fall)


def _has_zfs(node: Node) -> bool:
    return any(storage.type == "zfspool" for storage in node.storages.values())


def _read(fetch: Fetcher, objects: list[str]) -> list[list[Row]]:
    replies = [fetch.start(f"/nodes/{each}/rrddata", timeframe="hour", cf="AVERAGE") for each in objects]
    # Something new has no database yet, which is a 500.
    return [unless_refused(reply, 500) or [] for reply in replies]


def _read_guests(fetch: Fetcher, guests: list[Guest]) -> list[tuple[Guest, list[Row]]]:
    return list(zip(guests, _read(fetch, [f"{guest.node}/{guest.type}/{guest.vmid}" for guest in guests])))


def _recent(rows: list[Row], key: str, since: int = 0) -> list[float]:
    start = max(since, max((row["time"] for row in rows), default=0) - WINDOW + 1)
    values = [float(row[key]) for row in rows if row["time"] >= start and row.get(key) is not None]
    return values if len(values) >= _FEWEST_SAMPLES else []


def _apply_cache(node: Node, rows: list[Row], arrivals: list[tuple[int, Guest]]) -> None:
    last = max((row for row in rows if row.get("arcsize") is not None), key=lambda row: row["time"], default=None)
    if last:
        # Guests that came since may already have squeezed it.
        squeezed = sum(guest.memory_used for ended, guest in arrivals if ended > last["time"] - _STEP)
        cache = min(float(last["arcsize"]) - squeezed, node.memory_used)
        node.memory_reclaimable = max(0, int(cache - node.memory * _CACHE_FLOOR))


def _deciding_guests(cluster: Cluster, sampled: dict[str, float], history: History) -> list[Guest]:
    nodes = {node.name: node for node in cluster.nodes if node.online}
    running = [guest for guest in cluster.guests if guest.running and guest.node in nodes]
    if history.mode == "always" or history.balances_cpu:
        return running
    troubled = {name for name, node in nodes.items() if max(node.pressure.values(), default=0) >= _NOTABLE_PRESSURE}
    if history.cpu_ceiling is None:
        return [guest for guest in running if guest.node in troubled]
    room = {name: node.cpus * history.cpu_ceiling / 100 - node.cpu_used for name, node in nodes.items()}
    least_room = min((each for each in room.values() if each > 0), default=0)
    # A node over its ceiling has to shed guests. On one that is far from its usual load, the samples mislead.
    troubled |= {
        name for name in nodes if room[name] <= 0 or abs(nodes[name].cpu_used - sampled[name]) > least_room / 2
    }
    return [
        guest for guest in running if guest.node in troubled or min(guest.cpus, nodes[guest.node].cpu_used) > least_room
    ]
