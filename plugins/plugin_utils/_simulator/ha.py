"""The HA manager and its agents. They act only once in each cycle, which is what delays an HA move."""

from __future__ import annotations

import statistics
from collections import Counter
from typing import Any

from . import ha_rules
from .activity import Migration, Task
from .guest import Guest
from .migration import Migrator
from .world import World

_WORKERS = 4
_OPTIONS: dict[str, Any] = {"force": 1, "with-local-disks": 1, "restart": 1, "online": 1}
_BALANCER_THRESHOLD = 0.3
_BALANCER_MARGIN = 0.1
_BALANCER_HOLD_CYCLES = 3


class HaManager:
    def __init__(self, world: World, migrator: Migrator) -> None:
        self.world = world
        self.migrator = migrator
        # How many requests to lose, by VMID. None stands for any guest.
        self.drops: Counter[int | None] = Counter()
        # The hastate of guests that the manager last saw moving.
        self._moving_states: dict[int, str] = {}
        self._uneven_cycles = 0
        self._due = False
        world.on_change = self.wake
        self.wake()

    def state_of(self, guest: Guest) -> str:
        node = self.world.nodes[guest.node]
        if not self.world.managed(guest):
            return "ignored"
        if self.world.scenario.ha_disarmed:
            return "freeze"
        if (
            not node.online
            and guest.resource.state == "started"
            and self._down_for(guest) >= self.world.timing.fencing / 2
        ):
            return "fence"
        return self._moving_states.get(guest.vmid, guest.resource.state)

    def node_states(self) -> dict[str, str]:
        """Empty while HA has never had anything to do."""
        nodes = self.world.nodes
        if not (any(node.maintenance for node in nodes.values()) or self._has_resources()):
            return {}
        return {
            name: "maintenance" if node.maintenance else "online" if node.online else "unknown"
            for name, node in nodes.items()
        }

    def request(self, guest: Guest, target: str, by: str) -> list[dict[str, str]]:
        """Queue a guest with its partners, or return what blocks it."""
        world = self.world
        members = [member for member in ha_rules.together(world, guest) if member.node != target]
        moves = [Migration(member.vmid, member.node, target, by, dict(_OPTIONS), ha=True) for member in members]
        self.migrator.referee.judge_request(moves)
        if blockers := ha_rules.blockers(world, guest, target):
            return blockers
        for key in (guest.vmid, None):
            if by == "client" and self.drops[key]:
                self.drops[key] -= 1
                return []
        for move in moves:
            world.moving.setdefault(move.vmid, move)
        self.wake()
        return []

    def start_request_task(self, guest: Guest, target: str, by: str, user: str) -> Task:
        task = self.world.start_task(guest.node, "hamigrate", guest.vmid, user)
        task.log.append(f"Requesting HA migration for {guest.label} to node {target}")
        status = "OK"
        if blockers := self.request(guest, target, by):
            task.log.append(f"cannot migrate resource '{guest.sid}' to node '{target}':")
            task.log.extend(f"- resource '{item['sid']}' blocks it: {item['cause']}" for item in blockers)
            status = f"command 'ha-manager migrate {guest.sid} {target}' failed: exit code 255"
        self.world.timeline.after(1, lambda: self.world.end_task(task, status))
        return task

    def request_maintenance(self, name: str, on: bool) -> None:
        world = self.world

        def apply() -> None:
            if not (on and world.scenario.ha_disarmed):
                world.nodes[name].maintenance = on
                world.changed()

        world.timeline.after(world.timeline.until_tick(world.timing.ha_cycle), apply)

    def wake(self) -> None:
        if not self._due and self._has_resources():
            self._due = True
            self.world.timeline.after(self.world.timeline.until_tick(self.world.timing.ha_cycle), self._manage)

    def _has_resources(self) -> bool:
        return any(guest.ha for guest in self.world.guests.values())

    def _manage(self) -> None:
        world = self.world
        self._due = False
        if not world.quorate or world.scenario.ha_disarmed:
            return
        settling = [vmid for vmid in self._moving_states if vmid not in world.moving]
        for vmid in settling:
            del self._moving_states[vmid]
        managed = [guest for guest in world.guests.values() if guest.managed]
        for guest in managed:
            if guest.vmid not in world.moving and guest.vmid not in settling:
                self._look_after(guest)
        self._balance(managed)
        for move in [move for move in world.moving.values() if move.ha and not move.accepted]:
            self._accept(move)
        if any(move.ha and not move.task for move in world.moving.values()):
            world.timeline.after(0.7 * world.timing.ha_cycle, self._run_agents)
            self.wake()
        if settling or self._uneven_cycles:
            self.wake()

    def _accept(self, move: Migration) -> None:
        world, guest = self.world, self.world.guests[move.vmid]
        blocked = any(ha_rules.occupies(world, other, move.target) for other in ha_rules.apart(world, guest))
        if blocked or move.target not in ha_rules.usable_nodes(world) or not world.nodes[move.source].online:
            del world.moving[move.vmid]
        else:
            move.accepted = True
            self._moving_states[move.vmid] = "migrate" if guest.type == "qemu" else "relocate"

    def _run_agents(self) -> None:
        busy = Counter(move.source for move in self.world.moving.values() if move.ha and move.task)
        for move in [move for move in self.world.moving.values() if move.accepted and not move.task]:
            if busy[move.source] < _WORKERS:
                busy[move.source] += 1
                self.migrator.start(move, "root@pam")

    def _down_for(self, guest: Guest) -> float:
        return (self.world.now - self.world.nodes[guest.node].down_since) * self.world.timeline.speed

    def _look_after(self, guest: Guest) -> None:
        world, node = self.world, self.world.nodes[guest.node]
        if guest.resource.state != "started":
            return
        if not node.online:
            self._recover(guest)
        elif guest.status == "stopped" and not guest.lock:
            guest.status, guest.started_at, guest.resource.relocating = "running", world.now, False
            world.changed()
        elif node.maintenance:
            guest.resource.home = guest.resource.home or node.name
            self._send(guest, self._choose(guest), "maintenance")
        elif guest.resource.home in ha_rules.usable_nodes(world):
            home, guest.resource.home = guest.resource.home, ""
            self._send(guest, home if ha_rules.may_stay(world, guest, home) else None, "maintenance")
        elif not ha_rules.may_stay(world, guest, node.name):
            self._send(guest, self._choose(guest), "failback")

    def _recover(self, guest: Guest) -> None:
        if self._down_for(guest) < self.world.timing.fencing:
            self.wake()
        elif target := self._choose(guest):
            for member in ha_rules.together(self.world, guest):
                if not self.world.nodes[member.node].online:
                    member.node, member.status, member.lock = target, "running", ""
                    member.started_at = self.world.now
                    self.migrator.referee.moved_by_others.add(member.vmid)
            self.world.changed()

    def _choose(self, guest: Guest) -> str | None:
        """The basic scheduler: of the preferred nodes, the one with the fewest HA guests."""
        world = self.world
        counts = Counter(other.node for other in world.guests.values() if other.managed)
        counts.update(move.target for move in world.moving.values() if move.ha)
        others = ha_rules.apart(world, guest)
        closed = {other.node for other in others} | {m.target for o in others if (m := world.moving.get(o.vmid))}
        nodes = [name for name in ha_rules.preferred_nodes(world, guest) if name not in closed]
        return min(nodes, key=lambda name: (counts[name], name), default=None)

    def _send(self, guest: Guest, target: str | None, why: str) -> None:
        # Real HA retries for ever. Giving up lets a simulation come to rest.
        tried = [move for move in self.world.migrations if move.vmid == guest.vmid and move.by == why]
        if target and not guest.lock and sum(not move.arrived for move in tried) < 3:
            self.request(guest, target, why)

    def _balance(self, managed: list[Guest]) -> None:
        world = self.world
        if not world.scenario.auto_rebalance or any(move.ha for move in world.moving.values()):
            self._uneven_cycles = 0
            return
        loads = world.loads()
        used = {name: loads[name][0] for name in ha_rules.usable_nodes(world)}
        now = self._imbalance(used)
        self._uneven_cycles = self._uneven_cycles + 1 if now > _BALANCER_THRESHOLD else 0
        if self._uneven_cycles < _BALANCER_HOLD_CYCLES:
            return
        self._uneven_cycles = 0
        options = [
            (self._imbalance(used | {g.node: used[g.node] - g.holds, name: used[name] + g.holds}), g.vmid, name)
            for g in managed
            if g.ha and g.ha.auto_rebalance and g.running and g.node in used and len(ha_rules.together(world, g)) == 1
            for name in ha_rules.preferred_nodes(world, g)
            if name != g.node and not ha_rules.blockers(world, g, name)
        ]
        if options and min(options)[0] <= now * (1 - _BALANCER_MARGIN):
            _, vmid, target = min(options)
            self._send(world.guests[vmid], target, "balancer")

    def _imbalance(self, used: dict[str, int]) -> float:
        shares = [amount / self.world.nodes[name].memory for name, amount in used.items()]
        return statistics.pstdev(shares) / statistics.fmean(shares) if any(shares) else 0.0
