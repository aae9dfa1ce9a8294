"""The kubelet's CPU policy: which options each version has, and which of them go together."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from .._errors import EvenkeelError
from .partition import Partition
from .topology import Topology

FULL_CORES = "full-pcpus-only"
ACROSS_NUMA = "distribute-cpus-across-numa"
BY_SOCKET = "align-by-socket"
ACROSS_CORES = "distribute-cpus-across-cores"
STRICT = "strict-cpu-reservation"
BY_L3 = "prefer-align-cpus-by-uncorecache"

ALPHA_GATE = "CPUManagerPolicyAlphaOptions"
BETA_GATE = "CPUManagerPolicyBetaOptions"
NEVER = 10_000
NEWEST_KNOWN = 36
# The minor version of Kubernetes in which each option became alpha, beta and stable.
STAGES = {
    FULL_CORES: (22, 23, 33),
    ACROSS_NUMA: (23, 33, NEVER),
    BY_SOCKET: (25, NEVER, NEVER),
    ACROSS_CORES: (31, NEVER, NEVER),
    STRICT: (32, 33, 35),
    BY_L3: (32, 34, 36),
}
CONFLICTS = ((ACROSS_CORES, FULL_CORES), (ACROSS_CORES, ACROSS_NUMA), (ACROSS_CORES, BY_L3), (BY_L3, ACROSS_NUMA))
SWITCHES = {STRICT: "strict_reservation", FULL_CORES: "full_pcpus_only"}
REFUSING_TOPOLOGY_POLICIES = ("restricted", "single-numa-node")


@dataclass
class Policy:
    options: frozenset[str] = field(default_factory=frozenset)
    topology_policy: str = "none"
    topology_scope: str = "container"


def parse_minor(version: object) -> int:
    found = re.search(r"(?<![\d.])1\.(\d{2,3})(?!\d)", str(version))
    if not found:
        raise EvenkeelError(
            f"{str(version).strip()!r} is not a Kubernetes version. Write it in quotes, such as '1.30'."
        )
    return int(found[1])


def requested_options(options: dict[str, Any]) -> dict[str, bool]:
    """The policy options that a task turns on or off. Those it does not mention are left out."""
    requested = {name: options[switch] for name, switch in SWITCHES.items() if options.get(switch) is not None}
    for typed in options.get("policy_options") or []:
        name = typed.strip().lower().replace("_", "-")
        if name not in STAGES:
            raise EvenkeelError(f"policy_options: unknown option {typed!r}. There are: {', '.join(STAGES)}.")
        if requested.get(name) is False:
            raise EvenkeelError(f"policy_options holds {name}, but {SWITCHES[name]} is false.")
        requested[name] = True
    return requested


def gate_for(option: str, minor: int) -> str | None:
    """The feature gate that an option needs in this version."""
    if option not in STAGES:
        raise EvenkeelError(f"cpuManagerPolicyOptions holds {option}, which is unknown; the kubelet would not start.")
    alpha, beta, stable = STAGES[option]
    if minor < alpha:
        advice = " Set strict_reservation to false, or upgrade." if option == STRICT else ""
        raise EvenkeelError(f"{option} needs kubelet 1.{alpha} or later, and this one is 1.{minor}.{advice}")
    return ALPHA_GATE if minor < beta else BETA_GATE if minor < stable else None


def check_policy(policy: Policy, topology: Topology) -> None:
    for pair in CONFLICTS:
        if policy.options.issuperset(pair):
            raise EvenkeelError(f"The kubelet does not start with both {pair[0]} and {pair[1]}.")
    if BY_SOCKET in policy.options and policy.topology_policy == "single-numa-node":
        raise EvenkeelError(f"The kubelet does not start with both {BY_SOCKET} and single-numa-node.")
    if BY_SOCKET in policy.options and len(topology.sockets) > len(topology.nodes):
        raise EvenkeelError(f"The kubelet does not start with {BY_SOCKET} where sockets outnumber NUMA nodes.")


def keeper_millicores(partition: Partition, policy: Policy, topology: Topology) -> int:
    """The least request by a shared pod that leaves exclusive pods room for no more than the exclusive set."""
    if not partition.shared:
        raise EvenkeelError("shared holds no CPUs, so ordinary pods would have none. Give it at least one core.")
    step = topology.threads_per_core if FULL_CORES in policy.options else 1
    first_too_many = (len(partition.exclusive) // step + 1) * step
    return max(len(partition.shared) + len(partition.exclusive) - first_too_many, 0) * 1000 + 1
