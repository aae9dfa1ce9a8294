"""What the ownership rule needs from a platform."""

from __future__ import annotations

import os
import re
import time

from .._process import Finished, ProgramError, run_program
from .record import Hold, HoldError, NodeState


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        left = self._end - time.monotonic()
        if left <= 0:
            raise HoldError(f"The {self.seconds:g} s allowed for reaching the cluster have run out.")
        return left

    def pause(self, seconds: float) -> None:
        """Sleep for about this long, out of step with other writers."""
        time.sleep(min(seconds * (0.5 + os.urandom(1)[0] / 255), self.left()))


class Platform:
    name: str
    deadline: Deadline

    def read(self, node: str | None) -> NodeState:
        """One node, by a name that a user typed. None is this host."""
        raise NotImplementedError

    def survey(self) -> tuple[list[NodeState], list[str]]:
        """Every node, and the names of those that are offline and cannot be read."""
        raise NotImplementedError

    def write(self, state: NodeState, owner: str, record: Hold | None) -> None:
        """Replace or remove one owner's record, or raise Conflict if `state` is out of date."""
        raise NotImplementedError

    def storable(self, state: NodeState, owner: str, record: Hold | None) -> Hold | None:
        """The record as it would be stored. Raises if it cannot be, so that check mode fails as a real run would."""
        return record

    def stands(self, state: NodeState, owner: str, record: Hold | None) -> bool:
        """Whether there is nothing to write."""
        return state.records.get(owner) == record


def candidate_names(node: str | None) -> list[str]:
    """What a node may be called: the name as given, then without its domain, then each in lower case."""
    name = os.uname().nodename if node is None else node.strip()
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}", name):
        raise HoldError(f"node: {name!r} is not the name of one node.")
    short = name if name.replace(".", "").isdigit() else name.partition(".")[0]
    return list(dict.fromkeys([name, short, name.lower(), short.lower()]))


def run_tool(argv: list[str], deadline: Deadline, env: dict[str, str]) -> Finished:
    # Slurm gives its HealthCheckProgram no PATH.
    folders = [*os.environ.get("PATH", "").split(":"), "/usr/local/bin", "/usr/bin", "/opt/slurm/bin"]
    places = (os.path.join(folder, argv[0]) for folder in folders if folder)
    program = next((place for place in places if os.access(place, os.X_OK)), argv[0])
    try:
        return run_program([program, *argv[1:]], round(deadline.left(), 2), env)
    except ProgramError as error:
        raise HoldError(f"The cluster cannot be reached: {error}.") from error
