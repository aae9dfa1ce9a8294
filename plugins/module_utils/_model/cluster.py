"""A cluster at one moment. Sizes are bytes, CPU load is busy threads, and None means "not known"."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._errors import EvenkeelError

# The states of an HA resource that HA is moving.
HA_MOVING = ("migrate", "relocate")


@dataclass
class Storage:
    type: str = ""
    shared: bool = False
    size: int = 0
    used: int = 0
    content: list[str] = field(default_factory=list)


@dataclass
class Hold:
    owner: str
    reason: str = ""
    # The VMIDs that a drain took off the node, for restore to bring back.
    guests: list[int] = field(default_factory=list)


@dataclass
class Node:
    name: str
    online: bool = True
    memory: int = 0
    memory_used: int = 0
    # The part of memory_used that ZFS gives back under pressure.
    memory_reclaimable: int = 0
    # What KSM saves. The guests' own figures add up to this much more than they hold.
    memory_merged: int | None = None
    memory_swapped: int = 0
    # How far memory_used has both risen and fallen in the last hour.
    memory_swing: int = 0
    cpus: int = 0
    cpu_used: float = 0.0
    # Whether cpu_used is a sustained load from history, not one sample.
    cpu_from_history: bool = False
    # Sustained "some" stall time in percent, by resource: cpu, memory, io.
    pressure: dict[str, float] = field(default_factory=dict)
    maintenance: bool = False
    holds: list[Hold] = field(default_factory=list)
    version: str | None = None
    architecture: str | None = None
    cpu_vendor: str | None = None
    cpu_model: str | None = None
    cpu_flags: list[str] | None = None
    sockets: int | None = None
    # Only the storages that are available on the node.
    storages: dict[str, Storage] = field(default_factory=dict)
    bridges: list[str] | None = None
    # How many guests each resource mapping, such as "pci:gpu", can serve here.
    mappings: dict[str, int] | None = None
    # The hook scripts that it has on local storage, as volume IDs.
    snippets: list[str] = field(default_factory=list)


@dataclass
class Disk:
    storage: str
    size: int = 0
    # A disk that is not shared has to be copied.
    shared: bool = True
    # False for a mounted ISO, which needs its storage on the target but not room for images.
    image: bool = True
    # False where its guest's replication jobs pass it over.
    replicate: bool = True


@dataclass
class Obstacle:
    """Something in a guest's configuration that ties it to its node."""

    reason: str
    live_only: bool = False


@dataclass
class HaResource:
    state: str = "started"
    failback: bool = True
    auto_rebalance: bool = True


@dataclass
class Guest:
    vmid: int
    name: str
    node: str
    type: str = "qemu"
    # Anything but "stopped" and "unknown" holds memory: paused and prelaunch too.
    status: str = "running"
    template: bool = False
    memory: int = 0
    # The best estimate of what the guest holds on its host.
    memory_used: int = 0
    # Set where the host's figure is not known: the least and the most that it can be.
    memory_least: int | None = None
    memory_most: int | None = None
    cpus: float = 0
    cpu_used: float = 0.0
    # Lower case.
    tags: list[str] = field(default_factory=list)
    pool: str | None = None
    lock: str | None = None
    ha: HaResource | None = None
    # When its last migration ended, in seconds since the epoch.
    moved_at: int | None = None
    # The target of a migration in flight. "" when there is one but its target is not known.
    migrating_to: str | None = None
    cpu_type: str | None = None
    # What it needs of a processor beyond its CPU type, as Linux names the flags.
    cpu_flags: list[str] = field(default_factory=list)
    # The vCPUs that it could be given without a restart, where that is more than it has. Its node needs as many.
    cpu_slots: int = 0
    # How many NUMA nodes its host needs, where its memory is bound to any but the first.
    numa_nodes: int = 0
    # The host CPUs that it is pinned to.
    affinity: list[int] = field(default_factory=list)
    disks: list[Disk] = field(default_factory=list)
    # One entry for each network interface.
    bridges: list[str] = field(default_factory=list)
    mappings: list[str] = field(default_factory=list)
    # Its hook script, where that is on local storage and the nodes' snippets could be listed.
    hook_script: str | None = None
    obstacles: list[Obstacle] = field(default_factory=list)
    # The targets of its replication jobs.
    replicas: list[str] = field(default_factory=list)

    @property
    def running(self) -> bool:
        return self.status not in ("stopped", "unknown")

    @property
    def label(self) -> str:
        # A guest that is yet to be placed has no VMID of its own.
        return f"{self.name} ({self.vmid})" if self.node else self.name


@dataclass
class HaRule:
    """An active HA rule of version 9, or an HA group of version 8 as the node-affinity rule it amounts to."""

    name: str
    # "node-affinity" or "resource-affinity"
    type: str
    vmids: list[int]
    positive: bool = True
    # Priorities by node name; higher is preferred.
    nodes: dict[str, int] = field(default_factory=dict)
    strict: bool = False


@dataclass
class Cluster:
    nodes: list[Node]
    guests: list[Guest]
    name: str | None = None
    # Tells apart clusters with the same names and VMIDs. None for a saved /cluster/resources reply.
    identity: str | None = None
    taken_at: int | None = None
    quorate: bool = True
    ha_rules: list[HaRule] = field(default_factory=list)
    # Whether Proxmox's own balancer is moving HA guests.
    auto_rebalance: bool = False
    # Whether HA is disarmed in a way that holds its moves.
    ha_frozen: bool = False
    # What the source could not tell, as phrases such as "HA rules".
    unchecked: list[str] = field(default_factory=list)

    def node(self, name: str, what: str = "node") -> Node:
        """Find a node by a name that a user typed."""
        for node in self.nodes:
            if node.name.lower() == name.strip().lower():
                return node
        known = ", ".join(node.name for node in self.nodes)
        raise EvenkeelError(f"{what}: the cluster has no node {name!r}. Its nodes are {known}.")
