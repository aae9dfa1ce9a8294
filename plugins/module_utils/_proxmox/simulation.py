"""Keeping a rehearsal on the simulator. Standard library only."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import EvenkeelError
from .options import settings_from

REHEARSAL = "EVENKEEL_REHEARSAL"
_SIMULATOR_REPOID = b"evenkeel".hex()


def refusal(problem: str) -> EvenkeelError:
    return EvenkeelError(f"This is a rehearsal, since {REHEARSAL} is set, but {problem}")


def check_address(options: Mapping[str, Any]) -> None:
    """An inventory's api_host wins over the simulator's variables, and would turn a rehearsal into the real thing."""
    first, *others = addresses = settings_from(options).hosts
    if others or first.rpartition(":")[0] not in ("127.0.0.1", "localhost"):
        raise refusal(
            f"api_host is {', '.join(addresses)}, not the simulator. "
            "Leave out the variable that sets it, such as evenkeel_api."
        )


def is_simulator(api: Any) -> bool:
    version = api.get("/version")
    return isinstance(version, dict) and version.get("repoid") == _SIMULATOR_REPOID


def check_simulator(api: Any, what: str = "api_host") -> None:
    """Loopback is no proof: it may be a tunnel, or the controller may be a node."""
    if not is_simulator(api):
        raise refusal(f"{what} is no simulator.")
