"""Why Proxmox would fail to migrate a guest, in the words of its task logs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .activity import Migration
from .guest import Guest, Volume
from .notation import numbers, properties
from .state import Mapping, Node
from .world import World


def local_volumes(world: World, guest: Guest) -> list[Volume]:
    return [
        volume
        for volume in guest.volumes
        if not (world.storages[volume.storage].shared if volume.storage else volume.options.get("shared") == "1")
    ]


def target_storage(move: Migration, storage: str) -> str:
    pairs = str(move.params.get("targetstorage") or move.params.get("target-storage") or "1").split(",")
    mapping = {source: target for source, _, target in (pair.rpartition(":") for pair in pairs)}
    chosen = mapping.get(storage, mapping.get("", "1"))
    return storage if chosen == "1" else chosen


def storages_needed(world: World, guest: Guest, move: Migration) -> list[str]:
    local = local_volumes(world, guest)
    names = (target_storage(move, v.storage) if v in local else v.storage for v in guest.volumes if v.storage)
    return sorted(set(names))


def missing_storages(world: World, guest: Guest, move: Migration) -> list[str]:
    needed = storages_needed(world, guest, move)
    return [name for name in needed if name not in world.storages or not world.storages[name].on(move.target)]


def raw_devices(guest: Guest) -> list[str]:
    devices = guest.numbered("hostpci", "usb", "serial", "parallel") if guest.type == "qemu" else {}
    raw = [key for key, device in devices.items() if device.get("host", "spice") not in ("spice", "socket")]
    return raw + (["ivshmem"] if "ivshmem" in guest.config else [])


def mapped_devices(world: World, guest: Guest) -> dict[str, Mapping]:
    known = {(mapping.type, mapping.name): mapping for mapping in world.scenario.mappings}
    found = {}
    for prefix, kind in (("hostpci", "pci"), ("usb", "usb"), ("virtiofs", "dir")):
        for key, device in guest.numbered(prefix).items():
            name = device.get("dirid", device.get("host")) if kind == "dir" else device.get("mapping")
            if name:
                found[key] = known.get((kind, name), Mapping(name, kind))
    return found


def before_copying(world: World, guest: Guest, move: Migration) -> Iterator[str]:
    if not world.nodes[move.target].online:
        yield "Can't connect to destination address using public key"
    if guest.type == "lxc" and guest.running and not move.params.get("restart"):
        yield "lxc live migration is currently not implemented"
    for name in missing_storages(world, guest, move):
        yield f"storage '{name}' is not available on node '{move.target}'"
    for name in storages_needed(world, guest, move):
        if move.target in world.storages[name].inactive:
            yield f"storage '{name}' is not online"
    yield from _devices(world, guest, move)
    yield from _volumes(world, guest, move)
    yield from _disk_space(world, guest, move)


def _devices(world: World, guest: Guest, move: Migration) -> Iterator[str]:
    raw = raw_devices(guest)
    if raw and (guest.running or not move.params.get("force")):
        yield f"can't migrate VM which uses local devices: {', '.join(raw)}"
    for key, mapping in mapped_devices(world, guest).items():
        if not mapping.nodes.get(move.target):
            yield f"can't migrate to '{move.target}': missing mapped devices {key}"
        if guest.running and not mapping.live:
            yield f"can't migrate running VM which uses mapped devices: {key}"
    for key in ("amd-sev", "intel-tdx"):
        if guest.running and key in guest.config:
            yield f"Cannot live-migrate, snapshot (with RAM), or hibernate a VM with: {key}"
    machine = numbers(str(guest.config.get("machine", "")).replace("q35", "").replace("i440fx", ""))
    if guest.running and properties(guest.config.get("vga", "")).get("clipboard") == "vnc":
        release = numbers(world.nodes[move.source].pve)
        if machine < (10, 1) if machine else release < (9, 1):
            yield "VMs with 'clipboard' set to 'vnc' are not live migratable with QEMU/machine versions before 10.1"


def _volumes(world: World, guest: Guest, move: Migration) -> Iterator[str]:
    live = guest.type == "qemu" and guest.running
    for volume in local_volumes(world, guest):
        cannot = f"can't migrate local disk '{volume.volid}'"
        if guest.type == "lxc" and not volume.storage:
            yield f"cannot migrate local bind mount point '{volume.key}'"
        elif volume.iso:
            yield "can't migrate local cdrom drive" if volume.volid == "cdrom" else f"{cannot}: local cdrom image"
        elif not volume.storage:
            yield f"{cannot}: local file/device"
        elif "base-" in volume.volid and "/vm-" in volume.volid:
            yield f"can't migrate '{volume.volid}' as it's a clone of '{volume.volid.partition('/vm-')[0]}'"
        elif (owner := re.search(r":(?:vm|subvol)-(\d+)-", volume.volid)) and int(owner[1]) != guest.vmid:
            yield f"{cannot}: owned by other VM (owner = VM {owner[1]})"
        elif live and not volume.cdrom and "tpm" not in volume.key and not move.params.get("with-local-disks"):
            yield "can't live migrate attached local disks without with-local-disks option"
        elif volume.cdrom:
            continue
        elif guest.snapshots and live and not guest.replicated(volume, move.target):
            yield f"{cannot}: online storage migration not possible if non-replicated snapshot exists"
        elif guest.snapshots and world.storages[volume.storage].type not in ("zfspool", "btrfs", "dir"):
            yield f"{cannot}: non-migratable snapshot exists"


def _disk_space(world: World, guest: Guest, move: Migration) -> Iterator[str]:
    needs: dict[str, int] = {}
    for volume in local_volumes(world, guest):
        if not guest.replicated(volume, move.target):
            name = target_storage(move, volume.storage)
            needs[name] = needs.get(name, 0) + volume.size
    for name, size in needs.items():
        used, total = world.storage_figures(world.storages[name], move.target, world.storage_use())
        if used + size > total:
            yield f"storage migration to '{name}' failed - no space left on device"


def snippets(world: World, node: str) -> list[str]:
    used = {guest.config["hookscript"] for guest in world.guests.values() if "hookscript" in guest.config}
    shared = [name for name, storage in world.storages.items() if storage.shared and storage.on(node)]
    return sorted({*world.nodes[node].snippets, *(script for script in used if script.partition(":")[0] in shared)})


def when_starting(world: World, guest: Guest, move: Migration) -> Iterator[str]:
    """What Proxmox does not check, and so finds only when the guest starts on its target."""
    source, target = world.nodes[move.source], world.nodes[move.target]
    for nic in guest.numbered("net").values():
        if "bridge" in nic and nic["bridge"] not in world.bridges(target):
            yield f"bridge '{nic['bridge']}' does not exist"
    if source.architecture != target.architecture:
        yield "Exec format error"
    if (script := guest.config.get("hookscript")) and script not in snippets(world, target.name):
        yield f"hookscript error for {guest.vmid} on pre-start: script '{script}' does not exist"
    if guest.type == "qemu":
        yield from _unfit_hardware(guest, source, target)


def _unfit_hardware(guest: Guest, source: Node, target: Node) -> Iterator[str]:
    sockets = int(guest.config.get("sockets", 1))
    if max(guest.cpus, sockets * int(guest.config.get("cores", 1))) > target.cpus:
        yield f"MAX {target.cpus} vcpus allowed per VM on this node"
    bound = [max(numbers(each.get("hostnodes", "0"))) for each in guest.numbered("numa").values()]
    if (last := max(bound or [sockets - 1 if "hugepages" in guest.config else 0])) >= target.sockets:
        yield f"host NUMA node{last} doesn't exist"
    if str(guest.config.get("hugepages")) == "1024" and "pdpe1gb" not in target.cpu_flags:
        yield "your system doesn't support hugepages of 1024 MB"
    for flag in re.findall(r"\+(\w+)", str(guest.config.get("cpu"))):
        if flag in source.cpu_flags and flag not in target.cpu_flags:
            yield "kvm: Host doesn't support requested features"
    if target.major < source.major:
        yield "Installed QEMU version is too old to run the VM's machine type, please upgrade node"
    if properties(guest.config.get("cpu", ""), "cputype").get("cputype") in ("host", "max") and (
        source.cpu_vendor != target.cpu_vendor or set(source.cpu_flags) - set(target.cpu_flags)
    ):
        yield "kvm: error while loading state for instance 0x0 of device 'cpu'"
