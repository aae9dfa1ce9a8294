"""Checks which say that a node has what this one has now."""

from __future__ import annotations

from .._sizes import MIB
from .checks import hardware, network, storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .host import Host

    Checks = Iterator[dict[str, Any]]

# Kernels and firmware set aside different amounts. One lost module out of 32 still shows.
_MEMORY_SLACK = 0.02
_REMOTE = ("nfs", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs", "fuse")


def derive_baseline(host: Host) -> list[dict[str, Any]]:
    return [*_resources(host), *_storage(host), *_links(host), *_devices(host)]


def _resources(host: Host) -> Checks:
    yield {"type": "cpus", **host.cpus}
    yield {"type": "memory", "min_total": f"{int(host.memory['MemTotal'] * (1 - _MEMORY_SLACK) / MIB)}MiB"}
    if host.memory["SwapTotal"]:
        yield {"type": "swap", "min_total": f"{int(host.memory['SwapTotal'] * (1 - _MEMORY_SLACK) / MIB)}MiB"}


def _storage(host: Host) -> Checks:
    """Only mounts that the host makes at boot: those of jobs, guests and users come and go."""
    rows = [line.split() for line in host.read_or("/etc/fstab").splitlines() if not line.lstrip().startswith("#")]
    at_boot = [row[1] for row in rows if len(row) > 3 and "noauto" not in row[3].split(",")]
    for path in dict.fromkeys(["/", *(path.replace("\\040", " ").rstrip("/") or "/" for path in at_boot)]):
        mount = host.mounts.get(path)
        if mount is None or mount.fstype == "autofs":
            continue
        access = mount.options.partition(",")[0]
        yield {"type": "mount", "path": path, "fstype": mount.fstype, "options": access}
        # A shared file system fills up for every node at once, and holding nodes does not empty it.
        if access == "rw" and mount.fstype not in ("proc", "sysfs", "devpts") and not mount.fstype.startswith(_REMOTE):
            action = {} if path in ("/", "/var", "/tmp") else {"action": "warn"}
            yield {"type": "space", "path": path, "max_used": "98%", **action}
            yield {"type": "inodes", "path": path, "max_used": "98%", **action}
    for pool in storage.zfs_pools(host):
        yield {"type": "zfs", "pool": pool, "degraded": "warn"}


def _links(host: Host) -> Checks:
    for interface in host.entries(network.NET):
        folder = f"{network.NET}/{interface}"
        lasting = host.exists(f"{folder}/bonding") or (
            host.exists(f"{folder}/device") and not host.exists(f"{folder}/device/physfn")
        )
        if lasting and network.link_state(host, interface) == "up":
            check: dict[str, Any] = {"type": "link", "interface": interface}
            # A bond outlives one of its links, at a lower speed.
            if host.exists(f"{folder}/bonding_slave"):
                check["action"] = "warn"
            if not host.exists(f"{folder}/bonding") and (speed := network.link_speed(host, interface)):
                check["min_speed"] = speed
            yield check
    for port, state, rate in network.infiniband_ports(host):
        if state == "ACTIVE":
            yield {"type": "infiniband", "device": port, "min_rate": rate}


def _devices(host: Host) -> Checks:
    for vendor in hardware.GPU_VENDORS:
        if count := sum(not fault for fault in hardware.gpu_faults(host, vendor).values()):
            yield {"type": "gpus", "vendor": vendor, "count": count}
    if hardware.memory_controllers(host):
        yield {"type": "memory_errors"}
