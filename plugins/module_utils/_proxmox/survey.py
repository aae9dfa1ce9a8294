"""Replies that fit together, from a cluster that keeps changing while it is read."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from .fetch import Fetcher, unless_refused
from .members import presence

_ATTEMPTS = 3
# The status of "Configuration file does not exist", and of a guest that stops while it is asked.
_GONE = 500

Row = dict[str, Any]


@dataclass
class Survey:
    """The replies of /cluster/status, /cluster/resources and /cluster/tasks, and of single nodes and guests."""

    members: list[Row]
    rows: list[Row]
    tasks: list[Row] = field(default_factory=list)
    statuses: dict[str, Row] = field(default_factory=dict)
    configs: dict[int, Row] = field(default_factory=dict)

    @property
    def online(self) -> list[str]:
        """The statistics of a dead node linger for minutes. Its membership ends at once."""
        dead = {name for name, present in presence(self.members).items() if not present}
        nodes = (row["node"] for row in self.rows if row.get("type") == "node" and row.get("status") == "online")
        return sorted(set(nodes) - dead)

    @property
    def guests(self) -> dict[int, Row]:
        return {int(row["vmid"]): row for row in self.rows if row.get("type") in ("qemu", "lxc")}

    def places(self) -> dict[int, str]:
        return {vmid: row["node"] for vmid, row in self.guests.items()}


def take_survey(fetch: Fetcher, nodes: Collection[str] | None, needs_config: Callable[[int], bool]) -> Survey:
    """Read until no guest has moved, come or gone meanwhile. `nodes` are those to ask; None is all."""
    members, rows = fetch.start("/cluster/status"), fetch.start("/cluster/resources")
    survey = Survey(members.result(), rows.result())
    for _ in range(_ATTEMPTS):
        places = survey.places()
        _read_configs(fetch, survey, needs_config)
        tasks = fetch.start("/cluster/tasks")
        asked = {name: fetch.ask_node(name, "status") for name in survey.online if nodes is None or name in nodes}
        survey.statuses = {name: status for name, reply in asked.items() if (status := reply.result())}
        survey.tasks = tasks.result()
        survey.rows = fetch.get("/cluster/resources")
        if survey.places() == places:
            break
    # For a guest that came during the last round, or went away and came back.
    _read_configs(fetch, survey, needs_config)
    return survey


def _read_configs(fetch: Fetcher, survey: Survey, needs_config: Callable[[int], bool]) -> None:
    online = set(survey.online)
    replies = {
        vmid: fetch.ask_node(row["node"], f"{row['type']}/{vmid}/config", current=1)
        for vmid, row in survey.guests.items()
        if vmid not in survey.configs and row["node"] in online and needs_config(vmid)
    }
    for vmid, reply in replies.items():
        if (config := unless_refused(reply, _GONE)) is not None:
            survey.configs[vmid] = config


def update_guest_rows(fetch: Fetcher, survey: Survey, vmids: Collection[int]) -> None:
    """Replace the lagging statistics of these guests, and of those that have none yet, with their nodes' word."""
    online = set(survey.online)
    replies = [
        (row, fetch.ask_node(row["node"], f"{row['type']}/{vmid}/status/current"))
        for vmid, row in survey.guests.items()
        if (vmid in vmids or row.get("status") == "unknown") and row["node"] in online
    ]
    for row, reply in replies:
        if live := unless_refused(reply, _GONE):
            # Not its CPU load: each of Proxmox's workers reports 0 when first asked.
            row.update({key: live[key] for key in ("name", "template", "mem", "maxmem", "memhost") if key in live})
            row["status"] = live.get("qmpstatus") or live["status"]
            row.setdefault("maxcpu", live.get("cpus"))
