"""Files that other processes read or lock at the same time."""

from __future__ import annotations

import fcntl
import os


def replace_file(path: str, text: str, mode: int, durable: bool = False, owner: tuple[int, int] | None = None) -> None:
    """Readers see the old file or the new one. There is one name for the draft, so writers must take turns."""
    folder, name = os.path.split(path)
    # The kubelet and systemd ignore files whose names start with a dot.
    draft = os.path.join(folder, f".{name}.evenkeel")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as stream:
        if owner:
            os.fchown(stream.fileno(), *owner)
        os.fchmod(stream.fileno(), mode)
        stream.write(text.encode(errors="replace"))
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    os.replace(draft, path)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
