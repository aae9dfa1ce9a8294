"""Send a move's request, once at most."""

from __future__ import annotations

from collections.abc import Callable

from .._model.cluster import Guest
from .._proxmox.api import Api, OutcomeUnknown, Refused
from .._proxmox.migration import request_migration
from .._proxmox.tasks import HA_REQUEST, Task, migration_tasks
from .agenda import Job
from .flight import Flight
from .settings import Settings
from .view import View

JOINED = "it was already under way"


class Rejected(Exception):
    """Proxmox said no to the request, and nothing has changed."""


def launch(api: Api, job: Job, view: View, settings: Settings, now: float, stale: Callable[[], bool]) -> Flight | None:
    """None where the view proves `stale`. Then, as after an ApiError, nothing was sent."""
    guest, source = view.guests[job.move.vmid], job.move.source
    before = migration_tasks(api, source, guest.vmid)
    if _under_way(before, guest, now - settings.ha_timeout):
        job.detail = JOINED
        return Flight(job, guest, settings, now, {task.upid for task in before if task.exit is not None})
    if stale():
        return None
    earlier = {task.upid for task in before}
    try:
        upid = request_migration(api, guest, job.move.target, view.storage_changes(guest), settings.bandwidth_limit)
    except OutcomeUnknown:
        upid = None
    except Refused as error:
        # Another run of the same plan may have been a moment quicker.
        if earlier.issuperset(task.upid for task in migration_tasks(api, source, guest.vmid)):
            raise Rejected(f"Proxmox refused the request: {error.reason}") from None
        upid, job.detail = None, JOINED
    if isinstance(upid, str) and upid.startswith("UPID:") and f":{HA_REQUEST}:" not in upid:
        job.task = upid
    return Flight(job, guest, settings, now, earlier)


def _under_way(tasks: list[Task], guest: Guest, since: float) -> bool:
    """The source's own list is more current than the cluster's, and shows a request that HA has yet to take up."""
    if any(task.exit is None for task in tasks):
        return True
    requested = tasks and tasks[-1].type == HA_REQUEST and tasks[-1].exit == "OK" and tasks[-1].started > since
    # HA may move a stopped guest without a task of its own, which would leave an old request looking unanswered.
    return bool(requested and guest.running)
