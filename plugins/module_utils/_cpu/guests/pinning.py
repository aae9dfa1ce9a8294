"""Give each VM whole cores of its own within one NUMA node."""

from __future__ import annotations

from ..._errors import EvenkeelError
from ..lists import Cpus
from ..topology import Core, Topology, cpus_of
from .configs import Vm

MAX_TRIES = 20_000

FreeCores = dict[int, list[Core]]


def plan_pins(topology: Topology, usable: Cpus, vms: list[Vm], repack: bool) -> dict[str, Cpus]:
    """Sound lists are kept, since a running VM's memory does not follow it to another node."""
    pins: dict[str, Cpus] = {}
    free = usable
    for vm in vms:
        if _is_sound(topology, free, vm):
            pins[vm.vmid] = vm.affinity
            free -= vm.affinity
    rest = [vm for vm in vms if vm.vmid not in pins]
    if (found := _pack(topology, free, rest)) is not None:
        return {**pins, **found}
    afresh = _pack(topology, usable, vms) if pins else None
    if afresh is not None and repack:
        return afresh
    room = ", ".join(f"{len(cpus & free)} in node {node}" for node, cpus in topology.nodes.items())
    alone = [vm for vm in rest if _pack(topology, free, [vm]) is None]
    names = ", ".join(f"{vm} with {vm.vcpus} vCPUs" for vm in (alone or rest)[:10])
    advice = "Set repack, which moves other VMs' pins." if afresh else "Choose fewer with vmids, or reserve less."
    raise EvenkeelError(
        f"No room for whole cores within a NUMA node for {'' if alone else 'all of '}{names}. "
        f"Free exclusive CPUs: {room}. {advice}",
        unplaced=[int(vm.vmid) for vm in alone or rest],
    )


def _is_sound(topology: Topology, free: Cpus, vm: Vm) -> bool:
    cores = [core for core in topology.cores if core.cpus & vm.affinity]
    nodes = {core.node for core in cores}
    return (
        cpus_of(cores) == vm.affinity <= free
        and len(vm.affinity) >= vm.vcpus
        and len(nodes) == 1
        and nodes <= (vm.host_nodes or nodes)
    )


def _pack(topology: Topology, usable: Cpus, vms: list[Vm]) -> dict[str, Cpus] | None:
    """Largest VM first, into the fullest node that holds it, backing up at a dead end."""
    free = {node: [c for c in topology.cores if c.node == node and c.cpus <= usable] for node in topology.nodes}
    order = sorted(vms, key=lambda vm: (not vm.host_nodes, -vm.vcpus, int(vm.vmid)))
    if sum(vm.vcpus for vm in vms) > len(usable):
        return None
    stack: list[tuple[FreeCores, tuple[Cpus, ...]]] = [(free, ())]
    for _ in range(MAX_TRIES):
        if not stack:
            break
        free, pins = stack.pop()
        if len(pins) == len(order):
            return {vm.vmid: cpus for vm, cpus in zip(order, pins)}
        vm = order[len(pins)]
        for node in reversed(_nodes_to_try(free, vm)):
            cpus = _choose(free[node], vm.vcpus)
            stack.append(({**free, node: [core for core in free[node] if not core.cpus & cpus]}, (*pins, cpus)))
    return None


def _nodes_to_try(free: FreeCores, vm: Vm) -> list[int]:
    room = {node: sum(len(core.cpus) for core in cores) for node, cores in free.items()}
    fitting = sorted((room[node], node) for node in vm.host_nodes or room if room.get(node, 0) >= vm.vcpus)
    if vm.host_nodes:
        return [node for _, node in fitting]
    # Bound VMs are placed first, so from here on nodes with equal room are alike.
    return [node for place, (size, node) in enumerate(fitting) if not place or size != fitting[place - 1][0]]


def _choose(cores: list[Core], vcpus: int) -> Cpus:
    """Performance cores first, from the fullest L3 group that holds the VM, or else from the emptiest groups."""
    room: dict[int, int] = {}
    for core in cores:
        room[core.l3] = room.get(core.l3, 0) + len(core.cpus)
    rank = {l3: (size < vcpus, size if size >= vcpus else -size, l3) for l3, size in room.items()}
    cpus: set[int] = set()
    for core in sorted(cores, key=lambda core: (core.efficiency, rank[core.l3])):
        if len(cpus) >= vcpus:
            break
        cpus |= core.cpus
    return frozenset(cpus)
