"""Call Meta's Rebalancer on a /cluster/resources reply. Runs in Rebalancer's environment."""

from __future__ import annotations

from rebalancer import ProblemSolver

from .cases import GIB, MOVE_COST, guests_of, nodes_of, rules_of
from .measure import Stopwatch
from .serve import serve

# The binding takes enums as integers.
_MAXIMUM, _MINIMUM = 1, 2
_ABSOLUTE, _RELATIVE = 1, 2
_NEVER_UPLOAD = 3


def _describe(problem: ProblemSolver, resources: list[dict]) -> None:
    """A host's own use is an object, named after it, that may not move."""
    nodes, guests = nodes_of(resources), guests_of(resources)
    assignment = {node["node"]: [node["node"]] for node in nodes}
    memory = {node["node"]: node["mem"] / GIB for node in nodes}
    for guest in guests:
        assignment[guest["node"]].append(str(guest["vmid"]))
        memory[str(guest["vmid"])] = guest["mem"] / GIB
        memory[guest["node"]] -= guest["mem"] / GIB
    problem.set_object_name("guest").set_container_name("node").set_assignment(assignment)
    problem.add_object_dimension("memory", memory)
    problem.add_container_dimension("memory", {node["node"]: node["maxmem"] / GIB for node in nodes})
    problem.add_object_dimension("cost", {name: size + MOVE_COST for name, size in memory.items()})


def _add_rules(problem: ProblemSolver, resources: list[dict]) -> None:
    rules, names = rules_of(resources), [node["node"] for node in nodes_of(resources)]
    problem.add_constraint({"avoidMovingSpec": {"name": "fixed", "objects": [*names, *map(str, rules.fixed)]}})
    if rules.pins:
        avoided = [
            {"object": str(vmid), "scopeItems": [name for name in names if name not in pins]}
            for vmid, pins in rules.pins.items()
        ]
        problem.add_constraint({"avoidAssignmentsSpec": {"name": "pins", "scope": "node", "assignments": avoided}})
    at_most_one = {"type": _ABSOLUTE, "globalLimit": 1}
    for name, groups, spec, limit in (
        ("apart", rules.apart, "groupCountSpec", "limit"),
        ("together", rules.together, "colocateGroupsSpec", "limits"),
    ):
        if groups:
            problem.add_partition(name, {f"{name}{group[0]}": list(map(str, group)) for group in groups})
            problem.add_constraint({spec: {"name": name, "scope": "node", "partitionName": name, limit: at_most_one}})


def rebalance(resources: list[dict], band: list[float], stages: list[tuple[list[str], int]]) -> dict:
    """First bring every node's share of memory into the band, then move as little as that allows.

    Each stage is a local search with its own kinds of move, single or swap, and its own time limit.
    """
    with Stopwatch() as watch:
        problem = ProblemSolver(service_name="benchmark", service_scope="local")
        problem.disable_scuba_logging().set_manifold_backup_params({"uploadPolicy": _NEVER_UPLOAD})
        problem.set_log_level("ERR")
        _describe(problem, resources)
        _add_rules(problem, resources)
        for bound, share in zip((_MINIMUM, _MAXIMUM), band):
            side = {"name": f"band{bound}", "scope": "node", "dimension": "memory", "bound": bound}
            problem.add_goal({"capacitySpec": side | {"limit": {"type": _RELATIVE, "globalLimit": share}}})
        problem.add_goal_boundary()
        problem.add_goal({"minimizeMovementSpec": {"name": "cost", "scope": "node", "dimension": "cost"}})
        for names, seconds in stages:
            kinds = [{f"{kind}MoveTypeSpec": {}} for kind in names]
            problem.add_solver({"localSearchSolverSpec": {"moveTypeList": kinds, "solveTime": seconds}})
        where = problem.solve()["assignment"]
    moves = [
        {"vmid": guest["vmid"], "target": where[str(guest["vmid"])]}
        for guest in guests_of(resources)
        if where[str(guest["vmid"])] != guest["node"]
    ]
    return {"moves": moves, "cpu": watch.cpu, "wall": watch.wall}


if __name__ == "__main__":
    serve(lambda job: rebalance(**job))
