"""A running cluster: where everything is, what the statistics say about it, and its tasks."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from .activity import Migration, Task
from .guest import Guest
from .state import Node, Scenario, Storage
from .timeline import Timeline

STATISTICS_LIFETIME = 300
_DAY = 86400


class World:
    def __init__(self, scenario: Scenario, now: float, speed: float) -> None:
        self.scenario = scenario
        self.timing = scenario.timing
        self.nodes = {node.name: node for node in scenario.nodes}
        self.guests = {guest.vmid: guest for guest in scenario.guests}
        self.storages = {storage.name: storage for storage in scenario.storages}
        self.timeline = Timeline(now, speed, lambda name: self.nodes[name].bandwidth)
        self.tasks: dict[str, Task] = {}
        self.migrations: list[Migration] = []
        # Migrations that are queued or running, by VMID.
        self.moving: dict[int, Migration] = {}
        self.on_change: Callable[[], None] = lambda: None
        # Loads that the statistics have replaced, as (until when, load), by resource id.
        self.past: dict[str, list[tuple[float, tuple[int, float]]]] = {}
        self._refresh_due = False
        for node in scenario.nodes:
            node.booted_at, node.down_since = now - 30 * _DAY, now - _DAY
        for guest in scenario.guests:
            guest.started_at = now - (7 * _DAY if guest.migrated_ago is None else guest.migrated_ago)
            if guest.migrated_ago is not None:
                self._remember_migration(guest)
        self._taken_at_start = self.storage_use()
        self.refresh_statistics()
        self.past.clear()

    def _remember_migration(self, guest: Guest) -> None:
        source = next((name for name in self.nodes if name != guest.node), guest.node)
        task = self.start_task(source, guest.task_type, guest.vmid, "root@pam", guest.started_at - 30)
        self.log_departure(task, guest, guest.node)
        self.end_task(task)
        task.ended_at = guest.started_at

    @property
    def now(self) -> float:
        return self.timeline.now

    @property
    def quorate(self) -> bool:
        if self.scenario.quorate is not None:
            return self.scenario.quorate
        return 2 * sum(node.online for node in self.nodes.values()) > len(self.nodes)

    @property
    def identity(self) -> str:
        return self.scenario.identity or self.scenario.name

    def address(self, node: str) -> str:
        return f"192.0.2.{list(self.nodes).index(node) % 254 + 1}"

    def guests_on(self, node: str) -> list[Guest]:
        return [guest for guest in self.guests.values() if guest.node == node]

    def managed(self, guest: Guest) -> bool:
        return guest.managed and self.scenario.ha_disarmed != "ignore"

    def bridges(self, node: Node) -> list[str]:
        return node.bridges + [vnet.name for vnet in self.scenario.vnets if not vnet.nodes or node.name in vnet.nodes]

    def has_statistics(self, node: Node) -> bool:
        return node.online or self.now - node.down_since < STATISTICS_LIFETIME

    def loads(self) -> dict[str, tuple[int, float]]:
        by_node: dict[str, list[Guest]] = {name: [] for name in self.nodes}
        for guest in self.guests.values():
            by_node[guest.node].append(guest)
        return {name: self.load(self.nodes[name], guests) for name, guests in by_node.items()}

    def load(self, node: Node, guests: list[Guest]) -> tuple[int, float]:
        """True memory use and busy threads. A VM on its way holds memory at both ends."""
        running = [guest for guest in guests if guest.running]
        arriving = [move for move in self.moving.values() if move.target == node.name and not move.arrived]
        memory = node.host_used + node.arc - node.ksm + sum(guest.holds for guest in running)
        memory += sum(int(self.guests[move.vmid].holds * self._copied_share(move)) for move in arriving)
        return max(memory, 0), node.host_cpu + sum(guest.cpu * guest.cpus for guest in running)

    def _copied_share(self, move: Migration) -> float:
        transfer = move.transfer
        return 1 - max(transfer.remaining, 0) / max(transfer.size, 1) if transfer else 0.0

    def storage_use(self) -> dict[tuple[str, str], int]:
        """What guests' disks take, by storage and node. Shared storage stands under the node ""."""
        taken: dict[tuple[str, str], int] = {}
        for guest in self.guests.values():
            for volume in guest.volumes:
                if volume.storage and not volume.cdrom:
                    key = volume.storage, "" if self.storages[volume.storage].shared else guest.node
                    taken[key] = taken.get(key, 0) + volume.size
        return taken

    def storage_figures(self, storage: Storage, node: str, taken: dict[tuple[str, str], int]) -> tuple[int, int]:
        size = storage.sizes.get(node, storage.size)
        key = storage.name, "" if storage.shared else node
        others = storage.uses[node] - self._taken_at_start.get(key, 0) if node in storage.uses else storage.used
        return min(size, max(0, others + taken.get(key, 0))), size

    def changed(self) -> None:
        """Let the statistics and HA notice, each at its own next round."""
        if not self._refresh_due:
            self._refresh_due = True
            period = self.timing.statistics
            self.timeline.after(self.timeline.until_tick(period, 0.3 * period), self.refresh_statistics)
        self.on_change()

    def refresh_statistics(self) -> None:
        self._refresh_due = False
        for name, load in self.loads().items():
            node = self.nodes[name]
            if (node.online or node.shown == (0, 0.0)) and node.shown != load:
                self.past.setdefault(f"node/{name}", []).append((self.now, node.shown))
                node.shown = load
        for guest in self.guests.values():
            if guest.status != "unknown" and (self.nodes[guest.node].online or guest.shown is None):
                guest.shown, guest.shown_start = self.figures(guest), guest.started_at
        if any(move.transfer and move.transfer.remaining > 0 for move in self.moving.values()):
            self.changed()

    def figures(self, guest: Guest) -> dict[str, Any]:
        held = guest.holds if guest.running else 0
        is_vm = guest.type == "qemu"
        return {
            "name": guest.name,
            "status": guest.status,
            "template": int(guest.template),
            "maxcpu": int(guest.cpus) if guest.cpus == int(guest.cpus) else guest.cpus,
            "cpu": guest.cpu if guest.running else 0,
            "maxmem": guest.memory,
            "mem": guest.reported if held and guest.reported is not None else held,
            "memhost": held if is_vm and self.nodes[guest.node].major >= 9 else 0,
            "maxdisk": guest.disk,
            "disk": guest.disk // 4 if held and not is_vm else 0,
            "netin": 0,
            "netout": 0,
            "diskread": 0,
            "diskwrite": 0,
        }

    def start_task(self, node: str, kind: str, subject: object, user: str, at: float | None = None) -> Task:
        pid, at = 10000 + 7 * len(self.tasks), at or self.now
        upid = f"UPID:{node}:{pid:08X}:{pid * 100:08X}:{int(at):08X}:{kind}:{subject}:{user}:"
        task = self.tasks[upid] = Task(upid, node, kind, str(subject), user, pid, at)
        return task

    def log(self, task: Task, text: str) -> None:
        task.log.append(f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(self.now))} {text}")

    def log_departure(self, task: Task, guest: Guest, target: str) -> None:
        self.log(task, f"starting migration of {guest.label} to node '{target}' ({self.address(target)})")

    def end_task(self, task: Task, status: str = "OK") -> None:
        task.ended_at, task.status = self.now, status
        task.log.append(f"TASK {status}" if status.startswith(("OK", "WARNINGS")) else f"TASK ERROR: {status}")
