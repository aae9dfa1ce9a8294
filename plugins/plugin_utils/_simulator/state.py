"""The things that a simulated cluster is made of. Their public fields are the keys of a scenario."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._sizes import GIB
from .guest import Guest
from .notation import NOTHING, Size

_USUAL_MEMORY, _USUAL_BANDWIDTH, _USUAL_STORAGE = Size(64 * GIB), Size(GIB), Size(4096 * GIB)
_FLAGS = "fpu sse sse2 ssse3 sse4_1 sse4_2 popcnt aes avx avx2"


@dataclass
class Node:
    name: str
    memory: Size = _USUAL_MEMORY
    cpus: int = 16
    # Each is one NUMA node.
    sockets: int = 1
    # What the host uses besides its guests and the ZFS cache.
    host_used: Size = NOTHING
    host_cpu: float = 0.0
    arc: Size = NOTHING
    ksm: Size = NOTHING
    pressure: dict[str, float] = field(default_factory=dict)
    pve: str = ""
    architecture: str = "x86_64"
    cpu_vendor: str = "GenuineIntel"
    cpu_model: str = "Intel(R) Xeon(R) Silver 4314 CPU @ 2.40GHz"
    cpu_flags: list[str] = field(default_factory=_FLAGS.split)
    bridges: list[str] = field(default_factory=lambda: ["vmbr0"])
    # The volume IDs of the snippets on its local storages. A shared storage has every snippet.
    snippets: list[str] = field(default_factory=list)
    # For each second, in each direction.
    bandwidth: Size = _USUAL_BANDWIDTH
    online: bool = True
    maintenance: bool = False
    description: str = ""

    booted_at: float = field(default=0.0, init=False)
    down_since: float = field(default=0.0, init=False)
    # What the statistics last said: memory in use, and busy threads.
    shown: tuple[int, float] = field(default=(0, 0.0), init=False)

    @property
    def major(self) -> int:
        return int(self.pve.partition(".")[0])


@dataclass
class Storage:
    name: str
    type: str = "lvmthin"
    shared: bool = False
    size: Size = _USUAL_STORAGE
    # Besides the guests' disks.
    used: Size = NOTHING
    content: list[str] = field(default_factory=lambda: ["images", "rootdir"])
    # Every node, if empty.
    nodes: list[str] = field(default_factory=list)
    # By node, in place of size and used. These uses include the guests' disks.
    sizes: dict[str, Size] = field(default_factory=dict)
    uses: dict[str, Size] = field(default_factory=dict)
    # Nodes where it is configured but does not answer.
    inactive: list[str] = field(default_factory=list)

    def on(self, node: str) -> bool:
        return not self.nodes or node in self.nodes


@dataclass
class HaRule:
    name: str
    type: str = "node-affinity"
    vmids: list[int] = field(default_factory=list)
    positive: bool = True
    nodes: dict[str, int] = field(default_factory=dict)
    strict: bool = False
    disable: bool = False
    # Proxmox lists a rule with errors, and does not apply it.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class HaGroup:
    name: str
    nodes: dict[str, int] = field(default_factory=dict)
    restricted: bool = False
    nofailback: bool = False


@dataclass
class Mapping:
    name: str
    type: str = "pci"
    # How many devices each node has.
    nodes: dict[str, int] = field(default_factory=dict)
    live: bool = False


@dataclass
class Vnet:
    name: str
    zone: str = "zone1"
    nodes: list[str] = field(default_factory=list)


@dataclass
class Ceph:
    # The nodes with OSDs, and those with a monitor: by default every node, and the first three.
    nodes: list[str] = field(default_factory=list)
    monitors: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    recovery_seconds: float = 30.0

    recovering_until: float = field(default=0.0, init=False)


@dataclass
class Account:
    # user@realm, or user@realm!token
    name: str
    secret: str
    # Privileges by path. Each path passes them down until a longer one replaces them.
    acl: dict[str, list[str]] = field(default_factory=dict)
    otp: str = ""


@dataclass
class Fault:
    kind: str
    # How many requests to migrate pass before it strikes. With 0 it is there from the start.
    after_moves: int = 0
    vmid: int | None = None
    node: str = ""
    cause: str = "injected fault"
    how: str = "aborted"
    method: str = "POST"
    path: str = "/migrate$"
    status: int = 595
    times: int = 1


@dataclass
class Timing:
    """In seconds."""

    migration_setup: float = 2.0
    migration_cleanup: float = 1.0
    container_restart: float = 5.0
    ha_cycle: float = 10.0
    statistics: float = 10.0
    reboot: float = 120.0
    fencing: float = 120.0
    ticket: float = 7200.0


@dataclass
class Scenario:
    nodes: list[Node]
    guests: list[Guest] = field(default_factory=list)
    version: int = 1
    # Empty for a standalone host.
    name: str = "lab"
    # Seeds the fingerprint of the cluster's certificate authority.
    identity: str = ""
    pve: str = "9.2"
    # Left out, it follows from the nodes that are online.
    quorate: bool | None = None
    storages: list[Storage] = field(default_factory=list)
    # Whether local, local-lvm, local-zfs and shared exist besides those listed.
    usual_storages: bool = True
    faults: list[Fault] = field(default_factory=list)
    mappings: list[Mapping] = field(default_factory=list)
    vnets: list[Vnet] = field(default_factory=list)
    ha_rules: list[HaRule] = field(default_factory=list)
    ha_groups: list[HaGroup] = field(default_factory=list)
    # "freeze" or "ignore"
    ha_disarmed: str = ""
    auto_rebalance: bool = False
    ceph: Ceph | None = None
    accounts: list[Account] = field(default_factory=list)
    # Replies to /cluster/options.
    options: dict[str, Any] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)
    # A client that takes a node past this share of its memory has overfilled it.
    fill_limit: float = 0.95
