"""From a run's results to a verdict. Nothing here reads or writes."""

from __future__ import annotations

from .._holds.record import one_line
from .state import HEALTHY, RELAPSING, SICK
from .worker import FAIL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .config import Config
    from .runner import Result
    from .state import State

# It starts the hold's reason, so that a node which has lost its state still knows to wait.
RELAPSE_MARK = "Keeps relapsing, held for a person: "


def count(state: State, results: list[Result], now: int) -> None:
    state.run, state.time, state.results = state.run + 1, now, results
    failing = [result["name"] for result in results if result["status"] == FAIL]
    state.failures = {name: state.failures.get(name, 0) + 1 for name in failing}
    state.passes = 0 if failing else state.passes + 1


def judge_failures(state: State, config: Config, at_once: bool = False) -> bool:
    """Return whether this run calls for a hold. A node that is already out stays out on a single failure."""
    confirmed = any(
        state.failures.get(check.name, 0) >= (1 if at_once else check.fail_after or config.fail_after)
        for check in config.checks
    )
    if not (confirmed or (state.failures and state.verdict != HEALTHY)):
        return False
    if state.verdict == HEALTHY:
        recent = [start for start in state.episodes if state.time - start < config.relapse_window]
        state.episodes = [*recent, state.time][-1000:]
        state.verdict = RELAPSING if 0 < config.max_relapses <= len(recent) else SICK
        state.since, state.causes = state.time, []
    # Messages hold figures that change with every run, and each new reason is a write to the cluster.
    if state.causes != list(state.failures):
        state.causes = list(state.failures)
        found = "; ".join(f"{one['name']}: {one['message']}" for one in state.results if one["status"] == FAIL)
        state.reason = one_line((RELAPSE_MARK if state.verdict == RELAPSING else "") + found)
    return True


def judge_passes(state: State, config: Config, held_for: str | None) -> bool:
    """For a run that calls for no hold: return whether to release. `held_for` is our hold's reason, if there is one."""
    if held_for is None and state.hold == "held":
        forgive(state)  # A person has taken the hold off.
    adopt(state, held_for)
    if state.passes < config.pass_after or (state.verdict == RELAPSING and held_for is not None):
        return False
    _recover(state)
    return True


def adopt(state: State, held_for: str | None) -> None:
    """Take up a hold of ours that the state has lost track of, as on a node without a disk."""
    if held_for is None:
        return
    if state.verdict == HEALTHY:
        state.verdict, state.since, state.reason = SICK, state.time, held_for
    if state.verdict == SICK and held_for.startswith(RELAPSE_MARK):
        state.verdict, state.reason = RELAPSING, held_for


def forgive(state: State) -> None:
    _recover(state)
    state.episodes = []


def _recover(state: State) -> None:
    if state.verdict != HEALTHY:
        state.verdict, state.since, state.reason, state.causes = HEALTHY, state.time, "", []
