"""The cluster as it would be with nodes added or removed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..._errors import EvenkeelError
from ..._model.cluster import Cluster, Guest, Node
from ..._model.policy import Policy
from ..._model.resources import MAX_NODES
from ..._sizes import parse_size
from ..aftermath import once_moved
from ..constraints.compatibility import Purpose, target_storage, unreplicated_disks
from ..constraints.layout import Layout
from ..constraints.model import Model
from ..fitting.outages import units_on
from ..fitting.packing import Packing, pack
from ..options import lower_keys, one_word, whole_number
from ..ordering import Schedule

_NODE_KEYS = {"name", "like", "memory", "cpus", "count", "domains"}


def with_nodes(cluster: Cluster, policy: Policy, entries: list[Any]) -> tuple[Cluster, Policy]:
    """Each new node is an empty copy of one that exists, and is in the same failure domains unless told otherwise."""
    cluster = replace(cluster, nodes=list(cluster.nodes))
    domains = {kind: {name: list(nodes) for name, nodes in sets.items()} for kind, sets in policy.domains.items()}
    policy = replace(policy, domains=domains)
    largest = max(cluster.nodes, key=lambda node: (node.online, node.memory))
    for number, entry in enumerate(entries, 1):
        what = f"add_nodes: entry {number}"
        fields = lower_keys(entry) if isinstance(entry, dict) else {"name": entry}
        if unknown := fields.keys() - _NODE_KEYS:
            raise EvenkeelError(
                f"{what}: {', '.join(sorted(unknown)):.80} is not one of {', '.join(sorted(_NODE_KEYS))}."
            )
        like = cluster.node(one_word(fields["like"], what), f"{what}: like") if "like" in fields else largest
        node = _empty_copy(cluster, like, fields, what)
        name = one_word(fields.get("name", f"new{number}"), f"{what}: name")
        count = whole_number(fields.get("count", 1), f"{what}: count")
        if len(cluster.nodes) + count > MAX_NODES:
            raise EvenkeelError(f"{what}: that makes more than the limit of {MAX_NODES:,} nodes.")
        names = [f"{name}-{index}" for index in range(1, count + 1)] if "count" in fields else [name]
        if taken := {node.name.lower() for node in cluster.nodes} & {name.lower() for name in names}:
            raise EvenkeelError(
                f"{what}: the cluster has a node {min(taken)} already. To copy it, write like: {min(taken)}."
            )
        cluster.nodes += [replace(node, name=name) for name in names]
        _join_domains(policy, names, like.name, fields.get("domains", {}), what)
    return cluster, policy


def _empty_copy(cluster: Cluster, like: Node, fields: dict[str, Any], what: str) -> Node:
    guests = [guest for guest in cluster.guests if guest.node == like.name and guest.running]
    node = replace(
        like,
        online=True,
        maintenance=False,
        holds=[],
        memory=parse_size(fields["memory"], f"{what}: memory") if "memory" in fields else like.memory,
        cpus=whole_number(fields.get("cpus", like.cpus), f"{what}: cpus"),
        memory_used=max(0, like.memory_used - sum(guest.memory_used for guest in guests)),
        cpu_used=0.0,
        storages={name: each if each.shared else replace(each, used=0) for name, each in like.storages.items()},
    )
    if node.memory <= node.memory_used or not node.cpus:
        raise EvenkeelError(f"{what}: it would have no room. Give cpus, and memory with a unit, such as 256GiB.")
    return node


def _join_domains(policy: Policy, names: list[str], like: str, given: object, what: str) -> None:
    if not isinstance(given, dict) or given.keys() - policy.domains.keys():
        raise EvenkeelError(f"{what}: domains must map kinds from the option domains to names, as in {{rack: r3}}.")
    for kind, sets in policy.domains.items():
        own = next((name for name, nodes in sets.items() if like.lower() in map(str.lower, nodes)), like)
        sets.setdefault(one_word(given.get(kind, own), f"{what}: domains"), []).extend(names)


def without_nodes(cluster: Cluster, policy: Policy, names: list[str]) -> tuple[Cluster | None, Packing]:
    """Move the nodes' guests, restarts and disk copies allowed. The cluster is None where some have no place.

    The nodes stay in it, empty and offline, since rules and options may name them.
    """
    leaving = [cluster.node(name, "remove_nodes").name for name in names]
    # A lock passes long before a node is retired.
    guests = [
        replace(guest, lock=None) if guest.lock and guest.migrating_to is None else guest for guest in cluster.guests
    ]
    policy = replace(policy, restart_containers=True, copy_local_disks=True)
    model = Model(replace(cluster, guests=guests), policy, Purpose.MAINTENANCE, leaving).lenient()
    start = Layout(model)
    packing = pack(start, units_on(start, np.array([node.name in leaving for node in cluster.nodes])))
    if packing.left_out:
        return None, packing
    after = once_moved(Schedule([], packing.layout, []))
    for node in after.nodes:
        node.online, node.storages = node.online and node.name not in leaving, dict(node.storages)
    for index in np.flatnonzero(packing.layout.where[model.unit_of] != model.guest_homes).tolist():
        _move_disks(after.guests[index], after.nodes[model.node_index[after.guests[index].node]], policy)
    return after, packing


def _move_disks(guest: Guest, target: Node, policy: Policy) -> None:
    for disk in unreplicated_disks(guest):
        storage = target.storages[name := target_storage(guest, disk, policy)]
        target.storages[name] = replace(storage, used=storage.used + disk.size)
    guest.disks = [replace(disk, storage=target_storage(guest, disk, policy)) for disk in guest.disks]
