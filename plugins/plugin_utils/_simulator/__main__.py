"""The simulator's command line."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys

from ...module_utils._errors import EvenkeelError
from .server import Server, environment
from .simulator import Simulator
from .sources import description_from

UNSAFE = 3


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evenkeel-simulator",
        description="Serve a simulated Proxmox VE API on loopback. With no cluster or scenario, it is the demo.",
        epilog=f"The exit status is the command's, or {UNSAFE} if the simulator saw an unsafe act.",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--cluster", metavar="FILE", help="a snapshot, or a saved reply of /cluster/resources")
    source.add_argument("--scenario", metavar="FILE", help="a scenario in YAML or JSON")
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--speed", type=float, default=20.0, help="divides every delay (default: 20)")
    parser.add_argument("--latency", type=float, default=0.0, metavar="SECONDS", help="added to each request")
    parser.add_argument("--read-only", action="store_true", help="count any write as an unsafe act")
    parser.add_argument("--log", metavar="FILE", help="append each request to this file, as a line of JSON")
    parser.add_argument("command", nargs="*", help="after --, a command to run against it; then it stops")
    return parser


def _run(command: list[str], variables: dict[str, str]) -> int:
    # A real cluster's settings must not reach a rehearsal.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PROXMOX_")}
    try:
        return subprocess.call(command, env=inherited | variables)
    except OSError as error:
        raise EvenkeelError(f"cannot run {command[0]}: {error.strerror}.") from None


def _wait(variables: dict[str, str]) -> int:
    with contextlib.suppress(KeyboardInterrupt):
        lines = (f"export {name}={shlex.quote(value)}" for name, value in variables.items())
        print("# Serving until Ctrl-C. In another shell:", *lines, sep="\n", flush=True)
        signal.pause()
    return 0


def main(arguments: list[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        simulator = Simulator(description_from(given.cluster, given.scenario), speed=given.speed, latency=given.latency)
        simulator.read_only = given.read_only
        with Server(simulator, given.port, given.log) as server:
            variables = environment(server.options)
            status = _run(given.command, variables) if given.command else _wait(variables)
    except EvenkeelError as error:
        print(f"evenkeel-simulator: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    report = simulator.report()
    counts = f"{report['requests']} requests, {report['writes']} writes, {len(report['migrations'])} migrations"
    print(f"Simulator: {counts}, {len(report['unsafe'])} unsafe acts", *report["unsafe"], sep="\n  ", file=sys.stderr)
    return UNSAFE if report["unsafe"] else status


if __name__ == "__main__":
    sys.exit(main())
