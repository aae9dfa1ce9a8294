"""What a VM holds on its host, where Proxmox gives only the guest's own figure."""

from __future__ import annotations

from collections import defaultdict

from .._sizes import GIB
from .cluster import Cluster, Guest, Node

# About what Proxmox's own services take. It shapes only the estimate, never a bound.
_HOST_SERVICES = 2 * GIB


def estimate_guest_memory(cluster: Cluster) -> None:
    """Set memory_used and memory_most of each guest that has a memory_least."""
    residents = defaultdict(list)
    for guest in cluster.guests:
        if guest.running:
            residents[guest.node].append(guest)
    for node in cluster.nodes:
        _estimate_on(node, residents[node.name])


def hold_all_memory(guest: Guest) -> None:
    """For a VM that is known to take its whole memory, whatever the statistics say."""
    if guest.running:
        guest.memory_used = max(guest.memory_used, guest.memory)
        guest.memory_least = guest.memory_most = None


def _estimate_on(node: Node, guests: list[Guest]) -> None:
    unsure = [(guest, guest.memory_least) for guest in guests if guest.memory_least is not None]
    explained = sum(guest.memory_used if guest.memory_least is None else guest.memory_least for guest in guests)
    unexplained = node.memory_used + (node.memory_merged or 0) + node.memory_swapped - explained
    # Merged pages hide use without limit until they are counted, and a deficit shows that figures are out of step.
    bounded = node.online and node.memory_merged is not None and unexplained >= 0
    gaps = [max(0, guest.memory - least) for guest, least in unsure]
    spare = max(0, unexplained - node.memory_reclaimable - _HOST_SERVICES)
    share = min(1.0, spare / max(1, sum(gaps)))
    for (guest, least), gap in zip(unsure, gaps):
        guest.memory_most = least + (min(gap, unexplained) if bounded else gap)
        guest.memory_used = min(guest.memory_most, least + int(gap * share))
