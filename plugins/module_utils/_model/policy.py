"""What the administrator allows. A plan carries its policy, so that each move is checked again by the same one."""

from __future__ import annotations

from dataclasses import dataclass, field

EVERY_NODE = "*"


@dataclass
class Selector:
    """The guests that match any one entry."""

    vmids: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    pools: list[str] = field(default_factory=list)
    query: str | None = None


@dataclass
class Rule:
    name: str
    # together, apart, only_on, never_on, never_move, drain_only or coschedule
    type: str
    guests: Selector
    # For apart: keep `guests` away from these, not from each other.
    from_guests: Selector | None = None
    # For apart: a key of Policy.domains.
    domain: str | None = None
    nodes: list[str] = field(default_factory=list)
    # For coschedule: how many other guests may share the node.
    limit: int | None = None
    soft: bool = False


@dataclass
class Policy:
    # Ceilings are percentages.
    memory_ceiling: float = 95.0
    cpu_ceiling: float | None = 80.0
    storage_ceiling: float = 90.0
    # Bytes kept free, by node name or EVERY_NODE.
    memory_reserve: dict[str, int] = field(default_factory=dict)
    vcpu_ratio: float | None = None
    # Whether a node's ZFS cache above its minimum counts as room.
    shrink_cache: bool = False
    restart_containers: bool = False
    copy_local_disks: bool = False
    # Where copied disks go, by the storage that they are on.
    storage_map: dict[str, str] = field(default_factory=dict)
    # Nodes that are neither source nor target.
    exclude_nodes: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    # Failure domains, such as {"rack": {"r1": ["pve1", "pve2"]}}.
    domains: dict[str, dict[str, list[str]]] = field(default_factory=dict)
