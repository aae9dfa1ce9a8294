"""Pods as a user describes them to cpu_plan."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from .._errors import EvenkeelError

MAX_PODS = 2000
MAX_CONTAINERS = 100
MAX_CONTAINERS_IN_ALL = 5000
QOS_CLASSES = ("guaranteed", "burstable", "besteffort")
_KEYS = ("name", "cpu", "cpus", "init_cpu", "sidecar_cpu", "qos", "count", "state")
_QUANTITY = re.compile(r"(\d{1,7}(?:\.\d{0,9})?|\.\d{1,9})\s*(m?)", re.ASCII)


@dataclass
class Pod:
    """Requests are in millicores, one for each container. Sidecars start first, then init containers."""

    name: str
    containers: list[int]
    init: list[int] = field(default_factory=list)
    sidecars: list[int] = field(default_factory=list)
    guaranteed: bool = True
    leaves: bool = False

    def exclusive(self, millicores: int) -> int:
        return millicores // 1000 if self.guaranteed and millicores % 1000 == 0 else 0

    @property
    def request(self) -> int:
        return sum(self.sidecars) + max([sum(self.containers), *self.init])

    @property
    def exclusive_request(self) -> int:
        sidecars, init, containers = (
            [self.exclusive(request) for request in group] for group in (self.sidecars, self.init, self.containers)
        )
        return sum(sidecars) + max([sum(containers), *init])


def parse_millicores(value: object, what: str) -> int:
    found = _QUANTITY.fullmatch(str(value).strip())
    if not found:
        raise EvenkeelError(f"{what}: {value!r} is not a CPU request. Write it as in a pod, such as 2, 0.5 or 1500m.")
    return math.ceil(Decimal(found[1]) * (1 if found[2] else 1000))


def parse_workloads(entries: list[dict[str, Any]]) -> list[Pod]:
    pods: list[Pod] = []
    containers = 0
    for position, entry in enumerate(entries, 1):
        name = str(entry.get("name") or f"pod{position}")
        count = str(entry.get("count", 1)).strip()
        if not re.fullmatch(r"[0-9]{1,9}", count):
            raise EvenkeelError(f"workload {name}: count must be a whole number, not {count!r}.")
        if len(pods) + int(count) > MAX_PODS:
            raise EvenkeelError(f"workloads: at most {MAX_PODS} pods can be predicted.")
        names = [name] if int(count) == 1 else [f"{name}-{index}" for index in range(1, int(count) + 1)]
        for pod in (_parse_pod(each, entry) for each in names):
            pods.append(pod)
            containers += len(pod.containers + pod.init + pod.sidecars)
            if containers > MAX_CONTAINERS_IN_ALL:
                raise EvenkeelError(f"workloads: at most {MAX_CONTAINERS_IN_ALL} containers can be predicted.")
    return pods


def _parse_pod(name: str, entry: dict[str, Any]) -> Pod:
    what = f"workload {name}"
    if unknown := [key for key in entry if key not in _KEYS]:
        raise EvenkeelError(f"{what}: unknown key {unknown[0]}. There are: {', '.join(_KEYS)}.")
    state = _choice(entry, "state", ("present", "absent"), what)
    qos = _choice(entry, "qos", QOS_CLASSES, what)
    containers = _requests(entry.get("cpu", entry.get("cpus")), f"{what}: cpu") or [0]
    init, sidecars = (_requests(entry.get(key), f"{what}: {key}") for key in ("init_cpu", "sidecar_cpu"))
    if state == "present" and qos == "guaranteed" and 0 in containers + init + sidecars:
        raise EvenkeelError(f"{what}: every container of a Guaranteed pod requests CPU. Give cpu, or another qos.")
    if qos == "besteffort" and any(containers + init + sidecars):
        raise EvenkeelError(f"{what}: a BestEffort pod requests no CPU.")
    return Pod(name, containers, init, sidecars, guaranteed=qos == "guaranteed", leaves=state == "absent")


def _choice(entry: dict[str, Any], key: str, choices: tuple[str, ...], what: str) -> str:
    value = re.sub(r"[-_ ]", "", str(entry.get(key, choices[0])).lower())
    if value not in choices:
        raise EvenkeelError(f"{what}: {key} must be one of {', '.join(choices)}, not {entry[key]!r}.")
    return value


def _requests(value: object, what: str) -> list[int]:
    values = [] if value is None else value if isinstance(value, list) else [value]
    if len(values) > MAX_CONTAINERS:
        raise EvenkeelError(f"{what}: a pod may have at most {MAX_CONTAINERS} containers of a kind.")
    return [parse_millicores(each, what) for each in values]
