"""A state as people and scripts read it."""

from __future__ import annotations

import json
import time

from .._holds.record import clock_time
from .state import HEALTHY, RELAPSING
from .worker import FAIL, PASS, WARN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .config import Config
    from .state import State

OK, WARNING, CRITICAL, UNKNOWN = range(4)


def exit_code(state: State) -> int:
    statuses = {result["status"] for result in state.results}
    if state.error:
        return UNKNOWN
    if FAIL in statuses or state.verdict != HEALTHY:
        return CRITICAL
    return WARNING if WARN in statuses else OK


def as_json(state: State) -> dict[str, Any]:
    return {
        "version": 1,
        "time": state.time,
        "verdict": state.verdict,
        "since": state.since or None,
        "reason": state.reason or None,
        "held": state.hold == "held",
        "hold": state.hold or None,
        "hold_message": state.hold_message or None,
        "others": state.others,
        "error": state.error or None,
        "passes": state.passes,
        "checks": [{**result, "failures": state.failures.get(result["name"], 0)} for result in state.results],
    }


def as_text(state: State) -> list[str]:
    """The first line stands alone, as a monitoring system shows it."""
    statuses = [result["status"] for result in state.results]
    tally = ", ".join(f"{statuses.count(one)} {one}" for one in (FAIL, WARN, PASS) if one in statuses)
    heading = ("OK", "WARNING", "CRITICAL", "UNKNOWN")[exit_code(state)]
    verdict = "failing" if state.verdict == HEALTHY and state.failures else state.verdict
    lines = ["; ".join(filter(None, (f"{heading}: {verdict} ({tally})", state.error or state.hold_message)))]
    width = min(40, max((len(result["name"]) for result in state.results), default=0))
    for result in sorted(state.results, key=lambda result: (FAIL, WARN, PASS).index(result["status"])):
        status = result["status"] if result["status"] == PASS else result["status"].upper()
        lines.append(f"  {status}  {result['name']:{width}}  {result['message']}")
    return lines


def last_run(state: State) -> str:
    return f"Last run: {clock_time(state.time)}, {time.time() - state.time:.0f} s ago."


def explanation(state: State, config: Config) -> list[str]:
    """Why the node stands as it does, and what will change that."""
    lines = [last_run(state) if state.time else "The checks have not run yet."]
    if state.verdict != HEALTHY:
        lines.append(f"The node has been {state.verdict} since {clock_time(state.since or state.time)}: {state.reason}")
    if not config.platform:
        lines.append("No platform is set, so nothing is ever held.")
    lines += [sentence.rstrip(".") + "." for sentence in (state.hold_message, state.error) if sentence]
    lines += [f"Not the agent's to change: {other}" for other in state.others]
    return lines + _outlook(state, config)


def _outlook(state: State, config: Config) -> list[str]:
    if state.verdict == RELAPSING and state.hold == "held":
        return ["It has relapsed too often to release itself. Once it is repaired, run: evenkeel-health release"]
    if state.verdict != HEALTHY:
        return [f"It recovers after {config.pass_after} passing runs in a row, and has had {state.passes}."]
    return [
        f"{check.name} has failed {state.failures[check.name]} in a row; "
        f"{check.fail_after or config.fail_after} make the node sick."
        for check in config.checks
        if check.name in state.failures
    ] or ["Nothing calls for a hold."]


def settings(config: Config) -> list[dict[str, Any]]:
    """Each check as it is in force."""
    return [
        {
            "name": check.name,
            "action": "hold" if check.holds else "warn",
            "fail_after": check.fail_after or config.fail_after,
            "timeout": check.timeout,
            "options": {name: check.given[name] for name in check.options if name != "environment"},
        }
        for check in config.checks
    ]


def settings_text(config: Config) -> list[str]:
    lines = ["", "Checks:"]
    for check in settings(config):
        effect = f"holds after {check['fail_after']}" if check["action"] == "hold" else "warns"
        options = json.dumps(check["options"], ensure_ascii=False)
        lines.append(f"  {check['name']} ({effect}, {check['timeout']:g} s): {options}")
    return lines
