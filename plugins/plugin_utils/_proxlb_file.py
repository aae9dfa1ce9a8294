"""Read a proxlb.yaml. It holds a password, so no message quotes a value or a line of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import EvenkeelError
from ..module_utils._sizes import KIB
from ..module_utils._yaml import YamlError, load_document

MAX_BYTES = 256 * KIB

_PLAIN_KEY = re.compile(r"[a-z_-]{1,40}")


def read_settings(path: Path, what: str) -> Any:
    try:
        with path.open("rb") as file:
            return parse_settings(file.read(MAX_BYTES + 1), what)
    except OSError as error:
        raise EvenkeelError(f"{what}: cannot read it: {error.strerror}.") from None


def parse_settings(data: bytes, what: str) -> Any:
    if len(data) > MAX_BYTES:
        raise EvenkeelError(f"{what}: it is over the limit of {MAX_BYTES // KIB} KiB.")
    # Text pasted from a web page can parse, with its settings in the wrong section.
    for number, line in enumerate(data.splitlines(), 1):
        if "\N{NO-BREAK SPACE}".encode() in line.partition(b"#")[0]:
            raise EvenkeelError(f"{what}: line {number} has a no-break space. Type a plain space in its place.")
    try:
        return load_document(data)
    except YamlError as error:
        advice = " Look there and just above for a tab, stray text or a missing colon." if error.problem else ""
        raise EvenkeelError(f"{what}: it {error}.{advice}") from None


class Section:
    """A mapping whose settings are taken one by one, so that those left over can be named. An unset one gives None."""

    def __init__(self, value: Any, path: str, what: str) -> None:
        self.path, self._what = path, what
        if not isinstance(value, (Mapping, type(None))):
            raise EvenkeelError(f"{what}: {path.rstrip('.')} must be a mapping.")
        self._entries = {str(key).strip(): entry for key, entry in (value or {}).items() if entry is not None}
        self._keys = {key.lower(): key for key in self._entries}

    def subsections(self) -> dict[str, Section]:
        """Every entry, for a section whose keys are the names of pools or nodes."""
        return {key: Section(entry, f"{self.path}{key}.", self._what) for key, entry in self._entries.items()}

    def take(self, key: str) -> Any:
        return self._entries[self._keys.pop(key)] if key in self._keys else None

    def section(self, key: str) -> Section:
        return Section(self.take(key), f"{self.path}{key}.", self._what)

    def flag(self, key: str) -> bool | None:
        value = self.take(key)
        try:
            return None if value is None else boolean(value)
        except TypeError:
            raise self.error(key, "true or false") from None

    def number(self, key: str, most: int) -> float | None:
        value = self.take(key)
        if value is None:
            return None
        found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*", str(value)) if isinstance(value, (str, int, float)) else None
        if not found or float(found[1]) > most:
            raise self.error(key, f"a number from 0 to {most}")
        return float(found[1]) if "." in found[1] else int(found[1])

    def choice(self, key: str, choices: tuple[str, ...]) -> str | None:
        value = self.take(key)
        if value is None:
            return None
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise self.error(key, f"one of {', '.join(choices)}")
        return choices[choices.index(value.strip().lower())]

    def names(self, key: str) -> list[str] | None:
        value = self.take(key)
        if value is None:
            return None
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list) or any(isinstance(i, bool) or not isinstance(i, (str, int)) for i in items):
            raise self.error(key, "a list of names")
        return [name for item in items if (name := str(item).strip())]

    def left_over(self) -> list[str]:
        """A key that no setting could have may be a mistyped line with a password in it, so it is not repeated."""
        return [self.path + (key if _PLAIN_KEY.fullmatch(key) else "(an unreadable key)") for key in self._keys]

    def error(self, key: str, wanted: str) -> EvenkeelError:
        return EvenkeelError(f"{self._what}: {self.path}{key} must be {wanted}.")
