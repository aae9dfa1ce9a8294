"""Search text of any length, line by line, in bounded memory."""

from __future__ import annotations

from .kind import Failed

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Sequence

    Regexes = Sequence[re.Pattern[str]]

MAX_LINE = 2**20


class LineSearch:
    """Each of `match` must be found on some line, and none of `reject` on any."""

    def __init__(self, match: Regexes, reject: Regexes) -> None:
        self._missing = list(match)
        self._reject = reject
        self._rejected: str | None = None
        self._partial = b""

    @property
    def settled(self) -> bool:
        """Whether more text can make no difference."""
        return self._rejected is not None or not (self._missing or self._reject)

    def feed(self, chunk: bytes) -> None:
        if self.settled:
            return
        whole, ended, self._partial = (self._partial + chunk).rpartition(b"\n")
        if ended:
            self._search(whole)
        if len(self._partial) > MAX_LINE:
            self._search(self._partial)
            self._partial = b""

    def conclude(self, source: str) -> None:
        if self._partial:
            self._search(self._partial)
        if self._rejected is not None:
            raise Failed(f"{source} has the line: {self._rejected}")
        if self._missing:
            raise Failed(f"{source} has no line that matches {self._missing[0].pattern}")

    def _search(self, text: bytes) -> None:
        lines = [line.removesuffix("\r") for line in text.decode(errors="replace").split("\n")]
        self._missing = [wanted for wanted in self._missing if not any(map(wanted.search, lines))]
        for unwanted in self._reject:
            if self._rejected is None:
                self._rejected = next(filter(unwanted.search, lines), None)
