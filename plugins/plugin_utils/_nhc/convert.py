"""A whole nhc.conf. Every line that NHC would act on ends up converted or reported."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._errors import EvenkeelError
from ...module_utils._health.checks.catalog import Check
from ...module_utils._health.checks.programs import marking_setting
from ...module_utils._health.config import MAX_BYTES
from ...module_utils._health.patterns import Pattern
from .builtins import CONVERTERS, WITHOUT_EQUAL
from .call import Call, Checks
from .matching import as_pattern
from .shell import MAX_LENGTH, PER_CPU, Unconvertible, logical_lines, split_words

MAX_CHARACTERS = 2**20
MAX_LINES = 10_000
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_ADVICE = {
    "NHC_RM": "set the agent's platform instead",
    "HOSTNAME": "the agent finds the node's name itself, or takes it from its node setting",
    "TIMEOUT": "each check now has its own timeout",
    "MARK_OFFLINE": "the agent holds nodes only when its platform is set",
}


def convert(text: str, hostname: str | None = None, keep_actions: bool = False, **nhc: Any) -> dict[str, Any]:
    """`nhc` holds options for the check that runs the site's NHC."""
    if len(text) > MAX_CHARACTERS or text.count("||") > MAX_LINES:
        raise EvenkeelError(f"nhc.conf is longer than {MAX_CHARACTERS} characters or {MAX_LINES} checks.")
    if "\0" in text:
        raise EvenkeelError("nhc.conf holds NUL characters. If it is UTF-16, save it as UTF-8.")
    if re.fullmatch(r"\S+\.conf", text):
        raise EvenkeelError(f"The filter takes the text of nhc.conf, not its path. Use lookup('file', {text!r}).")
    conversion = _Conversion(hostname, keep_actions)
    for number, written, read in logical_lines(text.removeprefix("\ufeff").encode(errors="replace").decode()):
        if read and not read.startswith("#"):
            conversion.add(number, written, read)
    return conversion.result({name: value for name, value in nhc.items() if value})


