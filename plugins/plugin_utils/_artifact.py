"""A plan as an entry of an AWX artifact."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import EvenkeelError
from ..module_utils._model.loading import MAX_BYTES, load_plan, plan_to_json
from ..module_utils._model.plan import Plan

NAME = "evenkeel_plans"
VERSION = 1
# ansible-runner drops the whole of an event that is larger than 700,000 characters.
MOST_CHARACTERS = 600_000


def role_for(plan: Plan) -> str:
    if plan.kind not in ("rebalance", "drain", "rolling_maintenance"):
        raise EvenkeelError(f"plan: no role applies a plan of the kind {plan.kind!r}. Give it to migrate.")
    return plan.kind


def to_entry(plan: Plan, pending: bool) -> dict[str, Any]:
    packed = base64.b64encode(zlib.compress(json.dumps(plan_to_json(plan)).encode(), 9)).decode()
    if len(packed) > MOST_CHARACTERS:
        raise EvenkeelError(f"plan: its {len(plan.moves):,} moves are more than an AWX artifact holds. Set max_moves.")
    return {"version": VERSION, "kind": role_for(plan), "pending": pending, "moves": len(plan.moves), "plan": packed}


def from_artifact(artifact: Mapping[str, Any], cluster: str) -> tuple[Plan, bool]:
    """The cluster's plan, and whether applying it would change anything."""
    if cluster not in artifact:
        others = f", only for {', '.join(map(str, artifact))}" * bool(artifact)
        raise EvenkeelError(f"{NAME} has no plan for {cluster}{others}. Run the plan job first, with evenkeel_publish.")
    entry = artifact[cluster]
    try:
        if entry["version"] != VERSION:
            raise EvenkeelError(f"{NAME}: it has format version {entry['version']}, and this release reads {VERSION}.")
        text = zlib.decompressobj().decompress(base64.b64decode(entry["plan"]), MAX_BYTES + 1)
        return load_plan(text), bool(entry["pending"])
    except (KeyError, TypeError, ValueError, zlib.error):
        raise EvenkeelError(f"{NAME}: the plan for {cluster} is damaged. Run the plan job again.") from None
