"""The clusters that planners are compared on, as /cluster/resources replies."""

from __future__ import annotations

import csv
import random
from collections import defaultdict
from dataclasses import dataclass, field

from .reference import make_cluster, shared_file, shared_tool

GIB = 2**30
MIB = 2**20
TARGET_SPREAD = 5
MEMORY_CEILING = 0.95
MOVE_COST = 2
FAMILIES = ("skewed", "mixed", "grown", "rules", "tight")


@dataclass(frozen=True)
class Case:
    # One of FAMILIES, or bitbrains, which always has 498 guests.
    family: str
    nodes: int
    guests: int
    seed: int

    @property
    def key(self) -> str:
        return f"{self.family}-{self.nodes}x{self.guests}-{self.seed}"

    @property
    def balance(self) -> list[str]:
        return ["memory", "cpu"] if self.family == "bitbrains" else ["memory"]

    def resources(self) -> list[dict]:
        if self.family == "bitbrains":
            return on_unequal_hosts(bitbrains_guests(), self.nodes, self.seed)
        return make_cluster(self.family, self.nodes, self.guests, self.seed)


@dataclass
class Rules:
    """ProxLB's tags, by VMID."""

    apart: list[list[int]] = field(default_factory=list)
    together: list[list[int]] = field(default_factory=list)
    pins: dict[int, list[str]] = field(default_factory=dict)
    fixed: list[int] = field(default_factory=list)


def nodes_of(resources: list[dict]) -> list[dict]:
    return [row for row in resources if row["type"] == "node"]


def guests_of(resources: list[dict]) -> list[dict]:
    return [row for row in resources if row["type"] == "qemu"]


def rules_of(resources: list[dict]) -> Rules:
    tagged = shared_tool("referee").tagged
    rules, apart, together = Rules(), defaultdict(list), defaultdict(list)
    for guest in guests_of(resources):
        for groups, prefix in ((apart, "plb_anti_affinity_"), (together, "plb_affinity_")):
            for group in tagged(guest, prefix):
                groups[group].append(guest["vmid"])
        if pins := tagged(guest, "plb_pin_"):
            rules.pins[guest["vmid"]] = pins
        if tagged(guest, "plb_ignore"):
            rules.fixed.append(guest["vmid"])
    rules.apart, rules.together = list(apart.values()), list(together.values())
    return rules


def busy_threads(row: dict) -> float:
    return row["cpu"] * row["maxcpu"]


def relocate(guest: dict, source: dict, target: dict) -> None:
    """Change a reply in place to what it reads after a move."""
    for node, sign in ((source, -1), (target, 1)):
        node["mem"] += sign * guest["mem"]
        node["cpu"] += sign * busy_threads(guest) / node["maxcpu"]
    guest["node"] = target["node"]


def bitbrains_rows() -> list[dict]:
    with shared_file("data/workloads/bitbrains-vms.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def bitbrains_guests() -> list[dict]:
    """Each VM holds all its configured memory, as without a balloon, and has its mean CPU load of the week."""
    return [
        {
            "id": f"qemu/{100 + int(row['vm'])}", "type": "qemu", "vmid": 100 + int(row["vm"]),
            "name": f"vm{row['vm']}", "status": "running", "template": 0, "uptime": 10**6,
            **dict.fromkeys(("maxmem", "mem", "memhost"), int(row["mem_mib"]) * MIB),
            "maxcpu": int(row["vcpus"]), "cpu": int(row["cpu_mhz_mean"]) / int(row["cpu_capacity_mhz"]),
            "maxdisk": 32 * GIB, "disk": 0,
        }
        for row in bitbrains_rows()
    ]  # fmt: skip


def on_unequal_hosts(guests: list[dict], count: int, seed: int, threads: float = 1) -> list[dict]:
    """Size hosts and scatter the guests as the mixed family does. `threads` scales every host's CPUs."""
    generator, rng = shared_tool("make_cluster"), random.Random(f"bitbrains/{seed}")
    nodes = generator.make_nodes(rng, "mixed", count, guests)
    for node in nodes:
        node["maxcpu"] = max(32, 2 * round(node["maxcpu"] * threads / 2))
    generator.scatter(rng, "mixed", nodes, guests)
    return guests + nodes + [row for row in make_cluster("mixed", count, len(guests)) if row["type"] == "storage"]
