"""A child process that runs checks one after another, so that a check which hangs takes only it along."""

from __future__ import annotations

import marshal
import os
import signal
import time

from .._errors import EvenkeelError
from .._holds.record import one_line
from .checks.kind import Failed, Warned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .checks.catalog import Check
    from .host import Host

PASS, WARN, FAIL = "pass", "warn", "fail"


def observe(check: Check, host: Host) -> tuple[str, str]:
    """Run one check in this process. One that cannot find out has failed."""
    try:
        return PASS, check.kind.observe(host, **check.options)
    except Warned as warning:
        return WARN, str(warning)
    except (Failed, EvenkeelError) as failure:
        return FAIL, str(failure)
    except OSError as error:
        return FAIL, f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except Exception as error:
        return FAIL, f"could not be checked: {error!r}"


class Worker:
    def __init__(self, checks: list[Check], host: Host) -> None:
        (its_orders, self._orders), (self.answers, its_answers) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            _serve(checks, host, its_orders, its_answers)
        os.close(its_orders)
        os.close(its_answers)
        self.index = 0
        self.started = self.deadline = 0.0

    def start(self, index: int, timeout: float) -> None:
        self.index, self.started = index, time.monotonic()
        self.deadline = self.started + timeout
        os.write(self._orders, index.to_bytes(4, "big"))

    def answer(self) -> tuple[str, str] | None:
        """None if the worker has died."""
        message = os.read(self.answers, 4096)
        return marshal.loads(message) if message else None

    def dismiss(self) -> None:
        """End an idle worker."""
        self._close()
        os.waitpid(self.pid, 0)

    def kill(self) -> list[str]:
        """Kill the worker and all that it started, and return their identities, since some may not die."""
        family = {str(self.pid)}
        killed: dict[str, str] = {}
        # A second look finds what was started during the first.
        while found := {pid: started for pid, started in _members(family).items() if pid not in killed}:
            for pid, started in found.items():
                killed[pid] = f"{pid}@{started}"
                _kill(int(pid))
        self._close()
        os.waitpid(self.pid, os.WNOHANG)
        return list(killed.values())

    def _close(self) -> None:
        os.close(self._orders)
        os.close(self.answers)


def is_alive(identity: str) -> bool:
    """A process is known by its id and its start time, because ids are reused."""
    pid, _, started = identity.partition("@")
    fields = _stat(pid)
    return bool(fields) and fields[19] == started and fields[0] not in "ZX"


def _members(family: set[str]) -> dict[str, str]:
    """Add to `family` the children and sessions of those in it. Return the start time of each that exists."""
    table = {pid: fields for pid in os.listdir("/proc") if pid.isdigit() and (fields := _stat(pid))}
    while more := {pid for pid, fields in table.items() if fields[1] in family or fields[3] in family} - family:
        family |= more
    return {pid: fields[19] for pid, fields in table.items() if pid in family}


def _stat(pid: str) -> list[str]:
    """From the state onwards: the parent is at 1, the session at 3, and the start time at 19."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
            return stat.read(4096).rpartition(b")")[2].decode().split()
    except OSError:
        return []


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return


def _serve(checks: list[Check], host: Host, orders: int, answers: int) -> NoReturn:
    try:
        os.setsid()
        _keep_only(orders, answers)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        while order := os.read(orders, 4):
            check = checks[int.from_bytes(order, "big")]
            # The parent enforces the deadline. These later ones end a hang if the parent has been killed.
            host.timeout = check.timeout + 1
            signal.setitimer(signal.ITIMER_REAL, check.timeout + 2)
            status, message = observe(check, host)
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.write(answers, marshal.dumps((status, one_line(message[:4000]))))
    finally:
        os._exit(0)


def _keep_only(orders: int, answers: int) -> None:
    """A stuck worker must not keep the run's lock, or the pipe on which Slurm or Ansible waits."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor not in (0, 1, 2, orders, answers):
            os.closerange(descriptor, descriptor + 1)
