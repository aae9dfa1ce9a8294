"""Run a program with a deadline. Importing subprocess would add a sixth to each run of the health agent."""

from __future__ import annotations

import os
import select
import signal
import time

from ._errors import EvenkeelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

MAX_OUTPUT = 64 * 2**20


class ProgramError(EvenkeelError):
    """The program could not be started, or gave no usable answer."""


class ProgramTimeout(ProgramError):
    """The program was killed at its deadline. What it had done by then is unknown."""


class Finished:
    def __init__(self, status: int, output: str, errors: str) -> None:
        self.status = status  # Negative if a signal ended it.
        self.output = output
        self.errors = errors


def run_program(argv: Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> Finished:
    output, errors = bytearray(), bytearray()

    def keep(buffer: bytearray, chunk: bytes) -> None:
        buffer += chunk
        if len(buffer) > MAX_OUTPUT:
            raise ProgramError(f"{argv[0]} printed more than {MAX_OUTPUT >> 20} MiB")

    status = stream_program(argv, timeout, lambda chunk: keep(output, chunk), lambda chunk: keep(errors, chunk), env)
    return Finished(status, output.decode(errors="replace"), errors.decode(errors="replace"))


def stream_program(
    argv: Sequence[str],
    timeout: float,
    on_output: Callable[[bytes], None],
    on_errors: Callable[[bytes], None],
    env: Mapping[str, str] | None = None,
) -> int:
    """Hand over what the program prints as it comes, and return its status. No shell is involved."""
    deadline = time.monotonic() + timeout
    (output, its_output), (errors, its_errors) = os.pipe(), os.pipe()
    try:
        pid = _spawn(argv, os.environ if env is None else env, its_output, its_errors)
        status = None
        try:
            status = _follow(pid, {output: on_output, errors: on_errors}, deadline)
        finally:
            if status is None:
                os.kill(pid, signal.SIGKILL)
                _follow(pid, {}, time.monotonic() + 0.1)  # One stuck in the kernel must not hold us up.
    finally:
        os.close(output)
        os.close(errors)
    if status is None:
        raise ProgramTimeout(f"{argv[0]} gave no answer in {timeout:g} s")
    return status


def _spawn(argv: Sequence[str], env: Mapping[str, str], output: int, errors: int) -> int:
    files = [
        (os.POSIX_SPAWN_DUP2, output, 1),
        (os.POSIX_SPAWN_DUP2, errors, 2),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
    ]
    try:
        return os.posix_spawnp(argv[0], list(argv), env, file_actions=files, setsigdef=[signal.SIGPIPE])
    except (OSError, ValueError) as error:
        raise ProgramError(f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}") from None
    finally:
        os.close(output)
        os.close(errors)


def _follow(pid: int, readers: dict[int, Callable[[bytes], None]], deadline: float) -> int | None:
    """Read until the program ends, even if something that it started keeps its output open."""
    poll = select.poll()
    for descriptor in readers:
        poll.register(descriptor, select.POLLIN)
    status = None
    while time.monotonic() < deadline:
        if status is None:
            ended, code = os.waitpid(pid, os.WNOHANG)
            status = os.waitstatus_to_exitcode(code) if ended else None
        ready = poll.poll(0 if status is not None else 100 if readers else 1)
        if status is not None and not ready:
            break
        for descriptor, _ in ready:
            if chunk := os.read(descriptor, 65536):
                readers[descriptor](chunk)
            else:
                poll.unregister(descriptor)
                del readers[descriptor]
    return status
