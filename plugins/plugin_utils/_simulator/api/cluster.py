"""Logins, and what is read for the whole cluster at once."""

from __future__ import annotations

from typing import Any

from ..access import granted
from ..guest import Guest
from ..protocol import Refusal, bad_parameters, route
from ..state import Node
from .call import Call, Row, digest, fingerprint, present

_ROOT_DISK = 100 * 2**30
_USUAL_PATHS = ("/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms")


# By this the maintenance roles know a rehearsal, and keep away from the real nodes.
REPOID = b"evenkeel".hex()


@route("POST /access/ticket", "username! password! realm otp tfa-challenge new-format:boolean path privs")
def log_in(call: Call) -> Row:
    params = call.params
    user = params["username"] if "@" in params["username"] else f"{params['username']}@{params.get('realm')}"
    return call.simulator.access.log_in(
        user, params["password"], params.get("otp", ""), params.get("tfa-challenge", "")
    )


@route("GET /access/permissions", "path userid")
def permissions(call: Call) -> Row:
    if "path" in call.params:
        return {call.params["path"]: dict.fromkeys(granted(call.account, call.params["path"]), 1)}
    # A path without privileges is left out, so NoAccess on one guest cannot be seen here.
    paths = (*_USUAL_PATHS, *call.account.acl)
    return {path: dict.fromkeys(held, 1) for path in paths if (held := granted(call.account, path))}


@route("GET /version")
@route("GET /nodes/{node}/version", forwarded=True)
def version(call: Call) -> Row:
    return {"version": call.node.pve, "release": call.node.pve.rpartition(".")[0], "repoid": REPOID}


@route("GET /cluster/status")
def status(call: Call) -> list[Row]:
    call.need("/", "Sys.Audit")
    world, name = call.world, call.world.scenario.name
    count = len(world.nodes)
    head = {"type": "cluster", "id": "cluster", "name": name, "nodes": count, "version": count}
    rows: list[Row] = [head | {"quorate": int(world.quorate)}] if name else []
    return rows + [
        {"type": "node", "id": f"node/{node.name}", "name": node.name, "nodeid": number if name else 0, "level": ""}
        | {"online": int(node.online), "local": int(node is call.entry), "ip": world.address(node.name)}
        for number, node in enumerate(world.nodes.values(), 1)
    ]


@route("GET /cluster/config/qdevice")
def quorum_device(call: Call) -> Row:
    call.need("/", "Sys.Audit")
    return {}


@route("GET /cluster/config/nodes")
def corosync_nodes(call: Call) -> list[Row]:
    call.need("/", "Sys.Audit")
    return [
        {"name": name, "node": name, "nodeid": str(number), "quorum_votes": "1", "ring0_addr": call.world.address(name)}
        for number, name in enumerate(call.world.nodes if call.world.scenario.name else (), 1)
    ]


