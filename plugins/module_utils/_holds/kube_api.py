"""The few calls that holds make to the Kubernetes API."""

from __future__ import annotations

import http.client
import json
import socket
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from .kubeconfig import load_endpoint
from .platform import Deadline
from .record import HoldError

_PAGE = 100
_RETRIES = 5


class KubeError(HoldError):
    """The API server answered with a failure."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class KubeApi:
    def __init__(self, deadline: Deadline, kubeconfig: str | None, context: str | None) -> None:
        self.deadline = deadline
        self._endpoint = load_endpoint(kubeconfig, context, deadline)

    def call(self, method: str, path: str, body: Any = None) -> dict[str, Any]:
        where = f"{method} {path.partition('?')[0]}"
        try:
            status, content, pause = self._exchange(method, path, body)
            # A server that is busy or starting says when to come back. Evictions are paced by their caller.
            for _ in range(0 if method == "POST" else _RETRIES):
                if (status != 429 and status < 500) or not pause.isdecimal() or int(pause) >= self.deadline.left():
                    break
                time.sleep(int(pause))
                status, content, pause = self._exchange(method, path, body)
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            server = f"{self._endpoint.host}:{self._endpoint.port}"
            raise HoldError(f"Kubernetes at {server} gave no answer to {where}: {error}") from error
        try:
            reply = json.loads(content)
        except ValueError:
            reply = None
        if status >= 300:
            reason = _explanation(reply if isinstance(reply, dict) else {})
            raise KubeError(f"Kubernetes refused {where}: {reason} ({status})", status, reason)
        if not isinstance(reply, dict):
            raise HoldError(f"Kubernetes's reply to {where} cannot be read.")
        return reply

    def items(self, path: str, **query: str) -> Iterator[dict[str, Any]]:
        """Every page shows the same moment, and only one is in memory at a time."""
        while True:
            page = self.call("GET", f"{path}?{urlencode({**query, 'limit': _PAGE})}")
            if not isinstance(page.get("items"), list):
                raise HoldError(f"Kubernetes's reply to GET {path} cannot be read.")
            yield from page["items"]
            query["continue"] = page.get("metadata", {}).get("continue")
            if not query["continue"]:
                return

    def _exchange(self, method: str, path: str, body: Any) -> tuple[int, bytes, str]:
        endpoint = self._endpoint
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            "User-Agent": "evenkeel",
            **({"Authorization": f"Bearer {endpoint.token}"} if endpoint.token else {}),
        }
        connection = http.client.HTTPConnection(endpoint.host, endpoint.port)
        try:
            connection.sock = socket.create_connection((endpoint.host, endpoint.port), self.deadline.left())
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if endpoint.tls:
                connection.sock = endpoint.tls.wrap_socket(connection.sock, server_hostname=endpoint.server_name)
            connection.request(method, endpoint.prefix + path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read(), response.getheader("Retry-After", "")
        finally:
            connection.close()


def _explanation(status: dict[str, Any]) -> str:
    """A refused eviction names its disruption budget only among the causes."""
    causes = (status.get("details") or {}).get("causes") or []
    return " ".join([str(status.get("message", "no reason given")), *(cause.get("message", "") for cause in causes)])
