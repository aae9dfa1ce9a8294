"""What HA's rules and groups say about one guest."""

from __future__ import annotations

from .guest import Guest
from .state import HaRule
from .world import World


def _active(world: World, kind: str) -> list[HaRule]:
    return [rule for rule in world.scenario.ha_rules if rule.type == kind and not (rule.disable or rule.errors)]


def node_rule(world: World, guest: Guest) -> tuple[dict[str, int], bool, bool]:
    """Priorities by node, whether no other node is allowed, and whether the guest fails back."""
    if guest.ha:
        for group in world.scenario.ha_groups:
            if group.name == guest.ha.group:
                return group.nodes, group.restricted, not group.nofailback
        for rule in _active(world, "node-affinity"):
            if guest.vmid in rule.vmids:
                nodes = rule.nodes if rule.positive else {name: 0 for name in world.nodes if name not in rule.nodes}
                return nodes, rule.strict, guest.ha.failback
    return {}, False, False


def usable_nodes(world: World) -> list[str]:
    return [name for name, node in world.nodes.items() if node.online and not node.maintenance]


def preferred_nodes(world: World, guest: Guest) -> list[str]:
    priorities, strict, _ = node_rule(world, guest)
    usable = usable_nodes(world)
    listed = {name: priorities[name] for name in usable if name in priorities}
    if not listed:
        return [] if strict else usable
    return [name for name, priority in listed.items() if priority == max(listed.values())]


def may_stay(world: World, guest: Guest, node: str) -> bool:
    priorities, strict, failback = node_rule(world, guest)
    if strict and node not in priorities:
        return False
    preferred = preferred_nodes(world, guest) if failback and guest.running else []
    return not preferred or node in preferred


def together(world: World, guest: Guest) -> list[Guest]:
    """The guest itself first, then every guest that positive rules chain to it."""
    rules = [rule for rule in _active(world, "resource-affinity") if rule.positive]
    found = [guest.vmid]
    for vmid in found:
        for rule in rules:
            if vmid in rule.vmids:
                found.extend([other for other in rule.vmids if other not in found])
    return [world.guests[vmid] for vmid in found if vmid in world.guests]


def apart(world: World, guest: Guest) -> list[Guest]:
    own = {member.vmid for member in together(world, guest)}
    rules = [rule for rule in _active(world, "resource-affinity") if not rule.positive and own & set(rule.vmids)]
    others = {vmid for rule in rules for vmid in rule.vmids if vmid in world.guests} - own
    return [world.guests[vmid] for vmid in sorted(others)]


def occupies(world: World, guest: Guest, node: str) -> bool:
    move = world.moving.get(guest.vmid)
    return guest.node == node or bool(move and move.accepted and move.target == node)


def blockers(world: World, guest: Guest, target: str) -> list[dict[str, str]]:
    found = [
        {"sid": other.sid, "cause": "resource-affinity"}
        for other in apart(world, guest)
        if occupies(world, other, target)
    ]
    priorities, strict, _ = node_rule(world, guest)
    if strict and target not in priorities and world.nodes[guest.node].pve >= "9.2":
        found.append({"sid": guest.sid, "cause": "node-affinity"})
    return found
