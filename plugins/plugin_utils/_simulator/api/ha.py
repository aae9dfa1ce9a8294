"""HA's resources, groups, rules and status."""

from __future__ import annotations

import time

from .. import ha_rules
from ..guest import Guest
from ..protocol import Refusal, route
from ..state import HaRule
from .call import Call, Row, digest, present


def _resources(call: Call) -> list[Guest]:
    call.need("/", "Sys.Audit")
    return [guest for guest in call.world.guests.values() if guest.ha]


def _node_list(nodes: dict[str, int]) -> str:
    return ",".join(f"{name}:{priority}" if priority else name for name, priority in nodes.items())


def _switches(call: Call, guest: Guest) -> Row:
    row = {"failback": int(guest.resource.failback)} if call.entry.major >= 9 else {}
    return row | ({"auto-rebalance": int(guest.resource.auto_rebalance)} if call.entry.pve >= "9.2" else {})


@route("GET /cluster/ha/resources", "type:ct|vm")
def resources(call: Call) -> list[Row]:
    return [
        {"sid": guest.sid, "type": guest.sid[:2], "state": guest.ha.state, "digest": digest("ha")}
        | present(group=guest.ha.group)
        | {name: value for name, value in _switches(call, guest).items() if not value}
        for guest in _resources(call)
        if guest.ha and guest.sid.startswith(call.params.get("type", ""))
    ]


@route("GET /cluster/ha/groups")
def groups(call: Call) -> list[Row]:
    call.need("/", "Sys.Audit")
    found = call.world.scenario.ha_groups
    if not found and all(node.major >= 9 for node in call.world.nodes.values()):
        raise Refusal("cannot index groups: ha groups have been migrated to rules")
    return [
        {"group": group.name, "type": "group", "nodes": _node_list(group.nodes), "digest": digest("groups")}
        | {"restricted": int(group.restricted), "nofailback": int(group.nofailback)}
        for group in found
    ]


def _rule(call: Call, rule: HaRule, order: int) -> Row:
    sids = ",".join(call.world.guests[vmid].sid for vmid in rule.vmids if vmid in call.world.guests)
    row: Row = {"rule": rule.name, "type": rule.type, "resources": sids, "order": order, "digest": digest("rules")}
    if rule.type == "resource-affinity" or not rule.positive:
        row["affinity"] = "positive" if rule.positive else "negative"
    return row | present(nodes=_node_list(rule.nodes), strict=rule.strict, disable=rule.disable, errors=rule.errors)


@route("GET /cluster/ha/rules", "type:node-affinity|resource-affinity resource", since=9)
def rules(call: Call) -> list[Row]:
    call.need("/", "Sys.Audit")
    rows = [_rule(call, rule, order) for order, rule in enumerate(call.world.scenario.ha_rules, 1)]
    return [
        row
        for row in rows
        if call.params.get("type", row["type"]) == row["type"]
        and call.params.get("resource") in (None, *row["resources"].split(","))
    ]


def _master(call: Call) -> str:
    return next((name for name, node in call.world.nodes.items() if node.online), call.entry.name)


@route("GET /cluster/ha/status/current")
def current(call: Call) -> list[Row]:
    world, guests, master = call.world, _resources(call), _master(call)
    now, date = int(world.now), time.asctime(time.gmtime(world.now))
    quorum = "OK" if world.quorate else f"No quorum on node '{call.entry.name}'!"
    rows = [
        {"id": "quorum", "type": "quorum", "node": call.entry.name, "status": quorum, "quorate": int(world.quorate)}
    ]
    states = call.simulator.ha.node_states()
    if states:
        status = f"{master} (active, {date})"
        rows.append({"id": "master", "type": "master", "node": master, "status": status, "timestamp": now})
    if call.entry.pve >= "9.2":
        mode = world.scenario.ha_disarmed
        armed = "disarmed" if mode else "armed" if states else "standby"
        row = {"id": "fencing", "type": "fencing", "node": master, "armed-state": armed}
        watchdog = {"disarmed": "released", "armed": "active", "standby": "standby"}[armed]
        row["status"] = f"{armed}{mode and f', resource mode: {mode}'} (CRM watchdog {watchdog})"
        rows.append(row | present(resource_mode=mode))
    for name, state in states.items():
        mode = {"online": "active", "maintenance": "maintenance mode"}.get(state, "old timestamp - dead?")
        watchdog = "watchdog active, " if call.entry.pve >= "9.2" and state != "unknown" else ""
        status = f"{name} ({mode}, {watchdog}{date})"
        rows.append({"id": f"lrm:{name}", "type": "lrm", "node": name, "status": status, "timestamp": now})
    for guest in guests:
        state = call.simulator.ha.state_of(guest)
        row = {"id": f"service:{guest.sid}", "type": "service", "sid": guest.sid, "node": guest.node, "state": state}
        row |= {
            "crm_state": state,
            "request_state": guest.resource.state,
            "status": f"{guest.sid} ({guest.node}, {state})",
        }
        rows.append(
            row | {"max_restart": 1, "max_relocate": 1} | present(group=guest.resource.group) | _switches(call, guest)
        )
    return rows


@route("GET /cluster/ha/status/manager_status")
def manager_status(call: Call) -> Row:
    world, ha, services = call.world, call.simulator.ha, {}
    for guest in _resources(call):
        if guest.ha and world.managed(guest):
            move = world.moving.get(guest.vmid)
            moving = {"node": move.source, "target": move.target} if move and move.accepted else {}
            row = {"node": guest.node, "state": ha.state_of(guest), "uid": digest(guest.sid)[:22]}
            services[guest.sid] = row | moving | present(running=guest.running, maintenance_node=guest.ha.home)
    states = ha.node_states()
    reply: Row = {"manager_status": {"node_status": states}}
    reply["quorum"] = {"node": call.entry.name, "quorate": str(int(world.quorate))}
    if states:
        requests = {name: present(maintenance=node.maintenance) for name, node in world.nodes.items()}
        reply["manager_status"] |= {"master_node": _master(call), "timestamp": int(world.now)}
        reply["manager_status"] |= {"service_status": services, "node_request": requests}
        reply["lrm_status"] = {
            name: {"mode": "maintenance" if node.maintenance else "active", "state": "active", "results": {}}
            | {"timestamp": int(world.now if node.online else node.down_since)}
            for name, node in world.nodes.items()
        }
    return reply


@route("POST /cluster/ha/resources/{sid}/migrate", "node!")
@route("POST /cluster/ha/resources/{sid}/relocate", "node!")
def migrate(call: Call, sid: str) -> Row | None:
    call.need("/", "Sys.Console")
    call.need_quorum()
    world, target = call.world, call.params["node"]
    guest = next((g for g in world.guests.values() if sid in (g.sid, str(g.vmid)) and world.managed(g)), None)
    if not guest:
        raise Refusal(f"no such resource '{sid}'")
    if target not in world.nodes:
        raise Refusal(f"no such cluster node '{target}'")
    call.simulator.referee.judge_repeat(guest.vmid, guest.node, target)
    blockers = call.simulator.ha.request(guest, target, "client")
    partners = [] if blockers else [partner.sid for partner in ha_rules.together(world, guest)[1:]]
    details = present(**{"blocking-resources": blockers, "comigrated-resources": partners})
    return {"sid": guest.sid, "requested-node": target} | details if call.entry.major >= 9 else None
