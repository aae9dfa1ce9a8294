"""HA resources, the groups of version 8 and the rules of version 9, and Proxmox's own balancer."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .._model.cluster import HA_MOVING, Cluster, HaResource, HaRule
from .._model.resources import split_list
from .api import Refused
from .fetch import NO_SUCH_CALL, Fetcher, unless_refused
from .guest_config import properties

Row = dict[str, Any]


def add_ha(fetch: Fetcher, cluster: Cluster) -> set[int]:
    """Return the VMIDs of all HA resources, in view or not."""
    resources = {_vmid(row["sid"]): row for row in fetch.get("/cluster/ha/resources")}
    if not resources:
        return set()
    rules, status, manager, options = (
        fetch.start(f"/cluster/{path}")
        for path in ("ha/rules", "ha/status/current", "ha/status/manager_status", "options")
    )
    groups = _groups(fetch) if any("group" in row for row in resources.values()) else {}
    mode = disarmed_mode(status.result())
    cluster.ha_frozen = mode == "freeze"
    cluster.auto_rebalance = mode is None and balances_itself(options.result().get("crs", {}))
    managed = {vmid: row for vmid, row in resources.items() if row.get("state") != "ignored"}
    for guest in cluster.guests:
        row = managed.get(guest.vmid)
        if row is None or mode == "ignore":
            guest.ha = None
            continue
        group = groups.get(row.get("group", ""))
        guest.ha = HaResource(
            state=guest.ha.state if guest.ha else row.get("state", "started"),
            failback=not int(group.get("nofailback", 0)) if group else bool(int(row.get("failback", 1))),
            auto_rebalance=bool(int(row.get("auto-rebalance", 1))),
        )
    _apply_manager_status(cluster, manager.result().get("manager_status", {}))
    present = {guest.vmid for guest in cluster.guests if guest.ha}
    found = [_group_rule(name, group, managed, present) for name, group in groups.items()]
    found += [rule_from(row, present) for row in unless_refused(rules, NO_SUCH_CALL) or [] if _active(row)]
    cluster.ha_rules = sorted((rule for rule in found if rule.vmids), key=lambda rule: rule.name)
    return set(resources)


def disarmed_mode(status: list[Row]) -> str | None:
    """None while HA is armed. Otherwise "freeze", which holds its moves, or "ignore", which lets go of its guests."""
    for row in status:
        if row.get("type") == "fencing" and row.get("armed-state") in ("disarming", "disarmed"):
            return row.get("resource_mode", "freeze")
    return None


def balances_itself(crs: Row | str) -> bool:
    settings = crs if isinstance(crs, dict) else properties(crs)
    return settings.get("ha") in ("static", "dynamic") and bool(int(settings.get("ha-auto-rebalance", 0)))


def rule_from(row: Row, present: Collection[int]) -> HaRule:
    return HaRule(
        name=row["rule"],
        type=row["type"],
        vmids=sorted(vmid for vmid in map(_vmid, _items(row.get("resources"))) if vmid in present),
        positive=row.get("affinity") != "negative",
        nodes=_priorities(row.get("nodes")),
        strict=bool(int(row.get("strict", 0))),
    )


def _active(rule: Row) -> bool:
    return not rule.get("errors") and not int(rule.get("disable", 0))


def _groups(fetch: Fetcher) -> dict[str, Row]:
    try:
        return {row["group"]: row for row in fetch.get("/cluster/ha/groups")}
    except Refused as error:
        if error.status != NO_SUCH_CALL and "migrated to rules" not in error.reason:
            raise
        return {}


def _group_rule(name: str, group: Row, managed: dict[int, Row], present: Collection[int]) -> HaRule:
    vmids = sorted(vmid for vmid, row in managed.items() if row.get("group") == name and vmid in present)
    strict = bool(int(group.get("restricted", 0)))
    return HaRule(name, "node-affinity", vmids, nodes=_priorities(group.get("nodes")), strict=strict)


def _apply_manager_status(cluster: Cluster, manager: Row) -> None:
    # Before 8.3, this is the only place that shows maintenance.
    for node in cluster.nodes:
        node.maintenance |= manager.get("node_status", {}).get(node.name) == "maintenance"
    services = {_vmid(sid): service for sid, service in manager.get("service_status", {}).items()}
    for guest in cluster.guests:
        service = services.get(guest.vmid, {})
        if guest.ha and service.get("state") in HA_MOVING:
            guest.migrating_to = service.get("target", "")


def _vmid(sid: str) -> int:
    return int(str(sid).rpartition(":")[2])


def _items(text: str | None) -> list[str]:
    return split_list(text or "")


def _priorities(nodes: str | None) -> dict[str, int]:
    return {name: int(priority or 0) for name, _, priority in (item.partition(":") for item in sorted(_items(nodes)))}
