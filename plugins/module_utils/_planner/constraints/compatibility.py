"""Whether a guest can leave its node at all, and whether another node can run it. Room and rules come later."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from enum import Enum

from ..._model.cluster import Disk, Guest, Node
from ..._model.policy import Policy

NEEDS_RESTART = "moving it means a restart, and restart_containers is off"
NEEDS_DISK_COPY = "moving it means copying local disks, and copy_local_disks is off"

_PASSTHROUGH_MODELS = ("host", "max")
_GENERIC_MODELS = ("kvm", "qemu", "x86-64-")
_LEVEL_FLAGS = {
    "x86-64-v2": {"popcnt", "sse4_2", "ssse3"},
    "x86-64-v2-aes": {"popcnt", "sse4_2", "ssse3", "aes"},
    "x86-64-v3": {"aes", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe"},
    "x86-64-v4": {"aes", "avx2", "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}
# By the start of a named model, the flag that its generation brought. Proxmox refuses a host that lacks any flag.
_GENERATION_FLAGS = {
    "westmere": "aes",
    "sandybridge": "avx",
    "ivybridge": "f16c",
    "haswell": "avx2",
    "broadwell": "adx",
    "skylake-client": "xsavec",
    "skylake-server": "avx512f",
    "cascadelake": "avx512_vnni",
    "cooperlake": "avx512_bf16",
    "icelake": "avx512_vbmi2",
    "sapphirerapids": "amx_tile",
    "graniterapids": "amx_tile",
    "epyc": "sha_ni",
    "epyc-rome": "clwb",
    "epyc-milan": "invpcid",
    "epyc-genoa": "avx512f",
}
# Power management and monitoring, which KVM does not show to guests.
_HOST_ONLY_FLAGS = re.compile(r"hwp.*|cqm.*|c(at|dp)_l\d|ida|epb|pln|pts|dtherm|est|tm2?|cpb|hw_pstate|rapl|mba|rdt_a")


class Purpose(Enum):
    BALANCE = "balance"
    # A drain, a restore, or a move that an administrator names.
    MAINTENANCE = "maintenance"
    # The guest's node has died, so it starts afresh with whatever disks another node can reach.
    FAILOVER = "failover"


def migration_mode(guest: Guest) -> str:
    if not guest.running:
        return "offline"
    return "restart" if guest.type == "lxc" else "live"


def local_disks(guest: Guest) -> list[Disk]:
    return [disk for disk in guest.disks if not disk.shared]


def is_replicated(guest: Guest, disk: Disk) -> bool:
    return bool(guest.replicas) and disk.replicate


def unreplicated_disks(guest: Guest) -> list[Disk]:
    """The local disks that a move copies whole."""
    return [disk for disk in local_disks(guest) if not is_replicated(guest, disk)]


def target_storage(guest: Guest, disk: Disk, policy: Policy) -> str:
    # HA drops a request's storage mapping, and a replica is on the storage of the same name.
    unmapped = disk.shared or not guest.node or guest.ha or guest.replicas
    return disk.storage if unmapped else policy.storage_map.get(disk.storage, disk.storage)


def ties(guest: Guest, policy: Policy, purpose: Purpose) -> Iterator[str]:
    """Why a guest cannot leave its node for any other."""
    live = purpose is not Purpose.FAILOVER and guest.running
    yield from (obstacle.reason for obstacle in guest.obstacles if live or not obstacle.live_only)
    if purpose is not Purpose.FAILOVER:
        yield from _passing_ties(guest)
        if migration_mode(guest) == "restart" and not policy.restart_containers:
            yield NEEDS_RESTART
    if unreplicated_disks(guest):
        if purpose is Purpose.FAILOVER:
            yield "its local disks are not replicated"
        elif not policy.copy_local_disks:
            yield NEEDS_DISK_COPY


def _passing_ties(guest: Guest) -> Iterator[str]:
    if guest.migrating_to is not None:
        yield "it is already migrating"
    elif guest.lock:
        yield f"it is locked ({guest.lock})"
    if guest.status not in ("running", "stopped", "paused"):
        yield f"its status is {guest.status}"
    if guest.ha and guest.ha.state not in ("started", "stopped", "disabled", "ignored", "enabled"):
        yield f"HA is busy with it (state {guest.ha.state})"


def mismatches(guest: Guest, source: Node | None, target: Node, policy: Policy, purpose: Purpose) -> Iterator[str]:
    """Why a node cannot run a guest, said of the node. A new guest has no source."""
    # A container without a limit reports all of its host's CPUs.
    unlimited = guest.type == "lxc" and source is not None and guest.cpus == source.cpus
    vcpus = max(guest.cpus, guest.cpu_slots)
    if vcpus > target.cpus and not unlimited:
        yield f"has {target.cpus} threads for its {vcpus:g} vCPUs"
    if guest.affinity and max(guest.affinity) >= target.cpus:
        yield f"has no CPU {max(guest.affinity)}, to which it is pinned"
    yield from _missing_equipment(guest, target, policy)
    if source is not None:
        live = purpose is not Purpose.FAILOVER and migration_mode(guest) == "live"
        if _differ(source.architecture, target.architecture):
            yield f"is {target.architecture}, not {source.architecture}"
        if live and source.version and target.version and _release(target.version) < _release(source.version):
            yield f"runs Proxmox VE {target.version}, older than {source.version}"
        # The API gives sockets, and one socket may hold several NUMA nodes.
        if target.sockets and target.sockets < min(guest.numa_nodes, source.sockets or 0):
            yield f"has fewer sockets, and its memory is bound to the host's NUMA node {guest.numa_nodes - 1}"
        yield from _cpu_mismatches(guest, source, target, live)


def _missing_equipment(guest: Guest, target: Node, policy: Policy) -> Iterator[str]:
    content = "rootdir" if guest.type == "lxc" else "images"
    for disk in guest.disks:
        name = target_storage(guest, disk, policy)
        storage = target.storages.get(name)
        if storage is None:
            yield f"lacks the storage {name}"
        elif disk.image and storage.content and content not in storage.content:
            yield f"does not allow {content} on the storage {name}"
    if guest.hook_script and guest.hook_script not in target.snippets:
        yield f"lacks the hook script {guest.hook_script}"
    if target.bridges is not None:
        yield from (f"lacks the bridge {bridge}" for bridge in guest.bridges if bridge and bridge not in target.bridges)
    if target.mappings is not None:
        yield from (f"lacks the mapping {mapping}" for mapping in guest.mappings if mapping not in target.mappings)


def _cpu_mismatches(guest: Guest, source: Node, target: Node, live: bool) -> Iterator[str]:
    model = (guest.cpu_type or "kvm64").lower()
    passthrough = model in _PASSTHROUGH_MODELS
    if passthrough and not live:
        return
    if not model.startswith(_GENERIC_MODELS) and _differ(source.cpu_vendor, target.cpu_vendor):
        yield f"has another CPU vendor, and its CPU type is {model}"
    elif passthrough and (source.cpu_flags is None or target.cpu_flags is None):
        if source.cpu_model is None or source.cpu_model != target.cpu_model:
            yield f"is not known to have the CPU flags that its CPU type {model} needs"
    elif target.cpu_flags is not None:
        needed = set(source.cpu_flags or ())
        if not passthrough:
            # A flag that even its own node does not list goes by another name there, or is emulated.
            needed &= {*guest.cpu_flags, *(flag for name, flag in _GENERATION_FLAGS.items() if model.startswith(name))}
            needed |= _LEVEL_FLAGS.get(model, set())
        if missing := sorted(flag for flag in needed - set(target.cpu_flags) if not _HOST_ONLY_FLAGS.fullmatch(flag)):
            yield f"lacks CPU flags that its CPU type {model} needs ({', '.join(missing[:4])})"


def _differ(first: str | None, second: str | None) -> bool:
    return bool(first and second and first != second)


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:2]]


def platform_key(node: Node) -> Hashable:
    """Equal for nodes that are alike as the source of a move."""
    flags = None if node.cpu_flags is None else frozenset(node.cpu_flags)
    return node.cpus, node.sockets, node.architecture, node.version, node.cpu_vendor, node.cpu_model, flags


def equipment_key(node: Node) -> Hashable:
    """Equal for nodes of which `mismatches` says the same."""
    storages = frozenset((name, tuple(storage.content)) for name, storage in node.storages.items())
    names = [None if names is None else frozenset(names) for names in (node.bridges, node.mappings, node.snippets)]
    return platform_key(node), storages, *names


def _disk_key(disk: Disk) -> Hashable:
    return disk.storage, disk.shared, disk.image, disk.replicate


def needs_key(guest: Guest) -> Hashable:
    """Equal for guests of which `ties` and `mismatches` say the same."""
    return (
        guest.type,
        guest.status,
        guest.cpus,
        guest.cpu_type,
        tuple(guest.cpu_flags),
        guest.cpu_slots,
        guest.numa_nodes,
        guest.hook_script,
        guest.lock,
        guest.migrating_to,
        guest.ha and guest.ha.state,
        bool(guest.replicas),
        max(guest.affinity) if guest.affinity else None,
        frozenset(map(_disk_key, guest.disks)) if guest.disks else None,
        frozenset(guest.bridges) if guest.bridges else None,
        frozenset(guest.mappings) if guest.mappings else None,
        tuple(obstacle.live_only for obstacle in guest.obstacles) if guest.obstacles else None,
    )
