"""One guest: its configuration, status and migration."""

from __future__ import annotations

import math

from ....module_utils._sizes import MIB
from .. import ha_rules, obstacles
from ..access import ROOT
from ..activity import Migration
from ..guest import Guest
from ..notation import numbers
from ..protocol import Refusal, bad_parameters, route
from .call import Call, Row, digest, present

_GUEST = "/nodes/{node}/{kind}/{vmid}"


def _status(call: Call, guest: Guest) -> Row:
    row = call.world.figures(guest)
    row |= {"vmid": guest.vmid, "cpus": row.pop("maxcpu"), "status": "running" if guest.running else "stopped"}
    row["uptime"] = int(call.world.now - guest.started_at) if guest.running else 0
    if guest.type == "lxc" or call.node.major < 9:
        del row["memhost"]
    del row["template"]
    row |= {"type": "lxc", "swap": 0, "maxswap": 512 * MIB} if guest.type == "lxc" else {}
    pid = guest.running and 1000 + guest.vmid
    return row | present(tags=";".join(guest.tags), lock=guest.lock, template=guest.template, pid=pid)


@route("GET /nodes/{node}/{kind}", "full:boolean", forwarded=True)
def guests(call: Call, kind: str) -> list[Row]:
    found = call.world.guests_on(call.node.name)
    return [_status(call, guest) for guest in found if guest.type == kind and call.may_on(guest, "VM.Audit")]


@route(f"GET {_GUEST}/status/current", forwarded=True)
def status(call: Call, kind: str, vmid: str) -> Row:
    guest = call.guest(kind, vmid)
    ha: Row = {"managed": int(guest.managed)} | present(state=guest.managed and call.simulator.ha.state_of(guest))
    return _status(call, guest) | {"ha": ha} | present(qmpstatus=kind == "qemu" and guest.status)


def _config(guest: Guest) -> Row:
    cores, memory = math.ceil(guest.cpus), guest.memory // MIB
    if guest.type == "qemu":
        sizes: Row = {"name": guest.name, "memory": str(memory), "cores": cores, "sockets": 1}
    else:
        sizes = {"hostname": guest.name, "memory": memory, "swap": 512}
        sizes |= {"cores": cores} if cores == guest.cpus else {"cpulimit": str(guest.cpus)}
    parent = guest.snapshots and guest.snapshots[-1]
    return (
        sizes
        | guest.config
        | present(tags=";".join(guest.tags), lock=guest.lock, template=guest.template, parent=parent)
    )


@route(f"GET {_GUEST}/config", "current:boolean snapshot", forwarded=True)
def config(call: Call, kind: str, vmid: str) -> Row:
    guest = call.guest(kind, vmid)
    current = _config(guest)
    shown = current if call.params.get("current") else current | guest.pending
    return {key: value for key, value in shown.items() if value is not None} | {"digest": digest(current)}


@route(f"GET {_GUEST}/pending", forwarded=True)
def pending(call: Call, kind: str, vmid: str) -> list[Row]:
    guest = call.guest(kind, vmid)
    current = _config(guest)
    rows = {key: {"key": key, "value": value} for key, value in (current | {"digest": digest(current)}).items()}
    for key, value in guest.pending.items():
        rows.setdefault(key, {"key": key}).update({"delete": 1} if value is None else {"pending": value})
    return list(rows.values())


@route(f"PUT {_GUEST}/config", "affinity tags description delete digest", forwarded=True)
def set_config(call: Call, kind: str, vmid: str) -> None:
    changes = dict(call.params)
    touches_affinity = "affinity" in changes or "affinity" in changes.get("delete", "")
    guest = call.guest(kind, vmid, "VM.Config.Options")
    call.need_quorum()
    if touches_affinity and call.account.name != ROOT:
        raise Refusal("only root can set 'affinity' config")
    if changes.pop("digest", None) not in (None, digest(_config(guest))):
        raise Refusal("checksum mismatch (file change by other user?)")
    _need_unlocked(guest)
    changes |= dict.fromkeys(filter(None, changes.pop("delete", "").split(",")))
    if "tags" in changes:
        guest.tags = sorted((changes.pop("tags") or "").lower().replace(";", " ").replace(",", " ").split())
    if "affinity" in changes and guest.running:
        guest.pending["affinity"] = changes.pop("affinity")
    guest.config = {key: value for key, value in (guest.config | changes).items() if value is not None}


@route(f"GET {_GUEST}/snapshot", forwarded=True)
def snapshots(call: Call, kind: str, vmid: str) -> list[Row]:
    guest = call.guest(kind, vmid)
    taken = [{"name": name, "description": "", "snaptime": int(guest.started_at)} for name in guest.snapshots]
    return [*taken, {"name": "current", "description": "You are here!", "running": int(guest.running)}]


def _need_unlocked(guest: Guest) -> None:
    if guest.lock:
        raise Refusal(f"{guest.sid[:2].upper()} is locked ({guest.lock})")


