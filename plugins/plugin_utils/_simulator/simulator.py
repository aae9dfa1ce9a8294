"""The API of a simulated cluster behind one call, with the ways to make a request fail."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ...module_utils._errors import EvenkeelError
from .access import Access
from .api import ceph, cluster, control, guests, ha, history, nodes, tasks  # noqa: F401 (they register their endpoints)
from .api.call import Call
from .faults import schedule
from .live_cluster import LiveCluster, up_to_date
from .protocol import LOST, Refusal, Reply, Request, Route, find_route
from .state import Account

_REASONS = {401: "Authentication failed!", 595: "No route to host", 596: "Connection timed out"}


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


class Simulator(LiveCluster):
    # Called with each request to any simulator in this process.
    observers: ClassVar[list[Callable[[Request], None]]] = []

    def __init__(self, description: object, *, virtual: bool = False, speed: float = 1.0, latency: float = 0.0) -> None:
        if not (0 < speed <= 10_000 and 0 <= latency <= 60):
            raise EvenkeelError("simulator: speed must be above 0 and at most 10000, and latency from 0 to 60 seconds.")
        super().__init__(description, virtual, speed)
        self.latency = latency
        self.read_only = False
        self.requests: list[Request] = []
        self.access = Access(self.world)
        self._traps: list[_Trap] = []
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

    @up_to_date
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

    def expire_tickets(self) -> None:
        self.access.tickets.clear()

    def add_token(self, name: str, secret: str, acl: dict[str, list[str]]) -> None:
        """Add or replace a token (user@realm!id) or a user (user@realm)."""
        self.access.accounts[name] = Account(name, secret, acl)

    @up_to_date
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
