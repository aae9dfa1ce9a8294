"""Telling clusters apart, even where their names, nodes and VMIDs are the same."""

from __future__ import annotations

import hashlib
from typing import Any

from .members import cluster_name

_WITNESSES = 3


def cluster_identity(members: list[dict[str, Any]], nodes: list[dict[str, Any]]) -> str:
    """A hash for each of the oldest nodes' certificates, from /cluster/status and /nodes."""
    name = cluster_name(members) or ""
    fingerprints = {row["node"]: row.get("ssl_fingerprint") for row in nodes}
    oldest = sorted((row for row in members if row["type"] == "node"), key=lambda row: int(row.get("nodeid", 0)))
    marks = (f"{name} {row['name']} {fingerprints.get(row['name']) or row.get('ip')}" for row in oldest[:_WITNESSES])
    return "-".join(hashlib.sha256(mark.encode()).hexdigest()[:12] for mark in marks)


def same_cluster(one: str, other: str) -> bool:
    """One node in common is enough: nodes come and go, and certificates are renewed."""
    return not set(one.split("-")).isdisjoint(other.split("-"))
