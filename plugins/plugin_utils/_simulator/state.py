"""The things that a simulated cluster is made of. Their public fields are the keys of a scenario."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NewType

from ...module_utils._sizes import GIB, parse_size
from .timeline import Process, Transfer

Size = NewType("Size", int)
NOTHING = Size(0)

_DISK_KEY = re.compile(r"(scsi|virtio|sata|ide|efidisk|tpmstate|unused|mp)\d+|rootfs")
_FLAGS = "fpu sse sse2 ssse3 sse4_1 sse4_2 popcnt aes avx avx2"


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def properties(text: object, first: str = "") -> dict[str, str]:
    """Split a property string. A part with no key is stored under `first`."""
    parts = (part.partition("=") for part in str(text).split(",") if part)
    return {(key if equals else first): (value if equals else key) for key, equals, value in parts}


@dataclass
class Node:
    name: str
    memory: Size = Size(64 * GIB)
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
    bandwidth: Size = Size(GIB)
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
    size: Size = Size(4096 * GIB)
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
class HaResource:
    state: str = "started"
    group: str = ""
    failback: bool = True
    auto_rebalance: bool = True

    # The node that it left for that node's maintenance.
    home: str = field(default="", init=False)
    # Whether HA has stopped it for a move, and has yet to start it again.
    relocating: bool = field(default=False, init=False)


@dataclass
class Volume:
    key: str
    volid: str
    # Empty for a path on the host.
    storage: str
    size: int
    options: dict[str, str]

    @property
    def cdrom(self) -> bool:
        return self.options.get("media") == "cdrom"

    @property
    def iso(self) -> bool:
        return self.cdrom and "cloudinit" not in self.volid


@dataclass
class Guest:
    vmid: int
    node: str
    name: str = ""
    type: str = "qemu"
    status: str = "running"
    template: bool = False
    memory: Size = NOTHING
    # What it holds on its host, and what its balloon driver says.
    used: Size | None = None
    reported: Size | None = None
    cpus: float = 2
    # The busy share of its CPUs: now, and as evenly spaced samples of the last hour.
    cpu: float = 0.05
    cpu_history: list[float] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    pool: str = ""
    lock: str = ""
    ha: HaResource | None = None
    storage: str = "shared"
    disk: Size = Size(32 * GIB)
    bridge: str = "vmbr0"
    # Proxmox's own keys, on top of those that follow from the fields above. Null removes one.
    config: dict[str, Any] = field(default_factory=dict)
    pending: dict[str, Any] = field(default_factory=dict)
    snapshots: list[str] = field(default_factory=list)
    # ISOs that were mounted when a snapshot was taken, as volume IDs.
    snapshot_isos: list[str] = field(default_factory=list)
    replicas: list[str] = field(default_factory=list)
    # Seconds since its last migration ended.
    migrated_ago: float | None = None

    volumes: list[Volume] = field(default_factory=list, init=False)
    started_at: float = field(default=0.0, init=False)
    # What the statistics last said, or None before they first do.
    shown: dict[str, Any] | None = field(default=None, init=False)
    shown_start: float = field(default=0.0, init=False)

    @property
    def running(self) -> bool:
        return self.status not in ("stopped", "unknown")

    @property
    def holds(self) -> int:
        return self.memory if self.used is None else self.used

    @property
    def sid(self) -> str:
        return f"{'vm' if self.type == 'qemu' else 'ct'}:{self.vmid}"

    @property
    def label(self) -> str:
        return self.sid.upper().replace(":", " ")

    @property
    def task_type(self) -> str:
        return "qmigrate" if self.type == "qemu" else "vzmigrate"

    @property
    def managed(self) -> bool:
        return self.ha is not None and self.ha.state != "ignored"

    @property
    def resource(self) -> HaResource:
        """`ha`, for callers that handle only HA guests."""
        if self.ha is None:
            raise AssertionError(f"{self.sid} is not an HA resource")
        return self.ha

    def read_volumes(self) -> None:
        self.volumes = []
        remembered = [("ide2", f"{volid},media=cdrom") for volid in self.snapshot_isos]
        for key, value in (*self.config.items(), *remembered):
            if _DISK_KEY.fullmatch(key):
                options = properties(value, "volume")
                volid = options.get("volume") or options.get("file", "none")
                storage = volid.partition(":")[0] if ":" in volid and not volid.startswith("/") else ""
                size = parse_size(options.get("size", 0), f"guest {self.vmid}: {key}", 1)
                if volid != "none":
                    self.volumes.append(Volume(key, volid, storage, size, options))

    def replicated(self, volume: Volume, node: str) -> bool:
        return node in self.replicas and volume.options.get("replicate") != "0"

    def numbered(self, *prefixes: str) -> dict[str, dict[str, str]]:
        """Entries such as net0 and net1, split into their properties."""
        return {
            key: properties(value, "host")
            for key, value in self.config.items()
            if key[-1].isdigit() and key.rstrip("0123456789") in prefixes
        }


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


@dataclass(eq=False)
class Task:
    upid: str
    node: str
    type: str
    id: str
    user: str
    pid: int
    started_at: float
    ended_at: float | None = None
    status: str = ""
    log: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Migration:
    vmid: int
    source: str
    target: str
    # "client" (also where HA carries it out), "other", or HA's own "failback", "maintenance" and "balancer"
    by: str
    params: dict[str, Any] = field(default_factory=dict)
    ha: bool = False
    # Whether HA's manager has taken the request up.
    accepted: bool = False
    running: bool = False
    started_at: float | None = None
    ended_at: float | None = None
    arrived: bool = False
    task: Task | None = field(default=None, repr=False)
    process: Process | None = field(default=None, repr=False)
    # The copy of its memory, once that has begun.
    transfer: Transfer | None = field(default=None, repr=False)
    # Guests that must be apart from this one, and that were about to leave its target.
    awaited: list[int] = field(default_factory=list, repr=False)
