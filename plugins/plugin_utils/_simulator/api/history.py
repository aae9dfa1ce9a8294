"""Loads over time: rrddata and the metrics export."""

from __future__ import annotations

from ..guest import Guest
from ..notation import numbers
from ..protocol import Refusal, route
from ..state import Node
from .call import Call, Row

_RRD = "timeframe!:hour|day|week|month|year cf:AVERAGE|MAX"
# Rows, and seconds for each, by major version.
_FRAMES = {
    8: {"hour": (70, 60), "day": (70, 1800), "week": (70, 10800), "month": (70, 43200), "year": (70, 604800)},
    9: {"hour": (60, 60), "day": (1440, 60), "week": (336, 1800), "month": (1440, 1800), "year": (1440, 21600)},
}
_PRESSURES = (("cpu", "some"), ("io", "some"), ("io", "full"), ("memory", "some"), ("memory", "full"))


def _moments(now: float, count: int, step: int) -> range:
    last = int(now) // step * step
    return range(last - (count - 1) * step, last + 1, step)


def _guest_cpu(guest: Guest, age: float) -> float:
    """The scenario's samples cover the last hour, oldest first, and repeat before that."""
    history = guest.cpu_history
    return history[-1 - int(age % 3600 * len(history) / 3600)] if history else guest.cpu


def _node_loads(call: Call, node: Node, moments: range) -> list[tuple[int, float]]:
    """Memory in use and the busy share of the CPUs, at each moment."""
    world, loads = call.world, []
    past = world.past.get(f"node/{node.name}", [])
    varying = [guest for guest in world.guests_on(node.name) if guest.cpu_history and guest.running]
    for moment in moments:
        memory, busy = next((load for until, load in past if moment < until), node.shown)
        busy += sum((_guest_cpu(guest, world.now - moment) - guest.cpu) * guest.cpus for guest in varying)
        loads.append((min(memory, node.memory), min(max(busy / node.cpus, 0.0), 1.0)))
    return loads


@route("GET /nodes/{node}/rrddata", _RRD)
def node_rrd(call: Call) -> list[Row]:
    node = call.node
    call.need(f"/nodes/{node.name}", "Sys.Audit")
    moments = _moments(call.world.now, *_FRAMES[call.entry.major][call.params["timeframe"]])
    fixed: Row = dict.fromkeys(("iowait", "netin", "netout", "swaptotal", "swapused"), 0.0)
    fixed |= {"maxcpu": node.cpus, "memtotal": node.memory, "roottotal": 100 * 2**30, "rootused": 10 * 2**30}
    recent = min(node.major, call.entry.major) >= 9
    if recent:
        fixed["arcsize"] = node.arc
        fixed |= {f"pressure{a}{b}": node.pressure.get(a, 0.0) if b == "some" else 0.0 for a, b in _PRESSURES}
    return [
        {"time": moment, "cpu": cpu, "loadavg": cpu * node.cpus, "memused": memory, **fixed}
        | ({"memavailable": node.memory - memory} if recent else {})
        if node.online or moment < node.down_since
        else {"time": moment}
        for moment, (memory, cpu) in zip(moments, _node_loads(call, node, moments))
    ]


@route("GET /nodes/{node}/{kind}/{vmid}/rrddata", _RRD)
def guest_rrd(call: Call, kind: str, vmid: str) -> list[Row]:
    guest, now = call.guest(kind, vmid, anywhere=True), call.world.now
    moments = _moments(now, *_FRAMES[call.entry.major][call.params["timeframe"]])
    fixed = {key: value for key, value in (guest.shown or {}).items() if key not in ("name", "status", "template")}
    if not guest.running or not fixed:
        return [{"time": t} | {key: fixed[key] for key in fixed if key.startswith("max")} for t in moments]
    if call.entry.major >= 9:
        fixed |= {f"pressure{a}{b}": 0.0 for a, b in (*_PRESSURES, ("cpu", "full"))}
    else:
        del fixed["memhost"]
    return [fixed | {"time": moment, "cpu": _guest_cpu(guest, now - moment)} for moment in moments]


def _samples(name: str, moment: int, **gauges: float) -> list[Row]:
    rows = [{"id": name, "metric": key, "timestamp": moment, "type": "gauge", "value": gauges[key]} for key in gauges]
    return [*rows, {"id": name, "metric": "net_in", "timestamp": moment, "type": "derive", "value": 0}]


@route("GET /cluster/metrics/export", "history:boolean local-only:boolean start-time:integer node-list@9")
def export(call: Call) -> Row:
    if numbers(call.entry.pve) < (8, 2, 5):
        raise Refusal("Method 'GET /cluster/metrics/export' not implemented", 501)
    call.need("/", "Sys.Audit")
    world, params, rows = call.world, call.params, []
    moments = _moments(world.now, 180 if params.get("history") else 1, 10)
    moments = moments[sum(moment <= params.get("start-time", 0) for moment in moments) :]
    names = [call.entry.name] if params.get("local-only") else params.get("node-list", ",".join(world.nodes)).split(",")
    for node in (node for name, node in world.nodes.items() if name in names and node.online):
        guests = [(guest, guest.shown) for guest in world.guests_on(node.name) if guest.shown]
        for moment, (memory, cpu) in zip(moments, _node_loads(call, node, moments)):
            gauges = {"cpu_current": cpu, "cpu_max": node.cpus, "mem_used": memory, "mem_total": node.memory}
            rows += _samples(f"node/{node.name}", moment, **gauges, uptime=int(moment - node.booted_at))
            # A node knows a guest only from the moment that it arrived.
            for guest, shown in guests:
                if moment + 10 < guest.shown_start and moment != moments[-1]:
                    continue
                cpu = _guest_cpu(guest, world.now - moment) if guest.running else 0
                uptime = max(int(moment - guest.shown_start), 0) if guest.running else 0
                gauges = {"cpu_current": cpu, "cpu_max": guest.cpus, "disk_total": guest.disk}
                gauges |= {"mem_used": shown["mem"], "mem_total": guest.memory}
                rows += _samples(f"{guest.type}/{guest.vmid}", moment, **gauges, uptime=uptime)
    return {"data": rows}
