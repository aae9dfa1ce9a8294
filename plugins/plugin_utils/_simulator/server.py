"""The simulator over HTTPS, on loopback only.

It reads HTTP itself, because http.server spends more on parsing headers than the simulator does on answering.
"""

from __future__ import annotations

import contextlib
import json
import shlex
import socket
import ssl
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, unquote

from ...module_utils._errors import EvenkeelError
from .access import PASSWORD, TOKEN, TOKEN_SECRET, USER
from .certificate import make_context
from .protocol import LOST, Reply, Request
from .simulator import Simulator

HOST = "127.0.0.1"
_REQUESTS_PER_CONNECTION = 100
_IDLE_SECONDS = 5
_MAX_BYTES = 512 * 1024
_MAX_HEADERS = 64
_SECRETS = ("password", "otp", "tfa-challenge")


def api_options(port: int, *, password: bool = False) -> dict[str, Any]:
    secret = {"api_password": PASSWORD} if password else {"api_token_id": TOKEN, "api_token_secret": TOKEN_SECRET}
    return {"api_host": HOST, "api_port": port, "api_user": USER, **secret}


def environment(options: Mapping[str, Any]) -> dict[str, str]:
    variables = {f"PROXMOX_{name.removeprefix('api_').upper()}": str(value) for name, value in options.items()}
    # With this set, the modules refuse any other address that an inventory or a playbook gives them.
    return variables | {"EVENKEEL_REHEARSAL": "1"}


def answer(
    simulator: Simulator, method: str, url: str, headers: Mapping[str, str], body: str, via: str | None
) -> Reply:
    """`headers` has its names in lower case."""
    path, _, query = url.partition("?")
    if "transfer-encoding" in headers:
        return Reply(501, None, "chunked transfer encoding not supported")
    # Outside the API, so that no fault touches it and it is not counted.
    if path == "/report":
        return Reply(data=simulator.report())
    if not path.startswith("/api2/json/"):
        return Reply(501, None, "no such uri")
    params: dict[str, Any] = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
    if body and "json" in headers.get("content-type", ""):
        try:
            params |= {key: int(value) if isinstance(value, bool) else value for key, value in json.loads(body).items()}
        except (ValueError, AttributeError, RecursionError):
            return Reply(400, None, "malformed JSON")
    elif body:
        params |= parse_qsl(body, keep_blank_values=True)
    # The stand-in commands say which node they run on.
    node = headers.get("x-simulator-node", "")
    return simulator.handle(method, unquote(path), params, headers, node if node in simulator.world.nodes else via)


def encode(reply: Reply) -> bytes:
    body = reply.body()
    return b"" if body is None else json.dumps(body, separators=(",", ":")).encode()


def _logger(path: Path) -> Callable[[Request], None]:
    def write(request: Request) -> None:
        params = {name: "hidden" if name in _SECRETS else value for name, value in request.params.items()}
        with contextlib.suppress(OSError), path.open("a") as file:
            file.write(json.dumps({"version": 1, **vars(request), "params": params}) + "\n")

    try:
        path.open("a").close()
    except OSError as error:
        raise EvenkeelError(f"log: cannot write {path}: {error.strerror}.") from None
    return write


class Server:
    def __init__(self, simulator: Simulator, port: int = 0, log: str | None = None) -> None:
        self.simulator = simulator
        if log:
            simulator.on_request = _logger(Path(log))
        self.last_request = time.monotonic()
        self._folder = tempfile.TemporaryDirectory(prefix="evenkeel-simulator-")
        self.ca_path = Path(self._folder.name, "ca.pem")
        self._context = make_context(self.ca_path)
        self._listeners: list[socket.socket] = []
        self._closed = False
        try:
            self.port = self.listen(port=port)
        except (OSError, OverflowError) as error:
            self._folder.cleanup()
            raise EvenkeelError(f"simulator: cannot listen on port {port}: {error}") from error
        self.options = api_options(self.port) | {"ca_path": str(self.ca_path)}

    def listen(self, node: str | None = None, port: int = 0) -> int:
        """Open a port that one node answers, and that goes dead with it. With no node, any live one answers."""
        listener = socket.create_server((HOST, port), backlog=128)
        self._listeners.append(listener)
        threading.Thread(target=self._accept, args=(listener, node), daemon=True).start()
        return listener.getsockname()[1]

    def commands(self, node: str, folder: Path | None = None) -> Path:
        """Write stand-ins for a node's pvesh and ha-manager, and return their folder."""
        folder = folder or Path(self._folder.name, "nodes", node)
        folder.mkdir(parents=True, exist_ok=True)
        script = Path(__file__).with_name("stand_in.py")
        for program in ("pvesh", "ha-manager"):
            words = [sys.executable, "-IS", script, self.port, self.ca_path, PASSWORD, node, program]
            (folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
            (folder / program).chmod(0o755)
        return folder

    def close(self) -> None:
        self._closed = True
        for listener in self._listeners:
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        self._folder.cleanup()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self, listener: socket.socket, node: str | None) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._converse, args=(listener.accept()[0], node), daemon=True).start()

    def _converse(self, plain: socket.socket, node: str | None) -> None:
        with plain, contextlib.suppress(OSError):
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.settimeout(_IDLE_SECONDS)
            with self._context.wrap_socket(plain, server_side=True) as secure, secure.makefile("rb") as stream:
                for left in reversed(range(_REQUESTS_PER_CONNECTION)):
                    if not self._exchange(secure, stream, node, keep=left > 0):
                        break

    def _exchange(self, connection: ssl.SSLSocket, stream: BinaryIO, node: str | None, keep: bool) -> bool:
        request = _read_request(stream)
        if not request or self._closed:
            return False
        self.last_request = time.monotonic()
        reply = answer(self.simulator, *request, node)
        if reply.status == LOST:
            return False
        if reply.status == 401:
            time.sleep(3 / self.simulator.world.timeline.speed)
        keep = keep and reply.status == 200 and request[2].get("connection", "").lower() != "close"
        body = encode(reply)
        head = (
            f"HTTP/1.1 {reply.status} {' '.join(reply.reason.split())}\r\nServer: pve-api-daemon/3.0\r\n"
            f"Date: {time.strftime('%a, %d %b %Y %H:%M:%S GMT', time.gmtime(self.simulator.now()))}\r\n"
            f"Content-Type: application/json;charset=UTF-8\r\nContent-Length: {len(body)}\r\n"
            f"Connection: {'Keep-Alive' if keep else 'close'}\r\n\r\n"
        )
        connection.sendall(head.encode() + body)
        return keep


def _read_request(stream: BinaryIO) -> tuple[str, str, dict[str, str], str] | None:
    words = stream.readline(_MAX_BYTES).decode("latin-1").split()
    if len(words) != 3:
        return None
    headers = {}
    for _ in range(_MAX_HEADERS):
        name, colon, value = stream.readline(_MAX_BYTES).decode("latin-1").partition(":")
        if not colon:
            break
        headers[name.lower()] = value.strip()
    length = headers.get("content-length", "0")
    if not length.isdecimal() or len(length) > 9 or int(length) > _MAX_BYTES:
        return None
    return words[0], words[1], headers, stream.read(int(length)).decode(errors="replace")
