"""Keep a reading of the cluster up to date, without asking every node each time."""

from __future__ import annotations

from collections.abc import Callable, Collection

from .._model.cluster import Cluster
from .._proxmox.api import Api, Unreachable
from .._proxmox.reader import refresh
from .._proxmox.tasks import open_migrations
from .agenda import Job

# Seconds after a move for which its nodes' figures may be out of step.
SETTLING = 30


class Watch:
    def __init__(self, api: Api, cluster: Cluster, clock: Callable[[], float]) -> None:
        self.cluster = cluster
        self._api, self._clock = api, clock
        self._changed: dict[str, float] = {}
        self._silent_since: dict[str, float] = {}
        self._tasks_seen: set[str] = set()

    def note_change(self, job: Job) -> None:
        self._changed.update(dict.fromkeys((job.move.source, job.move.target), self._clock()))

    def unsettled_nodes(self) -> set[str]:
        return {name for name, moment in self._changed.items() if self._clock() - moment < SETTLING}

    def overtaken(self, counted: Collection[int]) -> bool:
        """Whether another guest than those `counted` has set out since the last reading. Each task says so once."""
        tasks = open_migrations(self._api)
        new = {tasks[upid] for upid in tasks.keys() - self._tasks_seen}
        self._tasks_seen.update(tasks)
        return not new.issubset(counted)

    def read(self, jobs: Collection[Job], vmids: Collection[int] = ()) -> None:
        """Afterwards the jobs' guests and nodes are as they are at this moment."""
        ends = {name for job in jobs for name in (job.move.source, job.move.target)}
        asked = {*vmids, *(job.move.vmid for job in jobs)}
        cluster = refresh(self._api, self.cluster, asked, ends, self._clock, self.unsettled_nodes())
        now = self._clock()
        silences = {note.split()[1].rstrip(","): note for note in cluster.unchecked if note.startswith("node ")}
        self._silent_since = {name: self._silent_since.get(name, now) for name in silences}
        for name, since in self._silent_since.items():
            # A member that misses a request or two is not yet offline.
            if now - since < SETTLING:
                raise Unreachable(f"Waiting for {silences[name]}.")
        self.cluster = cluster
