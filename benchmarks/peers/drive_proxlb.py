"""Call ProxLB's two planners on a /cluster/resources reply. Runs in ProxLB's environment."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass

from proxlb.models.calculations import Calculations
from proxlb.models.features import Features
from proxlb.models.groups import Groups
from proxlb.models.guests import Guests
from proxlb.models.nodes import Nodes
from proxlb.utils.config_parser import Config
from proxlb.utils.proxlb_data import ProxLbData
from proxlb_solver import models, planner, solver

from .cases import busy_threads, guests_of, nodes_of, rules_of
from .measure import Stopwatch
from .serve import serve

_GREEDY_STEPS = (
    Calculations.set_node_assignments,
    Calculations.set_node_hot,
    Calculations.set_guest_hot,
    Calculations.get_most_free_node,
    Calculations.validate_affinity_map,
    Calculations.relocate_guests_on_maintenance_nodes,
    Calculations.get_balanciness,
    Calculations.relocate_guests,
)


@dataclass
class StoredApi:
    """Answers proxmoxer's chained calls from a dictionary of paths, so that ProxLB's own readers build its data."""

    replies: dict
    path: tuple = ()

    def __getattr__(self, part: str) -> StoredApi:
        return StoredApi(self.replies, (*self.path, part))

    __call__ = __getattr__

    def get(self, **_: object) -> object:
        return self.replies.get(self.path, [])


def _stored_api(resources: list[dict]) -> StoredApi:
    replies = {("nodes",): nodes_of(resources)}
    for node in nodes_of(resources):
        replies["nodes", node["node"], "version"] = {"version": "9.1.0"}
    for guest in guests_of(resources):
        path = ("nodes", guest["node"], "qemu")
        replies.setdefault(path, []).append(guest | {"cpus": guest["maxcpu"]})
        replies[(*path, guest["vmid"], "config")] = {"tags": guest.get("tags", "")}
        replies[(*path, guest["vmid"], "rrddata")] = [{"cpu": guest["cpu"]}]
    return StoredApi(replies)


def greedy(resources: list[dict], settings: dict) -> dict:
    """One pass. `settings` is the balancing section of a proxlb.yaml."""
    config = Config(proxmox_api={"hosts": [], "user": ""}, balancing={"enable": True, **settings})
    api = _stored_api(resources)
    nodes = Nodes.get_nodes(api, config)
    guests = Guests.get_guests(api, {}, {}, nodes, config)
    meta, groups = Features.validate_any_non_pve9_node(config, nodes), Groups.get_groups(guests, nodes)
    data = ProxLbData(meta=meta, nodes=nodes, guests=guests, pools={}, ha_rules={}, groups=groups)
    with Stopwatch() as watch:
        for step in _GREEDY_STEPS:
            step(data)
    moved = [guest for guest in data.guests.values() if guest.node_target != guest.node_current]
    return {"moves": [{"vmid": g.id, "target": g.node_target} for g in moved], "cpu": watch.cpu, "wall": watch.wall}


def _solver_cluster(resources: list[dict], settings: dict) -> models.Cluster:
    """The solver counts neither memory in use nor a host's own use, so both are passed off as guests' sizes."""
    nodes, guests, rules = nodes_of(resources), guests_of(resources), rules_of(resources)
    vms = [
        models.VM(name=str(g["vmid"]), node=g["node"], cpu=0, memory=g["mem"], cpu_usage=busy_threads(g), priority=1)
        for g in guests
    ]
    for node in nodes:
        own = node["mem"] - sum(guest["mem"] for guest in guests if guest["node"] == node["node"])
        vms.append(models.VM(name=node["node"], node=node["node"], cpu=0, memory=own, priority=1))
    return models.Cluster(
        name="benchmark",
        description="",
        balancing=models.Balancing(**settings),
        nodes=[models.Node(name=n["node"], cpu_total=n["maxcpu"], memory_total=n["maxmem"]) for n in nodes],
        vms=vms,
        constraints=models.Constraints(
            affinity=[{"name": f"t{group[0]}", "vms": list(map(str, group))} for group in rules.together],
            anti_affinity=[{"name": f"a{group[0]}", "vms": list(map(str, group))} for group in rules.apart],
            pin=[{"vm": str(vmid), "nodes": pins} for vmid, pins in rules.pins.items()],
            ignore=[*map(str, rules.fixed), *(node["node"] for node in nodes)],
        ),
        expect=models.Expect(),
    )


def cp_sat(resources: list[dict], settings: dict, seconds: float) -> dict:
    cluster = _solver_cluster(resources, settings)
    with Stopwatch() as watch:
        solution = solver.solve(cluster, time_limit_s=seconds)
        plan = planner.plan_migrations(cluster, solution)
    ordered = [move for step in plan.steps for move in step.migrations] if plan.path_feasible else solution.migrations
    moves = [{"vmid": int(move.vm), "target": move.target} for move in ordered]
    return {"moves": moves, "cpu": watch.cpu, "wall": watch.wall}


if __name__ == "__main__":
    time.sleep = lambda _: None
    logging.disable()
    serve(lambda job: {"greedy": greedy, "cp_sat": cp_sat}[job.pop("planner")](**job))
