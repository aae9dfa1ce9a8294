"""Describe a scenario that stands in for a snapshot of a real cluster."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from ...module_utils._holds.notes import with_marker
from ...module_utils._holds.record import Hold
from ...module_utils._model.cluster import Cluster, Guest, HaRule, Node, Obstacle

Description = dict[str, Any]

# A snapshot keeps only the reason for an obstacle. These settings give the same reasons again.
_SETTINGS = {
    "physical CD drive": "cdrom,media=cdrom",
    "host disk": "/dev/sdz",
    "bind mount": "/srv/share,mp=/srv/share",
    "local ISO": "{local}:iso/installer.iso,media=cdrom",
    "PCI passthrough": "0000:01:00.0",
    "USB passthrough": "host=1050:0407",
    "host device": "/dev/ttyS0",
    "encrypted memory": "type=std",
}
_MAPPED = {"pci": ("hostpci", "mapping"), "usb": ("usb", "mapping"), "dir": ("virtiofs", "dirid")}
_VENDORS = {"Intel": "GenuineIntel", "AMD": "AuthenticAMD"}


def describe(cluster: Cluster) -> Description:
    # Only version 8 lacks the host's figure for a VM.
    pve = "8.4" if any(guest.memory_least is not None for guest in cluster.guests) else "9.2"
    memory: Counter[str] = Counter()
    cpu: dict[str, float] = dict.fromkeys((node.name for node in cluster.nodes), 0.0)
    for guest in cluster.guests:
        memory[guest.node] += guest.memory_used
        cpu[guest.node] += guest.cpu_used
    storages = _storages(cluster)
    local = next((storage["name"] for storage in storages if not storage["shared"]), "")
    guests = {guest.vmid: _guest(guest, cluster.taken_at, local) for guest in cluster.guests}
    # A real rule may still name a node that has been removed.
    rules = [replace(r, nodes={name: r.nodes[name] for name in r.nodes if name in cpu}) for r in cluster.ha_rules]
    with_groups = any((node.version or pve).startswith("8") for node in cluster.nodes if node.online)
    return {
        "name": cluster.name or ("lab" if len(cluster.nodes) > 1 else ""),
        "identity": cluster.identity or "",
        "pve": pve,
        "quorate": None
        if cluster.quorate and 2 * sum(n.online for n in cluster.nodes) > len(cluster.nodes)
        else cluster.quorate,
        "nodes": [_node(node, memory[node.name], cpu[node.name]) for node in cluster.nodes],
        "guests": list(guests.values()),
        "storages": storages,
        "usual_storages": False,
        "mappings": _mappings(cluster),
        "auto_rebalance": cluster.auto_rebalance,
        "ha_disarmed": "freeze" if cluster.ha_frozen else "",
        **(_groups(rules, guests) if with_groups else {"ha_rules": [asdict(rule) for rule in rules]}),
    }


def _bytes(**sizes: int) -> dict[str, str]:
    return {key: f"{size}B" for key, size in sizes.items()}


def _node(node: Node, guest_memory: int, guest_cpu: float) -> Description:
    # A snapshot counts only the cache above its floor, a 32nd of the memory.
    arc = node.memory_reclaimable and node.memory_reclaimable + node.memory // 32
    ksm = max(node.memory_merged or 0, guest_memory + arc - node.memory_used if node.online else 0)
    notes = ""
    for hold in node.holds:
        notes = with_marker(notes, hold.owner, Hold(hold.owner, hold.reason, guests=dict.fromkeys(hold.guests, "")))
    known = {
        "pve": node.version,
        "architecture": node.architecture,
        "cpu_vendor": _VENDORS.get(node.cpu_vendor or "", node.cpu_vendor),
        "cpu_model": node.cpu_model,
        "cpu_flags": node.cpu_flags,
        "sockets": node.sockets,
        "bridges": node.bridges,
        "snippets": node.snippets,
        "cpus": node.cpus or None,
        "memory": f"{node.memory}B" if node.memory else None,
    }
    return {
        "name": node.name,
        "online": node.online,
        "maintenance": node.maintenance,
        "description": notes,
        "host_cpu": max(node.cpu_used - guest_cpu, 0.0),
        "pressure": node.pressure,
        **_bytes(arc=arc, ksm=ksm, host_used=max(node.memory_used + ksm - arc - guest_memory, 0)),
        **{key: value for key, value in known.items() if value is not None},
    }


def _storages(cluster: Cluster) -> list[Description]:
    found: dict[str, Description] = {}
    for node in cluster.nodes:
        for name, storage in node.storages.items():
            usual = {"name": name, "type": storage.type or "dir", "shared": storage.shared, "content": storage.content}
            entry = found.setdefault(name, usual | {"nodes": [], "sizes": {}, "uses": {}})
            entry["nodes"].append(node.name)
            entry["sizes"][node.name], entry["uses"][node.name] = f"{storage.size}B", f"{storage.used}B"
    for guest in cluster.guests:
        for disk in guest.disks:
            found.setdefault(disk.storage, {"name": disk.storage, "shared": disk.shared, "nodes": [guest.node]})
    return list(found.values())


def _mappings(cluster: Cluster) -> list[Description]:
    found: dict[str, dict[str, int]] = {}
    for node in cluster.nodes:
        for name, count in (node.mappings or {}).items():
            # A shared folder serves any number of guests from its one entry.
            found.setdefault(name, {})[node.name] = min(count, 1 if name.startswith("dir:") else 255)
    tied = {name for guest in cluster.guests if guest.obstacles for name in guest.mappings}
    return [
        {"type": kind, "name": name, "nodes": nodes, "live": kind == "pci" and full not in tied}
        for full, nodes in found.items()
        for kind, _, name in [full.partition(":")]
    ]


def _guest(guest: Guest, taken_at: int | None, local: str) -> Description:
    entry: Description = {
        **{key: getattr(guest, key) for key in ("vmid", "name", "node", "type", "status", "template", "tags")},
        **_bytes(memory=guest.memory, disk=sum(disk.size for disk in guest.disks)),
        **(_bytes(used=guest.memory_used) if guest.running else {}),
        **(_bytes(reported=guest.memory_least) if guest.memory_least is not None else {}),
        "cpus": guest.cpus,
        "cpu": guest.cpu_used / guest.cpus if guest.cpus else 0,
        "pool": guest.pool or "",
        # Nothing would ever finish a migration that the snapshot caught in flight.
        "lock": guest.lock if guest.lock not in (None, "migrate") else "",
        "replicas": guest.replicas,
        "config": _config(guest, local),
    }
    if guest.moved_at and taken_at:
        entry["migrated_ago"] = max(taken_at - guest.moved_at, 0)
    if guest.ha:
        lasting = guest.ha.state in ("disabled", "error")
        entry["ha"] = asdict(guest.ha) | ({} if lasting else {"state": "started" if guest.running else "stopped"})
    return entry


def _config(guest: Guest, local: str) -> Description:
    config: Description = {}

    def add(prefix: str, value: str) -> None:
        config[next(f"{prefix}{n}" for n in range(len(config) + 1) if f"{prefix}{n}" not in config)] = value

    for obstacle in guest.obstacles if guest.status != "unknown" else ():
        config |= _setting(guest, obstacle, local)
    for number, disk in enumerate(guest.disks):
        volume = f"{disk.storage}:vm-{guest.vmid}-disk-{number},size={disk.size}"
        volume += ",replicate=0" * (not disk.replicate)
        if not disk.image and (guest.hook_script or "").startswith(f"{disk.storage}:"):
            config["hookscript"] = guest.hook_script
        elif not disk.image:
            add("ide", f"{disk.storage}:vm-{guest.vmid}-cloudinit,media=cdrom")
        elif guest.type == "lxc" and "rootfs" not in config:
            config["rootfs"] = volume
        else:
            add("scsi" if guest.type == "qemu" else "mp", volume)
    for bridge in guest.bridges:
        add("net", f"bridge={bridge}")
    for kind, _, name in (mapping.partition(":") for mapping in guest.mappings):
        if kind in _MAPPED:
            add(_MAPPED[kind][0], f"{_MAPPED[kind][1]}={name}")
    usual = dict.fromkeys(("scsi0", "rootfs", "net0"))
    return usual | config | _processors(guest)


def _processors(guest: Guest) -> Description:
    flags = ";".join(f"+{flag}" for flag in guest.cpu_flags)
    return {
        "cpu": f"{guest.cpu_type},flags={flags}" if flags else guest.cpu_type,
        "affinity": ",".join(map(str, guest.affinity)) or None,
        **({"cores": guest.cpu_slots, "vcpus": int(guest.cpus)} if guest.cpu_slots else {}),
        **({"numa0": f"cpus=0,hostnodes={guest.numa_nodes - 1},policy=bind"} if guest.numa_nodes else {}),
    }


def _setting(guest: Guest, obstacle: Obstacle, local: str) -> dict[str, str]:
    known = re.fullmatch(r"(.+) \(([a-z-]+\d*)\)", obstacle.reason)
    if known and known[1] in _SETTINGS and (local or known[1] != "local ISO"):
        return {known[2]: _SETTINGS[known[1]].format(local=local)}
    if obstacle.live_only:
        return {} if guest.mappings else {"vga": "std,clipboard=vnc", "machine": "pc-i440fx-9.0"}
    return {"scsi30": _SETTINGS["host disk"]} if guest.type == "qemu" else {"mp255": _SETTINGS["bind mount"]}


def _groups(rules: list[HaRule], guests: dict[int, Description]) -> Description:
    groups = []
    for rule in (rule for rule in rules if rule.type == "node-affinity" and rule.positive):
        members = [guests[vmid].setdefault("ha", {}) for vmid in rule.vmids if vmid in guests]
        nofailback = not all(member.get("failback", True) for member in members)
        groups.append({"name": rule.name, "nodes": rule.nodes, "restricted": rule.strict, "nofailback": nofailback})
        for member in members:
            member["group"] = rule.name
    return {"ha_groups": groups}
