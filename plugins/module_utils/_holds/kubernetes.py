"""Holds in Kubernetes: a taint for each owner, with an annotation of the same key. A cordon is never touched."""

from __future__ import annotations

from typing import Any

from .kube_api import KubeApi, KubeError
from .platform import Platform, candidate_names
from .record import HELD, Conflict, Hold, HoldError, NodeState, from_json, to_json

PREFIX = "hold.evenkeel.cluster/"


class Kubernetes(Platform):
    name = "kubernetes"

    def __init__(self, api: KubeApi) -> None:
        self.deadline = api.deadline
        self.api = api

    def read(self, node: str | None) -> NodeState:
        names = candidate_names(node)
        for name in dict.fromkeys(map(str.lower, names)):
            try:
                return node_state(self.api.call("GET", f"/api/v1/nodes/{name}"))
            except KubeError as error:
                if error.status != 404:
                    raise
        raise HoldError(f"node: Kubernetes has no node {names[0]!r}.")

    def survey(self) -> tuple[list[NodeState], list[str]]:
        return [node_state(node) for node in self.api.items("/api/v1/nodes")], []

    def stands(self, state: NodeState, owner: str, record: Hold | None) -> bool:
        left_over = record is None and PREFIX + owner in state.raw["annotated"]
        return super().stands(state, owner, record) and not left_over

    def write(self, state: NodeState, owner: str, record: Hold | None) -> None:
        key = PREFIX + owner
        taints = state.raw["taints"]
        if not (record and record.state == HELD):
            taints = [taint for taint in taints if _hold_key(taint) != key]
        elif not state.has(owner, HELD):
            taints = [*taints, {"key": key, "effect": "NoSchedule"}]
        metadata = {"resourceVersion": state.raw["version"], "annotations": {key: to_json(record) if record else None}}
        try:
            self.api.call("PATCH", f"/api/v1/nodes/{state.name}", {"metadata": metadata, "spec": {"taints": taints}})
        except KubeError as error:
            if error.status == 409:
                raise Conflict(str(error)) from error
            raise


def node_state(node: dict[str, Any]) -> NodeState:
    metadata, spec = node.get("metadata") or {}, node.get("spec") or {}
    # An empty version would switch the precondition off.
    if not metadata.get("name") or not metadata.get("resourceVersion"):
        raise HoldError("Kubernetes's reply about a node has no name or no resourceVersion.")
    name, taints = metadata["name"], spec.get("taints") or []
    stored = {
        key: from_json(text, f"The annotation {key} of node {name}")
        for key, text in (metadata.get("annotations") or {}).items()
        if key.startswith(PREFIX)
    }
    # The taint decides, since a person may have set or removed it by hand.
    records = {key: record for key, record in stored.items() if record.state != HELD}
    for key in filter(None, map(_hold_key, taints)):
        records[key] = stored[key] if key in stored and stored[key].state == HELD else Hold("")
    return NodeState(
        name,
        {key[len(PREFIX) :]: record.but(owner=key[len(PREFIX) :]) for key, record in records.items()},
        ["cordoned"] if spec.get("unschedulable") else [],
        {"version": metadata["resourceVersion"], "taints": taints, "annotated": list(stored)},
    )


def _hold_key(taint: dict[str, str]) -> str | None:
    return taint["key"] if taint["key"].startswith(PREFIX) and taint["effect"] == "NoSchedule" else None
