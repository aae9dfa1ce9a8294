"""Drains that are provably ours.

The reason ends in a seal over the node, the text and the time. It is the record of intent: it is stored with the
drain, so a killed run loses nothing and any host can check it, and any edit breaks it. The host that wrote the drain
also keeps the user and the second that Slurm stamped on it, and requires those too.
"""

from __future__ import annotations

import os
import re
import time

from .._files import replace_file, try_lock
from .record import OWNER, Conflict, Hold, HoldError, require_version
from .scontrol import Scontrol, SlurmNode

# munge itself refuses clocks that differ by more.
_CLOCK_TOLERANCE = 300


def sealed_reason(node: str, record: Hold) -> str:
    """The owner and the reason come first, because `sinfo -R` shows 20 characters."""
    from binascii import crc32

    text = f"{record.owner}: {record.reason} (evenkeel.v1 {record.since}"
    return f"{text} {crc32(f'{node} {text}'.encode()):08x})"


def sealed_record(node: SlurmNode) -> Hold | None:
    # Some versions keep the reason after the drain has gone.
    if "DRAIN" not in node.flags:
        return None
    found = re.fullmatch(rf"({OWNER}): (.*) \(evenkeel\.v(\d{{1,9}}) (\d{{1,10}}) [0-9a-f]{{8}}\)", node.reason)
    if not found:
        return None
    require_version(int(found[3]), f"The drain of {node.name}")
    record = Hold(found[1], found[2], since=int(found[4]))
    intact = sealed_reason(node.name, record) == node.reason and abs(node.time - int(found[4])) <= _CLOCK_TOLERANCE
    return record if intact else None


class Drains:
    def __init__(self, scontrol: Scontrol, state_dir: str) -> None:
        self._scontrol = scontrol
        self._state_dir = state_dir

    def ours(self, node: SlurmNode) -> Hold | None:
        record = sealed_record(node)
        if record is None:
            return None
        try:
            with open(self._stamp_path(node), encoding="utf-8") as file:
                stamp = file.read()
        except OSError:
            return record
        return None if stamp.startswith(node.reason) and stamp != node.stamp else record

    def take(self, node: SlurmNode, record: Hold) -> None:
        from contextlib import suppress

        reason = sealed_reason(node.name, record.but(since=int(time.time())))
        self._update(node, "State=DRAIN", f"Reason={reason}")
        written = self._scontrol.node(node.name)
        if written.reason != reason or "DRAIN" not in written.flags:
            raise Conflict(f"The drain of {node.name} was replaced at once.")
        # A full disk is a common cause of a hold, and the seal is proof enough.
        with suppress(OSError):
            replace_file(self._stamp_path(node), written.stamp, 0o600)

    def give_back(self, node: SlurmNode) -> None:
        # RESUME would also clear DOWN and a pending reboot.
        self._update(node, "State=UNDRAIN")

    def _update(self, node: SlurmNode, *settings: str) -> None:
        """Slurm has no conditional write, so look again at the last moment, with this host's other writers shut out."""
        lock = self._open_folder()
        try:
            while not try_lock(lock):
                self._scontrol.deadline.pause(0.02)
            now = self._scontrol.node(node.name)
            if (now.stamp, "DRAIN" in now.flags, now.troubles) != (node.stamp, "DRAIN" in node.flags, node.troubles):
                raise Conflict(f"{node.name} has just changed.")
            self._scontrol.update_node(node.name, *settings)
        finally:
            os.close(lock)

    def _open_folder(self) -> int:
        folder = os.path.join(self._state_dir, "drains")
        try:
            os.makedirs(folder, mode=0o700, exist_ok=True)
            return os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise HoldError(f"state_dir: cannot use {folder}: {error.strerror}.") from error

    def _stamp_path(self, node: SlurmNode) -> str:
        return os.path.join(self._state_dir, "drains", f"{node.name}.v1")
