"""Snapshots and plans as they are stored, and as users hand them in."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .._errors import EvenkeelError
from .._sizes import MIB
from .cluster import Cluster
from .codec import decode, encode
from .plan import Plan
from .resources import check_cluster, cluster_from_resources

SNAPSHOT_VERSION = 1
PLAN_VERSION = 1
MAX_BYTES = 64 * MIB
# Each costs far more in memory than its few bytes in a file. A guest takes about 30.
MAX_VALUES = 4_000_000

_SAVING = "Save it with cluster_info's dest, or with: pvesh get /cluster/resources --output-format json"


def cluster_to_json(cluster: Cluster, complete: bool = False) -> dict[str, Any]:
    """Defaults are left out to keep files small. A template, though, wants every field to be there."""
    return {"version": SNAPSHOT_VERSION, **encode(cluster, omit_defaults=not complete)}


def plan_to_json(plan: Plan) -> dict[str, Any]:
    return {"version": PLAN_VERSION, **encode(plan), "policy": encode(plan.policy, omit_defaults=True)}


def load_cluster(value: Any, locate: Callable[[str], Path] = Path) -> Cluster:
    """Open a snapshot or a /cluster/resources reply: inline, as JSON text, or in a file that `locate` finds."""
    value, what = _parsed(value, "cluster", locate, _SAVING)
    value = _unwrapped(value, "cluster", "json", "data")
    if isinstance(value, (list, tuple)):
        return cluster_from_resources(value, what)
    if not isinstance(value, Mapping) or "nodes" not in value:
        raise EvenkeelError(f"{what}: it is neither a snapshot nor a reply of /cluster/resources. {_SAVING}")
    if "moves" in value:
        raise EvenkeelError(f"{what}: it is a plan, not a cluster. {_SAVING}")
    cluster = decode(Cluster, _versioned(value, SNAPSHOT_VERSION, what), what)
    check_cluster(cluster, what)
    for guest in cluster.guests:
        guest.tags = [tag.lower() for tag in guest.tags]
    return cluster


def load_plan(value: Any, locate: Callable[[str], Path] = Path) -> Plan:
    advice = "Give the plan that a planning module returned."
    value, what = _parsed(value, "plan", locate, advice)
    value = _unwrapped(value, "plan")
    if not isinstance(value, Mapping) or "moves" not in value:
        raise EvenkeelError(f"{what}: it is not a plan, since it has no moves. {advice}")
    return decode(Plan, _versioned(value, PLAN_VERSION, what), what)


def _unwrapped(value: Any, *keys: str) -> Any:
    """Look inside a registered result or the API's envelope."""
    for key in keys:
        if isinstance(value, Mapping) and key in value:
            value = value[key]
    return value


def _versioned(value: Mapping[str, Any], newest: int, what: str) -> dict[str, Any]:
    if "version" not in value:
        raise EvenkeelError(f"{what}: version is missing.")
    version = decode(int, value["version"], f"{what}: version")
    if not 1 <= version <= newest:
        raise EvenkeelError(f"{what}: it has format version {version}, and this release reads up to {newest}.")
    return {key: each for key, each in value.items() if key != "version"}


def _parsed(value: Any, what: str, locate: Callable[[str], Path], advice: str) -> tuple[Any, str]:
    if isinstance(value, str):
        is_text = value.lstrip("\ufeff \t\r\n").startswith(("{", "[")) or "\n" in value.strip()
        value = value.encode(errors="replace") if is_text else locate(value.strip())
    if isinstance(value, Path):
        what = f"{what} {value}"
        try:
            with value.open("rb") as file:
                value = file.read(MAX_BYTES + 1)
        except (OSError, ValueError) as error:
            raise EvenkeelError(f"{what:.300}: cannot read it: {getattr(error, 'strerror', error)}.") from None
    return (_from_json(value, what, advice) if isinstance(value, bytes) else value), what


def _from_json(data: bytes, what: str, advice: str) -> Any:
    if len(data) > MAX_BYTES or sum(map(data.count, (b"[", b"{", b","))) > MAX_VALUES:
        raise EvenkeelError(f"{what}: it is over the limit of {MAX_BYTES // MIB} MiB or {MAX_VALUES:,} values.")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        problem = f"it is not JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        problem = problem if error.doc.strip() else "it is empty"
    except UnicodeDecodeError as error:
        problem = f"it is not UTF-8 or UTF-16 text, at byte {error.start}"
    except RecursionError:
        problem = "it is nested hundreds of levels deep"
    except ValueError:
        problem = "it holds a number thousands of digits long"
    raise EvenkeelError(f"{what}: {problem}. {advice}")
