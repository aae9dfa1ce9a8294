"""The settings that we write, and whether the kubelet would start with them."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Any

from ..._errors import EvenkeelError
from ..allocation import pick_cpus
from ..lists import Cpus, format_cpus, parse_cpus
from ..partition import Partition
from ..policy import BETA_GATE, NEWEST_KNOWN, STAGES, Policy, check_policy, gate_for, requested_options
from ..topology import Topology
from ..workloads import parse_millicores
from .command_line import is_true
from .documents import Document

OPTIONS = "cpuManagerPolicyOptions"
OWN_MANIFESTS = "/etc/evenkeel/manifests"
MAX_NODES_OPTION = "max-allowable-numa-nodes"
_MEMORY = re.compile(r"(\d{1,20}(?:\.\d{1,9})?)(?:([KMGTP])i|([kMGTP]))?", re.ASCII)


def wanted_settings(
    others: Document, topology: Topology, partition: Partition, minor: int, options: dict[str, Any]
) -> Document:
    """What to write, given the configuration that is in force without us."""
    ours: Document = {"cpuManagerPolicy": "static", "reservedSystemCPUs": format_cpus(partition.reserved)}
    theirs = others.get(OPTIONS, {})
    switches = {name: str(on).lower() for name, on in requested_options(options).items() if on or name in theirs}
    if switches:
        ours[OPTIONS] = switches
    if gates := _gates({**theirs, **switches}, others.get("featureGates", {}), minor):
        ours["featureGates"] = gates
    for option, key in (("topology_policy", "topologyManagerPolicy"), ("topology_scope", "topologyManagerScope")):
        if options.get(option):
            ours[key] = options[option]
    if {**others, **ours}.get("topologyManagerPolicy", "none") != "none":
        ours.update(_many_nodes(others, len(topology.memory), minor))
    if options.get("memory_policy"):
        ours.update(_memory_settings(others, topology, partition, options["memory_policy"]))
    if options["protect_shared_pool"] and not others.get("staticPodPath"):
        ours["staticPodPath"] = OWN_MANIFESTS
    return ours


def check_startable(config: Document, topology: Topology, minor: int) -> None:
    for key in ("systemReservedCgroup", "kubeReservedCgroup"):
        if config.get(key):
            raise EvenkeelError(f"The kubelet does not start with both {key} and reserved CPUs. Remove {key}.")
    for name, value in config.get(OPTIONS, {}).items():
        if not isinstance(value, str):
            raise EvenkeelError(f"{OPTIONS}: the value of {name} needs quotes, or the kubelet does not start.")
        if name in STAGES and not is_true(value) and value.lower() not in ("false", "f", "0"):
            raise EvenkeelError(f'{OPTIONS}: {name} must be "true" or "false", or the kubelet does not start.')
    if minor >= 33 and "CPUManager" in config.get("featureGates", {}):
        raise EvenkeelError(f"Kubelet 1.{minor} does not start with the retired feature gate CPUManager. Remove it.")
    check_policy(policy_of(config), topology)


def is_static(config: Document) -> bool:
    return config.get("cpuManagerPolicy") == "static"


def policy_of(config: Document) -> Policy:
    return Policy(
        frozenset(name for name, value in config.get(OPTIONS, {}).items() if is_true(value)),
        config.get("topologyManagerPolicy") or "none",
        config.get("topologyManagerScope") or "container",
    )


def reserved_millicores(config: Document) -> int:
    if listed := parse_cpus(config.get("reservedSystemCPUs"), "reservedSystemCPUs"):
        return 1000 * len(listed)
    return sum(parse_millicores(config.get(key, {}).get("cpu", 0), key) for key in ("kubeReserved", "systemReserved"))


def allocatable_millicores(config: Document, topology: Topology) -> int:
    return 1000 * len(topology.online) - reserved_millicores(config)


def reserved_cpus(config: Document, topology: Topology) -> Cpus:
    count = min(math.ceil(reserved_millicores(config) / 1000), len(topology.online))
    listed = parse_cpus(config.get("reservedSystemCPUs"), "reservedSystemCPUs")
    return listed or pick_cpus(topology, policy_of(config).options, topology.online, count)


def _gates(options: Document, gates: Document, minor: int) -> Document:
    """Only the gates that are needed and off: a retired one stops a later kubelet."""
    needed = {gate_for(name, minor) for name in options if name in STAGES or minor <= NEWEST_KNOWN}
    if options and minor < 33:
        needed.add("CPUManagerPolicyOptions")
    on_by_default = dict.fromkeys((BETA_GATE, "CPUManagerPolicyOptions"), gates.get("AllBeta", True))
    return {gate: True for gate in sorted(filter(None, needed)) if not gates.get(gate, on_by_default.get(gate))}


def _many_nodes(others: Document, nodes: int, minor: int) -> Document:
    if nodes <= 8 or MAX_NODES_OPTION in others.get("topologyManagerPolicyOptions", {}):
        return {}
    if minor < 31:
        raise EvenkeelError(f"A topology policy on {nodes} NUMA nodes needs {MAX_NODES_OPTION}, from kubelet 1.31.")
    return {"topologyManagerPolicyOptions": {MAX_NODES_OPTION: str(nodes)}}


def _memory_settings(others: Document, topology: Topology, partition: Partition, policy: str) -> Document:
    if policy == "none":
        return {"memoryManagerPolicy": "None"}
    parts = (("kubeReserved", "memory"), ("systemReserved", "memory"), ("evictionHard", "memory.available"))
    total = sum(_bytes(others.get(key, {}).get(name, 0), f"{key} {name}") for key, name in parts)
    if not total:
        raise EvenkeelError("memory_policy: static needs reserved memory. Set memory in the kubelet's systemReserved.")
    theirs = others.get("reservedMemory") or []
    if _listed_memory(theirs) == total:
        return {"memoryManagerPolicy": "Static"}
    # The kubelet starts only if reservedMemory adds up to exactly this total.
    homes = sorted(topology.memory, key=lambda node: (not topology.nodes.get(node, set()) & partition.reserved, node))
    home = next((node for node in homes if topology.memory[node] * 2**20 > total), None)
    if home is None and homes:
        raise EvenkeelError(f"No one NUMA node holds the {total} bytes that are reserved. Set reservedMemory yourself.")
    amount = f"{total >> 20}Mi" if total % 2**20 == 0 else str(total)
    return {"memoryManagerPolicy": "Static", "reservedMemory": [{"numaNode": home or 0, "limits": {"memory": amount}}]}


def _listed_memory(entries: Any) -> int:
    if isinstance(entries, str):
        return sum(_bytes(amount, "--reserved-memory") for amount in re.findall(r"memory=([^,;]+)", entries))
    try:
        return sum(_bytes(entry["limits"].get("memory", 0), "reservedMemory") for entry in entries)
    except (AttributeError, KeyError, TypeError):
        raise EvenkeelError("reservedMemory must be a list of numaNode and limits.") from None


def _bytes(quantity: object, what: str) -> int:
    """Kubernetes' units, in which M is a million and Mi is 2**20."""
    found = _MEMORY.fullmatch(str(quantity))
    if not found:
        raise EvenkeelError(f"memory_policy: static needs {what} as an amount such as 500Mi, not {quantity!r}.")
    power = " KMGTP".index((found[2] or found[3] or " ").upper())
    return math.ceil(Decimal(found[1]) * (1024 if found[2] else 1000) ** power)