def _preconditions(call: Call, guest: Guest) -> tuple[dict[str, Row], Row]:
    """The reasons against each other node, and what version 9 says about HA partners."""
    call.need_quorum()
    _need_unlocked(guest)
    world, reasons = call.world, {}
    mapped = obstacles.mapped_devices(world, guest)
    with_ha = call.node.major >= 9 and world.managed(guest)
    for name in world.nodes:
        if name != guest.node:
            found: Row = {"blocking-ha-resources": with_ha and ha_rules.blockers(world, guest, name)}
            if guest.type == "qemu":
                move = Migration(guest.vmid, guest.node, name, "")
                found["unavailable_storages"] = obstacles.missing_storages(world, guest, move)
                found["unavailable-resources"] = [key for key, mapping in mapped.items() if not mapping.nodes.get(name)]
            reasons[name] = present(**found)
    partners = [partner.sid for partner in ha_rules.together(world, guest)[1:]] if with_ha else []
    return reasons, present(**{"dependent-ha-resources": partners})


@route("GET /nodes/{node}/qemu/{vmid}/migrate", "target", forwarded=True)
def vm_preconditions(call: Call, vmid: str) -> Row:
    guest = call.guest("qemu", vmid, "VM.Migrate")
    reasons, reply = _preconditions(call, guest)
    mapped = obstacles.mapped_devices(call.world, guest)
    if not guest.running or numbers(call.node.pve) >= (8, 4):
        reply |= {"allowed_nodes": [name for name in reasons if not reasons[name]], "not_allowed_nodes": reasons}
    disks = [
        {"volid": volume.volid, "drivename": volume.key, "size": volume.size, "cdrom": int(volume.cdrom), "shared": 0}
        | {"is_unused": int(volume.key.startswith("unused")), "replicate": 1}
        for volume in obstacles.local_volumes(call.world, guest)
    ]
    info = {key: {"name": m.name} | ({"live-migration": 1} if m.live else {}) for key, m in mapped.items()}
    reply |= {"running": int(guest.running), "local_disks": disks, "local_resources": obstacles.raw_devices(guest)}
    reply |= {"mapped-resources": list(mapped), "mapped-resource-info": info}
    return reply | ({"has-dbus-vmstate": 1} if call.node.major >= 9 else {})


@route("GET /nodes/{node}/lxc/{vmid}/migrate", "target", forwarded=True, since=9)
def container_preconditions(call: Call, vmid: str) -> Row:
    guest = call.guest("lxc", vmid, "VM.Migrate")
    reasons, reply = _preconditions(call, guest)
    allowed = [name for name in reasons if not reasons[name]]
    return reply | {"running": int(guest.running), "allowed-nodes": allowed, "not-allowed-nodes": present(**reasons)}


def _requested_move(call: Call, kind: str, vmid: str) -> tuple[Guest, Migration]:
    world, params, target = call.world, call.params, call.params["target"]
    if vmid.isdecimal() and len(vmid) < 10:
        call.simulator.referee.judge_repeat(int(vmid), call.node.name, target)
    guest = call.guest(kind, vmid, "VM.Migrate")
    if target == call.node.name:
        raise bad_parameters({"target": "target is local node."})
    call.need_quorum()
    if target not in world.nodes:
        raise Refusal(f"no such cluster node '{target}'")
    for option in ("force", "migration_type", "migration_network"):
        if params.get(option) and call.account.name != ROOT:
            raise bad_parameters({option: "Only root may use this option."})
    move = Migration(guest.vmid, guest.node, target, "client", params)
    if params.get("targetstorage") or params.get("target-storage"):
        call.need(f"/vms/{vmid}", "VM.Config.Disk")
        for volume in obstacles.local_volumes(world, guest):
            call.need(f"/storage/{obstacles.target_storage(move, volume.storage)}", "Datastore.AllocateSpace")
    return guest, move


@route(
    "POST /nodes/{node}/qemu/{vmid}/migrate",
    "target! online:boolean bwlimit:integer with-local-disks:boolean targetstorage with-conntrack-state:boolean@9 "
    "force:boolean migration_type:secure|insecure migration_network",
    forwarded=True,
)
def migrate_vm(call: Call, vmid: str) -> str:
    guest, move = _requested_move(call, "qemu", vmid)
    _need_unlocked(guest)
    if guest.running and not move.params.get("online"):
        raise Refusal("can't migrate running VM without --online")
    if guest.running and guest.replicas and move.target not in guest.replicas and not move.params.get("force"):
        raise Refusal(f"Cannot live-migrate replicated VM to node '{move.target}' - not a replication target")
    for name in obstacles.missing_storages(call.world, guest, move):
        raise Refusal(f"storage '{name}' is not available on node '{move.target}'")
    return call.simulator.start_migration(move, call.account.name).upid


@route(
    "POST /nodes/{node}/lxc/{vmid}/migrate",
    "target! online:boolean restart:boolean timeout:integer bwlimit:integer target-storage",
    forwarded=True,
)
def migrate_container(call: Call, vmid: str) -> str:
    guest, move = _requested_move(call, "lxc", vmid)
    if guest.running and not (move.params.get("online") or move.params.get("restart")):
        raise Refusal("can't migrate running container without --online or --restart")
    return call.simulator.start_migration(move, call.account.name).upid
