"""Requests, replies, and the table of endpoints."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

LOST = 0


@dataclass
class Reply:
    # LOST where the connection closes with no reply.
    status: int = 200
    data: Any = None
    reason: str = "OK"
    errors: dict[str, str] | None = None
    total: int | None = None

    def body(self) -> dict[str, Any] | None:
        if self.status in (LOST, 401) or self.status >= 595:
            return None
        message = f"{self.reason}\n" if self.status != 200 else None
        extras = {"errors": self.errors, "total": self.total, "message": message}
        return {"data": self.data, **{key: value for key, value in extras.items() if value is not None}}


@dataclass
class Request:
    method: str
    path: str
    # As text, the way that they travel.
    params: dict[str, str]
    time: float
    # The version of the node that has to understand it.
    pve: str
    user: str = ""
    status: int = LOST

    @property
    def writes(self) -> bool:
        return self.method != "GET" and self.path != "/access/ticket"


class Refusal(Exception):
    def __init__(self, reason: str, status: int = 500, errors: dict[str, str] | None = None) -> None:
        super().__init__(reason)
        self.reply = Reply(status, None, reason, errors)


def bad_parameters(errors: dict[str, str]) -> Refusal:
    return Refusal("Parameter verification failed.", 400, errors)


@dataclass
class Route:
    handler: Callable[..., Any]
    # Whether the node in the path must be alive to answer.
    forwarded: bool
    since: int
    # Name to (kind, whether required, first major version).
    params: dict[str, tuple[str, bool, int]] = field(default_factory=dict)

    def verified(self, given: dict[str, str], major: int) -> dict[str, Any]:
        known = {name: spec for name, spec in self.params.items() if spec[2] <= major}
        errors = {name: "property is missing and it is not optional" for name in known if known[name][1]}
        values = {}
        for name, text in given.items():
            errors.pop(name, None)
            if name not in known:
                errors[name] = "property is not defined in schema and the schema does not allow additional properties"
                continue
            try:
                values[name] = _typed(known[name][0], text)
            except ValueError as error:
                errors[name] = str(error)
        if errors:
            raise bad_parameters(errors)
        return values


def _typed(kind: str, text: str) -> Any:
    if kind in ("boolean", "integer"):
        if not re.fullmatch("[01]" if kind == "boolean" else "[0-9]{1,18}", text):
            raise ValueError(f"type check ('{kind}') failed - got '{text}'")
        return int(text)
    if kind and text not in kind.split("|"):
        raise ValueError(f"value '{text}' does not have a value in the enumeration '{kind.replace('|', ', ')}'")
    return text


_ROUTES: dict[tuple[str, int], list[tuple[re.Pattern[str], Route]]] = {}
_PARAMETER = re.compile(r"([\w-]+)(!?)(?::([\w|-]+))?(?:@(\d))?")


def route(endpoint: str, params: str = "", *, forwarded: bool = False, since: int = 8) -> Callable[[Any], Any]:
    """Serve an endpoint. A parameter is `name`, then `!` if required, `:kind` or `:a|b`, and `@9` if new in 9."""
    method, template = endpoint.split()
    pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template).replace("<kind>[^/]+", "<kind>qemu|lxc")
    spec = {name: (kind, bool(must), int(major or 8)) for name, must, kind, major in _PARAMETER.findall(params)}

    def register(handler: Callable[..., Any]) -> Callable[..., Any]:
        entry = re.compile(pattern), Route(handler, forwarded, since, spec)
        _ROUTES.setdefault((method, template.count("/")), []).append(entry)
        return handler

    return register


def find_route(method: str, path: str) -> tuple[Route | None, dict[str, str]]:
    for pattern, found in _ROUTES.get((method, path.count("/")), ()):
        if match := pattern.fullmatch(path):
            return found, match.groupdict()
    return None, {}
