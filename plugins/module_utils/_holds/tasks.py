"""What node_hold and node_hold_info do, from their options to their results."""

from __future__ import annotations

import json
import re
from typing import Any

from .._durations import parse_duration
from . import eviction
from .keeper import LIMITED, Keeper, Outcome
from .kubernetes import Kubernetes
from .record import HELD, RELEASED, Hold, HoldError, NodeState, clock_time, owner_name


def set_hold(keeper: Keeper, options: dict[str, Any]) -> dict[str, Any]:
    # A survey gives "" for a field left empty.
    given = {name: None if value == "" and name != "node" else value for name, value in options.items()}
    owner = owner_name(options["owner"])
    if given["state"] == RELEASED:
        seconds = None if given["duration"] is None else _release_seconds(given["duration"])
        return _result(keeper.release(given["node"], owner, seconds, given["reason"]), owner)
    if given["duration"] is not None:
        raise HoldError("duration is for state released. A hold lasts until it is released.")
    if given["evict"]:
        return _hold_and_evict(keeper, owner, given)
    return _hold(keeper, owner, given)


def list_holds(keeper: Keeper, node: str | None, owner: str | None) -> dict[str, Any]:
    states, offline = ([keeper.read(node)], []) if node else keeper.platform.survey()
    only = owner_name(owner) if owner else None

    def rows(state: str) -> list[dict[str, Any]]:
        found = [(each.name, record) for each in states for record in each.having(state)]
        return [{"node": name, **record.as_result()} for name, record in found if only in (None, record.owner)]

    return {
        "changed": False,
        "holds": rows(HELD),
        "released": rows(RELEASED),
        "others": [{"node": each.name, "reason": other} for each in states for other in each.others],
        "offline": offline,
        "summary": [f"{each.name}: {line}" for each in states for line in (*_lines(each, only), *each.others)]
        + [f"{name}: offline, so its holds cannot be read" for name in offline],
    }


def _release_seconds(typed: str) -> int:
    seconds = round(parse_duration(typed, "duration"))
    # Slurm's users would mean minutes, and Ansible's seconds.
    if seconds and typed.strip()[-1].isdigit():
        raise HoldError(f"duration: {typed!r} needs a unit, as in 30m or 2h.")
    return seconds


def _hold(keeper: Keeper, owner: str, given: dict[str, Any]) -> dict[str, Any]:
    guests = _guests(given["guests"] or {})
    # As it will read back, with text for keys.
    data = json.loads(json.dumps(given["data"], default=str))
    outcome = keeper.hold(given["node"], owner, given["reason"], given["max_held"], guests, data, override=True)
    if outcome.status == LIMITED:
        raise HoldError(f"{outcome.message}.", limited=True)
    return _result(outcome, owner)


def _hold_and_evict(keeper: Keeper, owner: str, given: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(keeper.platform, Kubernetes):
        raise HoldError("evict is for platform kubernetes. The drain playbook empties a Proxmox node.")
    api, node = keeper.platform.api, keeper.read(given["node"]).name
    allowed = {"unmanaged": given["evict_unmanaged"], "local_data": given["evict_local_data"]}
    pods = eviction.preview(api, node, **allowed)
    if pods.remaining:
        raise HoldError(
            f"{node} cannot be emptied, so nothing was changed. {_why(pods.remaining)}", remaining=pods.remaining
        )
    result = _hold(keeper, owner, given)
    if not keeper.check_mode:
        pods = eviction.evict(api, node, given["evict_timeout"], **allowed)
    result.update(evicted=pods.evicted, changed=result["changed"] or bool(pods.evicted))
    result["diff"]["after"] += "".join(f"evicted {pod}\n" for pod in pods.evicted)
    if pods.remaining:
        del result["msg"]
        message = f"{node} stays held, but is not empty after {given['evict_timeout']} s. {_why(pods.remaining)}"
        raise HoldError(message, **result, remaining=pods.remaining)
    return result


def _why(remaining: dict[str, str]) -> str:
    return " ".join(f"Pod {pod}: {why.rstrip('.')}." for pod, why in remaining.items())


def _guests(typed: dict[Any, Any]) -> dict[int, str | None]:
    for vmid, target in typed.items():
        named = target is None or (isinstance(target, str) and re.fullmatch(r"[\w.-]{0,63}", target))
        if not re.fullmatch(r"[0-9]{1,9}", str(vmid)) or not named:
            raise HoldError(f"guests: {vmid!r}: {target!r} is not a VMID with the name of a node.")
    return {int(vmid): target for vmid, target in typed.items()}


def _result(outcome: Outcome, owner: str) -> dict[str, Any]:
    before, after = outcome.before, outcome.after
    return {
        "changed": outcome.changed,
        "msg": outcome.message,
        "node": outcome.node,
        "held": bool(after.having(HELD)),
        "hold": after.records[owner].as_result() if after.has(owner, HELD) else None,
        "previous": before.records[owner].as_result() if owner in before.records else None,
        "holds": [record.as_result() for record in after.having(HELD)],
        "others": after.others,
        "evicted": [],
        "diff": {
            "before_header": outcome.node,
            "after_header": outcome.node,
            "before": "".join(f"{line}\n" for line in _lines(before)),
            "after": "".join(f"{line}\n" for line in _lines(after)),
        },
    }


def _lines(state: NodeState, only: str | None = None) -> list[str]:
    return [_line(record) for record in state.having(HELD) + state.having(RELEASED) if only in (None, record.owner)]


def _line(record: Hold) -> str:
    line = f"held by {record.owner}"
    if record.state == RELEASED:
        line = f"released from the hold of {record.owner} until {clock_time(record.until)}"
    extras = [f"guests moved: {len(record.guests)}"] if record.guests else []
    extras += [f"{key}={json.dumps(value)}" for key, value in record.data.items()]
    return line + (f": {record.reason}" if record.reason else "") + (f" ({', '.join(extras)})" if extras else "")