class _Conversion:
    def __init__(self, hostname: str | None, keep_actions: bool) -> None:
        self._names = (hostname, hostname.partition(".")[0]) if hostname else ()
        self._keep_actions = keep_actions
        self._variables = {"PATH": "/sbin:/usr/sbin:/bin:/usr/bin"}
        self._variables |= zip(("HOSTNAME", "HOSTNAME_S", "hostname", "hostname -s"), self._names * 2)
        self._exported: set[str] = set()
        # Variables whose value depends on something that only NHC, on the node, can work out.
        self._unknown: set[str] = set()
        self._checks: dict[str, dict[str, Any]] = {}
        self._size = 0
        self._converted: list[int] = []
        self._findings: dict[str, list[dict[str, Any]]] = {"unconverted": [], "dropped": [], "notes": []}
        self._for_nhc: list[str] = []
        self._needs_nhc = False

    def add(self, number: int, written: str, read: str) -> None:
        target, bars, command = (part.strip() for part in read.partition("||"))
        if not (target and bars and command) or len(read) > MAX_LENGTH:
            long = len(read) > MAX_LENGTH
            reason = "it is too long" if long else "it is not TARGET || CHECK, so NHC skips it too"
            self._find("unconverted", number, written[:MAX_LENGTH], f"{reason}; nothing runs it")
            return
        try:
            if self._is_setting(command):
                self._set(number, written, target, command)
            else:
                self._convert(number, written, target, command)
        except Unconvertible as reason:
            self._forget(re.findall(r"(?:^|[\s;])(\w+)\+?=", command))
            if setting := marking_setting(read):
                self._find("unconverted", number, written, f"{reason}; it sets {setting}, so nothing runs it")
            else:
                self._find("unconverted", number, written, f"{reason}; NHC runs it")
                self._for_nhc.append(written)
                self._needs_nhc = True

    def result(self, nhc: dict[str, Any]) -> dict[str, Any]:
        checks = list(self._checks.values())
        if self._needs_nhc:
            checks.append({"type": "nhc", **nhc, "lines": self._for_nhc})
        if not checks:
            first = "".join(f" Line {one['line']}: {one['reason']}." for one in self._findings["unconverted"][:1])
            raise EvenkeelError(f"nhc.conf has no checks.{first}")
        headings = {"unconverted": "not converted", "dropped": "action dropped", "notes": "note"}
        remarks = sorted(
            (one["line"], f"line {one['line']}: {headings[kind]}: {one['reason']}")
            for kind, found in self._findings.items()
            for one in found
        )
        summary = f"{len(self._converted)} lines converted, {len(self._findings['unconverted'])} not"
        report = [summary, *(remark for _line, remark in remarks)]
        return {"checks": checks, "converted": self._converted, **self._findings, "report": report}

    def _find(self, kind: str, number: int, written: str, reason: str) -> None:
        self._findings[kind].append({"line": number, "text": written, "reason": reason})

    @staticmethod
    def _is_setting(command: str) -> bool:
        value = r"""(?:[^\s'"`$;&|<>()]|'[^']*'|"[^"]*"|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\$(?!\())*"""
        return re.fullmatch(rf"(?:export\s+)?(?:[A-Za-z_]\w*={value}(?:\s+|$))+(?:#.*)?", command) is not None

    def _set(self, number: int, written: str, target: str, command: str) -> None:
        names = re.findall(r"(?:^|\s)(\w+)=", command)
        if not marking_setting(command):
            self._for_nhc.append(written)
        advice = next((_ADVICE[name] for name in names if name in _ADVICE), "it counts only where a check uses it")
        self._find("notes", number, written, f"{names[0]} is a setting: {advice}")
        try:
            if target != "*" and not self._names:
                raise Unconvertible("it depends on the host")
            if target == "*" or _target(target).matches(*self._names):
                self._assign(split_words(command, self._variables))
        except Unconvertible:
            self._forget(names)

    def _assign(self, words: list[str]) -> None:
        for found in filter(None, map(_ASSIGNMENT.fullmatch, words)):
            self._variables[found[1]] = found[2]
            self._unknown.discard(found[1])
            if found[1] == "PATH" or (words[0] == "export" and found[1] not in _ADVICE):
                self._exported.add(found[1])

    def _forget(self, names: list[str]) -> None:
        for name in names:
            self._variables.pop(name, None)
            self._unknown.add(name)

    def _convert(self, number: int, written: str, target: str, command: str) -> None:
        name = command.split()[0]
        if name.startswith("check_") and name not in CONVERTERS:
            kind = "has no equal here" if name in WITHOUT_EQUAL else "is not one of NHC's built-in checks"
            raise Unconvertible(f"{name} {kind}")
        call = self._call(split_words(command, self._variables))
        hosts = {} if target == "*" else {"hosts": _target(target).written}
        checks = [{**check, **hosts} for check in CONVERTERS[call.name](call)]
        # A variable can make many checks of one short line.
        self._size += len(repr(checks))
        if self._size > MAX_BYTES:
            raise EvenkeelError(
                f"nhc.conf makes more than the limit of {MAX_BYTES >> 20} MiB of checks, by line {number}."
            )
        checks = _validated(checks, call.name)
        if call.dropped and self._keep_actions:
            raise Unconvertible(f"its action is kept ({', '.join(call.dropped)})")
        self._checks |= {repr(check): check for check in checks}
        self._converted.append(number)
        for kind, remarks in (("dropped", call.dropped), ("notes", call.notes)):
            for remark in remarks:
                self._find(kind, number, written, remark)

    def _call(self, words: list[str]) -> Call:
        own = {}
        while words and (found := _ASSIGNMENT.fullmatch(words[0])):
            own[found[1]] = found[2]
            words = words[1:]
        if not words or words[0] not in CONVERTERS:
            raise Unconvertible("it is a shell command, not one of the checks that convert")
        if words[0] != "check_ps_loadavg" and any(PER_CPU in word for word in words):
            raise Unconvertible("only a load limit can depend on the number of CPUs")
        needs = {"check_nv_healthmon": "NVIDIA_", "check_nvsmi_healthmon": "NVIDIA_", "check_hw_mcelog": "MCELOG"}
        for name in sorted(self._unknown - set(own)):
            if name.startswith(needs.get(words[0], " ")) or (name == "PATH" and words[0].startswith("check_cmd")):
                raise Unconvertible(f"the value of {name} is not known here")
        exported = {name: value for name, value in self._variables.items() if name in self._exported}
        return Call(words[0], words[1:], {**self._variables, **own}, {**exported, **own})


def _target(target: str) -> Pattern:
    try:
        return Pattern(as_pattern(target))
    except ValueError as error:
        raise Unconvertible(f"its target {error}") from None


def _validated(checks: Checks, name: str) -> Checks:
    checks = [{key: value for key, value in check.items() if value not in (None, "", [], {})} for check in checks]
    try:
        for check in checks:
            Check(check, name)
    except EvenkeelError as error:
        raise Unconvertible(str(error).rstrip(".")) from None
    return checks
