"""What only a node itself can tell."""

from __future__ import annotations

import re
from collections.abc import Collection
from concurrent.futures import Future
from typing import Any

from .._holds.notes import holds_in_force
from .._model.cluster import Hold, Node
from .fetch import Fetcher

_VENDORS = {"Intel": r"\b(genuineintel|intel|vmx)\b", "AMD": r"\b(authenticamd|amd|svm)\b"}


def add_node_details(
    fetch: Fetcher, nodes: list[Node], statuses: dict[str, dict[str, Any]], closely: Collection[str] | None = None
) -> None:
    """Apply the `statuses`, and add the holds and bridges of those nodes, or only of the ones named in `closely`."""
    answering = [node for node in nodes if node.name in statuses]
    replies: list[tuple[Node, Future[Any], Future[Any]]] = [
        (node, fetch.ask_node(node.name, "config"), fetch.ask_node(node.name, "network", type="any_bridge"))
        for node in answering
        if closely is None or node.name in closely
    ]
    for node in answering:
        apply_status(node, statuses[node.name])
    for node, config, network in replies:
        if config.result() is not None:
            holds = holds_in_force(config.result().get("description"), node.name)
            node.holds = [Hold(hold.owner, hold.reason, sorted(hold.guests)) for hold in holds]
        if network.result() is not None:
            node.bridges = bridges_in(network.result())


def apply_status(node: Node, status: dict[str, Any]) -> None:
    """Unlike /cluster/resources, the memory here is of this very moment."""
    node.memory_used = int(status["memory"]["used"])
    node.memory_merged = int(status["ksm"]["shared"]) if "ksm" in status else None
    node.memory_swapped = int(status.get("swap", {}).get("used", 0))
    version = re.search(r"/(\d+(\.\d+)*)", status.get("pveversion", ""))
    node.version = version[1] if version else None
    node.architecture = status.get("current-kernel", {}).get("machine") or node.architecture
    cpu = status.get("cpuinfo", {})
    node.cpu_model, node.sockets = cpu.get("model"), int(cpu.get("sockets") or 0) or None
    node.cpu_flags = sorted(set(cpu["flags"].split())) if cpu.get("flags") else None
    # Older versions give no vendor.
    described = (cpu.get("vendor") or f"{node.cpu_model} {cpu.get('flags')}").lower()
    vendors = (name for name, signs in _VENDORS.items() if re.search(signs, described))
    node.cpu_vendor = next(vendors, cpu.get("vendor"))


def bridges_in(network: list[dict[str, Any]]) -> list[str]:
    # A bridge that is configured but not yet applied is listed too, as not active.
    kinds = ("bridge", "OVSBridge", "vnet")
    return sorted(row["iface"] for row in network if row.get("type") in kinds and int(row.get("active") or 0))
