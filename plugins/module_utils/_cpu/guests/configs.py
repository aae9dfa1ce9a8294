"""The VMs of this Proxmox node. Their files are read directly, since each call of qm takes about a second."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from ..._errors import EvenkeelError
from ..host import Host
from ..lists import Cpus, parse_cpus

CONFIGS = "/etc/pve/qemu-server"


@dataclass
class Vm:
    vmid: str
    name: str
    vcpus: int
    # The list for its next start, and the one in force, which differ while a change is pending.
    affinity: Cpus
    started_with: Cpus
    # The NUMA nodes that its memory is bound to, if any.
    host_nodes: frozenset[int]
    lock: str
    digest: str

    def __str__(self) -> str:
        return f"VM {self.vmid} ({self.name})" if self.name else f"VM {self.vmid}"


def is_proxmox_node(host: Host) -> bool:
    return host.exists(CONFIGS) and host.has_program("qm")


def read_vms(host: Host) -> dict[str, Vm]:
    """Every VM that is not a template."""
    if not is_proxmox_node(host):
        raise EvenkeelError(f"This is not a running Proxmox VE node: qm or {CONFIGS} is missing.")
    vmids = sorted((name[:-5] for name in host.names(CONFIGS) if re.fullmatch(r"[0-9]+\.conf", name)), key=int)
    vms = (_parse(vmid, text) for vmid in vmids if (text := host.read(f"{CONFIGS}/{vmid}.conf")) is not None)
    return {vm.vmid: vm for vm in vms if vm}


def _parse(vmid: str, text: str) -> Vm | None:
    sections: dict[str, dict[str, str]] = {"": {}}
    section = sections[""]
    for line in text.splitlines():
        if line.startswith("["):
            section = sections.setdefault(line.strip().upper(), {})
        elif not line.startswith("#"):
            key, _, value = line.partition(":")
            section[key.strip()] = value.strip()
    current, pending = sections[""], sections.get("[PENDING]", {})
    if current.get("template") == "1":
        return None
    deleted = re.findall(r"\w+", pending.get("delete", ""))
    upcoming = {key: value for key, value in {**current, **pending}.items() if key not in deleted}
    numa = " ".join(value for key, value in upcoming.items() if re.fullmatch(r"numa\d+", key))
    bound = [nodes.replace(";", ",") for nodes in re.findall(r"hostnodes=([\d;-]+)", numa)]
    try:
        vcpus = max(int(config.get("sockets", 1)) * int(config.get("cores", 1)) for config in (current, upcoming))
    except ValueError:
        raise EvenkeelError(f"{CONFIGS}/{vmid}.conf: sockets and cores must be numbers.") from None
    return Vm(
        vmid,
        current.get("name", ""),
        vcpus,
        affinity=parse_cpus(upcoming.get("affinity"), f"VM {vmid}: affinity"),
        started_with=parse_cpus(current.get("affinity"), f"VM {vmid}: affinity"),
        host_nodes=parse_cpus(bound, f"VM {vmid}: hostnodes"),
        lock=current.get("lock", ""),
        digest=hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest(),
    )
