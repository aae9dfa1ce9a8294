"""One run: check, judge, and tell the platform. No other code of the agent holds or releases."""

from __future__ import annotations

import os
import time

from .._errors import EvenkeelError
from .._holds.connect import connect
from .._holds.record import HELD, RELEASED, one_line
from . import outputs, verdict
from .config import PLATFORM_SECONDS, RUN_DIR, RUN_TIMEOUT, START_SECONDS
from .runner import run_checks
from .state import RunLock, State, load_state, save_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._holds.keeper import Keeper, Outcome
    from .._holds.record import NodeState
    from .checks.catalog import Check
    from .config import Config
    from .runner import Result

OWNER = "health"
_STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def use_environment(settings: dict[str, str]) -> None:
    """Slurm starts the agent with no PATH."""
    os.environ.update(settings)
    os.environ["PATH"] = ":".join(filter(None, (os.environ.get("PATH"), _STANDARD_PATH)))


def run(config: Config, dry_run: bool = False) -> State:
    with RunLock(config.run_dir):
        before = load_state(config.run_dir, config.state_dir)
        state = before.copy()
        deadline = time.monotonic() + config.run_timeout
        results, state.stuck = run_checks(config.checks, config.run_timeout - PLATFORM_SECONDS, before.stuck)
        verdict.count(state, results, int(time.time()))
        state.error = ""
        if dry_run:
            _settle(state, config, deadline, counted=True, dry_run=True)
            _remember_stuck(state, before, config)
            return state
        # Saved before the platform is told, so that being killed there loses no count.
        counted = len(save_state(state, before, config.run_dir, config.state_dir)) < 2
        _settle(state, config, deadline, counted)
        _record(state, before, config)
        return state


def release(config: Config, seconds: int | None) -> State:
    """A person's word that the node may work again. It also forgets the relapses."""
    with RunLock(config.run_dir, wait=config.run_timeout):
        before = load_state(config.run_dir, config.state_dir)
        state = before.copy()
        if config.platform:
            _note(state, _connect(config, PLATFORM_SECONDS).release(config.node, OWNER, seconds=seconds))
        verdict.forgive(state)
        state.run, state.failures, state.error = state.run + 1, {}, ""
        _record(state, before, config)
        return state


def observe(checks: list[Check]) -> list[Result]:
    """Run checks outside the agent's count. Stuck probes are remembered all the same, where this user may."""
    folder = f"{RUN_DIR}/health_info"
    may_remember = os.access(os.path.dirname(RUN_DIR), os.W_OK)
    state = load_state(folder, folder) if may_remember else State()
    budget = max(RUN_TIMEOUT - PLATFORM_SECONDS, START_SECONDS + max(check.timeout for check in checks))
    results, stuck = run_checks(checks, budget, state.stuck)
    if may_remember and stuck != state.stuck:
        state.stuck = stuck
        with RunLock(RUN_DIR, wait=RUN_TIMEOUT):
            save_state(state, state, folder, folder)
    return results


def look_up(config: Config) -> NodeState:
    return _connect(config, PLATFORM_SECONDS, check_mode=True).read(config.node)


def _connect(config: Config, seconds: float, check_mode: bool = False) -> Keeper:
    return connect(
        config.platform or "", timeout=seconds, check_mode=check_mode, state_dir=config.state_dir, **config.connection
    )


def _settle(state: State, config: Config, deadline: float, counted: bool, dry_run: bool = False) -> None:
    """Where no count can be kept, the first failure holds and nothing is released."""
    wanted = verdict.judge_failures(state, config, at_once=not counted)
    if not config.platform:
        state.hold, state.hold_message, state.others = "", "", []
        if not wanted:
            verdict.judge_passes(state, config, None)
        return
    try:
        keeper = _connect(config, deadline - time.monotonic(), dry_run)
        if wanted:
            _hold(state, config, keeper)
        elif counted:
            _release_if_due(state, config, keeper)
    except EvenkeelError as error:
        state.error = one_line(str(error))


def _hold(state: State, config: Config, keeper: Keeper) -> None:
    if not state.hold:
        verdict.adopt(state, _held_for(keeper.read(config.node)))
    outcome = keeper.hold(config.node, OWNER, state.reason, max_held=config.max_held)
    _note(state, outcome, keeper.check_mode)
    if config.evict and outcome.status == HELD and not keeper.check_mode:
        from .._holds.eviction import evict

        left = evict(keeper.platform.api, outcome.node, wait=0).remaining  # type: ignore[attr-defined]
        if left:
            state.hold_message += f" ({len(left)} pods are still to be evicted)"


def _release_if_due(state: State, config: Config, keeper: Keeper) -> None:
    node = keeper.read(config.node)
    held_for = _held_for(node)
    judged = state.copy()
    if verdict.judge_passes(judged, config, held_for) and OWNER in node.records:
        _note(judged, keeper.release(node.name, OWNER), keeper.check_mode)
    else:
        judged.hold = RELEASED if held_for is None else HELD
        judged.hold_message = _standing(node.name, held_for is not None)
        judged.others = _others(node)
    # Only now, so that a release which failed leaves the verdict as it was.
    vars(state).update(vars(judged))


def _held_for(node: NodeState) -> str | None:
    return node.records[OWNER].reason if node.has(OWNER, HELD) else None


def _note(state: State, outcome: Outcome, dry_run: bool = False) -> None:
    state.hold, state.others = outcome.status, _others(outcome.after)
    plain = outcome.status == HELD or (outcome.status == RELEASED and OWNER not in outcome.after.records)
    standing = _standing(outcome.node, outcome.status == HELD, dry_run and outcome.changed)
    state.hold_message = standing if plain else outcome.message


def _standing(node: str, held: bool, predicted: bool = False) -> str:
    if predicted:
        return f"{node} would be {'held' if held else 'released'} by {OWNER}"
    return f"{node} is {'held' if held else 'not held'} by {OWNER}"


def _others(node: NodeState) -> list[str]:
    holds = [f"held by {hold.owner}: {hold.reason}" for hold in node.having(HELD) if hold.owner != OWNER]
    return [one_line(other) for other in holds + node.others]


def _remember_stuck(state: State, before: State, config: Config) -> None:
    """Even a dry run must not leave one more stuck probe each time."""
    if state.stuck != before.stuck:
        kept = before.copy()
        kept.stuck = state.stuck
        save_state(kept, before, config.run_dir, config.state_dir)


def _record(state: State, before: State, config: Config) -> None:
    faults = save_state(state, before, config.run_dir, config.state_dir)
    state.error = "; ".join(filter(None, (state.error, *faults)))
    try:
        if config.textfile:
            outputs.write_textfile(config.textfile, state)
    except OSError as error:
        state.error = "; ".join(filter(None, (state.error, f"cannot write {config.textfile}: {error.strerror}")))
    outputs.log_changes(before, state)