def _node_row(call: Call, node: Node) -> Row:
    row: Row = {"id": f"node/{node.name}", "type": "node", "node": node.name}
    row["status"] = "online" if node.online else "offline"
    if call.world.has_statistics(node):
        row["level"] = ""
        if call.may(f"/nodes/{node.name}", "Sys.Audit"):
            row |= {"maxcpu": node.cpus, "maxmem": node.memory, "maxdisk": _ROOT_DISK}
            if node.online:
                row |= {"mem": min(node.shown[0], node.memory), "cpu": min(node.shown[1] / node.cpus, 1.0)}
                row |= {"disk": _ROOT_DISK // 10, "uptime": int(call.world.now - node.booted_at)}
    return row


@route("GET /nodes")
def nodes(call: Call) -> list[Row]:
    seed = call.world.identity
    return [
        _node_row(call, node) | {"ssl_fingerprint": fingerprint(seed + name)} for name, node in call.world.nodes.items()
    ]


def _guest_row(call: Call, guest: Guest) -> Row:
    row = {"id": f"{guest.type}/{guest.vmid}", "type": guest.type, "vmid": guest.vmid, "node": guest.node}
    if guest.shown and call.world.has_statistics(call.world.nodes[guest.node]):
        row |= guest.shown
        row["uptime"] = 0 if row["status"] == "stopped" else int(call.world.now - guest.shown_start)
        if call.entry.major < 9:
            del row["memhost"]
    else:
        row["status"] = "unknown"
    if guest.pool and call.may(f"/pool/{guest.pool}", "Pool.Audit"):
        row["pool"] = guest.pool
    if guest.tags or guest.lock or guest.ha:
        ha_state = guest.ha and call.simulator.ha.state_of(guest)
        row |= present(tags=";".join(guest.tags), lock=guest.lock, hastate=ha_state)
    return row


def _storage_rows(call: Call) -> list[Row]:
    world, rows = call.world, []
    taken = world.storage_use()
    for name, storage in world.storages.items():
        for node in world.nodes.values():
            if storage.on(node.name) and call.may(f"/storage/{name}", "Datastore.Audit"):
                row: Row = {"id": f"storage/{node.name}/{name}", "type": "storage", "storage": name, "node": node.name}
                row |= {"plugintype": storage.type, "content": ",".join(storage.content), "shared": int(storage.shared)}
                row["status"] = "unknown"
                if world.has_statistics(node) and node.name not in storage.inactive:
                    row["disk"], row["maxdisk"] = world.storage_figures(storage, node.name, taken)
                    row["status"] = "available"
                rows.append(row)
    return rows


def _zone_rows(call: Call) -> list[Row]:
    zones = {"localnetwork": [], **{vnet.zone: vnet.nodes for vnet in call.world.scenario.vnets}}
    return [
        {"node": name, "status": "ok"}
        | (
            {"id": f"sdn/{name}/{zone}", "type": "sdn", "sdn": zone}
            if node.major < 9
            else {"id": f"network/{name}/zone/{zone}", "type": "network", "network": zone, "network-type": "zone"}
        )
        for name, node in call.world.nodes.items()
        for zone, members in zones.items()
        if node.online and (not members or name in members) and call.may(f"/sdn/zones/{zone}", "SDN.Audit")
    ]


def _pool_names(call: Call) -> list[str]:
    names = sorted({guest.pool for guest in call.world.guests.values() if guest.pool})
    return [name for name in names if call.may(f"/pool/{name}", "Pool.Audit")]


@route("GET /cluster/resources", "type:vm|storage|node|sdn")
def resources(call: Call) -> list[Row]:
    wanted = call.params.get("type")
    rows: list[Row] = []
    if not wanted:
        rows += [{"id": f"/pool/{name}", "type": "pool", "pool": name} for name in _pool_names(call)]
    if wanted in (None, "vm"):
        rows += [_guest_row(call, guest) for guest in call.visible_guests()]
    if wanted in (None, "node"):
        states = call.simulator.ha.node_states() if call.entry.pve >= "8.3" else {}
        rows += [
            _node_row(call, node) | present(hastate=states.get(name)) | ({"cgroup-mode": 2} if node.online else {})
            for name, node in call.world.nodes.items()
        ]
    if wanted in (None, "storage"):
        rows += _storage_rows(call)
    return rows + (_zone_rows(call) if wanted in (None, "sdn") else [])


@route("GET /cluster/options")
def options(call: Call) -> Row:
    scenario = call.world.scenario
    crs = {"crs": {"ha": "dynamic", "ha-auto-rebalance": 1}} if scenario.auto_rebalance else {}
    hidden = crs | scenario.options if call.may("/", "Sys.Audit") else {}
    return {"keyboard": "en-us", "mac_prefix": "BC:24:11", "allowed-tags": []} | hidden


@route("GET /cluster/nextid", "vmid:integer")
def next_id(call: Call) -> str:
    guests, asked = call.world.guests, call.params.get("vmid")
    if asked in guests:
        raise bad_parameters({"vmid": f"VM {asked} already exists"})
    return str(asked or next(vmid for vmid in range(100, len(guests) + 101) if vmid not in guests))


@route("GET /pools", "poolid type:qemu|lxc|storage")
def pools(call: Call) -> list[Row]:
    if "poolid" in call.params:
        return [pool(call, call.params["poolid"]) | {"poolid": call.params["poolid"]}]
    return [{"poolid": name} for name in _pool_names(call)]


@route("GET /pools/{name}", "type:qemu|lxc|storage")
def pool(call: Call, name: str) -> Row:
    call.need(f"/pool/{name}", "Pool.Audit")
    members = [guest for guest in call.world.guests.values() if guest.pool == name]
    if not members:
        raise Refusal(f"pool '{name}' does not exist")
    return {"members": [_guest_row(call, g) for g in members if call.params.get("type", g.type) == g.type]}


@route("GET /storage", "type")
def storages(call: Call) -> list[Row]:
    return [
        {"storage": name, "type": storage.type, "content": ",".join(storage.content), "digest": digest("storage")}
        | present(shared=storage.shared, nodes=",".join(storage.nodes))
        for name, storage in call.world.storages.items()
        if call.params.get("type", storage.type) == storage.type
        and call.may(f"/storage/{name}", "Datastore.Audit", "Datastore.AllocateSpace")
    ]


@route("GET /cluster/replication")
def replication(call: Call) -> list[Row]:
    return [
        {"id": f"{guest.vmid}-{number}", "type": "local", "guest": guest.vmid, "jobnum": number}
        | {"source": guest.node, "target": target}
        for guest in call.world.guests.values()
        for number, target in enumerate(guest.replicas)
        if call.may_on(guest, "VM.Audit")
    ]


@route("GET /cluster/backup")
def backups(call: Call) -> list[Row]:
    call.need("/", "Sys.Audit")
    return []


@route("GET /cluster/mapping/{category}", "check-node")
def mappings(call: Call, category: str) -> list[Row]:
    entries = {"pci": "id=10de:2236,node={},path=0000:{:02x}:00.0", "usb": "id=1050:0407,node={},path=1-{}"}
    entries["dir"] = "node={},path=/srv/share{}"
    if category not in entries or (category == "dir" and call.entry.pve < "8.4"):
        raise Refusal(f"Method 'GET /cluster/mapping/{category}' not implemented", 501)
    return [
        {"id": mapping.name, "type": category, "digest": digest(category)}
        | {
            "map": [
                entries[category].format(node, n + 1) for node, count in mapping.nodes.items() for n in range(count)
            ]
        }
        | ({"live-migration-capable": 1} if mapping.live else {})
        for mapping in call.world.scenario.mappings
        if mapping.type == category
        and call.may(f"/mapping/{category}/{mapping.name}", "Mapping.Audit", "Mapping.Use", "Mapping.Modify")
    ]


@route("GET /cluster/sdn/vnets", "pending:boolean running:boolean")
def vnets(call: Call) -> list[Row]:
    return [
        {"vnet": vnet.name, "type": "vnet", "zone": vnet.zone}
        for vnet in call.world.scenario.vnets
        if call.may(f"/sdn/zones/{vnet.zone}/{vnet.name}", "SDN.Audit", "SDN.Allocate")
    ]


@route("GET /cluster/sdn/zones", "pending:boolean running:boolean type")
def zones(call: Call) -> list[Row]:
    members: dict[str, Any] = {vnet.zone: vnet.nodes for vnet in call.world.scenario.vnets}
    return [
        {"zone": zone, "type": "vlan", "bridge": "vmbr0"} | present(nodes=",".join(names))
        for zone, names in members.items()
        if call.may(f"/sdn/zones/{zone}", "SDN.Audit", "SDN.Allocate")
    ]
