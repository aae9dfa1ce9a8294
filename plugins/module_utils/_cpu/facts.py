"""The facts that cpu_topology_facts returns."""

from __future__ import annotations

from typing import Any

from .guests.configs import is_proxmox_node
from .host import Host
from .kubelet.installation import find_service
from .sysfs import read_topology
from .systemd import has_systemd
from .topology import to_fact


def gather_facts(host: Host) -> dict[str, Any]:
    present = {"systemd": has_systemd(host), "kubelet": find_service(host), "proxmox": is_proxmox_node(host)}
    return {"cpu_topology": to_fact(read_topology(host)), "cpu_managers": [name for name in present if present[name]]}
