"""Ceph's health, flags, daemons and ok-to-stop."""

from __future__ import annotations

from .. import ceph as model
from ..protocol import Refusal, bad_parameters, route
from ..state import Ceph
from .call import Call, Row, digest

_FLAGS = [
    "nobackfill",
    "nodeep-scrub",
    "nodown",
    "noin",
    "noout",
    "norebalance",
    "norecover",
    "noscrub",
    "notieragent",
    "noup",
    "pause",
]
_GROUPS = 128


def _ceph(call: Call, *any_of: str) -> Ceph:
    call.need("/", *(any_of or ("Sys.Audit", "Datastore.Audit")))
    if not call.world.scenario.ceph:
        raise Refusal("binary not installed: /usr/bin/ceph-mon")
    return call.world.scenario.ceph


@route("GET /cluster/ceph/status")
@route("GET /nodes/{node}/ceph/status", forwarded=True)
def status(call: Call) -> Row:
    ceph, world = _ceph(call), call.world
    lost = model.OSDS_PER_NODE * len(model.down(world, ceph.nodes))
    absent, degraded = model.down(world, ceph.monitors), model.degraded(world, ceph)
    messages = {code: code.lower().replace("_", " ") for code in ceph.warnings} | {
        "OSDMAP_FLAGS": ceph.flags and f"{','.join(ceph.flags)} flag(s) set",
        "OSD_DOWN": lost and f"{lost} osds down",
        "MON_DOWN": absent and f"{len(absent)}/{len(ceph.monitors)} mons down",
        "PG_DEGRADED": degraded and "Degraded data redundancy",
    }
    checks = {
        code: {"severity": "HEALTH_WARN", "muted": False, "summary": {"message": text, "count": 1}, "detail": []}
        for code, text in messages.items()
        if text
    }
    states = {"active+clean": _GROUPS // 2, "active+undersized+degraded": _GROUPS // 2}
    states = states if degraded else {"active+clean": _GROUPS}
    count = len(model.osds(ceph))
    return {
        "fsid": digest(world.identity)[:32],
        "health": {"status": "HEALTH_WARN" if checks else "HEALTH_OK", "checks": checks, "mutes": []},
        "quorum_names": [name for name in ceph.monitors if name not in absent],
        "monmap": {"mons": [{"name": name, "rank": rank} for rank, name in enumerate(ceph.monitors)]},
        "osdmap": {"num_osds": count, "num_up_osds": count - lost, "num_in_osds": count, "num_remapped_pgs": 0},
        "pgmap": {"num_pgs": _GROUPS, "pgs_by_state": [{"state_name": s, "count": n} for s, n in states.items()]},
    }


@route("GET /cluster/ceph/flags")
def flags(call: Call) -> list[Row]:
    ceph = _ceph(call, "Sys.Audit")
    return [{"name": name, "description": name, "value": int(name in ceph.flags)} for name in _FLAGS]


@route("GET /cluster/ceph/flags/{name}")
def flag(call: Call, name: str) -> int:
    return int(_known(name) in _ceph(call, "Sys.Audit").flags)


def _known(name: str) -> str:
    if name not in _FLAGS:
        raise bad_parameters({"flag": f"value '{name}' does not have a value in the enumeration"})
    return name


def _set(ceph: Ceph, values: dict[str, int]) -> None:
    ceph.flags = [name for name in _FLAGS if values.get(name, name in ceph.flags)]


@route("PUT /cluster/ceph/flags/{name}", "value!:boolean")
def set_flag(call: Call, name: str) -> None:
    _set(_ceph(call, "Sys.Modify"), {_known(name): call.params["value"]})


@route("PUT /cluster/ceph/flags", " ".join(f"{name}:boolean" for name in _FLAGS))
def set_flags(call: Call) -> str:
    _set(_ceph(call, "Sys.Modify"), call.params)
    task = call.world.start_task(call.entry.name, "cephsetflags", "", call.account.name)
    call.world.end_task(task)
    return task.upid


@route("GET /nodes/{node}/ceph/osd", forwarded=True)
def osd_tree(call: Call) -> Row:
    ceph = _ceph(call)
    hosts: dict[str, Row] = {
        name: {"id": str(-2 - number), "name": name, "type": "host", "children": []}
        for number, name in enumerate(ceph.nodes)
    }
    for number, name in model.osds(ceph).items():
        state = "up" if call.world.nodes[name].online else "down"
        osd = {"id": str(number), "name": f"osd.{number}", "type": "osd", "host": name, "status": state}
        hosts[name]["children"].append(osd | {"in": 1, "leaf": 1})
    root = {"id": "-1", "name": "default", "type": "root", "children": list(hosts.values())}
    return {"root": {"leaf": 0, "children": [root]}, "flags": ",".join([*ceph.flags, "sortbitwise"])}


@route("GET /nodes/{node}/ceph/mon", forwarded=True)
def monitors(call: Call) -> list[Row]:
    return [
        {"name": name, "host": name, "rank": rank, "quorum": int(call.world.nodes[name].online)}
        for rank, name in enumerate(_ceph(call).monitors)
    ]


@route("GET /cluster/ceph/metadata", "scope:all|versions")
def metadata(call: Call) -> Row:
    ceph = _ceph(call)
    return {
        "osd": [{"id": number, "hostname": name} for number, name in model.osds(ceph).items()],
        "mon": {f"{name}@{name}": {"name": name, "hostname": name} for name in ceph.monitors},
        "mgr": {},
        "mds": {},
        "node": {name: {"version": {"str": "19.2.3"}} for name in ceph.nodes},
    }


@route("GET /nodes/{node}/ceph/cmd-safety", "action!:stop|destroy id! service!:osd|mon|mds", forwarded=True)
def safety(call: Call) -> Row:
    ceph, service, name = _ceph(call, "Sys.Audit"), call.params["service"], call.params["id"]
    if service == "osd":
        hosts = {str(number): host for number, host in model.osds(ceph).items()}
        safe = model.can_spare_osds(call.world, ceph, hosts.get(name, ""))
    else:
        safe = service == "mds" or model.can_spare_monitor(call.world, ceph, name)
    return {"safe": int(safe), "status": "" if safe else f"unsafe to stop {service}.{name} at this time"}
