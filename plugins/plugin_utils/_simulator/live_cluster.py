"""A simulated cluster as time passes, with the ways to disturb it and to look at it from outside its API."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ...module_utils._errors import EvenkeelError
from .access import ROOT
from .activity import Migration, Task
from .ha import HaManager
from .migration import FAILURE_KINDS, Failure, Migrator
from .referee import Referee, UnsafeAct
from .scenario import complete_guest, complete_node, convert, read_scenario, update
from .world import World

_Method = TypeVar("_Method", bound=Callable[..., Any])


def up_to_date(method: _Method) -> _Method:
    """Run alone, after everything that was due by now."""

    @functools.wraps(method)
    def wrapper(self: LiveCluster, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            if self._depth == 0 and not self.virtual:
                self._advance(time.time())
            self._depth += 1
            try:
                return method(self, *args, **kwargs)
            finally:
                self._depth -= 1

    return cast(_Method, wrapper)


class LiveCluster:
    """With `virtual`, time passes only in `sleep`. Otherwise it follows the wall clock."""

    def __init__(self, description: object, virtual: bool, speed: float) -> None:
        self.virtual = virtual
        self.world = World(read_scenario(description), int(time.time()) if virtual else time.time(), speed)
        self.referee = Referee(self.world)
        self.migrator = Migrator(self.world, self.referee)
        self.ha = HaManager(self.world, self.migrator)
        self._lock = threading.RLock()
        self._depth = 0

    def start_migration(self, move: Migration, user: str) -> Task:
        guest = self.world.guests[move.vmid]
        if self.world.managed(guest):
            return self.ha.start_request_task(guest, move.target, move.by, user)
        self.referee.judge_request([move])
        return self.migrator.start(move, user)

    # Time

    def now(self) -> float:
        return self.world.now if self.virtual else time.time()

    def sleep(self, seconds: float) -> None:
        if self.virtual:
            with self._lock:
                self._advance(self.world.now + seconds)
        else:
            time.sleep(seconds)

    def settle(self, limit: float = 3600.0) -> None:
        """Wait until nothing more is going to happen, or for `limit` simulated seconds."""
        deadline = self.now() + limit / self.world.timeline.speed
        while (moment := self._next_moment()) <= deadline:
            self.sleep(max(moment - self.now(), 0) + 1e-6)

    @up_to_date
    def _next_moment(self) -> float:
        return self.world.timeline.next_moment()

    def _advance(self, moment: float) -> None:
        self._depth += 1
        try:
            self.world.timeline.advance_to(moment)
        finally:
            self._depth -= 1

    @up_to_date
    def at(self, seconds: float, action: Callable[[], object]) -> None:
        """Call `action` after so many simulated seconds."""
        self.world.timeline.after(seconds, action)

    # Faults

    def fail_migration(self, vmid: int | None, cause: str = "injected fault", how: str = "aborted") -> None:
        """Spoil the guest's next migration, or with None the next of any guest."""
        if how not in FAILURE_KINDS:
            raise EvenkeelError(f"fail_migration: how is one of {', '.join(FAILURE_KINDS)}, not {how!r}.")
        self.migrator.failures.setdefault(vmid, []).append(Failure(cause, how))

    def drop_ha_request(self, vmid: int | None = None) -> None:
        self.ha.drops[vmid] += 1

    # What others do to the cluster

    @up_to_date
    def migrate(self, vmid: int, target: str) -> str | None:
        """Another administrator's migration. Return its UPID, or None where Proxmox would refuse it."""
        guest = self.world.guests[vmid]
        if guest.node == target or guest.lock or vmid in self.world.moving or not self.world.nodes[guest.node].online:
            return None
        options = {"online": 1, "restart": 1, "with-local-disks": 1}
        return self.start_migration(Migration(vmid, guest.node, target, "other", options), ROOT).upid

    @up_to_date
    def kill_node(self, name: str) -> None:
        node = self.world.nodes[name]
        if node.online:
            node.online, node.down_since = False, self.world.now
            for move in [move for move in self.world.moving.values() if name in (move.source, move.target)]:
                self.migrator.interrupt(move, "ssh: connection to the other node was lost")
            self.world.changed()

    @up_to_date
    def revive_node(self, name: str) -> None:
        """Guests that ran on it start again, as they would with onboot."""
        world, node = self.world, self.world.nodes[name]
        if not node.online:
            node.online, node.booted_at = True, world.now
            for guest in world.guests_on(name):
                guest.started_at = world.now
            if (storage := world.scenario.ceph) and name in storage.nodes:
                storage.recovering_until = world.now + storage.recovery_seconds / world.timeline.speed
                world.timeline.at(storage.recovering_until, lambda: None)
            world.changed()

    @up_to_date
    def reboot_node(self, name: str) -> None:
        self.kill_node(name)
        self.at(self.world.timing.reboot, lambda: self.revive_node(name))

    @up_to_date
    def set_maintenance(self, name: str, on: bool = True) -> None:
        """As `ha-manager crm-command node-maintenance` does: it takes effect in HA's next cycle."""
        self.ha.request_maintenance(name, on)

    @up_to_date
    def change_node(self, name: str, **changes: Any) -> None:
        update(self.world.nodes[name], changes, f"node {name}")
        complete_node(self.world.nodes[name], self.world.scenario.pve)
        self.world.changed()

    @up_to_date
    def change_guest(self, vmid: int, **changes: Any) -> None:
        guest = self.world.guests[vmid]
        config = guest.config | changes.pop("config", {})
        update(guest, changes, f"guest {vmid}")
        guest.config = {key: value for key, value in config.items() if value is not None}
        guest.read_volumes()
        if "node" in changes:
            self.referee.moved_by_others.add(vmid)
        self.world.changed()

    @up_to_date
    def add_guest(self, description: dict[str, Any]) -> None:
        guest = convert("Guest", description, "guest")
        complete_guest(guest)
        guest.started_at = self.world.now
        self.world.guests[guest.vmid] = guest
        self.world.changed()

    @up_to_date
    def delete_guest(self, vmid: int) -> None:
        if vmid in self.world.moving:
            self.migrator.interrupt(self.world.moving[vmid], "the guest was deleted")
        del self.world.guests[vmid]
        self.world.changed()

    # Looking

    @up_to_date
    def locations(self) -> dict[int, str]:
        return {vmid: guest.node for vmid, guest in self.world.guests.items()}

    def location(self, vmid: int) -> str:
        return self.locations()[vmid]

    @up_to_date
    def unsafe_acts(self) -> list[UnsafeAct]:
        return self.referee.acts()

    @property
    @up_to_date
    def migrations(self) -> list[Migration]:
        return list(self.world.migrations)
