"""The files and programs of the managed host. Tests stand a folder in for its root."""

from __future__ import annotations

import json
import os

from .._errors import EvenkeelError
from .._files import replace_file
from .._process import ProgramTimeout, run_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_FILE_SIZE = 2**20
RECORD_VERSION = 1
CPUSET_RECORD = "/etc/evenkeel/cpuset.json"
KUBELET_RECORD = "/etc/evenkeel/kubelet-cpu.json"
GUESTS_RECORD = "/etc/evenkeel/guest-affinity.json"


class Host:
    def __init__(self, root: str = "/") -> None:
        self.root = root.rstrip("/")

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root + path)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root + folder))
        except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
            return []
        except OSError as error:
            raise EvenkeelError(f"Cannot list {folder}: {error.strerror}.") from None

    def folders(self, folder: str) -> list[str]:
        return [name for name in self.names(folder) if os.path.isdir(f"{self.root}{folder}/{name}")]

    def peek(self, path: str) -> str:
        """One of the kernel's files, which come and go: empty if it is not there."""
        try:
            with open(self.root + path, "rb", buffering=0) as file:
                return file.read().decode(errors="replace").strip("\0\n ")
        except OSError:
            return ""

    def poke(self, path: str, text: str) -> bool:
        """Whether the kernel took the value."""
        try:
            with open(self.root + path, "wb", buffering=0) as file:
                file.write(f"{text}\n".encode())
        except OSError:
            return False
        return True

    def read(self, path: str) -> str | None:
        """A stored file, line ends and all, or None if there is none."""
        try:
            with open(self.root + path, encoding="utf-8-sig", newline="") as file:
                text = file.read(MAX_FILE_SIZE + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise EvenkeelError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise EvenkeelError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        if len(text) > MAX_FILE_SIZE:
            raise EvenkeelError(f"{path} is larger than the limit of 1 MiB.")
        return text

    def write(self, path: str, text: str | None) -> None:
        """Replace a file in one step, keeping its mode and owner. None removes it."""
        try:
            if text is not None:
                _replace(os.path.realpath(self.root + path), text)
            elif os.path.lexists(self.root + path):
                os.remove(self.root + path)
        except OSError as error:
            raise EvenkeelError(f"Cannot write {path}: {error.strerror}.") from None

    def remove_if_empty(self, folder: str) -> None:
        if self.exists(folder) and not self.names(folder):
            os.rmdir(self.root + folder)

    def has_program(self, name: str) -> bool:
        return any(self.exists(f"{folder}/{name}") for folder in _search_path().split(":"))

    def run(self, *argv: str, timeout: float = 180) -> str:
        # Through env, because posix_spawnp searches this process's PATH, which often lacks the sbin folders.
        environment = {**os.environ, "PATH": _search_path(), "LC_ALL": "C.UTF-8"}
        try:
            done = run_program(["env", "--", *argv], timeout, environment)
        except ProgramTimeout:
            raise EvenkeelError(f"`{' '.join(argv)}` gave no answer in {timeout:g} s.") from None
        if done.status:
            raise EvenkeelError(f"`{' '.join(argv)}` failed: {(done.errors or done.output).strip()[-500:]}")
        return done.output

    def pin(self, thread: int, cpus: frozenset[int]) -> None:
        os.sched_setaffinity(thread, cpus)

    def record(self, path: str) -> dict[str, Any]:
        """What an earlier run did here, or nothing."""
        text = self.read(path)
        if text is None:
            return {}
        try:
            record = json.loads(text)
            version = record["version"]
        except (ValueError, TypeError, KeyError):
            raise EvenkeelError(f"{path} is damaged. Restore it, or remove it to start afresh.") from None
        if version != RECORD_VERSION:
            raise EvenkeelError(f"{path} has version {version}; this release reads version {RECORD_VERSION}.")
        return record


def record_text(record: dict[str, Any]) -> str:
    return json.dumps({**record, "version": RECORD_VERSION}, indent=2, sort_keys=True) + "\n"


def _search_path() -> str:
    return os.environ.get("PATH", "/usr/bin:/bin") + ":/usr/local/bin:/usr/sbin:/sbin"


def _replace(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    if os.path.exists(path):
        old = os.stat(path)
        replace_file(path, text, old.st_mode & 0o7777, durable=True, owner=(old.st_uid, old.st_gid))
    else:
        replace_file(path, text, 0o644, durable=True)
