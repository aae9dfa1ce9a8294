"""The one error that libraries raise and entry points report."""

from __future__ import annotations

from typing import Any


class EvenkeelError(Exception):
    """A failure that the user can act on. `details` join the task's result, for rescue blocks."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details
