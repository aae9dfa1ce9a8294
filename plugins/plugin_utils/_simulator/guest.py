"""A simulated guest. Its public fields are the keys of a scenario."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._sizes import GIB, parse_size
from .notation import NOTHING, Size, properties

_USUAL_DISK = Size(32 * GIB)
_DISK_KEY = re.compile(r"(scsi|virtio|sata|ide|efidisk|tpmstate|unused|mp)\d+|rootfs")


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
    disk: Size = _USUAL_DISK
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
