"""Processes, systemd units and the clock."""

from __future__ import annotations

import re

from .. import values
from ..patterns import Pattern
from .files import user_id
from .kind import expect, kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..host import Host

# The kernel's estimate of the clock's error stops growing here, and timedatectl then says "not synchronized".
_UNSYNCHRONISED = 16.0


def _program(value: object) -> Pattern:
    pattern = Pattern(value)
    if pattern.negated:
        raise ValueError("it cannot be negated; for a process that must not run, set max: 0")
    return pattern


@kind(
    one_of=("program", "command_line"),
    named_by=("program", "command_line"),
    program=_program,
    command_line=values.regex,
    user=values.word,
    min=values.whole(),
    max=values.whole(),
)
def process(
    host: Host,
    program: Pattern | None = None,
    command_line: re.Pattern[str] | None = None,
    user: str | None = None,
    min: int | None = None,
    max: int | None = None,
) -> str:
    least = int(max != 0) if min is None else min
    uid = None if user is None else user_id(user)
    whose = "" if user is None else f" as {user}"
    count = 0
    for pid in _named(host, program) if program else host.pids:
        if (not command_line or command_line.search(_command_line(host, pid))) and _runs_as(host, pid, uid):
            count += 1
            if max is None and count >= least:
                return f"running{whose}, pid {pid}"
            expect(max is None or count <= max, f"more than {max} running{whose}, among them pid {pid}")
    expect(count >= least, f"{count} running{whose}, fewer than {least}" if count else f"not running{whose}")
    return f"{count} running{whose}"


def _named(host: Host, program: Pattern) -> Iterator[str]:
    """Command lines come last: they cost more, and reading one hangs if its process is stuck on a dead mount."""
    others = []
    for pid, name in host.process_names():
        if program.matches(name):
            yield pid
        else:
            others.append(pid)
    for pid in others:
        # A title such as "sshd: /usr/sbin/sshd -D [listener]" starts with the program too.
        first = _command_line(host, pid).partition(" ")[0]
        if first and program.matches(first, first.rpartition("/")[2].removesuffix(":")):
            yield pid


def _command_line(host: Host, pid: str) -> str:
    return host.read_or(f"/proc/{pid}/cmdline").replace("\0", " ").strip()


def _runs_as(host: Host, pid: str, uid: int | None) -> bool:
    status = host.read_or(f"/proc/{pid}/status")
    if not status or "\nState:\tZ" in status:
        return False
    return uid in (None, int(status.partition("\nUid:")[2].split(None, 2)[1]))


def _unit_name(value: object) -> str:
    if not re.fullmatch(r"[\w:.\\@-]+", values.word(value), re.ASCII):
        raise ValueError(f"{values.shown(value)} is not the name of one systemd unit")
    return values.word(value)


@kind(required=("unit",), unit=_unit_name, state=values.choice("active", "inactive"))
def systemd(host: Host, unit: str, state: str = "active") -> str:
    seen = host.unit_states[unit]
    expect(seen in (("active", "reloading", "refreshing") if state == "active" else ("inactive", "failed")), seen)
    return seen


@kind(max_error=values.duration)
def time_sync(host: Host, max_error: float = _UNSYNCHRONISED) -> str:
    error = clock_error()
    expect(error < _UNSYNCHRONISED, "the clock is not synchronised")
    seen = f"the clock is within {error * 1000:.0f} ms"
    expect(error < max_error, f"{seen}; the limit is {max_error * 1000:g} ms")
    return seen


def clock_error() -> float:
    """The largest error, in seconds, that the time daemon has told the kernel of."""
    import ctypes

    # struct timex, all zero, so it only reads. Its fourth word is maxerror, in microseconds.
    timex = (ctypes.c_long * 64)()
    expect(ctypes.CDLL(None).adjtimex(timex) >= 0, "the kernel does not report the clock's state")
    return float(timex[3]) / 1e6
