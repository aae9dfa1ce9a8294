"""Follow one migration until the guest has really arrived, or has not."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from .._model.cluster import Guest
from .._proxmox.api import Api, ApiError
from .._proxmox.migration import Sighting, is_running
from .._proxmox.tasks import HA_REQUEST, exit_status, failure_cause, migration_tasks, succeeded, task_target
from .agenda import FAILED, MOVED, UNFINISHED, Job
from .settings import Settings
from .wording import format_seconds

# How long, in seconds, the API or a node may give no answer, and a guest stay locked after its task.
PATIENCE = 120
# pveproxy gives up on a forwarded request after 30 seconds, and the node may still act on it a little later.
LOST_REQUEST_WAIT = 60
# Seconds between looks at a task: they double from the first, so that a quick move or a refusal is seen soon.
FIRST_POLL, POLL, SLOW_POLL = 0.05, 0.5, 1.5

Sight = Callable[[], Mapping[int, Sighting]]


def time_until(moment: float, now: float) -> float:
    # Less than a millisecond could be lost in the rounding of the clock.
    return moment - now if moment - now > 0.001 else 0.0


class Landing(NamedTuple):
    outcome: str
    detail: str = ""
    # False where the migration may yet happen, so that its room has to stay reserved.
    certain: bool = True


class Flight:
    """Without `job.task`, the migration is looked for among the source's tasks that are not `earlier`."""

    def __init__(
        self, job: Job, guest: Guest, settings: Settings, now: float, earlier: Collection[str] | None = None
    ) -> None:
        self.job, self.guest, self.started = job, guest, now
        self._settings, self._earlier = settings, earlier
        self._pause = FIRST_POLL
        self.next_look = now + FIRST_POLL
        self._silent_since: float | None = None
        self._exit: str | None = None
        self._ended = now
        self._arrived: float | None = None

    def poll(self, api: Api, sight: Sight, now: float) -> Landing | None:
        if time_until(self.next_look, now):
            return None
        self._pause = min(POLL, 2 * self._pause)
        # Only a running task is cheap to ask about. Anything else takes the list of all guests.
        self.next_look = now + (SLOW_POLL if self.job.task is None or self._exit else self._pause)
        try:
            landing = self._observe(api, sight, now)
            self._silent_since = None
        except ApiError as error:
            self._silent_since = self._silent_since or now
            if now - self._silent_since >= PATIENCE:
                return Landing(UNFINISHED, f"no news of it for {format_seconds(PATIENCE)}: {error}", certain=False)
            landing = None
        if not landing and now - self.started > self._settings.move_timeout:
            waited = format_seconds(self._settings.move_timeout)
            return Landing(UNFINISHED, f"it is still under way after {waited} (move_timeout)", certain=False)
        return landing

    def _observe(self, api: Api, sight: Sight, now: float) -> Landing | None:
        job = self.job
        if job.task is None and (refusal := self._find_task(api)):
            return Landing(FAILED, refusal)
        if job.task is None:
            return self._without_task(api, sight().get(self.guest.vmid), now)
        if self._exit is None:
            self._exit, self._ended = exit_status(api, job.task), now
        if self._exit is None:
            return None
        seen = sight().get(self.guest.vmid)
        # The node that answers may hear of the guest's new place a moment after the task's end.
        unsettled = seen and (seen.in_transit or (succeeded(self._exit) and seen.node == job.move.source))
        # A lock that a failed task has left behind stays until someone removes it.
        if unsettled and (succeeded(self._exit) or self.guest.ha) and now - self._ended < PATIENCE:
            return None
        if not succeeded(self._exit):
            return Landing(FAILED, failure_cause(api, job.task, self._exit))
        if (
            seen
            and seen.node not in (job.move.source, job.move.target)
            and task_target(api, job.task) == job.move.target
        ):
            return Landing(MOVED, "someone else has moved it on since")
        if not (seen and seen.settled_on(job.move.target)):
            return Landing(FAILED, f"its task ended well, but it has not settled on {job.move.target}")
        return self._once_up(api, seen, now, "" if self._exit == "OK" else f"its task ended with {self._exit}")

    def _once_up(self, api: Api, seen: Sighting, now: float, detail: str = "") -> Landing | None:
        """HA moves a container stopped, and starts it later. Until then it is down, and its memory looks free."""
        if self.guest.type != "lxc" or not seen.ha_started or is_running(api, self.guest, seen.node):
            return Landing(MOVED, detail)
        self._arrived = self._arrived or now
        if now - self._arrived <= self._settings.ha_timeout:
            return None
        return Landing(FAILED, f"HA did not start it within {format_seconds(self._settings.ha_timeout)} (ha_timeout)")

    def _find_task(self, api: Api) -> str | None:
        """Return the cause, if HA turned the request down."""
        tasks = migration_tasks(api, self.job.move.source, self.guest.vmid)
        if self._earlier is None:
            ended = {task.upid for task in tasks if task.exit is not None}
            if tasks and tasks[-1].type != HA_REQUEST and self.guest.node == self.job.move.target:
                # It has arrived and not yet settled, so the task that brought it may have ended already.
                ended.discard(tasks[-1].upid)
            self._earlier = ended
        new = [task for task in tasks if task.upid not in self._earlier]
        if real := [task for task in new if task.type != HA_REQUEST]:
            # Of two that were sent at once, the later one fails on the lock.
            self.job.task = min(real, key=lambda task: task.exit is not None and not succeeded(task.exit)).upid
        elif new and all(task.exit is not None and not succeeded(task.exit) for task in new):
            self.job.task = new[-1].upid
            return failure_cause(api, new[-1].upid, new[-1].exit or "")
        return None

    def _without_task(self, api: Api, seen: Sighting | None, now: float) -> Landing | None:
        move, waited = self.job.move, now - self.started
        if seen and seen.settled_on(move.target):
            return self._once_up(api, seen, now)
        if seen is None or seen.node not in (move.source, move.target):
            return Landing(FAILED, "it was deleted or moved by someone else")
        if self.guest.ha:
            # HA runs only a few migrations on a node at once, so one that it has taken up may have a long wait.
            if not seen.in_transit and waited > self._settings.ha_timeout:
                limit = format_seconds(self._settings.ha_timeout)
                return Landing(FAILED, f"HA did not act on the request within {limit} (ha_timeout)", certain=False)
        elif waited > LOST_REQUEST_WAIT:
            cause = "it is locked (migrate)" if seen.in_transit else "the reply to its request was lost"
            return Landing(FAILED, f"{cause}, and no task is migrating it", certain=False)
        return None
