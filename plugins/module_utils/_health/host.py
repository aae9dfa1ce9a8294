"""What checks read. A worker keeps each table that it has read for the rest of the run."""

from __future__ import annotations

import os
import re
from functools import cached_property

from .._process import ProgramError, run_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Mount:
    def __init__(self, line: str) -> None:
        source, path, self.fstype, self.options = line.split(" ")[:4]
        self.source, self.path = _unescape(source), _unescape(path)


class Host:
    def __init__(self, root: str = "", units: tuple[str, ...] = ()) -> None:
        # Stands before paths in /proc, /sys and /dev.
        self.root = root
        # The systemd units that checks will ask about, so that one call serves them all.
        self.units = units
        # How long the current check may wait for a program.
        self.timeout = 5.0
        self._comms: dict[str, str] = {}

    def read(self, path: str) -> str:
        descriptor = os.open(self.root + path, os.O_RDONLY)
        try:
            chunks = []
            while chunk := os.read(descriptor, 65536):
                chunks.append(chunk)
        finally:
            os.close(descriptor)
        return b"".join(chunks).decode(errors="replace").strip()

    def read_or(self, path: str, otherwise: str = "") -> str:
        try:
            return self.read(path)
        except OSError:
            return otherwise

    def entries(self, path: str) -> list[str]:
        """The names in a folder, which may be missing."""
        try:
            return sorted(os.listdir(self.root + path))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root + path)

    @cached_property
    def mounts(self) -> dict[str, Mount]:
        """The topmost mount on each path."""
        return {mount.path: mount for mount in map(Mount, self.read("/proc/self/mounts").split("\n"))}

    def forget_mounts(self) -> None:
        vars(self).pop("mounts", None)

    @cached_property
    def memory(self) -> dict[str, int]:
        """/proc/meminfo, in bytes."""
        rows = map(str.split, self.read("/proc/meminfo").splitlines())
        return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1] == "kB"}

    @cached_property
    def cpus(self) -> dict[str, int]:
        """How many sockets, cores and threads are online."""
        from .._cpu.lists import parse_cpus

        folder = "/sys/devices/system/cpu"
        online = parse_cpus(self.read(f"{folder}/online"))

        def groups(siblings: str) -> int:
            count, left = 0, set(online)
            while left:
                left -= parse_cpus(self.read(f"{folder}/cpu{left.pop()}/topology/{siblings}"))
                count += 1
            return count

        return {
            "sockets": groups("core_siblings_list"),
            "cores": groups("thread_siblings_list"),
            "threads": len(online),
        }

    @cached_property
    def pids(self) -> list[str]:
        return [name for name in os.listdir(self.root + "/proc") if name.isdigit()]

    def process_names(self) -> Iterator[tuple[str, str]]:
        """Each process and the kernel's name for it, read only as far as someone looks."""
        for pid in self.pids:
            if pid not in self._comms:
                self._comms[pid] = self.read_or(f"/proc/{pid}/comm")
            yield pid, self._comms[pid]

    @cached_property
    def unit_states(self) -> dict[str, str]:
        done = run_program(["systemctl", "is-active", "--", *self.units], self.timeout)
        states = done.output.split()
        if len(states) != len(self.units):
            raise ProgramError(f"systemctl: {done.errors.strip() or 'no answer'}")
        return dict(zip(self.units, states))


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field) if "\\" in field else field
