"""Small clusters for the planners' tests. Sizes are GiB, and a node has 64 GiB and 16 threads unless told."""

from dataclasses import replace

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Cluster, Guest, Node, Storage
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy

GIB = 2**30


def node(name, memory=64, own=0, **fields):
    """`own` is what the host itself uses."""
    defaults = {"cpus": 16, "memory_used": round(own * GIB), "storages": {"ceph": Storage("rbd", shared=True)}}
    return Node(name, memory=round(memory * GIB), **{**defaults, **fields})


def vm(vmid, on, memory, **fields):
    size = round(memory * GIB)
    return Guest(vmid, node=on, **{"name": f"vm{vmid}", "memory": size, "memory_used": size, "cpus": 1, **fields})


def container(vmid, on, memory, **fields):
    return vm(vmid, on, memory, **{"type": "lxc", "name": f"ct{vmid}", **fields})


def cluster(nodes, guests, **fields):
    """`nodes` are Nodes or names, such as "ABC". The guests' use is added to their nodes'."""
    found = {entry.name: replace(entry) for entry in (node(item) if isinstance(item, str) else item for item in nodes)}
    for guest in guests:
        if guest.running and guest.node in found:
            found[guest.node].memory_used += guest.memory_used
            found[guest.node].cpu_used += guest.cpu_used
    return Cluster(list(found.values()), list(guests), **fields)


def policy(**options):
    """From the options that a module takes."""
    return read_policy(options)


def after_moves(before, moves):
    """The cluster once some moves are made."""
    nodes = {entry.name: replace(entry) for entry in before.nodes}
    guests = {guest.vmid: replace(guest) for guest in before.guests}
    for move in moves:
        guest = guests[move.vmid]
        assert guest.node == move.source
        for name, sign in ((move.source, -guest.running), (move.target, guest.running)):
            nodes[name].memory_used += sign * guest.memory_used
            nodes[name].cpu_used += sign * guest.cpu_used
        guest.node = move.target
    return replace(before, nodes=list(nodes.values()), guests=list(guests.values()))
