"""Holds in the notes of Proxmox nodes, written on condition of the digest that was read."""

from __future__ import annotations

import json
import os

from .._errors import EvenkeelError
from .notes import read_markers, with_marker
from .platform import Deadline, Platform, candidate_names, run_tool
from .record import Conflict, Hold, HoldError, NodeState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Api(Protocol):
        def get(self, path: str, /, **params: Any) -> Any: ...

        def put(self, path: str, /, **params: Any) -> Any: ...


# A node without settings has no digest. Sending that of an empty file makes the write fail if it has got one since.
_EMPTY_DIGEST = "da39a3ee5e6b4b0d3255bfef95601890afd80709"
# Proxmox takes requests of 64 KiB, so this bounds the notes once they are URL-encoded.
MAX_NOTES = 63 * 1024
MAX_DATA = 4096
_READERS = 8


class Pvesh:
    """The API as root reaches it on a node."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def get(self, path: str, /, **params: Any) -> Any:
        try:
            return json.loads(self._run("get", path, {**params, "output-format": "json"}))
        except ValueError:
            raise HoldError(f"pvesh get {path} did not print JSON.") from None

    def put(self, path: str, /, **params: Any) -> None:
        self._run("set", path, params)

    def _run(self, verb: str, path: str, params: dict[str, Any]) -> str:
        options = [word for name, value in params.items() for word in (f"--{name}", value)]
        # pvesh decodes its arguments by the locale, and would garble the user's own notes in any other.
        done = run_tool(["pvesh", verb, path, *options], self._deadline, {**os.environ, "LC_ALL": "C.UTF-8"})
        if done.status:
            raise HoldError(f"pvesh {verb} {path} failed: {' '.join(done.errors.split())[:500]}")
        return done.output


class Proxmox(Platform):
    name = "proxmox"

    def __init__(self, deadline: Deadline, api: Api) -> None:
        self.deadline = deadline
        self._api = api
        self._online: dict[str, bool] = {}

    def read(self, node: str | None) -> NodeState:
        if node is None and isinstance(self._api, Pvesh):
            # Proxmox names a node after its host, so a second start of Perl is saved.
            node = os.uname().nodename.partition(".")[0]
            self._online[node] = True
        name = node if node in self._online else self._find(node)
        if not self._online[name]:
            raise HoldError(f"Node {name} is offline, and Proxmox gives a node's notes only while it is online.")
        return self._read(name)

    def survey(self) -> tuple[list[NodeState], list[str]]:
        from concurrent.futures import ThreadPoolExecutor

        self._list_nodes()
        with ThreadPoolExecutor(_READERS) as pool:
            states = list(pool.map(self._read, [name for name, online in self._online.items() if online]))
        return states, [name for name, online in self._online.items() if not online]

    def storable(self, state: NodeState, owner: str, record: Hold | None) -> Hold | None:
        if record and record != state.records.get(owner):
            from urllib.parse import quote_plus

            if len(json.dumps(record.data)) > MAX_DATA:
                raise HoldError(f"data: a hold carries at most {MAX_DATA} bytes of it.")
            size = len(quote_plus(with_marker(state.raw.get("description", ""), owner, record)))
            if size > MAX_NOTES:
                raise HoldError(
                    f"With this hold and its {len(record.guests)} guests, the notes of node {state.name} would take "
                    f"{size} bytes to send, and Proxmox takes {MAX_NOTES}. Shorten the notes."
                )
        return record

    def write(self, state: NodeState, owner: str, record: Hold | None) -> None:
        notes = with_marker(state.raw.get("description", ""), owner, record)
        change = {"description": notes} if notes else {"delete": "description"}
        self.deadline.left()
        try:
            self._api.put(f"/nodes/{state.name}/config", digest=state.raw.get("digest", _EMPTY_DIGEST), **change)
        except EvenkeelError as error:
            # Where only the reply was lost, the next read finds that there is nothing left to write.
            if "modified configuration" in str(error) or self._read(state.name).raw != state.raw:
                raise Conflict(str(error)) from error
            raise HoldError(f"Cannot write the notes of node {state.name}. {error}") from error

    def _find(self, node: str | None) -> str:
        wanted = candidate_names(node)
        self._list_nodes()
        known = {**{name.lower(): name for name in self._online}, **{name: name for name in self._online}}
        for name in wanted:
            if name in known:
                return known[name]
        raise HoldError(f"node: the cluster has no node {wanted[0]!r}. Its nodes are {', '.join(self._online)}.")

    def _list_nodes(self) -> None:
        rows = self._get("/nodes", list)
        if not rows or not all(isinstance(row, dict) and isinstance(row.get("node"), str) for row in rows):
            raise HoldError("Proxmox's list of nodes cannot be read.")
        # A node whose statistics are late reads "unknown", and may still answer.
        self._online = dict(sorted((row["node"], row.get("status") != "offline") for row in rows))

    def _read(self, name: str) -> NodeState:
        config = self._get(f"/nodes/{name}/config", dict)
        description = config.get("description", "")
        if not isinstance(description, str):
            raise HoldError(f"The notes of node {name} cannot be read.")
        return NodeState(name, read_markers(description, name), raw=config)

    def _get(self, path: str, shape: type) -> Any:
        self.deadline.left()
        try:
            reply = self._api.get(path)
        except EvenkeelError as error:
            raise HoldError(str(error)) from error
        if not isinstance(reply, shape):
            raise HoldError(f"Proxmox's reply to GET {path} cannot be read.")
        return reply
