"""What /cluster/status says. A standalone host has no row for the cluster."""

from __future__ import annotations

from typing import Any

Members = list[dict[str, Any]]


def cluster_name(members: Members) -> str | None:
    return next((row["name"] for row in members if row["type"] == "cluster"), None)


def is_quorate(members: Members) -> bool:
    return all(int(row.get("quorate") or 0) for row in members if row["type"] == "cluster")


def presence(members: Members) -> dict[str, bool]:
    """Whether each node is a member now."""
    return {row["name"]: bool(int(row.get("online") or 0)) for row in members if row["type"] == "node"}
