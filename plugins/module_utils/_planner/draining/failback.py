"""What HA does of its own accord around a drain. It sees neither holds nor any rule but its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ..._model.cluster import Cluster, Guest
from ..constraints.layout import Layout
from ..constraints.model import NOWHERE, Model


def started_by_ha(guest: Guest) -> bool:
    return guest.ha is not None and guest.ha.state not in ("stopped", "disabled", "ignored")


def favourites(cluster: Cluster, without: Collection[str] = ()) -> dict[int, set[str]]:
    """By VMID, the nodes of highest priority that HA can use, were those `without` in maintenance."""
    usable = {node.name for node in cluster.nodes if node.online and not node.maintenance} - set(without)
    found = {}
    for rule in cluster.ha_rules:
        if rule.type == "node-affinity":
            listed = {name: priority for name, priority in rule.nodes.items() if name in usable}
            best = {name for name, priority in listed.items() if priority == max(listed.values())}
            chosen = (best or (set() if rule.strict else usable)) if rule.positive else usable - listed.keys()
            found.update(dict.fromkeys(rule.vmids, chosen))
    return found


def _fails_back(guest: Guest) -> bool:
    return guest.running and guest.ha is not None and started_by_ha(guest) and guest.ha.failback


def about_to_fail_back(cluster: Cluster, nodes: Collection[str]) -> list[Guest]:
    """The guests that HA is going to bring to one of these nodes."""
    wanted = favourites(cluster)
    return [
        guest
        for guest in filter(_fails_back, cluster.guests)
        if guest.node not in (best := wanted.get(guest.vmid, {guest.node})) and not best.isdisjoint(nodes)
    ]


def returning_units(model: Model, units: list[int]) -> list[int]:
    """Those that HA would take back from every open node, as long as theirs is not in maintenance."""
    wanted = favourites(model.cluster)
    open_nodes = {node.name for node, is_open in zip(model.nodes, model.open) if is_open}
    return [
        unit
        for unit in units
        if any(
            _fails_back(guest) and guest.node in wanted.get(guest.vmid, ()) and not wanted[guest.vmid] & open_nodes
            for guest in model.guests_of(unit)
        )
    ]


def balancer_would_refill(model: Model) -> bool:
    return (
        model.cluster.auto_rebalance
        and any(guest.ha and started_by_ha(guest) and guest.ha.auto_rebalance for guest in model.guests)
        and not all(model.cluster.node(name).maintenance for name in model.leaving)
    )


def forecast_targets(layout: Layout, units: list[int]) -> dict[int, int]:
    """Where maintenance mode sends each unit: as HA's basic scheduler does, to the favourite with fewest HA guests."""
    model = layout.model
    wanted = favourites(model.cluster, model.leaving)
    usable = {node.name for node in model.nodes if node.online and not node.maintenance} - model.leaving
    places = {
        guest.vmid: model.nodes[node].name
        for guest, unit, node in zip(model.guests, model.unit_of.tolist(), layout.where[model.unit_of].tolist())
        if guest.ha and node != NOWHERE and unit not in units
    }
    counts = Counter(places.values())
    apart = [rule.vmids for rule in model.cluster.ha_rules if rule.type == "resource-affinity" and not rule.positive]
    targets = {}
    for unit in sorted(units, key=lambda unit: min((each.type, str(each.vmid)) for each in model.guests_of(unit))):
        vmids = {guest.vmid for guest in model.guests_of(unit) if guest.ha}
        taken = {places.get(other) for rivals in apart if not vmids.isdisjoint(rivals) for other in rivals}
        choices = usable.intersection(*(wanted.get(vmid, usable) for vmid in vmids)) - taken
        if choices:
            name = min(choices, key=lambda name: (counts[name], name))
            targets[unit] = model.node_index[name]
            places.update(dict.fromkeys(vmids, name))
            counts[name] += len(vmids)
    return targets
