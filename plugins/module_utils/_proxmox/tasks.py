"""The tasks that migrate a guest: finding them, and learning how they ended."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .api import Api, ApiError

HA_REQUEST = "hamigrate"
_MIGRATION_TYPES = ("qmigrate", "vzmigrate", HA_REQUEST)
_MOST_CAUSE_CHARACTERS = 400
_TARGET = re.compile(r"migration (?:of|for) (?:VM|CT) \d+ to node '?([\w.-]+)")
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
_SSH = re.compile(r"/usr/bin/ssh .*? root@\S+ ")
# Proxmox's own errors, its refusals of single disks and of HA requests, and what the target node complains of.
_COMPLAINT = re.compile(r"^(TASK )?ERROR:|^can(no|')t |^- resource |^\[[\w.-]+\] ")
_PREAMBLE = re.compile(r"^(TASK )?ERROR: |migration (aborted|problems|finished with problems)( \(duration.*?\))?(: )?")


@dataclass(frozen=True)
class Task:
    upid: str
    type: str
    started: int
    # None while it runs.
    exit: str | None


def succeeded(exit_status: str) -> bool:
    return exit_status == "OK" or exit_status.startswith("WARNINGS")


def migration_tasks(api: Api, node: str, vmid: int) -> list[Task]:
    """The guest's latest migration tasks on one node, running or not, oldest first."""
    tasks = [
        Task(row["upid"], row["type"], int(row["starttime"]), row.get("status", "") if row.get("endtime") else None)
        for row in api.get(f"/nodes/{node}/tasks", vmid=vmid, source="all")
        if row["type"] in _MIGRATION_TYPES
    ]
    # HA's own task may start within the same second as the request for it.
    return sorted(tasks, key=lambda task: (task.started, task.type != HA_REQUEST))


def open_migrations(api: Api) -> dict[str, int]:
    """By UPID, the VMIDs of the whole cluster's running migrations, and of the requests that HA may yet act on."""
    return {
        row["upid"]: int(row["id"])
        for row in api.get("/cluster/tasks")
        if row.get("type") in _MIGRATION_TYPES and str(row.get("id")).isdecimal()
        if row["type"] == HA_REQUEST or not row.get("endtime")
    }


def exit_status(api: Api, upid: str) -> str | None:
    """None while the task runs."""
    status = api.get(f"{_path(upid)}/status")
    return None if status["status"] == "running" else status.get("exitstatus", "unexpected status")


def failure_cause(api: Api, upid: str, exit_text: str) -> str:
    """The exit status of a migration says only "migration aborted". The cause is in its log."""
    try:
        log = api.get(f"{_path(upid)}/log", limit=0)
    except ApiError as error:
        return f"{exit_text} (its log could not be read: {error.reason or error})"
    lines = [_SSH.sub("", _TIMESTAMP.sub("", str(line.get("t", "")))) for line in log]
    # What a container's start on its target prints has no mark. It follows the command, at the end of the log.
    start = next((number for number, line in enumerate(lines) if line.startswith("# pct start")), len(lines))
    complaints = (line for number, line in enumerate(lines) if number > start or _COMPLAINT.search(line))
    causes = dict.fromkeys(_PREAMBLE.sub("", line).strip(" -") for line in complaints)
    cause = "; ".join(filter(None, causes)) or exit_text
    return cause if len(cause) <= _MOST_CAUSE_CHARACTERS else cause[:_MOST_CAUSE_CHARACTERS] + "..."


def task_target(api: Api, upid: str) -> str:
    return target_in(api.get(f"{_path(upid)}/log"))


def target_in(log: list[dict[str, Any]]) -> str:
    """The node that a migration's log says it is going to, or ""."""
    return next((found[1] for line in log if (found := _TARGET.search(str(line.get("t"))))), "")


def _path(upid: str) -> str:
    return f"/nodes/{upid.split(':')[1]}/tasks/{upid}"
