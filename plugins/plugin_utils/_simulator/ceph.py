"""A Ceph cluster with three copies, of which two must be up, and one failure domain for each node."""

from __future__ import annotations

from .state import Ceph
from .world import World

OSDS_PER_NODE = 2


def osds(ceph: Ceph) -> dict[int, str]:
    return {number: ceph.nodes[number // OSDS_PER_NODE] for number in range(OSDS_PER_NODE * len(ceph.nodes))}


def down(world: World, nodes: list[str]) -> set[str]:
    return {name for name in nodes if not world.nodes[name].online}


def degraded(world: World, ceph: Ceph) -> bool:
    return bool(down(world, ceph.nodes)) or world.now < ceph.recovering_until


def can_spare_osds(world: World, ceph: Ceph, node: str) -> bool:
    return node not in ceph.nodes or not (down(world, ceph.nodes) - {node} or world.now < ceph.recovering_until)


def can_spare_monitor(world: World, ceph: Ceph, node: str) -> bool:
    return node not in ceph.monitors or 2 * len(down(world, ceph.monitors) | {node}) < len(ceph.monitors)


def can_spare(world: World, node: str) -> bool:
    ceph = world.scenario.ceph
    return not ceph or (can_spare_osds(world, ceph, node) and can_spare_monitor(world, ceph, node))
