"""A simulated cluster behind one call, with the ways to disturb it and to look at it."""

from __future__ import annotations

import functools
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, cast

from ...module_utils._errors import EvenkeelError
from .access import ROOT, Access
from .api import ceph, cluster, control, guests, ha, history, nodes, tasks  # noqa: F401 (they register their endpoints)
from .api.call import Call
from .faults import schedule
from .ha import HaManager
from .migration import FAILURE_KINDS, Failure, Migrator
from .protocol import LOST, Refusal, Reply, Request, Route, find_route
from .referee import Referee, UnsafeAct
from .scenario import complete_guest, complete_node, convert, read_scenario, update
from .state import Account, Migration, Task
from .world import World

_Method = TypeVar("_Method", bound=Callable[..., Any])
_REASONS = {401: "Authentication failed!", 595: "No route to host", 596: "Connection timed out"}


def _up_to_date(method: _Method) -> _Method:
    """Run alone, after everything that was due by now."""

    @functools.wraps(method)
    def wrapper(self: Simulator, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            if self._depth == 0 and not self.virtual:
                self._advance(time.time())
            self._depth += 1
            try:
                return method(self, *args, **kwargs)
            finally:
                self._depth -= 1

    return cast(_Method, wrapper)


@dataclass
class _Trap:
    method: str
    path: re.Pattern[str]
    times: float
    skip: int
    action: Callable[[], object] | None = None
    reply: Reply | None = None
    # Whether the request takes effect before its reply is replaced.
    done: bool = False

    def springs(self, request: Request) -> bool:
        if self.times <= 0 or self.method not in ("*", request.method) or not self.path.search(request.path):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class Simulator:
    """With `virtual`, time passes only in `sleep`. Otherwise it follows the wall clock."""

    # Called with each request to any simulator in this process.
    observers: ClassVar[list[Callable[[Request], None]]] = []

    def __init__(self, description: object, *, virtual: bool = False, speed: float = 1.0, latency: float = 0.0) -> None:
        if not (0 < speed <= 10_000 and 0 <= latency <= 60):
            raise EvenkeelError("simulator: speed must be above 0 and at most 10000, and latency from 0 to 60 seconds.")
        self.virtual = virtual
        self.latency = latency
        self.read_only = False
        self.requests: list[Request] = []
        self.world = World(read_scenario(description), int(time.time()) if virtual else time.time(), speed)
        self.access = Access(self.world)
        self.referee = Referee(self.world)
        self.migrator = Migrator(self.world, self.referee)
        self.ha = HaManager(self.world, self.migrator)
        self._traps: list[_Trap] = []
        self._lock = threading.RLock()
        self._depth = 0
        self.on_request: Callable[[Request], None] | None = None
        for index, fault in enumerate(self.world.scenario.faults):
            schedule(self, fault, f"faults[{index}]")

    def handle(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any] | None = None,
        auth: Mapping[str, str] | None = None,
        via: str | None = None,
    ) -> Reply:
        """Answer a request. `auth` is its headers, or None for root on a node. `via` is the node that takes it."""
        if self.latency:
            self.sleep(self.latency)
        texts = {name: str(value) for name, value in (params or {}).items() if value is not None}
        return self._handle(method.upper(), "/" + path.removeprefix("/api2/json").strip("/"), texts, auth, via)

    @_up_to_date
    def _handle(self, method: str, path: str, params: dict[str, str], auth: Any, via: str | None) -> Reply:
        world = self.world
        entry = world.nodes[via] if via else next((n for n in world.nodes.values() if n.online), None)
        if not entry or not entry.online:
            return Reply(LOST)
        route, parts = find_route(method, path)
        name = parts.pop("node", "localhost")
        node = entry if name == "localhost" else world.nodes.get(name)
        request = Request(method, path, params, world.now, (node if node and route and route.forwarded else entry).pve)
        self.requests.append(request)
        if request.writes and self.read_only:
            self.referee.record("write", f"{method} {path} in a run that should only read")
        traps = [trap for trap in self._traps if trap.springs(request)]
        for action in (trap.action for trap in traps if trap.action):
            action()
        reply = next((trap.reply for trap in traps if trap.reply), None)
        if not reply or any(trap.done for trap in traps):
            try:
                account = self.access.authenticate(None if path == "/access/ticket" else auth, method)
                request.user = account.name
                if not node:
                    raise Refusal(f"hostname lookup '{name}' failed - failed to get address info for: {name}")
                answer = self._dispatch(request, route, parts, Call(self, world, account, {}, entry, node))
            except Refusal as refusal:
                answer = refusal.reply
            reply = reply or answer
        request.status = reply.status
        for observer in filter(None, (*self.observers, self.on_request)):
            observer(request)
        return reply

    def _dispatch(self, request: Request, route: Route | None, parts: dict[str, str], call: Call) -> Reply:
        major = int(request.pve[0])
        if not route or route.since > major:
            raise Refusal(f"Method '{request.method} {request.path}' not implemented", 501)
        if route.forwarded and not call.node.online:
            raise Refusal(_REASONS[595], 595)
        call.params = route.verified(request.params, major)
        data = route.handler(call, **parts)
        return data if isinstance(data, Reply) else Reply(data=data)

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

    @_up_to_date
    def _next_moment(self) -> float:
        return self.world.timeline.next_moment()

    def _advance(self, moment: float) -> None:
        self._depth += 1
        try:
            self.world.timeline.advance_to(moment)
        finally:
            self._depth -= 1

    @_up_to_date
    def at(self, seconds: float, action: Callable[[], object]) -> None:
        """Call `action` after so many simulated seconds."""
        self.world.timeline.after(seconds, action)

    # Faults. `path` is a regular expression, `method` may be "*", and `skip` lets so many matches pass first.

    def fail_request(
        self,
        method: str,
        path: str,
        status: int = 595,
        *,
        reason: str = "",
        times: float = 1,
        skip: int = 0,
        done: bool = False,
    ) -> None:
        reply = Reply(status, None, reason or _REASONS.get(status, "injected fault"))
        self._traps.append(_Trap(method, re.compile(path), times, skip, reply=reply, done=done))

    def lose_reply(self, method: str, path: str, *, times: float = 1, skip: int = 0, done: bool = True) -> None:
        self.fail_request(method, path, LOST, times=times, skip=skip, done=done)

    def before(self, method: str, path: str, action: Callable[[], object], *, times: float = 1, skip: int = 0) -> None:
        self._traps.append(_Trap(method, re.compile(path), times, skip, action=action))

    def fail_migration(self, vmid: int | None, cause: str = "injected fault", how: str = "aborted") -> None:
        """Spoil the guest's next migration, or with None the next of any guest."""
        if how not in FAILURE_KINDS:
            raise EvenkeelError(f"fail_migration: how is one of {', '.join(FAILURE_KINDS)}, not {how!r}.")
        self.migrator.failures.setdefault(vmid, []).append(Failure(cause, how))

    def drop_ha_request(self, vmid: int | None = None) -> None:
        self.ha.drops[vmid] += 1

    def expire_tickets(self) -> None:
        self.access.tickets.clear()

    def add_token(self, name: str, secret: str, acl: dict[str, list[str]]) -> None:
        """Add or replace a token (user@realm!id) or a user (user@realm)."""
        self.access.accounts[name] = Account(name, secret, acl)

    # What others do to the cluster

    @_up_to_date
    def migrate(self, vmid: int, target: str) -> str | None:
        """Another administrator's migration. Return its UPID, or None where Proxmox would refuse it."""
        guest = self.world.guests[vmid]
        if guest.node == target or guest.lock or vmid in self.world.moving or not self.world.nodes[guest.node].online:
            return None
        options = {"online": 1, "restart": 1, "with-local-disks": 1}
        return self.start_migration(Migration(vmid, guest.node, target, "other", options), ROOT).upid

    @_up_to_date
    def kill_node(self, name: str) -> None:
        node = self.world.nodes[name]
        if node.online:
            node.online, node.down_since = False, self.world.now
            for move in [move for move in self.world.moving.values() if name in (move.source, move.target)]:
                self.migrator.interrupt(move, "ssh: connection to the other node was lost")
            self.world.changed()

    @_up_to_date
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

    @_up_to_date
    def reboot_node(self, name: str) -> None:
        self.kill_node(name)
        self.at(self.world.timing.reboot, lambda: self.revive_node(name))

    @_up_to_date
    def set_maintenance(self, name: str, on: bool = True) -> None:
        """As `ha-manager crm-command node-maintenance` does: it takes effect in HA's next cycle."""
        self.ha.request_maintenance(name, on)

    @_up_to_date
    def change_node(self, name: str, **changes: Any) -> None:
        update(self.world.nodes[name], changes, f"node {name}")
        complete_node(self.world.nodes[name], self.world.scenario.pve)
        self.world.changed()

    @_up_to_date
    def change_guest(self, vmid: int, **changes: Any) -> None:
        guest = self.world.guests[vmid]
        config = guest.config | changes.pop("config", {})
        update(guest, changes, f"guest {vmid}")
        guest.config = {key: value for key, value in config.items() if value is not None}
        guest.read_volumes()
        if "node" in changes:
            self.referee.moved_by_others.add(vmid)
        self.world.changed()

    @_up_to_date
    def add_guest(self, description: dict[str, Any]) -> None:
        guest = convert("Guest", description, "guest")
        complete_guest(guest)
        guest.started_at = self.world.now
        self.world.guests[guest.vmid] = guest
        self.world.changed()

    @_up_to_date
    def delete_guest(self, vmid: int) -> None:
        if vmid in self.world.moving:
            self.migrator.interrupt(self.world.moving[vmid], "the guest was deleted")
        del self.world.guests[vmid]
        self.world.changed()

    # Looking

    @_up_to_date
    def locations(self) -> dict[int, str]:
        return {vmid: guest.node for vmid, guest in self.world.guests.items()}

    def location(self, vmid: int) -> str:
        return self.locations()[vmid]

    @_up_to_date
    def unsafe_acts(self) -> list[UnsafeAct]:
        return self.referee.acts()

    @_up_to_date
    def report(self) -> dict[str, Any]:
        world, loads = self.world, self.world.loads()
        return {
            "requests": len(self.requests),
            "writes": len(self.writes),
            "unsafe": [f"{act.kind}: {act.text}" for act in self.unsafe_acts()],
            "migrations": [
                {"vmid": move.vmid, "source": move.source, "target": move.target, "by": move.by}
                | {"status": (move.task and move.task.status) or "running"}
                for move in world.migrations
            ],
            "nodes": {
                name: {"online": node.online, "maintenance": node.maintenance}
                | {"memory_percent": round(100 * loads[name][0] / node.memory, 1)}
                | {"guests": sorted(guest.vmid for guest in world.guests_on(name))}
                for name, node in world.nodes.items()
            },
        }

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.writes]

    @property
    @_up_to_date
    def migrations(self) -> list[Migration]:
        return list(self.world.migrations)
