"""The words that a service starts with, as systemd makes them, and the flags that Go reads from them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from ..._errors import EvenkeelError
from ..host import Host

# Given twice, these add up. Of any other flag the last one counts.
MAPPING_FLAGS = {
    "cpu-manager-policy-options": "cpuManagerPolicyOptions",
    "topology-manager-policy-options": "topologyManagerPolicyOptions",
    "kube-reserved": "kubeReserved",
    "system-reserved": "systemReserved",
    "eviction-hard": "evictionHard",
    "feature-gates": "featureGates",
}
_SEPARATORS = {**dict.fromkeys(MAPPING_FLAGS, ","), "reserved-memory": ";"}
# Linux starts no program with a longer variable.
MAX_VARIABLE = 2**17

# A value is any number of quoted pieces, and then the rest of the line, in which a quote or a # is plain text.
_QUOTED = r"""[ \t]*(?:"((?:[^"\\]|\\.)*)(?:"|\Z)|'([^']*)(?:'|\Z))"""
_ASSIGNMENT = re.compile(
    rf"(?<![^\r\n])[ \t]*(?P<name>\w+)[ \t]*=(?P<quoted>(?:{_QUOTED})*)(?P<rest>(?:\\.|[^\r\n])*)", re.DOTALL
)


def unit_environment(host: Host, unit: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The variables that the unit's next start will have, and the files that set them."""
    environment = {name: value for name, _, value in (w.partition("=") for w in shlex.split(unit["Environment"]))}
    files = [line.rpartition(" (")[0] for line in unit["EnvironmentFiles"].splitlines() if line]
    for path in files:
        environment.update((found["name"], _value(found)) for found in _ASSIGNMENT.finditer(host.read(path) or ""))
    return environment, files


def _value(assignment: re.Match[str]) -> str:
    pieces = re.findall(_QUOTED, assignment["quoted"], re.DOTALL)
    quoted = "".join(re.sub(r'\\(?:\n|(["\\$`]))', r"\1", double) + single for double, single in pieces)
    return quoted + re.sub(r"\\(?:[\r\n]|(.))", r"\1", assignment["rest"].lstrip(" \t")).rstrip(" \t")


def with_variable(text: str, name: str, value: str) -> str:
    """An environment file, changed only where it sets this variable."""
    escaped = re.sub(r'(["\\])', r"\\\1", value.strip())
    line = f'{name}="{escaped}"' if escaped else f"{name}="
    if old := [found for found in _ASSIGNMENT.finditer(text) if found["name"] == name]:
        return text[: old[-1].start()] + line + text[old[-1].end() :]
    return text + ("\n" if text and not text.endswith("\n") else "") + line + "\n"


def expand(command: str, environment: dict[str, str]) -> list[str]:
    argv = []
    for word in command.split():
        if not re.fullmatch(r"\$\w+", word):
            argv.append(re.sub(r"\$\{(\w+)\}", lambda found: environment.get(found[1], ""), word))
            continue
        value = environment.get(word[1:], "")
        if len(value) > MAX_VARIABLE:
            raise EvenkeelError(f"The kubelet's {word[1:]} is longer than the limit of 128 KiB.")
        if re.search(r"\s#|#\s", value):
            raise EvenkeelError(
                f"The kubelet's {word[1:]} has a comment after its value, which systemd passes on as flags. "
                "Put the comment on a line of its own."
            )
        try:
            argv += shlex.split(value)
        except ValueError:
            raise EvenkeelError(f"The kubelet's {word[1:]} has a quote that is not closed.") from None
    return argv


def split_flags(words: list[str]) -> list[tuple[str, str]]:
    flags = []
    remaining = list(reversed(words))
    while remaining:
        if (word := remaining.pop()).startswith("-"):
            name, has_value, value = word.lstrip("-").partition("=")
            if not has_value:
                follows = remaining and (name == "kubelet-arg" or not remaining[-1].startswith("-"))
                value = remaining.pop() if follows else "true"
            flags.append((name.replace("_", "-"), value))
    return flags


def join_flags(flags: Iterable[tuple[str, str]]) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in flags:
        joined[name] = joined[name] + _SEPARATORS[name] + value if name in joined and name in _SEPARATORS else value
    return joined


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "t", "1")
