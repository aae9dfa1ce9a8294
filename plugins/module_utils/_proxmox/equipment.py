"""Guests' disks, networks and devices, set against what the nodes offer."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from .._model.cluster import Cluster, Disk, Guest, Obstacle
from .._model.resources import MAX_GUESTS, storage_from_row
from .access import may, require
from .fetch import Fetcher, unless_refused
from .guest_config import apply_config, properties
from .survey import Survey

UNREAD = Obstacle("its configuration could not be read")


def add_equipment(fetch: Fetcher, cluster: Cluster, guests: list[Guest], survey: Survey) -> None:
    """Fill in `guests` from their configurations."""
    # Rows of unavailable storages count too: they still say whether a disk is shared.
    storages = {str(row["storage"]): storage_from_row(row) for row in survey.rows if row.get("type") == "storage"}
    found = []
    for guest in guests:
        if guest.vmid in survey.configs:
            found.append((guest, apply_config(guest, survey.configs[guest.vmid], storages)))
        else:
            guest.obstacles.append(UNREAD)
    require(fetch, "Datastore.Audit", (f"/storage/{name}" for _, each in found for name in each.unknown_storages))
    bases_used = {(guest.node, base) for guest, each in found for base in each.bases_used}
    for guest, each in found:
        if any((guest.node, base) in bases_used for base in each.bases_owned):
            guest.obstacles.append(Obstacle("linked clones use its local disk"))
        for volume, disk in each.unsized.items():
            disk.size = _detached_size(fetch, cluster, guest, volume, disk)
    offered = {node.name: node.bridges for node in cluster.nodes if node.bridges is not None}
    unseen = {name for guest in guests for name in guest.bridges if name not in offered.get(guest.node, [name])}
    require(fetch, "SDN.Audit", (f"/sdn/zones/localnetwork/{name}" for name in unseen), instead="SDN.Use")
    _add_mappings(fetch, cluster, guests)
    _add_snippets(fetch, cluster, guests)
    if any(each.huge_pages for _, each in found):
        _note_unchecked(cluster, "free huge pages")


def _note_unchecked(cluster: Cluster, what: str) -> None:
    if what not in cluster.unchecked:
        cluster.unchecked.append(what)


def _add_snippets(fetch: Fetcher, cluster: Cluster, guests: list[Guest]) -> None:
    users = defaultdict(list)
    for guest in guests:
        if guest.hook_script:
            users[guest.hook_script.partition(":")[0]].append(guest)
    for storage, hooked in sorted(users.items()):
        # To any other login, Proxmox lists no snippets and gives no error.
        if may(fetch, "Datastore.Allocate", f"/storage/{storage}"):
            _list_snippets(fetch, cluster, storage)
            continue
        _note_unchecked(cluster, "hook scripts on local storage")
        for guest in hooked:
            guest.hook_script = None
            # Without the script, a VM runs on where it is. A container is left stopped on its target.
            if guest.type == "lxc":
                reason = f"other nodes may lack its hook script: listing {storage} takes Datastore.Allocate"
                guest.obstacles.append(Obstacle(reason, live_only=True))


def _list_snippets(fetch: Fetcher, cluster: Cluster, storage: str) -> None:
    nodes = [node for node in cluster.nodes if node.online and storage in node.storages]
    replies = [fetch.ask_node(node.name, f"storage/{storage}/content", content="snippets") for node in nodes]
    for node, reply in zip(nodes, replies):
        kept = [volume for volume in node.snippets if not volume.startswith(f"{storage}:")]
        node.snippets = sorted(kept + [row["volid"] for row in unless_refused(reply, 500) or []])


def _detached_size(fetch: Fetcher, cluster: Cluster, guest: Guest, volume: str, disk: Disk) -> int:
    listing = fetch.ask_node(guest.node, f"storage/{disk.storage}/content", vmid=guest.vmid)
    for row in unless_refused(listing, 403, 500, 501) or []:
        if row["volid"] == volume:
            return int(row["size"])
    # Volumes are listed only to those who may change them. None holds more than its whole storage does.
    storage = cluster.node(guest.node).storages.get(disk.storage)
    return storage.used if storage else 0


def _add_mappings(fetch: Fetcher, cluster: Cluster, guests: list[Guest]) -> None:
    used = {name for guest in guests for name in guest.mappings}
    kinds = sorted({name.partition(":")[0] for name in used})
    replies = {kind: fetch.start(f"/cluster/mapping/{kind}") for kind in kinds}
    defined = {f"{kind}:{row['id']}": row for kind, reply in replies.items() for row in reply.result()}
    require(fetch, "Mapping.Audit", (f"/mapping/{name.replace(':', '/')}" for name in used - defined.keys()))
    capacities = {name: _capacities(name, row) for name, row in sorted(defined.items())}
    for node in cluster.nodes:
        kept = {name: count for name, count in (node.mappings or {}).items() if name.partition(":")[0] not in kinds}
        node.mappings = kept | {name: each[node.name] for name, each in capacities.items() if node.name in each}
    for guest in guests:
        for name in dict.fromkeys(guest.mappings):
            if name.startswith("pci:") and not int(defined.get(name, {}).get("live-migration-capable", 0)):
                guest.obstacles.append(Obstacle(f"mapped PCI device ({name[4:]})", live_only=True))


def _capacities(name: str, mapping: dict[str, Any]) -> dict[str, int]:
    devices = Counter(properties(entry).get("node", "") for entry in mapping.get("map", []))
    divisible = name.startswith("dir:") or int(mapping.get("mdev", 0))
    return dict.fromkeys(devices, MAX_GUESTS) if divisible else devices
