"""The qmigrate and vzmigrate tasks."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

from ...module_utils._sizes import KIB, format_size
from . import obstacles
from .activity import Migration, Task
from .guest import Guest
from .referee import Referee
from .timeline import Process, Transfer
from .world import World

ABORTED = "migration aborted"
PROBLEMS = "migration problems"
FAILURE_KINDS = ("aborted", "midway", "problems", "stopped", "warning", "hang")
# The share of a replicated disk that has changed since its last replication.
_REPLICATION_DELTA = 0.02
_SSH = "/usr/bin/ssh -e none -o 'BatchMode=yes'"


@dataclass
class Failure:
    cause: str = ""
    how: str = ""


class Migrator:
    def __init__(self, world: World, referee: Referee) -> None:
        self.world = world
        self.referee = referee
        # Injected failures, by VMID. None stands for any guest.
        self.failures: dict[int | None, list[Failure]] = {}

    def start(self, move: Migration, user: str) -> Task:
        world, guest = self.world, self.world.guests[move.vmid]
        task = world.start_task(move.source, guest.task_type, guest.vmid, user)
        rival = world.moving.get(move.vmid)
        if guest.lock or (rival and rival.task):
            taken = f"can't lock file '/var/lock/pve-manager/pve-migrate-{guest.vmid}' - got timeout"
            world.end_task(task, f"{guest.sid[:2].upper()} is locked ({guest.lock})" if guest.lock else taken)
            if world.moving.get(move.vmid) is move:
                del world.moving[move.vmid]
            return task
        move.task, move.started_at, move.running = task, world.now, guest.running
        world.moving[move.vmid] = move
        world.migrations.append(move)
        move.process = self._migrate(guest, move, task)
        world.timeline.run(move.process)
        return task

    def interrupt(self, move: Migration, cause: str) -> None:
        world, guest = self.world, self.world.guests[move.vmid]
        if move.process:
            world.timeline.cancel(move.process)
        if world.nodes[guest.node].online:
            self._start_again(guest, move)
        if move.task and not world.nodes[move.source].online:
            # The worker died with its node, so nothing unlocks the guest or closes the log.
            del world.moving[move.vmid]
            move.ended_at = move.task.ended_at = world.now
            move.task.status = "unexpected status"
        else:
            self._finish(move, cause, PROBLEMS if move.arrived or move.transfer else ABORTED)

    def _migrate(self, guest: Guest, move: Migration, task: Task) -> Process:
        world, timing = self.world, self.world.timing
        queue = self.failures.get(guest.vmid) or self.failures.get(None)
        failure = queue.pop(0) if queue else Failure()
        # A running container is locked, and its target is logged, only once it has shut down.
        if guest.type == "qemu" or not move.running:
            self._depart(guest, move, task)
        refusal = next(obstacles.before_copying(world, guest, move), "")
        unfit = next(obstacles.when_starting(world, guest, move), "") if move.running else ""
        self.referee.judge_fit(move, refusal or unfit)
        yield math.inf if failure.how == "hang" else timing.migration_setup
        if refusal or failure.how == "aborted":
            self._finish(move, refusal or failure.cause, ABORTED)
        elif unfit and guest.type == "qemu":
            world.log(task, f"[{move.target}] {unfit}")
            self._finish(move, "online migrate failure - remote command failed with exit code 255", PROBLEMS)
        else:
            yield from self._copy(guest, move, task)
            if failure.how == "midway":
                self._start_again(guest, move)
                self._finish(move, failure.cause, PROBLEMS if move.transfer else ABORTED)
            else:
                yield from self._hand_over(guest, move, task, Failure(unfit, "stopped") if unfit else failure)

    def _depart(self, guest: Guest, move: Migration, task: Task) -> None:
        self.world.log_departure(task, guest, move.target)
        guest.lock = "migrate"

    def _start_again(self, guest: Guest, move: Migration) -> None:
        """HA's own task leaves a container stopped, for a later cycle to start."""
        if move.running and not guest.running and not move.ha:
            guest.status, guest.started_at = "running", self.world.now

    def _hand_over(self, guest: Guest, move: Migration, task: Task, failure: Failure) -> Process:
        world, cause = self.world, failure.cause
        self._arrive(guest, move)
        if guest.type == "lxc" and move.running and not move.ha:
            guest.lock = ""
            world.log(task, "start container on target node")
            command = f"{_SSH} root@{world.address(move.target)} pct start {guest.vmid}"
            world.log(task, f"# {command}")
            yield world.timing.container_restart / 2
            self._start_again(guest, move)
            if failure.how == "stopped":
                world.log(task, cause)
                cause = f"command '{command}' failed: exit code 255"
        if failure.how == "stopped":
            guest.status = "stopped"
        yield world.timing.migration_cleanup
        self._finish(move, cause, {"": "OK", "warning": "WARNINGS: 1"}.get(failure.how, PROBLEMS))

    def _copy(self, guest: Guest, move: Migration, task: Task) -> Process:
        world = self.world
        limit = move.params.get("bwlimit", 0) * KIB or math.inf
        if guest.type == "lxc" and move.running:
            world.log(task, f"shutdown CT {guest.vmid}")
            guest.status = "stopped"
            if move.ha:
                guest.resource.relocating = True
            self.referee.judge_downtime(move)
            world.changed()
            yield world.timing.container_restart * 0.3
            self._depart(guest, move, task)
            yield world.timing.container_restart * 0.2
        for volume in obstacles.local_volumes(world, guest):
            world.log(task, f"found local disk '{volume.volid}' (attached)")
            size = volume.size * (_REPLICATION_DELTA if guest.replicated(volume, move.target) else 1)
            yield Transfer(move.source, move.target, size, size, limit)
        if guest.type == "qemu" and move.running:
            world.log(task, f"starting VM {guest.vmid} on remote node '{move.target}'")
            world.log(task, f"starting online/live migration on unix:/run/qemu-server/{guest.vmid}.migrate")
            move.transfer = Transfer(move.source, move.target, guest.holds, guest.holds, limit)
            began = world.now
            world.changed()
            yield move.transfer
            seconds = (world.now - began) * world.timeline.speed
            # A real log has a line for each second, so its end is often past the first page.
            for second in range(1, min(int(seconds), 600) + 1):
                done, total = format_size(guest.holds * second / seconds), format_size(guest.memory)
                rate = format_size(guest.holds / seconds)
                world.log(task, f"migration active, transferred {done} of {total} VM-state, {rate}/s")
            world.log(task, "migration status: completed")

    def _arrive(self, guest: Guest, move: Migration) -> None:
        for volume in obstacles.local_volumes(self.world, guest):
            storage = obstacles.target_storage(move, volume.storage)
            guest.config[volume.key] = guest.config[volume.key].replace(f"{volume.storage}:", f"{storage}:", 1)
        guest.read_volumes()
        guest.replicas = [move.source if node == move.target else node for node in guest.replicas]
        guest.node, guest.started_at, move.arrived = move.target, self.world.now, True
        self.referee.judge_arrival(move)
        self.world.changed()

    def _finish(self, move: Migration, cause: str, status: str) -> None:
        world, task = self.world, move.task
        del world.moving[move.vmid]
        move.ended_at = world.now
        if task:
            world.guests[move.vmid].lock = ""
            seconds = (world.now - task.started_at) * world.timeline.speed
            duration = f"(duration {time.strftime('%H:%M:%S', time.gmtime(seconds))})"
            if status == ABORTED:
                world.log(task, f"ERROR: {cause}")
                world.log(task, "aborting phase 1 - cleanup resources")
                world.log(task, f"ERROR: migration aborted {duration}: {cause}")
            elif status == PROBLEMS:
                world.log(task, f"ERROR: {cause}")
                if not move.arrived:
                    world.log(task, "aborting phase 2 - cleanup resources")
                world.log(task, f"ERROR: migration finished with problems {duration}")
            else:
                task.log.extend([f"WARN: {cause}"] if cause else [])
                world.log(task, f"migration finished successfully {duration}")
            world.end_task(task, status)
        world.changed()
