"""What every step of a drain, a restore or rolling maintenance works with."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._errors import EvenkeelError
from .._executor.progress import Progress
from .._executor.session import Session
from .._executor.wording import format_seconds
from .._holds.record import HoldError
from .._model.cluster import Cluster, Guest
from .._model.plan import Plan
from .._model.policy import Policy
from .._model.resources import cluster_from_resources
from .._planner.constraints.layout import name_some
from .._proxmox.api import Api, ApiError
from .._proxmox.history import History
from .._proxmox.reader import read_cluster, refresh
from .ledger import Ledger

Result = dict[str, Any]
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0


@dataclass
class Turn:
    """One node's part in rolling maintenance."""

    node: str
    # False where an earlier run got as far as finishing the user's tasks.
    work: bool


@dataclass
class Context:
    """What the first steps found out. The role hands it from task to task."""

    started: float
    simulated: bool
    to_drain: list[str] = field(default_factory=list)
    to_restore: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    # The inventory host of each node that has one. Only in a rehearsal is it not proven to be that node.
    hosts: dict[str, str] = field(default_factory=dict)
    # Why each other node has none.
    no_host: dict[str, str] = field(default_factory=dict)
    # Whether the hosts may be contacted, and the user's tasks run.
    hands_on: bool = True


@dataclass
class Job:
    # The role that it works for: drain, restore, rolling_maintenance or heal.
    role: str
    options: Mapping[str, Any]
    policy: Policy
    session: Session
    show: Callable[[Plan], None]
    approved: Plan | None = None

    def __post_init__(self) -> None:
        self.api: Api = self.session.api
        self.say, self.check_mode = self.session.say, self.session.check_mode
        self.ledger = Ledger(self.api, self.check_mode)

    def read(self) -> Cluster:
        return read_cluster(self.api, History("auto", self.policy.cpu_ceiling), clock=self.session.clock)

    def outline(self) -> Cluster:
        return cluster_from_resources(self.api.get("/cluster/resources"))

    def look(self, nodes: Collection[str], closely: bool = False) -> Cluster:
        """Places, HA and the holds of `nodes`. `closely` asks their guests too, whose listed status may be old."""
        outline = self.outline()
        vmids = {guest.vmid for guest in outline.guests if closely and guest.node in nodes}
        return refresh(self.api, outline, vmids, nodes, self.session.clock)

    def wait(self, problems: Callable[[], list[str]], what: str, timeout: float, steady: float = 0) -> None:
        """Until there have been no problems for `steady` seconds. A cluster that does not answer is one."""
        clock = self.session.clock
        started, well_since, pause = clock(), math.inf, _FIRST_PAUSE
        progress = Progress(0, clock, self.say)
        while True:
            found, now = _asked(problems), clock()
            well_since = math.inf if found else min(well_since, now)
            if now - well_since >= steady:
                return
            if found and now - started >= timeout:
                waited = f" after {format_seconds(now - started)}" * bool(timeout)
                raise EvenkeelError(f"{what}{waited}: {name_some(found, 8, '; ')}.", problems=found)
            if found:
                progress.waiting(f"Waiting: {name_some(found, 4, '; ')}.")
            self.session.sleep(pause)
            pause = min(_LONGEST_PAUSE, pause * 1.5)

    def let_ha_move(self, nodes: Collection[str], awaited: Callable[[Cluster], list[Guest]]) -> None:
        """Wait for the moves that HA makes by itself, for as long as it gets on with them."""
        clock, settings = self.session.clock, self.session.settings
        progress, fewest, active_at, gained_at = Progress(0, clock, self.say), math.inf, clock(), clock()
        while guests := awaited(self.look(nodes)):
            now = clock()
            if len(guests) < fewest:
                fewest, gained_at, active_at = len(guests), now, now
            if any(guest.migrating_to is not None for guest in guests):
                active_at = now
            too_long = now > min(gained_at + settings.move_timeout, settings.deadline or math.inf)
            if too_long or now - active_at > settings.ha_timeout:
                return
            progress.waiting(f"Waiting for HA to move {name_some([guest.label for guest in guests])}.")
            self.session.sleep(1)


def _asked(problems: Callable[[], list[str]]) -> list[str]:
    try:
        return problems()
    except (ApiError, HoldError) as error:
        if getattr(error, "status", 0) in (401, 403):
            raise
        return [str(error).rstrip(".")]
