"""Changes to files: planned first, so that check mode shows what a real run writes, and can be taken back."""

from __future__ import annotations

from .host import Host


class Edits:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.files: dict[str, tuple[str | None, str | None]] = {}

    def __bool__(self) -> bool:
        return bool(self.files)

    def put(self, path: str, text: str | None) -> None:
        """Plan for a file to hold this text, or with None to be gone."""
        before = self.host.read(path)
        if before != text:
            self.files[path] = (before, text)

    def put_first(self, path: str, text: str) -> None:
        self.files = {path: (self.host.read(path), text), **self.files}

    def apply(self) -> None:
        for path, (_, after) in self.files.items():
            self.host.write(path, after)

    def undo(self) -> None:
        for path, (before, _) in self.files.items():
            if self.host.read(path) != before:
                self.host.write(path, before)

    def diff(self) -> list[dict[str, str]]:
        return [diff_entry(path, before or "", after or "") for path, (before, after) in self.files.items()]


def diff_entry(header: str, before: str, after: str) -> dict[str, str]:
    return {"before_header": header, "after_header": header, "before": before, "after": after}
