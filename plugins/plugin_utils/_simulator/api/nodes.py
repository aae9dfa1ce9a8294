"""One node: its hardware, networks, storage, notes and power."""

from __future__ import annotations

from .. import ceph, obstacles
from ..protocol import Refusal, bad_parameters, route
from .call import Call, Row, digest, fingerprint, present


@route("GET /nodes/{node}/status", forwarded=True)
def status(call: Call) -> Row:
    node = call.node
    call.need(f"/nodes/{node.name}", "Sys.Audit")
    memory, busy = call.world.load(node, call.world.guests_on(node.name))
    used = min(memory, node.memory)
    release = "6.8.12-9-pve" if node.major < 9 else "6.17.2-1-pve"
    return {
        # Each worker measures the CPU since its own last reading, so a first one is 0.
        "cpu": 0,
        "wait": 0,
        "idle": 0,
        "uptime": int(call.world.now - node.booted_at),
        "loadavg": [f"{busy:.2f}"] * 3,
        "memory": {"total": node.memory, "used": used, "free": node.memory - used}
        | ({"available": node.memory - used} if node.major >= 9 else {}),
        "swap": {"total": 0, "used": 0, "free": 0},
        "rootfs": {"total": 100 * 2**30, "used": 10 * 2**30, "free": 90 * 2**30, "avail": 85 * 2**30},
        "ksm": {"shared": node.ksm},
        "pveversion": f"pve-manager/{node.pve}/{digest(node.pve)[:16]}",
        "kversion": f"Linux {release} #1 SMP PREEMPT_DYNAMIC",
        "current-kernel": {"sysname": "Linux", "release": release, "version": "#1 SMP", "machine": node.architecture},
        "boot-info": {"mode": "efi", "secureboot": 0},
        "cpuinfo": {
            "model": node.cpu_model,
            "vendor": node.cpu_vendor,
            "flags": " ".join(node.cpu_flags),
            "hvm": "1",
            "cpus": node.cpus,
            "cores": max(node.cpus // 2, 1),
            "sockets": node.sockets,
            "mhz": "2400.000",
            "user_hz": 100,
        },
    }


@route("POST /nodes/{node}/status", "command!:reboot|shutdown", forwarded=True)
def power(call: Call) -> None:
    world, node, referee = call.world, call.node, call.simulator.referee
    call.need(f"/nodes/{node.name}", "Sys.PowerMgmt")
    if running := [str(guest.vmid) for guest in world.guests_on(node.name) if guest.running]:
        referee.record("reboot", f"{node.name} went down under running guests: {', '.join(running)}")
    if len(world.nodes) > 1 and 2 * (sum(other.online for other in world.nodes.values()) - 1) <= len(world.nodes):
        referee.record("reboot", f"{node.name} went down, and the cluster lost its quorum")
    if not ceph.can_spare(world, node.name):
        referee.record("reboot", f"{node.name} went down while Ceph could not spare it")
    action = call.simulator.reboot_node if call.params["command"] == "reboot" else call.simulator.kill_node
    world.timeline.after(2, lambda: action(node.name))


@route("GET /nodes/{node}/network", "type", forwarded=True)
def network(call: Call) -> list[Row]:
    node, wanted = call.node, call.params.get("type")
    usual = {"active": 1, "families": ["inet"], "method": "manual", "method6": "manual"}
    rows = [usual | {"iface": "eno1", "type": "eth", "exists": 1, "priority": 3}]
    ports = {"autostart": 1, "bridge_ports": "eno1", "bridge_stp": "off", "bridge_fd": "0", "priority": 4}
    for name in node.bridges:
        if call.may(f"/sdn/zones/localnetwork/{name}", "SDN.Audit", "SDN.Use"):
            rows.append(usual | ports | {"iface": name, "type": "bridge"})
    if wanted in ("any_bridge", "include_sdn"):
        rows += [
            {"iface": vnet.name, "type": "vnet", "active": "1"}
            for vnet in call.world.scenario.vnets
            if vnet.name in call.world.bridges(node)
            and call.may(f"/sdn/zones/{vnet.zone}/{vnet.name}", "SDN.Audit", "SDN.Use")
        ]
    if wanted in ("any_bridge", "any_local_bridge"):
        return rows[1:]
    return [row for row in rows if wanted in (None, "include_sdn", row["type"])]


@route("GET /nodes/{node}/storage", "content enabled:boolean format:boolean storage target", forwarded=True)
def storages(call: Call) -> list[Row]:
    world, node, rows = call.world, call.node.name, []
    taken = world.storage_use()
    for name, storage in world.storages.items():
        enabled = storage.on(node)
        active = enabled and node not in storage.inactive
        used, size = world.storage_figures(storage, node, taken) if active else (0, 0)
        if (
            call.may(f"/storage/{name}", "Datastore.Audit", "Datastore.AllocateSpace")
            and call.params.get("storage", name) == name
            and call.params.get("content", "") in ("", *storage.content)
            and (enabled or not call.params.get("enabled"))
        ):
            row: Row = {"storage": name, "type": storage.type, "content": ",".join(storage.content)}
            row |= {"shared": int(storage.shared), "enabled": int(enabled), "active": int(active)}
            row |= {"total": size, "used": used, "avail": size - used}
            rows.append(row | ({"used_fraction": used / size} if size else {}))
    return rows


@route("GET /nodes/{node}/storage/{name}/content", "content vmid:integer", forwarded=True)
def content(call: Call, name: str) -> list[Row]:
    """Volumes that the login may not use are silently left out."""
    world, node, path = call.world, call.node.name, f"/storage/{name}"
    call.need(path, "Datastore.Audit", "Datastore.AllocateSpace")
    if name not in world.storages or not world.storages[name].on(node):
        raise Refusal(f"storage '{name}' is not available on node '{node}'")
    manager = call.may(path, "Datastore.Allocate")
    rows: list[Row] = [
        {"volid": volume.volid, "content": "images", "format": "raw", "size": volume.size, "vmid": guest.vmid}
        for guest in (world.guests.values() if world.storages[name].shared else world.guests_on(node))
        for volume in guest.volumes
        if volume.storage == name and not volume.iso and (manager or call.may_on(guest, "VM.Config.Disk"))
    ]
    rows += [
        {"volid": volid, "content": "snippets", "format": "snippet", "size": 512}
        for volid in obstacles.snippets(world, node)
        if manager and volid.startswith(f"{name}:")
    ]
    return [row for row in rows if all(row.get(key) == value for key, value in call.params.items())]


@route("GET /nodes/{node}/config", "property", forwarded=True)
def config(call: Call) -> Row:
    call.need("/", "Sys.Audit")
    text = call.node.description
    if "property" in call.params:
        return present(description=text) if call.params["property"] == "description" else {}
    return present(description=text, digest=text and digest(text))


@route("PUT /nodes/{node}/config", "description delete digest", forwarded=True)
def set_config(call: Call) -> None:
    call.need("/", "Sys.Modify")
    node, params = call.node, call.params
    if len(params.get("description", "")) > 65536:
        raise bad_parameters({"description": "value may only be 65536 characters long"})
    if not call.world.quorate:
        raise Refusal(f"unable to open file '/etc/pve/nodes/{node.name}/config.tmp' - Permission denied")
    # An empty file has no digest, so nothing is compared.
    if node.description and params.get("digest", "") not in ("", digest(node.description)):
        raise Refusal("detected modified configuration - file changed by other user? Try again.")
    text = "" if "description" in params.get("delete", "") else params.get("description", node.description)
    # Notes are stored line by line as comments, so each line comes back with its end.
    node.description = text.rstrip("\n") + "\n" if text.strip("\n") else ""


@route("GET /nodes/{node}/certificates/info", forwarded=True)
def certificates(call: Call) -> list[Row]:
    seed, name = call.world.identity, call.node.name
    issuer = f"/CN=Proxmox Virtual Environment/OU={digest(seed)[:32]}/O=PVE Cluster Manager CA"
    usual = {"issuer": issuer, "notbefore": 1700000000, "notafter": 2015360000, "public-key-type": "rsaEncryption"}
    subject = f"/OU=PVE Cluster Node/O=Proxmox Virtual Environment/CN={name}"
    return [
        usual | {"filename": "pve-root-ca.pem", "fingerprint": fingerprint(seed), "subject": issuer, "san": []},
        usual | {"filename": "pve-ssl.pem", "fingerprint": fingerprint(seed + name), "subject": subject, "san": [name]},
    ]
