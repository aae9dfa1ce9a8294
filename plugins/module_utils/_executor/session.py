"""The ways to use the executor: run a plan, make one move, or wait for others' migrations."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._errors import EvenkeelError
from .._model.cluster import Cluster
from .._model.plan import Plan
from .._model.policy import Policy
from .._model.resources import cluster_from_resources
from .._proxmox.api import Api, ApiError
from .._proxmox.history import History
from .._proxmox.identity import cluster_identity
from .._proxmox.migration import MayNotMigrate, sight_guests
from .._proxmox.reader import read_cluster, refresh, resume
from .admission import admit, check_age, plan_one_move
from .agenda import in_transit
from .executor import RECHECK, Executor
from .progress import Progress
from .rehearsal import rehearse
from .report import diff_of, empty_result, list_migrations, result_of
from .settings import Settings
from .watch import SETTLING
from .wording import format_seconds

# Seconds for which a snapshot counts as just read.
FRESH = 300
_LAST_LOOKS = 5


@dataclass
class Session:
    api: Api
    settings: Settings
    say: Callable[[str], None]
    check_mode: bool = False
    clock: Callable[[], float] = time.time
    sleep: Callable[[float], None] = time.sleep
    # Set where check mode is the first step of a real run, which must not go on without the right to migrate.
    in_earnest: bool = False

    def run_plan(self, plan: Plan, snapshot: Cluster | None = None) -> dict[str, Any]:
        check_age(plan, self.settings.max_plan_age, self.clock())
        cluster = self._read(plan.policy, snapshot)
        return self._carry_out(admit(plan, cluster), cluster)

    def move_one(self, vmid: int, target: str, policy: Policy, snapshot: Cluster | None = None) -> dict[str, Any]:
        cluster = self._read(policy, snapshot)
        return self._carry_out(plan_one_move(cluster, policy, vmid, target), cluster)

    def settle(self) -> dict[str, Any]:
        """Wait until no migration is under way."""
        started = busy_at = self.clock()
        limit = min(started + self.settings.move_timeout, self.settings.deadline or math.inf)
        progress = Progress(0, self.clock, self.say)
        # Starting from an outline spares reading every guest's configuration.
        cluster = cluster_from_resources(self.api.get("/cluster/resources"))
        while True:
            cluster, now = refresh(self.api, cluster, nodes=(), clock=self.clock), self.clock()
            moving = [guest for guest in cluster.guests if guest.migrating_to is not None]
            busy_at = now if moving else busy_at
            # A guest stays locked for a moment after it has arrived, and for ever after a crash.
            if not moving and (self.check_mode or now - busy_at > SETTLING or not any(map(in_transit, cluster.guests))):
                return {**empty_result(), "msg": "No migration is under way."}
            if self.check_mode:
                return {**empty_result(), "msg": f"Would wait for {list_migrations(moving)}."}
            if moving and now >= limit:
                waited = format_seconds(now - started)
                raise EvenkeelError(f"Still under way after {waited}: {list_migrations(moving)}.", busy=True)
            if moving:
                progress.waiting(f"Waiting for {list_migrations(moving)}.")
            self.sleep(RECHECK)

    def _read(self, policy: Policy, snapshot: Cluster | None) -> Cluster:
        if snapshot and snapshot.identity and self.clock() - (snapshot.taken_at or 0) < FRESH:
            live = cluster_identity(self.api.get("/cluster/status"), self.api.get("/nodes"))
            if live == snapshot.identity:
                return snapshot if self.check_mode else resume(self.api, snapshot, self.clock)
        return read_cluster(self.api, History("auto", policy.cpu_ceiling), clock=self.clock)

    def _carry_out(self, plan: Plan, cluster: Cluster) -> dict[str, Any]:
        if self.check_mode:
            return self._preview(plan, cluster)
        executor = Executor(self.api, plan, cluster, self.settings, self.clock, self.say)
        while (pause := executor.step()) is not None:
            self.sleep(pause)
        places = self._places()
        return {**result_of(executor.agenda, places), "diff": diff_of(executor.agenda, places)}

    def _preview(self, plan: Plan, cluster: Cluster) -> dict[str, Any]:
        agenda, forbidden = rehearse(self.api, plan, cluster, self.settings, self.clock())
        places = {guest.vmid: guest.node for guest in cluster.guests}
        result = {**result_of(agenda, places), "diff": diff_of(agenda, places)}
        if not forbidden:
            return result
        error = MayNotMigrate(forbidden)
        if self.in_earnest:
            raise error
        warning = f"A real run would be refused, and Proxmox's own prechecks were left out. {error}"
        return result | error.details | {"msg": f"{result['msg']} {warning}", "warning": warning}

    def _places(self) -> dict[int, str] | None:
        for _ in range(_LAST_LOOKS):
            try:
                return {vmid: seen.node for vmid, seen in sight_guests(self.api).items()}
            except ApiError:
                self.sleep(RECHECK)
        return None
