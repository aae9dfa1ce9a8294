"""What a planner decided, and why. Sizes are bytes, costs are GiB, loads and spreads are percent."""

from __future__ import annotations

from dataclasses import dataclass, field

from .cluster import Cluster
from .policy import Policy

# How many of the guests that are blocked for one reason are given by name.
NAMED_GUESTS = 5


@dataclass
class Move:
    vmid: int
    name: str
    type: str
    source: str
    target: str
    # From 1. The moves of one wave are safe all at once, with memory held at both ends.
    wave: int
    reason: str
    # live, restart or offline
    mode: str
    memory: int
    # Local disk to copy.
    disk: int
    cost: float
    # Set where HA moves this guest along with that VMID, so no request is sent for it.
    follows: int | None = None
    # Set where HA's maintenance mode makes the move. No request is sent, and the target is a forecast.
    by_ha: bool = False


@dataclass
class NodeLoad:
    name: str
    memory: int
    # By resource: memory and cpu, and storage where it is balanced.
    before: dict[str, float]
    after: dict[str, float]
    guests_before: int
    guests_after: int
    # Why the node is outside the spread, such as "offline" or "held by admin: new disks".
    outside: str | None = None
    group: str | None = None


@dataclass
class Spread:
    resource: str
    before: float
    after: float
    target: float | None = None
    group: str | None = None


@dataclass
class Blocked:
    """Something that the plan could not do."""

    # guest (it has to stay), rule (it stays broken), node, target (not reached) or budget
    kind: str
    reason: str
    vmids: list[int] = field(default_factory=list)
    # Names for the first few of those guests, as "name (vmid)".
    guests: list[str] = field(default_factory=list)


@dataclass
class Plan:
    # rebalance, drain, restore or placement
    kind: str
    # One sentence: what the plan achieves, or why it has no moves.
    summary: str
    # Whether it achieves all that was asked.
    complete: bool
    cluster_name: str | None
    cluster_identity: str | None
    taken_at: int | None
    policy: Policy
    moves: list[Move]
    nodes: list[NodeLoad]
    spreads: list[Spread]
    cost: float
    # No plan that achieves as much costs less.
    lower_bound: float
    # True only where that is proven.
    optimal: bool
    blocked: list[Blocked]
    # Advice and assumptions, such as what restart_containers would achieve.
    notes: list[str]
    # What the cluster's source could not tell.
    unchecked: list[str]
    # The nodes that a drain empties, or that a restore refills.
    subject_nodes: list[str] = field(default_factory=list)


def unweighed_plan(kind: str, cluster: Cluster, policy: Policy, summary: str = "") -> Plan:
    """A plan that no search has made, so it has no loads and no costs. The caller adds any moves."""
    return Plan(
        kind=kind,
        summary=summary,
        complete=True,
        cluster_name=cluster.name,
        cluster_identity=cluster.identity,
        taken_at=cluster.taken_at,
        policy=policy,
        moves=[],
        nodes=[],
        spreads=[],
        cost=0.0,
        lower_bound=0.0,
        optimal=False,
        blocked=[],
        notes=[],
        unchecked=list(cluster.unchecked),
    )
