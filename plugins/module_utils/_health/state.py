"""What the agent remembers between runs, and the lock that keeps runs apart.

Every run is saved in memory-backed /run, so a full or dying disk cannot stop the count that would hold its node.
The copy on disk, which outlasts a reboot, is written when the verdict changes.
"""

from __future__ import annotations

import json
import os
import time

from .._errors import EvenkeelError
from .._files import replace_file, try_lock
from .config import VERSION, read_json, require_version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HEALTHY, SICK, RELAPSING = "healthy", "sick", "relapsing"
STATE_FILE = "health-state.json"


class State:
    def __init__(self) -> None:
        self.run = 0
        self.time = 0
        self.verdict = HEALTHY
        self.since = 0
        self.reason = ""
        # The checks that the reason names.
        self.causes: list[str] = []
        # Runs in a row: in which each check has failed, and in which none has.
        self.failures: dict[str, int] = {}
        self.passes = 0
        # When the node fell sick, within the relapse window.
        self.episodes: list[int] = []
        # What the platform last showed: held, released, limited or suspended. Empty before it has been read.
        self.hold = ""
        self.hold_message = ""
        self.others: list[str] = []
        self.error = ""
        self.results: list[dict[str, Any]] = []
        self.stuck: dict[str, list[str]] = {}

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **vars(self)}

    def copy(self) -> State:
        """Enough, since a run replaces fields and never alters their contents."""
        twin = State()
        vars(twin).update(vars(self))
        return twin

    def lasting(self) -> tuple[object, ...]:
        return self.verdict, self.reason, self.episodes, self.hold


def _read_state(path: str) -> State:
    state = State()
    try:
        document = read_json(path)
    except (FileNotFoundError, NotADirectoryError):
        return state
    require_version(document, path)
    for name, blank in vars(state).items():
        if type(document.get(name)) is not type(blank):
            raise EvenkeelError(f"{path} is damaged at {name}. Delete it, and the agent starts its counts anew.")
        setattr(state, name, document[name])
    return state


def load_state(run_dir: str, state_dir: str) -> State:
    copies = [_read_state(f"{folder}/{STATE_FILE}") for folder in (run_dir, state_dir)]
    return max(copies, key=lambda state: state.run)


def save_state(state: State, before: State, run_dir: str, state_dir: str) -> list[str]:
    """Return what went wrong: with two faults, nothing was saved."""
    text = json.dumps(state.to_json())
    faults: list[str] = []
    for folder in (run_dir, state_dir):
        if folder == run_dir or faults or state.lasting() != before.lasting():
            try:
                os.makedirs(folder, 0o755, exist_ok=True)
                replace_file(f"{folder}/{STATE_FILE}", text, 0o600, durable=folder == state_dir)
            except OSError as error:
                faults.append(f"cannot save the state in {folder}: {error.strerror}")
    return faults


class RunLock:
    """The folder itself is locked, which needs no free space. It is closed to others, who could otherwise lock it."""

    def __init__(self, run_dir: str, wait: float = 0) -> None:
        self._run_dir = run_dir
        self._wait = wait

    def __enter__(self) -> None:
        os.makedirs(self._run_dir, 0o700, exist_ok=True)
        self._descriptor = os.open(self._run_dir, os.O_RDONLY | os.O_DIRECTORY)
        deadline = time.monotonic() + self._wait
        while not try_lock(self._descriptor):
            if time.monotonic() >= deadline:
                os.close(self._descriptor)
                raise EvenkeelError("another run is under way.")
            time.sleep(0.05)

    def __exit__(self, *_error: object) -> None:
        os.close(self._descriptor)
