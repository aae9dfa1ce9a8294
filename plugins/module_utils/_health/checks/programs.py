"""Any command, a Nagios plugin, or the site's NHC."""

from __future__ import annotations

import os
import re

from ..._process import stream_program
from .. import values
from .kind import Warned, expect, kind
from .lines import LineSearch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..host import Host
    from .lines import Regexes

_KEPT = 4096
# These keep NHC from marking the node, and from reporting an earlier run's result.
NHC_SETTINGS = {"MARK_OFFLINE": "0", "OFFLINE_NODE": "true", "ONLINE_NODE": "true", "DETACHED_MODE": "0"}


def _argv(value: object) -> list[str]:
    if isinstance(value, str):
        import shlex

        value = shlex.split(values.text(value))
        for operator in {"|", "||", "&&", ";", ">", ">>", "<", "2>&1"}.intersection(value):
            raise ValueError(f"{operator} needs a shell; write [sh, -c, 'the command']")
    argv = values.each(values.text)(value)
    if not argv or not argv[0]:
        raise ValueError("it names no program")
    return argv


class _Run:
    """A finished program, with the start and the end of what it printed."""

    def __init__(
        self, host: Host, argv: list[str], env: dict[str, str] | None, search: LineSearch | None = None
    ) -> None:
        if env and "PATH" in env:
            from shutil import which

            argv = [which(argv[0], path=env["PATH"]) or argv[0], *argv[1:]]
        self._search = search
        self._start = self._end = self._errors = b""
        self.status = stream_program(
            argv, host.timeout, self._on_output, self._on_errors, {**os.environ, **(env or {})}
        )

    def _on_output(self, chunk: bytes) -> None:
        self._start += chunk[: _KEPT - len(self._start)]
        self._end = (self._end + chunk)[-_KEPT:]
        if self._search:
            self._search.feed(chunk)

    def _on_errors(self, chunk: bytes) -> None:
        self._errors = (self._errors + chunk)[-_KEPT:]

    def first_line(self) -> str:
        return self._start.decode(errors="replace").strip().partition("\n")[0]

    def ending(self) -> str:
        ending = f"killed by signal {-self.status}" if self.status < 0 else f"exit status {self.status}"
        said = (self._errors.strip() or self._end.strip()).decode(errors="replace")
        return f"{ending}: {' '.join(said.splitlines()[-3:])}" if said else ending


@kind(
    required=("command",),
    command=_argv,
    environment=values.environment,
    status=values.each(values.whole(0, 255), commas=True),
    match=values.each(values.regex),
    reject=values.each(values.regex),
)
def command(
    host: Host,
    command: list[str],
    environment: dict[str, str] | None = None,
    status: Sequence[int] = (0,),
    match: Regexes = (),
    reject: Regexes = (),
) -> str:
    search = LineSearch(match, reject)
    run = _Run(host, command, environment, search)
    expect(run.status in status, run.ending())
    search.conclude("the output")
    return f"exit status {run.status}"


@kind(required=("command",), command=_argv, environment=values.environment)
def nagios(host: Host, command: list[str], environment: dict[str, str] | None = None) -> str:
    run = _Run(host, command, environment)
    said = run.first_line().partition("|")[0].strip() or run.ending()
    if run.status == 1:
        raise Warned(said)
    expect(run.status == 0, said)
    return said


def marking_setting(line: str) -> str | None:
    """The name of a setting in this line of nhc.conf that would turn NHC's own marking back on."""
    found = re.search(rf"\b({'|'.join(NHC_SETTINGS)})\+?=", line)
    return found[1] if found else None


def _nhc_line(value: object) -> str:
    line = values.word(value)
    if "||" not in line or "\n" in line:
        raise ValueError(f"{values.shown(line)} is not one line of the form TARGET || CHECK, so NHC would skip it")
    if setting := marking_setting(line):
        raise ValueError(f"{setting} may not be set, because only this agent may mark the node")
    return line


@kind(required=("lines",), named_by=("program",), timeout=30, lines=values.each(_nhc_line), program=values.word)
def nhc(host: Host, lines: list[str], program: str = "nhc") -> str:
    # In memory, so that a full disk does not fail this check.
    with open(os.memfd_create("nhc.conf"), "w", encoding="utf-8") as config:
        config.write("".join(f"{line}\n" for line in lines))
        config.flush()
        settings = [f"{name}={value}" for name, value in NHC_SETTINGS.items()]
        argv = [program, "-c", f"/proc/{os.getpid()}/fd/{config.fileno()}", "-t", f"{host.timeout:.0f}", *settings]
        run = _Run(host, argv, None)
    expect(run.status == 0, run.ending())
    return "passed"
