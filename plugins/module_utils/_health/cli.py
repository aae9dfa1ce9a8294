"""The evenkeel-health command. Importing argparse would add a tenth to each run."""

from __future__ import annotations

import json
import os
import sys

from .._errors import EvenkeelError
from .._holds.record import one_line
from . import agent, outputs, report, values
from .config import CONFIG_FILE, load_config
from .state import load_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from .config import Config

    Answer = tuple[int, dict[str, Any], list[str]]

USAGE = """\
usage: evenkeel-health [COMMAND] [--json] [--quiet] [--config FILE]

  run [--dry-run]       run the checks, then hold or release this node (the default)
  status                show the last run, without running anything
  explain               say why the node is or is not held, and list the checks
  release [--for TIME]  take the agent's hold off and forget past relapses;
                        with a time such as 2h, do not hold again for that long

Exit status: 0 healthy, 1 a warning, 2 failing or sick, 3 the agent could not do its job."""
_SWITCHES = ("--json", "--quiet")
_COMMANDS = {"run": ("--dry-run",), "status": (), "explain": (), "release": ("--for",)}
_TAKE_VALUES = ("--config", "--for")


def main(config_file: str = CONFIG_FILE) -> NoReturn:
    code = execute(sys.argv[1:], config_file)
    os._exit(code)  # Tidying the interpreter would add a tenth to the run.


def execute(arguments: list[str], config_file: str = CONFIG_FILE) -> int:
    if {"-h", "--help"}.intersection(arguments):
        _write(1, USAGE)
        return report.OK
    options: dict[str, str] = {}
    command = None
    try:
        command, options = _parse(arguments)
        config = load_config(options.get("--config", config_file))
        agent.use_environment(config.environment)
        code, data, lines = {"run": _run, "status": _status, "explain": _explain, "release": _release}[command](
            config, options
        )
    except Exception as error:  # Left to Python, its exit status would be 1, which means a mere warning.
        message = one_line(_describe(error))
        if command == "run" and "--dry-run" not in options:
            outputs.log(outputs.ERROR, message)
        if "--json" in arguments:
            _write(1, json.dumps({"version": 1, "error": message}))
        else:
            _write(2, f"evenkeel-health: {message}")
        return report.UNKNOWN
    if "--quiet" not in options:
        _write(1, json.dumps(data) if "--json" in options else "\n".join(lines))
    return code


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, (EvenkeelError, OSError)) else f"unexpected {error!r}"


def _parse(arguments: list[str]) -> tuple[str, dict[str, str]]:
    commands, options = [], {}
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name in _TAKE_VALUES:
            options[name] = value if equals else next(rest, "")
            if not options[name]:
                raise EvenkeelError(f"{name} needs a value.")
        elif argument.startswith("-"):
            options[argument] = ""
        else:
            commands.append(argument)
    command = " ".join(commands) or "run"
    if command not in _COMMANDS:
        raise EvenkeelError(f"unknown command {values.shown(command)}. {values.suggestion(command, _COMMANDS)}")
    for name in options:
        if name not in (*_SWITCHES, "--config", *_COMMANDS[command]):
            raise EvenkeelError(f"{command} has no option {values.shown(name)}. See --help.")
    return command, options


def _run(config: Config, options: dict[str, str]) -> Answer:
    dry_run = "--dry-run" in options
    state = agent.run(config, dry_run)
    note = ["This was a dry run: nothing was held, released or counted."] if dry_run else []
    return report.exit_code(state), {**report.as_json(state), "dry_run": dry_run}, report.as_text(state) + note


def _status(config: Config, options: dict[str, str]) -> Answer:
    state = load_state(config.run_dir, config.state_dir)
    if not state.time:
        raise EvenkeelError("the checks have not run yet.")
    return report.exit_code(state), report.as_json(state), [*report.as_text(state), report.last_run(state)]


def _explain(config: Config, options: dict[str, str]) -> Answer:
    state = load_state(config.run_dir, config.state_dir)
    lines = report.explanation(state, config)
    data = {**report.as_json(state), "explanation": lines, "settings": report.settings(config)}
    return report.exit_code(state), data, lines + report.settings_text(config)


def _release(config: Config, options: dict[str, str]) -> Answer:
    period = values.read_options({"--for": options.get("--for")}, {"--for": values.duration}, "release")
    state = agent.release(config, max(1, round(period["--for"])) if period else None)
    lines = [state.error or state.hold_message or "Past failures are forgotten."]
    return report.UNKNOWN if state.error else report.OK, report.as_json(state), lines


def _write(descriptor: int, text: str) -> None:
    """Slurm may give us nowhere to write, and `| head` stops reading. Neither changes the exit status."""
    data = f"{text}\n".encode(errors="replace")
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        return
