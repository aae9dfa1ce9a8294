"""Migrations, past and present, from the lists of tasks."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from .._model.cluster import Cluster, Guest, Node
from .fetch import Fetcher, unless_refused
from .survey import Survey
from .tasks import target_in

# How far back moves are looked for, in seconds.
LOOK_BACK = 24 * 3600
# Statistics are gathered every 10 seconds and then cached. The rest is for a busy node, and for clocks that differ.
STATISTICS_LAG = 60
# HA takes up a request within two of its 10-second rounds, or never.
_HA_PICKUP = 30
_MOST_TASKS = 2000
_TASK_TYPES = {"qemu": "qmigrate", "lxc": "vzmigrate"}

Row = dict[str, Any]


@dataclass
class PastMove:
    vmid: int
    source: str
    target: str
    ended: int


def earlier_tasks(fetch: Fetcher, survey: Survey, now: int) -> list[Row]:
    """/cluster/tasks keeps only the last few of each node."""
    types = sorted({_TASK_TYPES[row["type"]] for row in survey.guests.values()})
    replies = [
        fetch.ask_node(node, "tasks", typefilter=kind, since=max(0, now - LOOK_BACK), limit=_MOST_TASKS)
        for node in survey.online
        for kind in types
    ]
    return [task for reply in replies for task in reply.result() or []]


def past_moves(tasks: list[Row], places: dict[int, str]) -> list[PastMove]:
    """Oldest first. A task runs on its source, so it took its guest to wherever the guest was seen next."""
    moves, seen_next = [], dict(places)
    for task in reversed(_guest_tasks(tasks, *_TASK_TYPES.values())):
        vmid = int(task["id"])
        if vmid in seen_next:
            if task.get("endtime") and task["node"] != seen_next[vmid]:
                moves.append(PastMove(vmid, task["node"], seen_next[vmid], int(task["endtime"])))
            seen_next[vmid] = task["node"]
    return sorted(moves, key=lambda move: move.ended)


def mark_migrations(fetch: Fetcher, cluster: Cluster, tasks: list[Row], now: int) -> None:
    """Set each guest's migrating_to, for migrations that are running or that HA is about to start."""
    online = {node.name for node in cluster.nodes if node.online}
    started = _guest_tasks(tasks, "hamigrate", *_TASK_TYPES.values())
    # HA's own task may start within the same second as the request for it.
    started.sort(key=lambda task: (int(task["starttime"]), task["type"] != "hamigrate"))
    latest = {int(task["id"]): task for task in started if task["node"] in online}
    for guest in cluster.guests:
        task = latest.get(guest.vmid)
        if task and _under_way(task, now):
            guest.migrating_to = guest.migrating_to or _target(fetch, task, guest)
        elif guest.migrating_to == "":
            # With no task and no target from HA, only a lock or a state is left over. That keeps it in place.
            guest.migrating_to = guest.node
        if guest.migrating_to == guest.node:
            # Nothing more is on its way.
            guest.migrating_to, guest.lock = None, guest.lock or "migrate"


def correct_cpu_loads(nodes: list[Node], guests: list[Guest], moves: list[PastMove], reported: dict[str, int]) -> None:
    """Add the moves that a node's CPU sample has missed: those that its `reported` memory has missed too."""
    by_vmid = {guest.vmid: guest for guest in guests}
    changes = defaultdict(list)
    for move in reversed(moves):
        changes[move.source].append((-1, by_vmid[move.vmid]))
        changes[move.target].append((1, by_vmid[move.vmid]))
    for node in nodes:
        unexplained, load = node.memory_used - reported[node.name], node.cpu_used
        closest = abs(unexplained)
        for sign, guest in changes[node.name]:
            unexplained -= sign * guest.memory_used
            load += sign * guest.cpu_used
            if abs(unexplained) < closest:
                closest, node.cpu_used = abs(unexplained), max(0.0, load)


def _guest_tasks(tasks: list[Row], *types: str) -> list[Row]:
    found: dict[str, Row] = {}
    for task in tasks:
        if task.get("type") in types and str(task.get("id")).isdecimal():
            # Of two listings of one task, the one that has seen it end is the later.
            found[task["upid"]] = {**found.get(task["upid"], {}), **task}
    return sorted(found.values(), key=lambda task: (int(task["starttime"]), int(task.get("endtime") or 2**62)))


def _under_way(task: Row, now: int) -> bool:
    if not task.get("endtime"):
        return True
    return task["type"] == "hamigrate" and task.get("status") == "OK" and now - int(task["endtime"]) < _HA_PICKUP


def _target(fetch: Fetcher, task: Row, guest: Guest) -> str | None:
    if task["node"] != guest.node:
        return None if task["type"] == "hamigrate" else guest.node
    log = unless_refused(fetch.ask_node(task["node"], f"tasks/{task['upid']}/log"), 400, 500) or []
    return target_in(log)
