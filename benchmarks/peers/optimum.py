"""The cheapest final placement that reaches the target, by HiGHS. It shares no code with the collection.

It ignores the order of moves, so it is a lower bound for any plan that can really be run.
"""

from __future__ import annotations

import time

import highspy

from .cases import GIB, MEMORY_CEILING, MOVE_COST, TARGET_SPREAD, Case, busy_threads, guests_of, nodes_of, rules_of
from .measure import Stopwatch, cached

CPU_SECONDS = 30
# What a guest or a node uses, and what a node has.
MEASURES = {
    "memory": (lambda row: row["mem"] / GIB, lambda node: node["maxmem"] / GIB),
    "cpu": (busy_threads, lambda node: node["maxcpu"]),
}


def optimum(case: Case) -> dict:
    """`status` (optimal, infeasible or unproven), `cost`, `bound`, `moves`, `cpu` and `wall`."""
    return cached(f"optimum/{case.key}", lambda: solve(case.resources(), case.balance))


def branched_bound(case: Case) -> float:
    """The cheapest relaxation with the largest guest whole. HiGHS can run out of time before it branches on that."""
    resources = case.resources()
    model, on = _build(resources, case.balance)
    model.setOptionValue("solve_relaxation", True)
    bounds = []
    for chosen in on[max(guests_of(resources), key=lambda guest: guest["mem"])["vmid"]].values():
        row = model.addConstr(chosen == 1)
        model.run()
        if model.getModelStatus() != highspy.HighsModelStatus.kInfeasible:
            bounds.append(model.getInfo().objective_function_value)
        model.removeConstr(row)
    return min(bounds)


def _build(resources: list[dict], balance: list[str]) -> tuple[highspy.Highs, dict]:
    model = highspy.Highs()
    model.silent()
    on = _placement(model, resources)
    _add_rules(model, on, resources)
    for resource in balance:
        _add_band(model, on, resources, resource)
    return model, on


def solve(resources: list[dict], balance: list[str]) -> dict:
    model, on = _build(resources, balance)
    # HiGHS's own limit is in wall time, which would make the bound depend on how busy the machine is.
    deadline = time.process_time() + CPU_SECONDS
    model.cbMipInterrupt.subscribe(lambda event: event.interrupt(time.process_time() > deadline))
    with Stopwatch() as watch:
        model.run()
    statuses = {highspy.HighsModelStatus.kOptimal: "optimal", highspy.HighsModelStatus.kInfeasible: "infeasible"}
    result = {"status": statuses.get(model.getModelStatus(), "unproven"), "cpu": watch.cpu, "wall": watch.wall}
    info, solution = model.getInfo(), model.getSolution()
    if result["status"] == "infeasible":
        return result | {"cost": None, "bound": None, "moves": []}
    if not solution.value_valid:
        return result | {"cost": None, "bound": info.mip_dual_bound, "moves": []}
    values = solution.col_value
    moves = [
        {"vmid": guest["vmid"], "target": node}
        for guest in guests_of(resources)
        for node, chosen in on[guest["vmid"]].items()
        if node != guest["node"] and values[chosen.index] > 0.5
    ]
    return result | {"cost": info.objective_function_value, "bound": info.mip_dual_bound, "moves": moves}


def _placement(model: highspy.Highs, resources: list[dict]) -> dict:
    """One binary for each guest and node, charged where the guest is not there yet."""
    rules, on = rules_of(resources), {}
    for guest in guests_of(resources):
        vmid, cost = guest["vmid"], guest["mem"] / GIB + MOVE_COST
        on[vmid] = {}
        for node in nodes_of(resources):
            stays = node["node"] == guest["node"]
            may_arrive = vmid not in rules.fixed and guest["maxcpu"] <= node["maxcpu"]
            allowed = (stays or may_arrive) and node["node"] in rules.pins.get(vmid, [node["node"]])
            on[vmid][node["node"]] = model.addIntegral(0, int(allowed), 0 if stays else cost)
        model.addConstr(model.qsum(on[vmid].values()) == 1)
    return on


def _add_rules(model: highspy.Highs, on: dict, resources: list[dict]) -> None:
    rules = rules_of(resources)
    for name in (node["node"] for node in nodes_of(resources)):
        for group in rules.apart:
            model.addConstr(model.qsum(on[vmid][name] for vmid in group) <= 1)
        for first, *others in rules.together:
            for vmid in others:
                model.addConstr(on[vmid][name] == on[first][name])


def _add_band(model: highspy.Highs, on: dict, resources: list[dict], resource: str) -> None:
    use, size = MEASURES[resource]
    guests = guests_of(resources)
    bottom = model.addVariable(0, 1)
    for node in nodes_of(resources):
        name = node["node"]
        own = use(node) - sum(use(guest) for guest in guests if guest["node"] == name)
        load = model.qsum(use(guest) * on[guest["vmid"]][name] for guest in guests if use(guest)) + own
        above = model.addVariable(0, size(node) * TARGET_SPREAD / 100)
        model.addConstr(load - size(node) * bottom - above == 0)
        if resource == "memory":
            model.addConstr(size(node) * bottom + above <= max(use(node), MEMORY_CEILING * size(node)))
