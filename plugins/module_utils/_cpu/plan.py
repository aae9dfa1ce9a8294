"""The cpu_plan that users see: the sets, the map, and what becomes of their workloads."""

from __future__ import annotations

from typing import Any

from .admission import predict
from .host import Host
from .partition import PLAN_VERSION, Partition, draw, partition_from_options
from .policy import Policy, check_policy, keeper_millicores, requested_options
from .sysfs import read_topology
from .topology import Topology, from_fact
from .workloads import parse_workloads


def make_plan(host: Host, options: dict[str, Any]) -> dict[str, Any]:
    topology = read_topology(host) if options.get("topology") is None else from_fact(options["topology"])
    partition = partition_from_options(topology, options)
    policy = Policy(
        frozenset(name for name, wanted in requested_options(options).items() if wanted),
        options.get("topology_policy") or "none",
        options.get("topology_scope") or "container",
    )
    check_policy(policy, topology)
    plan: dict[str, Any] = {"version": PLAN_VERSION, **partition.lists()}
    plan.update(notes=partition.notes, map=draw(topology, partition))
    if options.get("workloads"):
        plan.update(_prediction(topology, partition, policy, options))
    return {"cpu_plan": plan, "preview": plan["map"] + plan["notes"] + list(map(_line, plan.get("workloads", [])))}


def _prediction(topology: Topology, partition: Partition, policy: Policy, options: dict[str, Any]) -> dict[str, Any]:
    keeper = keeper_millicores(partition, policy, topology) if options["protect_shared_pool"] else 0
    prediction = predict(topology, partition.reserved, policy, keeper, parse_workloads(options["workloads"]))
    if not prediction["shared_pool"]:
        partition.notes.append("These workloads empty the shared pool, and the kubelet would fail at its next start.")
    return prediction


def _line(verdict: dict[str, Any]) -> str:
    if not verdict["admitted"]:
        return f"{verdict['name']}: refused, {verdict['reason']}: {verdict['message']}"
    kind = "exclusive" if verdict["exclusive"] else "shared"
    return f"{verdict['name']}: {kind} CPUs {verdict['cpus']}" + (", then removed" if verdict["removed"] else "")
