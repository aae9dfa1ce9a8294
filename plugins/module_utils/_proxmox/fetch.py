"""Reads in parallel, a bounded number at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from .api import Api, Refused, Unreachable

PARALLEL_REQUESTS = 8
NO_SUCH_CALL = 501

T = TypeVar("T")
R = TypeVar("R")


class Fetcher:
    def __init__(self, api: Api, parallel: int = PARALLEL_REQUESTS) -> None:
        self.get = api.get
        # Why each node that failed to answer did so.
        self.silent_nodes: dict[str, str] = {}
        self._pool = ThreadPoolExecutor(parallel)

    def start(self, path: str, **params: Any) -> Future[Any]:
        return self._pool.submit(self.get, path, **params)

    def ask_node(self, node: str, path: str, **params: Any) -> Future[Any]:
        """A read that the node itself answers. The result is None where it does not."""
        return self._pool.submit(self._ask_node, node, path, params)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _ask_node(self, node: str, path: str, params: dict[str, Any]) -> Any:
        if node in self.silent_nodes:
            return None
        try:
            return self.get(f"/nodes/{node}/{path}", **params)
        except Unreachable as error:
            # Without a status, it is the API host that failed.
            if not error.status:
                raise
            self.silent_nodes[node] = error.reason
            return None


def in_parallel(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        replies = [pool.submit(read, item) for item in items]
        return [reply.result() for reply in replies]
    finally:
        pool.shutdown(cancel_futures=True)


def unless_refused(reply: Future[Any], *statuses: int) -> Any:
    """The reply's data, or None where Proxmox refused with one of these statuses."""
    try:
        return reply.result()
    except Refused as error:
        if error.status not in statuses:
            raise
        return None
