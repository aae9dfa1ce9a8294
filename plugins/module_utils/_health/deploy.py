"""Bring a host's agent to the wanted state. Whatever can be refused is refused before the first write."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from .._cpu.edits import diff_entry
from .._errors import EvenkeelError
from .._holds.connect import STATE_DIR
from . import agent, values
from .config import HOLD_OPTIONS, RUN_TIMEOUT, SETTINGS, VERSION, Config, read_json, run_dir_for
from .install import Installation
from .schedule import TIMER, check_for_slurm, timer_units
from .state import STATE_FILE, RunLock, load_state
from .worker import FAIL


def install(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    installation = _installation(options)
    installed = _installed(installation)
    document = _document(options, installed)
    config = Config(document)
    readers = {"interval": values.duration, "unit_dir": values.path}
    schedule = values.read_options({name: options[name] for name in readers}, readers, "the schedule")
    interval = max(1, round(schedule.get("interval", 60)))
    if options["trigger"] == "slurm":
        check_for_slurm(interval, config.run_timeout)
    units = {}
    if options["trigger"] == "timer" and "unit_dir" in schedule:
        texts = timer_units(str(installation.launcher), interval, config.run_timeout)
        units = {Path(schedule["unit_dir"], name): text for name, text in texts.items()}
    warnings = _stranded_hold(installed) if _place(installed) != _place(document) else []
    results = _rehearse(config) if options["verify"] else []
    warnings += [f"{one['name']} fails now: {one['message']}" for one in results if one["status"] == FAIL]
    files = installation.outdated(document, units)
    diff = [
        {"before": installed, "after": document},
        *(_unit_diff(path, units[path]) for path in units if path in files),
    ]
    if files and not check_mode:
        with RunLock(config.run_dir, wait=config.run_timeout):
            installation.write(files)
    return {
        "changed": bool(files),
        "diff": diff,
        "warnings": warnings,
        "checks": results,
        "program": str(installation.launcher),
        "interval": interval,
        "units_changed": any(path in files for path in units),
        "has_timer": "unit_dir" in schedule and Path(schedule["unit_dir"], TIMER).exists(),
    }


def remove(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    """A hold stays, since removing the checks does not repair the node."""
    installation = _installation(options)
    installed = _installed(installation)
    state_dir = installed.get("state_dir") or options["state_dir"] or STATE_DIR
    run_dir = run_dir_for(state_dir)
    warnings = _stranded_hold(installed)
    files = [installation.launcher, installed.get("textfile"), f"{state_dir}/{STATE_FILE}", f"{run_dir}/{STATE_FILE}"]
    files += [f"{run_dir}/health_info/{STATE_FILE}", installation.config_file]
    present = [Path(path) for path in files if path and Path(path).exists()]
    changed = bool(present) or installation.libraries.exists()
    if changed and not check_mode:
        with RunLock(run_dir, wait=RUN_TIMEOUT):
            if installation.libraries.exists():
                shutil.rmtree(installation.libraries)
            for path in present:
                path.unlink(missing_ok=True)
        for folder in map(Path, (f"{run_dir}/health_info", run_dir)):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
    return {
        "changed": changed,
        "diff": {"before": installed, "after": {}},
        "warnings": warnings,
        "program": str(installation.launcher),
    }


def _unit_diff(path: Path, text: str) -> dict[str, Any]:
    return diff_entry(str(path), path.read_text(errors="replace") if path.exists() else "", text)


def _installation(options: dict[str, Any]) -> Installation:
    paths = {name: options[name] for name in ("prefix", "config_file")}
    paths = values.read_options(paths, dict.fromkeys(paths, values.path), "the installation")
    if not re.fullmatch(r"[\w/.+-]*", paths.get("prefix", ""), re.ASCII):
        raise EvenkeelError("prefix: it goes into a unit file or slurm.conf, so use only letters, digits and / . _ + -")
    return Installation(**paths)


def _installed(installation: Installation) -> dict[str, Any]:
    """A damaged configuration is simply replaced."""
    try:
        document = read_json(str(installation.config_file))
    except (EvenkeelError, FileNotFoundError):
        return {}
    return document if isinstance(document, dict) else {}


def _document(options: dict[str, Any], installed: dict[str, Any]) -> dict[str, Any]:
    def filled(names: Any) -> dict[str, Any]:
        return {name: options[name] for name in names if options.get(name) not in (None, "", [], {})}

    document = {"version": VERSION, **filled(SETTINGS), **filled(["checks"])}
    if hold := filled(HOLD_OPTIONS):
        document["hold"] = hold
    if source := options["baseline_from"]:
        kept = installed.get("baseline") or {}
        if not options["baseline"] and kept.get("from") != source:
            raise EvenkeelError(f"baseline: this host has none from {source}, and none was given.")
        document["baseline"] = {"from": source, "checks": options["baseline"] or kept["checks"]}
    return document


def _place(document: dict[str, Any]) -> tuple[str, ...]:
    return tuple(str(document.get(name, "")).strip().lower() for name in ("platform", "node"))


def _stranded_hold(installed: dict[str, Any]) -> list[str]:
    if not installed:
        return []
    state_dir = installed.get("state_dir") or STATE_DIR
    try:
        state = load_state(run_dir_for(state_dir), state_dir)
    except EvenkeelError as error:
        return [f"The agent may have left a hold on {installed.get('platform')}: {error}"]
    advice = "Release it with evenkeel.cluster.node_hold, as the owner health."
    return [f"The hold on {installed.get('platform')} stays ({state.reason}). {advice}"] if state.hold == "held" else []


def _rehearse(config: Config) -> list[dict[str, Any]]:
    """Prove that the platform knows this node, and see what the checks say."""
    agent.use_environment(config.environment)
    for check in config.checks:
        if check.type == "nhc" and not shutil.which(program := check.options.get("program", "nhc")):
            raise EvenkeelError(f"Some lines of nhc.conf need NHC, and {program} is not on this host.")
    if config.textfile and not Path(config.textfile).parent.is_dir():
        raise EvenkeelError(f"textfile: there is no folder {Path(config.textfile).parent}.")
    if config.platform:
        agent.look_up(config)
    return agent.observe(config.checks)
