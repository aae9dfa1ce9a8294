"""A cluster from the rows of /cluster/resources."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import EvenkeelError
from .cluster import HA_MOVING, Cluster, Guest, HaResource, Node, Obstacle, Storage
from .codec import Mismatch, decoder
from .memory import estimate_guest_memory

MAX_NODES = 1_000
MAX_GUESTS = 50_000

UNCHECKED = (
    "devices, disks and networks of guests",
    "CPU models and Proxmox versions",
    "HA rules",
    "replication",
    "holds",
    "quorum",
    "recent migrations",
    "load history",
)
UNKNOWN_STATE = Obstacle("Proxmox does not know whether it is running")

_SEPARATORS = re.compile(r"[;,\s\0]+")
_DIGITS = re.compile(r"\d{1,19}(\.\d{1,25})?([eE][-+]?\d{1,3})?", re.ASCII)
_as_text, _as_number, _as_count = decoder(str), decoder(float), decoder(int)

Row = Mapping[str, Any]


class PartialView(EvenkeelError):
    """The reader was shown only part of the cluster."""


def split_list(text: str) -> list[str]:
    """Split as Proxmox does, on semicolons, commas and spaces."""
    return [item for item in _SEPARATORS.split(text) if item]


def cluster_from_resources(rows: Sequence[Row], what: str = "cluster") -> Cluster:
    nodes, guests, storages = [], [], []
    for index, row in enumerate(rows):
        try:
            if type(row) is not dict and not isinstance(row, Mapping):
                raise Mismatch("must be a mapping, as in the reply of /cluster/resources")
            kind = _keyword(row, "type")
            if kind in ("qemu", "lxc"):
                guests.append(_guest(row, kind))
            elif kind == "node":
                nodes.append(_node(row, what))
            elif kind == "storage" and _keyword(row, "status", "available") == "available":
                storages.append((_text(row, "node"), _text(row, "storage"), storage_from_row(row)))
            elif "maxmem" in row and kind != "pool":
                raise Mismatch("must be node, qemu or lxc").under("type")
        except Mismatch as error:
            label = f" ({row['id']!s:.60})" if isinstance(row, Mapping) and "id" in row else ""
            raise EvenkeelError(f"{what}: row {index + 1}{label}: {error.path or 'it'} {error}.") from None
    if not nodes:
        raise EvenkeelError(f"{what}: there are no node rows. Save the whole of /cluster/resources, without --type.")
    cluster = Cluster(nodes, guests, unchecked=list(UNCHECKED))
    estimate_guest_memory(cluster)
    check_cluster(cluster, what)
    by_name = {node.name: node for node in nodes}
    for node_name, name, storage in sorted(storages, key=lambda each: each[:2]):
        if node_name in by_name:
            by_name[node_name].storages[name] = storage
    return cluster


def check_cluster(cluster: Cluster, what: str) -> None:
    """Refuse what no real cluster looks like, and put nodes and guests in order."""
    for label, keys, limit in (
        ("node", [node.name for node in cluster.nodes], MAX_NODES),
        ("guest", [guest.vmid for guest in cluster.guests], MAX_GUESTS),
    ):
        if len(keys) > limit:
            raise EvenkeelError(f"{what}: {len(keys):,} {label}s are more than the limit of {limit:,}.")
        for key, count in Counter(keys).most_common(1):
            if count > 1:
                raise EvenkeelError(f"{what}: {label} {key} is listed {count} times.")
    if not cluster.nodes:
        raise EvenkeelError(f"{what}: it has no nodes.")
    for node in cluster.nodes:
        if node.online and not (node.memory and node.cpus):
            raise EvenkeelError(f"{what}: node {node.name} is online, but has no memory or no CPUs.")
    for rule in cluster.ha_rules:
        if rule.type not in ("node-affinity", "resource-affinity"):
            raise EvenkeelError(f"{what}: the type of HA rule {rule.name} must be node-affinity or resource-affinity.")
    _check_guests(cluster, what)
    cluster.nodes.sort(key=lambda node: node.name)
    cluster.guests.sort(key=lambda guest: guest.vmid)


def _check_guests(cluster: Cluster, what: str) -> None:
    names = {node.name for node in cluster.nodes}
    for guest in cluster.guests:
        if guest.node not in names:
            raise EvenkeelError(f"{what}: guest {guest.label} is on node {guest.node}, which is not listed.")
        if guest.type not in ("qemu", "lxc"):
            raise EvenkeelError(f"{what}: the type of guest {guest.label} must be qemu or lxc.")
        if (guest.memory_least is None) != (guest.memory_most is None):
            raise EvenkeelError(f"{what}: guest {guest.label} needs both memory_least and memory_most, or neither.")


def _text(row: Row, key: str, default: str | None = None) -> str:
    value = row.get(key)
    if type(value) is str:
        return value
    if value is None:
        if default is None:
            raise Mismatch("is missing").under(key)
        return default
    try:
        # Perl sends a name or a tag of digits as a number.
        return str(value) if isinstance(value, int) else _as_text(value)
    except Mismatch as error:
        raise error.under(key) from None


def _keyword(row: Row, key: str, default: str | None = None) -> str:
    return _text(row, key, default).strip().lower()


def _number(row: Row, key: str, default: float | None = 0) -> float:
    value = row.get(key)
    if type(value) in (int, float) and 0 <= value < 2**63:  # type: ignore[operator]
        return value  # type: ignore[return-value]
    if value is None:
        if default is None:
            raise Mismatch("is missing").under(key)
        return default
    try:
        # Perl also sends some numbers as text.
        plain = isinstance(value, bool) or (isinstance(value, str) and _DIGITS.fullmatch(value))
        number = _as_number(float(value) if plain else value)
        return number if number >= 0 else _as_count(value)
    except Mismatch as error:
        raise error.under(key) from None


def _node(row: Row, what: str) -> Node:
    name, ha_state = _text(row, "node"), _keyword(row, "hastate", "")
    online = _keyword(row, "status", "online") == "online"
    if online and any(row.get(key) is None for key in ("maxmem", "mem", "maxcpu")):
        raise PartialView(
            f"{what}: node {name} is online but has no memory or CPU figures, so this is only part of the cluster. "
            f"Reading them takes the privilege Sys.Audit on /nodes/{name}."
        )
    return Node(
        name,
        online=online and ha_state != "fence",
        memory=int(_number(row, "maxmem")),
        memory_used=int(_number(row, "mem")),
        cpus=int(_number(row, "maxcpu")),
        cpu_used=float(_number(row, "cpu") * _number(row, "maxcpu")),
        maintenance=ha_state == "maintenance",
        architecture=_text(row, "host-arch", "") or None,
    )


def storage_from_row(row: Row) -> Storage:
    return Storage(
        type=_text(row, "plugintype", ""),
        shared=bool(_number(row, "shared")),
        size=int(_number(row, "maxdisk")),
        used=int(_number(row, "disk")),
        content=sorted(split_list(_text(row, "content", ""))),
    )


def _guest(row: Row, kind: str) -> Guest:
    vmid = int(_number(row, "vmid", None))
    tags, lock, ha_state = _text(row, "tags", ""), _text(row, "lock", ""), _keyword(row, "hastate", "")
    guest = Guest(
        vmid,
        _text(row, "name", "") or str(vmid),
        _text(row, "node"),
        type=kind,
        status=_keyword(row, "status", "unknown"),
        template=bool(_number(row, "template")),
        memory=int(_number(row, "maxmem")),
        cpus=float(_number(row, "maxcpu")),
        tags=sorted(set(split_list(tags.lower()))) if tags else [],
        pool=_text(row, "pool", "") or None,
        lock=lock or None,
        ha=HaResource(ha_state) if ha_state not in ("", "ignored") else None,
        migrating_to="" if lock == "migrate" or ha_state in HA_MOVING else None,
    )
    if guest.status == "unknown":
        guest.obstacles.append(UNKNOWN_STATE)
    elif guest.running:
        # Without either figure there is nothing to plan by.
        own, on_host = int(_number(row, "mem", guest.memory or None)), int(_number(row, "memhost"))
        guest.memory_used = max(own, on_host)
        guest.memory_least = own if kind == "qemu" and not on_host else None
        guest.cpu_used = _number(row, "cpu") * guest.cpus
    return guest
