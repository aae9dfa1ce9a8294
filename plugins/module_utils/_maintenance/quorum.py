"""Whether the cluster keeps its quorum without a node, and whether a node is back."""

from __future__ import annotations

from collections.abc import Collection

from .._proxmox.api import Api
from .._proxmox.members import cluster_name, is_quorate, presence


def quorum_problems(api: Api, nodes: Collection[str]) -> list[str]:
    """Each node is judged as the only one to go."""
    members = api.get("/cluster/status")
    if cluster_name(members) is None:
        return []
    if not is_quorate(members):
        return ["the cluster has no quorum"]
    online = {name for name, present in presence(members).items() if present}
    votes = {row["node"]: int(row.get("quorum_votes", 1)) for row in api.get("/cluster/config/nodes")}
    device = api.get("/cluster/config/qdevice") or {}
    # With last-man-standing, a quorum device has one vote fewer than the nodes together.
    extra = 0 if not device else sum(votes.values()) - 1 if device.get("Algorithm", "").upper() == "LMS" else 1
    present = sum(votes.get(name, 0) for name in online) + extra * (device.get("State") == "Connected")
    total = sum(votes.values()) + extra
    return [
        f"without {node}, only {left} of {total} votes remain, which is no quorum"
        for node in nodes
        if 2 * (left := present - votes.get(node, 0) * (node in online)) <= total
    ]


def inactive_storages(api: Api, node: str) -> list[str]:
    rows = api.get(f"/nodes/{node}/storage", enabled=True)
    return sorted(row["storage"] for row in rows if not int(row.get("active") or 0))


def absence_problems(api: Api, node: str, inactive_before: Collection[str]) -> list[str]:
    members = api.get("/cluster/status")
    if not is_quorate(members):
        return ["the cluster has no quorum"]
    joined = presence(members).get(node)
    if not joined or not any(row["node"] == node and row.get("status") == "online" for row in api.get("/nodes")):
        return [f"{node} is not online"]
    missing = [name for name in inactive_storages(api, node) if name not in inactive_before]
    return [f"the storage {name} is not active on {node}" for name in missing]
