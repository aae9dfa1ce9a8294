"""Which inventory host is which node, and HA's maintenance mode, which only a command on a node can set."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import Any

from .._errors import EvenkeelError
from .._proxmox.api import Api
from .._proxmox.identity import cluster_identity, same_cluster
from .job import Context, Job


def candidates(nodes: Collection[str], inventory: Collection[str], named: Mapping[str, Any]) -> list[dict[str, str]]:
    """A node may be the host that the user names for it, or else any host of its name, with or without a domain."""
    chosen = {str(node).strip().lower(): str(host).strip() for node, host in named.items()}
    for node, host in chosen.items():
        if host not in inventory:
            raise EvenkeelError(f"hosts: the inventory has no host {host!r}, which is given for the node {node}.")
    return [
        {"node": node, "host": host}
        for node in nodes
        for host in inventory
        if (host == chosen[node.lower()] if node.lower() in chosen else host.lower().split(".")[0] == node.lower())
    ]


def accept_proofs(api: Api, context: Context, probed: list[dict[str, Any]]) -> None:
    """Clusters often share their node names, so a host must show that it is this node of this cluster."""
    identity = cluster_identity(api.get("/cluster/status"), api.get("/nodes")) if probed else ""
    for result in probed:
        node, host = result["item"]["node"], result["item"]["host"]
        if doubt := _doubt(result, node, identity):
            context.no_host[node] = f"the host {host} {doubt}"
        else:
            context.hosts.setdefault(node, host)


def _doubt(result: dict[str, Any], node: str, identity: str) -> str | None:
    said = " ".join(str(result.get("stderr") or result.get("msg") or "").split())[:200]
    if result.get("unreachable"):
        return f"cannot be reached ({said})"
    try:
        members, nodes = map(json.loads, result["stdout"].splitlines())
        itself = next(row["name"] for row in members if row.get("local"))
        theirs = cluster_identity(members, nodes)
    except (AttributeError, KeyError, StopIteration, TypeError, ValueError):
        return f"cannot run pvesh as root ({said})"
    if not same_cluster(identity, theirs):
        return "belongs to another cluster"
    return None if itself == node else f"is the node {itself}"


def why_no_host(context: Context, node: str) -> str:
    return context.no_host.get(node, f"the inventory has no host for {node}")


def switch_maintenance(job: Job, context: Context, nodes: list[str], verb: str) -> list[dict[str, str]]:
    """Return the commands for the role to run. In a rehearsal the simulator is told instead."""
    if job.check_mode:
        for node in nodes:
            job.say(f"Would {verb} HA maintenance on {node}, over SSH to {context.hosts[node]}.")
    elif context.hands_on:
        return [{"node": node, "host": context.hosts[node], "verb": verb} for node in nodes]
    else:
        for node in nodes:
            job.api.post("/simulator/maintenance", name=node, enable=verb == "enable")
    return []


def await_maintenance(job: Job, nodes: list[str], on: bool) -> None:
    def problems() -> list[str]:
        states = job.api.get("/cluster/ha/status/manager_status").get("manager_status", {}).get("node_status", {})
        word = "not in" if on else "still in"
        return [f"{node} is {word} HA maintenance" for node in nodes if (states.get(node) == "maintenance") != on]

    if nodes:
        job.wait(problems, "HA has not followed", job.session.settings.ha_timeout)
