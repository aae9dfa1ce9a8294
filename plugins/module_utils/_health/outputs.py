"""What a run tells the journal and Prometheus."""

from __future__ import annotations

from .._files import replace_file
from .state import HEALTHY, RELAPSING, SICK
from .worker import FAIL, PASS, WARN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .state import State

ERROR, WARNING, NOTICE = 3, 4, 5


def log(priority: int, message: str) -> None:
    """Through syslog, which reaches the journal whether a timer or Slurm started us."""
    import syslog

    syslog.openlog("evenkeel-health", 0, syslog.LOG_DAEMON)
    syslog.syslog(priority, message)


def log_changes(before: State, after: State) -> None:
    for priority, message in changes(before, after):
        log(priority, message)


def changes(before: State, after: State) -> Iterator[tuple[int, str]]:
    earlier = {result["name"]: result["status"] for result in before.results}
    for result in after.results:
        if result["status"] != earlier.get(result["name"], PASS):
            priority, verb = {PASS: (NOTICE, "passes"), WARN: (WARNING, "warns"), FAIL: (ERROR, "fails")}[
                result["status"]
            ]
            yield priority, f"{result['name']} {verb}: {result['message']}"
    if after.verdict != before.verdict:
        if after.verdict == HEALTHY:
            yield NOTICE, "The node is healthy again."
        else:
            yield ERROR, f"The node is {after.verdict}: {after.reason}"
    if after.hold and after.hold != (before.hold or "released"):
        yield ERROR if after.hold in ("held", "limited") else NOTICE, after.hold_message
    if after.error and after.error != before.error:
        yield ERROR, after.error
    elif before.error and not after.error:
        yield NOTICE, "The agent works again."


def write_textfile(path: str, state: State) -> None:
    def label(name: str, value: str) -> str:
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return f'{{{name}="{escaped}"}}'

    def by_check(figures: Iterator[float]) -> dict[str, float]:
        return {label("check", result["name"]): figure for result, figure in zip(state.results, figures)}

    metrics: list[tuple[str, str, dict[str, float]]] = [
        (
            "check_status",
            "0 passes, 1 warns, 2 fails.",
            by_check((PASS, WARN, FAIL).index(result["status"]) for result in state.results),
        ),
        ("check_duration_seconds", "How long the check took.", by_check(result["seconds"] for result in state.results)),
        (
            "verdict",
            "1 for the node's verdict.",
            {label("verdict", one): int(one == state.verdict) for one in (HEALTHY, SICK, RELAPSING)},
        ),
        ("held", "1 while the agent holds the node.", {"": int(state.hold == "held")}),
        ("hold_limited", "1 while the storm guard refuses the hold.", {"": int(state.hold == "limited")}),
        ("error", "1 if the agent could not reach its platform or save its state.", {"": int(bool(state.error))}),
        ("last_run_timestamp_seconds", "When the checks last ran.", {"": state.time}),
    ]
    lines = []
    for name, meaning, samples in metrics:
        lines += [f"# HELP evenkeel_health_{name} {meaning}", f"# TYPE evenkeel_health_{name} gauge"]
        lines += [f"evenkeel_health_{name}{labels} {figure}" for labels, figure in samples.items()]
    replace_file(path, "\n".join(lines) + "\n", 0o644)
