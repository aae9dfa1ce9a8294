"""A simulator as a process of its own, which lives only as long as its state file.

The process holds a lock on that file, which shows that it is alive. Removing the file stops it, so nothing is ever
killed by its id. It also ends with its owner, and when it has been idle for long.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import signal
import ssl
import subprocess
import sys
import time
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._errors import EvenkeelError

STATE_VERSION = 1
_FORMAT = "evenkeel-simulator"
_POLL_SECONDS = 0.1
_MAX_STATE_BYTES = 2**20


def signature(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, default=str).encode()).hexdigest()


def running(state_file: Path) -> dict[str, Any] | None:
    """What a live simulator wrote there. Any other file is refused, since stopping removes it."""
    try:
        with state_file.open("rb") as file:
            state = json.loads(file.read(_MAX_STATE_BYTES))
            if state["format"] == _FORMAT and state["version"] == STATE_VERSION:
                return state if _locked(file) else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise EvenkeelError(f"state_file: cannot read {state_file}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise EvenkeelError(f"state_file: {state_file} exists, and is not the state of a simulator of this release.")


def _locked(file: Any) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def start(state_file: Path, settings: dict[str, Any]) -> dict[str, Any]:
    collections = str(Path(__file__).parents[__name__.count(".")])
    search = os.pathsep.join(filter(None, [collections, os.environ.get("PYTHONPATH")]))
    # It must not inherit Ansible's output, or whatever reads that would wait for it.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(state_file)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PYTHONPATH": search},
        start_new_session=True,
        text=True,
    )
    with contextlib.suppress(BrokenPipeError), cast(IO[str], child.stdin) as stdin:
        json.dump(settings, stdin, default=str)
    with cast(IO[str], child.stdout) as stdout:
        output = stdout.read().strip()
    if state := running(state_file):
        return state
    raise EvenkeelError(output.rpartition("\n")[2] or "simulator: it ended without saying why.")


def report(state: dict[str, Any]) -> dict[str, Any]:
    api = state["api"]
    try:
        context = ssl.create_default_context(cafile=api["ca_path"])
        with contextlib.closing(HTTPSConnection("127.0.0.1", api["api_port"], timeout=30, context=context)) as link:
            link.request("GET", "/report")
            return json.load(link.getresponse())["data"]
    except (OSError, HTTPException) as error:
        raise EvenkeelError(f"simulator: process {state['pid']} does not answer: {error}") from None


def stop(state_file: Path) -> None:
    with contextlib.suppress(FileNotFoundError), state_file.open("rb") as file:
        state_file.unlink()
        deadline = time.monotonic() + 10
        while _locked(file) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 10)


def _owner_lives(pid: int | None) -> bool:
    try:
        os.kill(pid or os.getpid(), 0)
    except OSError:
        return False
    return True


def _serve(state_file: Path, settings: dict[str, Any]) -> None:
    from .server import Server, environment
    from .simulator import Simulator

    simulator = Simulator(settings["description"], speed=settings["speed"], latency=settings["latency"])
    simulator.read_only = settings["read_only"]
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(state_file.open("x"))
        except OSError as error:
            raise EvenkeelError(f"state_file: cannot create {state_file}: {error.strerror}.") from None

        def wanted() -> bool:
            return os.fstat(file.fileno()).st_nlink > 0

        stack.callback(lambda: state_file.unlink(missing_ok=True) if wanted() else None)
        fcntl.flock(file, fcntl.LOCK_EX)
        server = stack.enter_context(Server(simulator, settings["port"], settings["log"]))
        state = {"format": _FORMAT, "version": STATE_VERSION, "signature": signature(settings), "pid": os.getpid()}
        commands = {name: str(server.commands(name)) for name in simulator.world.nodes}
        json.dump(state | {"api": server.options, "env": environment(server.options), "commands": commands}, file)
        file.flush()
        # Closing the output tells the starter that it is ready.
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        idle = settings["idle_timeout"]
        while wanted() and _owner_lives(settings["owner"]) and time.monotonic() - server.last_request < idle:
            time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _serve(Path(sys.argv[1]), json.load(sys.stdin))
    except EvenkeelError as failure:
        sys.exit(" ".join(str(failure).split()))
