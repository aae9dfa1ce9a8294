"""Every kind of check, and how a list of checks is read."""

from __future__ import annotations

import os

from ..._errors import EvenkeelError
from ..._holds.record import one_line
from .. import values
from ..patterns import Pattern
from . import files, hardware, network, programs, resources, services, storage
from .kind import Kind

MAX_CHECKS = 1000
DEFAULT_TIMEOUT = 5.0

KINDS = {
    name: member
    for module in (files, hardware, network, programs, resources, services, storage)
    for name, member in vars(module).items()
    if isinstance(member, Kind)
}
COMMON_OPTIONS = {
    "type": values.word,
    "name": values.word,
    "action": values.choice("hold", "warn"),
    "timeout": values.duration,
    "fail_after": values.whole(1),
    "hosts": Pattern,
}


class Check:
    def __init__(self, given: object, where: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not isinstance(given, dict) or "type" not in given:
            raise EvenkeelError(f"{where}: a check is a mapping with a type, such as {{type: mount, path: /home}}.")
        self.given = given
        self.type = str(given["type"]).strip().lower()
        if self.type not in KINDS:
            raise EvenkeelError(
                f"{where}: unknown type {values.shown(self.type)}. {values.suggestion(self.type, KINDS)}"
            )
        self.kind = KINDS[self.type]
        where = f"{where} ({self.type})"
        options = values.read_options(given, {**COMMON_OPTIONS, **self.kind.readers}, where, self.kind.required)
        self.options = {name: value for name, value in options.items() if name not in COMMON_OPTIONS}
        self._require_sense(where)
        self.name = one_line(options.get("name") or self._default_name())[:100]
        self.holds = options.get("action", "hold") == "hold"
        self.timeout: float = options.get("timeout") or self.kind.timeout or timeout
        self.fail_after: int | None = options.get("fail_after")
        self.hosts: Pattern | None = options.get("hosts")

    def _require_sense(self, where: str) -> None:
        if self.kind.one_of and not any(name in self.options for name in self.kind.one_of):
            raise EvenkeelError(f"{where}: set at least one of {', '.join(self.kind.one_of)}.")
        for low, high in (("min_total", "max_total"), ("min_age", "max_age"), ("min", "max")):
            if low in self.options and high in self.options and self.options[low] > self.options[high]:
                raise EvenkeelError(f"{where}: {low} is above {high}, so the check could never pass.")

    def _default_name(self) -> str:
        subject = next((self.options[name] for name in self.kind.named_by if name in self.options), "")
        if self.type in ("command", "nagios"):
            subject = os.path.basename(self.options["command"][0])  # Its arguments may hold a password.
        return f"{self.type} {'' if isinstance(subject, list) else getattr(subject, 'pattern', subject)}"


def read_checks(given: object, timeout: float = DEFAULT_TIMEOUT, hostname: str | None = None) -> list[Check]:
    """The checks for this host, each with a name of its own. Those for other hosts must be valid too."""
    if not isinstance(given, list) or not given:
        raise EvenkeelError("checks: expected a list of at least one check.")
    if len(given) > MAX_CHECKS:
        raise EvenkeelError(f"checks: there are {len(given)}, and the limit is {MAX_CHECKS}.")
    hostname = hostname or os.uname().nodename
    checks: dict[str, Check] = {}
    for position, item in enumerate(given, 1):
        check = Check(item, f"check {position}", timeout)
        if check.hosts is None or check.hosts.matches(hostname, hostname.partition(".")[0]):
            plain, repeat = check.name, 1
            while check.name in checks:
                repeat += 1
                check.name = f"{plain} ({repeat})"
            checks[check.name] = check
    if not checks:
        raise EvenkeelError(f"checks: the hosts option of every check leaves out {hostname}.")
    return list(checks.values())
