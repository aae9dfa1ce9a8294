"""What a guest's configuration says about where it can run."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._cpu.lists import parse_cpus
from .._errors import EvenkeelError
from .._model.cluster import Disk, Guest, Obstacle, Storage
from .._model.memory import hold_all_memory
from .._sizes import parse_size

_COPYABLE = ("dir", "btrfs", "zfspool", "lvm", "lvmthin")
# Devices that every node has.
_UNIVERSAL_DEVICES = re.compile(r"/dev/(net(/tun)?|fuse|kmsg|null|zero|u?random)")
_CLONE = re.compile(r"(?:\d+/)?(base(?:vol)?-\d+-[^/]+)/.+")
_BASE = re.compile(r"(?:\d+/)?(base(?:vol)?-\d+-[^/]+)")
_CLOUD_INIT = re.compile(r"vm-\d+-cloudinit")
_OWNER = re.compile(r"(?:\d+/)?(?:vm|subvol|base|basevol)-(\d+)-[^/]+")
_ON, _OFF = ("1", "on", "yes", "true"), ("0", "off", "no", "false")


def properties(text: Any, default_key: str = "") -> dict[str, str]:
    """Parse a property string such as "local:vm-1-disk-0,size=8G"."""
    pairs = (part.partition("=") for part in str(text).split(",") if part)
    return {key if equals else default_key: value if equals else key for key, equals, value in pairs}


@dataclass
class Findings:
    """What one configuration cannot settle alone."""

    # Detached local disks, by volume. They are copied too, and the configuration gives no size.
    unsized: dict[str, Disk] = field(default_factory=dict)
    # Local base images, as "storage:name".
    bases_owned: set[str] = field(default_factory=set)
    bases_used: set[str] = field(default_factory=set)
    unknown_storages: set[str] = field(default_factory=set)
    huge_pages: bool = False


def apply_config(guest: Guest, config: Mapping[str, Any], storages: Mapping[str, Storage]) -> Findings:
    """Fill in a guest whose `replicas` are already set."""
    reader = _ConfigReader(guest, config, storages)
    if guest.type == "qemu":
        guest.cpu_type = properties(config.get("cpu", ""), "cputype").get("cputype", "kvm64")
    for key in sorted(config):
        handler = _HANDLERS.get(key.rstrip("0123456789"))
        if handler:
            try:
                handler(reader, key, config[key])
            except EvenkeelError:
                reader.tie(f"its setting {key} cannot be read")
    return reader.findings


class _ConfigReader:
    def __init__(self, guest: Guest, config: Mapping[str, Any], storages: Mapping[str, Storage]) -> None:
        self.guest = guest
        self.config = config
        self.storages = storages
        self.findings = Findings()

    def tie(self, reason: str, live_only: bool = False) -> None:
        obstacle = Obstacle(reason, live_only)
        if obstacle not in self.guest.obstacles:
            self.guest.obstacles.append(obstacle)

    def drive(self, key: str, value: Any) -> None:
        options = properties(value, "volume")
        volume = options.get("volume") or options.get("file") or "none"
        if volume == "cdrom":
            self.tie(f"physical CD drive ({key})")
        elif volume.startswith("/"):
            if options.get("shared") not in _ON:
                kind = "host disk" if volume.startswith("/dev/") or self.guest.type == "qemu" else "bind mount"
                self.tie(f"{kind} ({key})")
        elif volume != "none":
            self._volume(key, volume, options)

    def _volume(self, key: str, volume: str, options: dict[str, str]) -> None:
        name, _, path = volume.partition(":")
        storage = self.storages.get(name)
        if storage is None:
            self._missing(key, name)
        elif _CLOUD_INIT.search(path) or key.startswith("tpmstate"):
            # Proxmox carries these along unasked, so all that they need is the storage.
            self.guest.disks.append(Disk(name, image=False))
            if key.startswith("tpmstate") and not storage.shared:
                self._snapshots(path, storage, replicated=bool(self.guest.replicas))
        elif options.get("media") == "cdrom" or key == "cdrom":
            if storage.shared:
                self.guest.disks.append(Disk(name, image=False))
            else:
                self.tie(f"local ISO ({key})")
        else:
            disk = Disk(name, parse_size(options.get("size", 0), key, bare_unit=1), storage.shared)
            self.guest.disks.append(disk)
            if not storage.shared:
                disk.replicate = options.get("replicate") not in _OFF
                self._local_volume(key, name, path, storage)
                self._snapshots(path, storage, replicated=bool(self.guest.replicas) and disk.replicate)
                if key.startswith("unused"):
                    self.findings.unsized[volume] = disk

    def _missing(self, key: str, storage: str) -> None:
        self.findings.unknown_storages.add(storage)
        self.tie(f"storage {storage} is missing ({key})")

    def _local_volume(self, key: str, name: str, path: str, storage: Storage) -> None:
        if storage.type and storage.type not in _COPYABLE:
            self.tie(f"disks on {storage.type} storage cannot be copied")
        if clone := _CLONE.fullmatch(path):
            self.findings.bases_used.add(f"{name}:{clone[1]}")
            self.tie(f"linked clone on local storage ({key})")
        elif base := _BASE.fullmatch(path):
            self.findings.bases_owned.add(f"{name}:{base[1]}")
        if (owner := _OWNER.fullmatch(path)) and int(owner[1]) != self.guest.vmid:
            self.tie(f"local disk of another guest ({key})")

    def _snapshots(self, path: str, storage: Storage, replicated: bool) -> None:
        # Only a guest with snapshots has a parent.
        if "parent" not in self.config:
            return
        # On LVM, qcow2 means a chain of volumes, which Proxmox cannot copy.
        if storage.type not in ("zfspool", "btrfs") and not (path.endswith(".qcow2") and storage.type != "lvm"):
            self.tie("snapshots of a local disk")
        elif self.guest.type == "qemu" and not replicated:
            self.tie("snapshots of a local disk", live_only=True)

    def hook_script(self, key: str, value: Any) -> None:
        """It runs before the guest starts on its target, and a missing one stops the start."""
        name = str(value).partition(":")[0]
        if name not in self.storages:
            self._missing(key, name)
            return
        self.guest.disks.append(Disk(name, image=False))
        self.guest.hook_script = None if self.storages[name].shared else str(value)

    def network(self, key: str, value: Any) -> None:
        if bridge := properties(value).get("bridge"):
            self.guest.bridges.append(bridge)

    def pci(self, key: str, value: Any) -> None:
        hold_all_memory(self.guest)
        # Whether a mapped device can move live is a property of its mapping.
        if mapping := properties(value).get("mapping"):
            self.guest.mappings.append(f"pci:{mapping}")
        else:
            self.tie(f"PCI passthrough ({key})")

    def usb(self, key: str, value: Any) -> None:
        options = properties(value, "host")
        if "mapping" in options:
            self.guest.mappings.append(f"usb:{options['mapping']}")
            self.tie(f"mapped USB device ({key})", live_only=True)
        elif options.get("host", "").lower() != "spice":
            self.tie(f"USB passthrough ({key})")

    def shared_folder(self, key: str, value: Any) -> None:
        self.guest.mappings.append(f"dir:{properties(value, 'dirid').get('dirid')}")
        self.tie(f"shared folder ({key})", live_only=True)

    def host_device(self, key: str, value: Any) -> None:
        device = properties(value, "path").get("path", "")
        if device != "socket" and not _UNIVERSAL_DEVICES.fullmatch(device):
            self.tie(f"host device ({key})")

    def raw_lxc(self, key: str, value: Any) -> None:
        for name, setting in value:
            source = setting.strip().partition(" ")[0]
            if name == "lxc.mount.entry" and source.startswith("/") and not _UNIVERSAL_DEVICES.fullmatch(source):
                self.tie("bind mount (lxc.mount.entry)")
            elif name.startswith("lxc.net.") and name.endswith(".type") and source == "phys":
                self.tie("host network interface (lxc.net)")

    def encrypted_memory(self, key: str, value: Any) -> None:
        self.tie(f"encrypted memory ({key})", live_only=True)

    def display(self, key: str, value: Any) -> None:
        # The version of a running machine is known only where it is pinned.
        pinned = re.search(r"-(\d{1,3})\.(\d{1,3})", str(self.config.get("machine", "")))
        if properties(value).get("clipboard") == "vnc" and not (pinned and tuple(map(int, pinned.groups())) >= (10, 1)):
            self.tie("VNC clipboard", live_only=True)

    def affinity(self, key: str, value: Any) -> None:
        self.guest.affinity = sorted(parse_cpus(value, key))

    def cpu(self, key: str, value: Any) -> None:
        flags = properties(value).get("flags", "").split(";")
        self.guest.cpu_flags += [flag[1:].replace("-", "_") for flag in flags if flag.startswith("+")]

    def plugged_cpus(self, key: str, value: Any) -> None:
        self.guest.cpu_slots = self._count("sockets") * self._count("cores")

    def huge_pages(self, key: str, value: Any) -> None:
        hold_all_memory(self.guest)
        self.findings.huge_pages = True
        self.guest.cpu_flags += ["pdpe1gb"] * (str(value) == "1024")
        # Unless numaN says otherwise, each socket's pages come from the host's NUMA node of the same number.
        if not any(re.fullmatch(r"numa\d+", name) for name in self.config):
            self._bind(self._count("sockets") - 1)

    def numa(self, key: str, value: Any) -> None:
        for number in re.findall(r"\d{1,4}", properties(value).get("hostnodes", "")):
            self._bind(int(number))

    def _bind(self, numa_node: int) -> None:
        if numa_node:
            self.guest.numa_nodes = max(self.guest.numa_nodes, numa_node + 1)

    def _count(self, key: str) -> int:
        return max(1, int(self.config.get(key, 1)))


_DRIVES = ("ide", "sata", "scsi", "virtio", "efidisk", "tpmstate", "cdrom", "unused", "rootfs", "mp")
_HANDLERS: dict[str, Callable[[_ConfigReader, str, Any], None]] = {
    **dict.fromkeys(_DRIVES, _ConfigReader.drive),
    **dict.fromkeys(("serial", "parallel", "ivshmem", "dev"), _ConfigReader.host_device),
    **dict.fromkeys(("amd-sev", "intel-tdx"), _ConfigReader.encrypted_memory),
    "net": _ConfigReader.network,
    "hostpci": _ConfigReader.pci,
    "usb": _ConfigReader.usb,
    "virtiofs": _ConfigReader.shared_folder,
    "lxc": _ConfigReader.raw_lxc,
    "vga": _ConfigReader.display,
    "affinity": _ConfigReader.affinity,
    "cpu": _ConfigReader.cpu,
    "vcpus": _ConfigReader.plugged_cpus,
    "hugepages": _ConfigReader.huge_pages,
    "numa": _ConfigReader.numa,
    "hookscript": _ConfigReader.hook_script,
}
