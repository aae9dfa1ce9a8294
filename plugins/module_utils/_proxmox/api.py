"""What the rest of the collection knows of the Proxmox API: three verbs, and how they fail."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from .._errors import EvenkeelError

# pveproxy could not connect to the node that has to answer.
NODE_UNREACHABLE = 595


class Api(Protocol):
    """Paths are like "/cluster/resources". Each verb returns the reply's data, and may be called from any thread."""

    def get(self, path: str, /, **params: Any) -> Any: ...

    def post(self, path: str, /, **params: Any) -> Any: ...

    def put(self, path: str, /, **params: Any) -> Any: ...


class ApiError(EvenkeelError):
    """`status` is the HTTP status, or 0 where no reply came. `reason` is Proxmox's own text."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class Refused(ApiError):
    """Proxmox answered, and did not do it."""


class Unreachable(ApiError):
    """A read got no answer, or a write was never delivered. Nothing has changed."""


class OutcomeUnknown(ApiError):
    """A write was sent, and may or may not have been carried out."""


def error_for(method: str, path: str, status: int, reason: str, errors: Any = None) -> ApiError:
    """The error that a reply's status stands for."""
    reason = " ".join(reason.split())
    if isinstance(errors, Mapping):
        # proxmoxer passes on a body that is not JSON as bytes.
        reason += "".join(f" {name}: {text.strip()}" for name, text in sorted(errors.items()) if isinstance(text, str))
    if status <= 501:
        return Refused(f"Proxmox refused {method} {path}: {reason} ({status})", status, reason)
    if method == "GET" or status == NODE_UNREACHABLE:
        return Unreachable(f"Proxmox could not answer {method} {path}: {reason} ({status})", status, reason)
    return OutcomeUnknown(f"The reply to {method} {path} was lost: {reason} ({status})", status, reason)


def form(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as Proxmox takes them: flags as 0 or 1, and None left out."""
    return {name: int(each) if isinstance(each, bool) else each for name, each in params.items() if each is not None}
