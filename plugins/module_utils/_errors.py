"""The one error that libraries raise and entry points report."""

from __future__ import annotations

TYPE_CHECKING = False  # Importing typing would add a tenth to each run of the health agent.
if TYPE_CHECKING:
    from typing import Any


class EvenkeelError(Exception):
    """A failure that the user can act on. `details` join the task's result, for rescue blocks."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details
