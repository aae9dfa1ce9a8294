"""The simulator's replies beside those of real clusters, and its endpoints beside the official schemas."""

import json
import re
from urllib.parse import parse_qsl

import pytest

from support import schema
from support.shared import SHARED, needs_shared
from support.simulator import TOKEN_HEADERS, cluster, ct, simulate, vm

pytestmark = needs_shared

# What real replies always hold, and the simulator does not model.
UNMODELLED = {
    "/storage": {"path", "thinpool", "vgname"},
    "/nodes/A/network": {"address", "cidr", "gateway", "netmask"},
    "/nodes/A/lxc/101/config": {"features", "lxc", "mp0", "onboot"},
    "/nodes/A/qemu/100/config": {"smbios1", "vmgenid"},
    "/nodes/A/qemu/100/status/current": {
        *("agent", "balloon", "balloon_min", "ballooninfo", "blockstat", "freemem", "nics", "proxmox-support"),
        *("running-machine", "running-qemu", "shares", "spice"),
    },
    "/pools/p": {"comment"},
    "/cluster/ha/status/current": {"comment"},
}
# Fields that depend on how a cluster is set up and asked, and that some recordings therefore lack.
CIRCUMSTANTIAL = {"pool", "tags", "hastate", "tokenid", "lrm_status"}


def recorded(release):
    """Successful reads, with their paths turned into those of the simulated cluster."""
    for file in sorted((SHARED / "data/proxmox/captures" / f"pve-{release}").glob("*.json")):
        for exchange in json.loads(file.read_text()):
            path, _, query = exchange["path"].partition("?")
            if exchange["method"] == "GET" and exchange["status"] == 200 and exchange["body"]["data"]:
                for pattern, ours in (
                    ("^/nodes/[^/]+", "/nodes/A"),
                    (r"qemu/\d+", "qemu/100"),
                    (r"lxc/\d+", "lxc/101"),
                ):
                    path = re.sub(pattern, ours, path)
                path = re.sub("^/pools/.+", "/pools/p", re.sub("UPID[^/]+", "UPID", path))
                yield path, dict(parse_qsl(query)), exchange["body"]["data"]


def rows_by_kind(data):
    """Rows of one kind have one shape. The figures of a guest or a node come and go with its status."""
    rows = data["data"] if isinstance(data, dict) and "data" in data else data
    for row in rows if isinstance(rows, list) else [rows]:
        if isinstance(row, dict):
            kind = row.get("type") if "upid" not in row else "task"
            yield (kind, row.get("status") == "unknown"), row


def json_type(value):
    return "number" if isinstance(value, (int, float)) else type(value).__name__


@pytest.mark.parametrize(
    ("release", "pve", "least"),
    [("6.2", "8", 7), ("7.4", "8", 10), ("8.4", "8", 10), ("9.1", "9.1", 9), ("9.2", "9.2", 10)],
)
def test_replies_have_the_recorded_fields_and_types(release, pve, least):
    usual = {"pool": "p", "tags": ["t"], "ha": True}
    guests = vm(100, "A", **usual), ct(101, "A", **usual), vm(102, "A"), vm(103, "A", status="unknown", ha=True)
    with simulate(cluster(*guests, ct(104, "A", status="unknown"), pve=pve)) as sim:
        upid = sim.api.post("/nodes/A/qemu/102/migrate", target="B", online=1)
        sim.settle()
        real, ours = {}, {}
        for path, params, data in recorded(release):
            params |= {"timeframe": "hour"} if path.endswith("rrddata") else {}
            reply = sim.handle("GET", path.replace("UPID", upid), params, TOKEN_HEADERS)
            assert reply.status == 200, (path, reply)
            for found, source in ((real, data), (ours, reply.data)):
                for kind, row in rows_by_kind(source):
                    found.setdefault((path, *kind), []).append(row)
    differences = []
    compared = real.keys() & ours.keys()
    for key in compared:
        always = set.intersection(*map(set, real[key])) - UNMODELLED.get(key[0], set())
        differences += [f"{key} lacks {name}" for name in always - set().union(*ours[key])]
        types = {(name, json_type(value)) for row in real[key] for name, value in row.items()}
        for name, kind in {(name, json_type(value)) for row in ours[key] for name, value in row.items()}:
            # A VM's memory became a property string in version 8.
            if name in dict(types) and (name, kind) not in types and (name, kind) != ("memory", "str"):
                differences.append(f"{key} has {name} as {kind}")
        if release >= "8":
            extra = set.intersection(*map(set, ours[key])) - dict(types).keys() - CIRCUMSTANTIAL
            differences += [f"{key} adds {name}" for name in extra]
    assert differences == []
    assert len(compared) >= least


@pytest.mark.parametrize(
    ("method", "path", "params", "pve", "problem"),
    [
        ("GET", "/cluster/nothing", {}, "9.2.4", "no such endpoint"),
        ("GET", "/cluster/resources", {"type": "qemu"}, "9.2.4", "type cannot be"),
        ("GET", "/nodes/A/qemu/5/config", {}, "9.2.4", "vmid cannot be"),
        ("POST", "/nodes/A/qemu/100/migrate", {}, "9.1.1", "target is missing"),
        ("POST", "/nodes/A/qemu/100/migrate", {"target": "B", "online": "True"}, "9.2.4", "online cannot be"),
        ("POST", "/nodes/A/qemu/100/migrate", {"target": "B", "with-conntrack-state": "1"}, "8.4.1", "not a parameter"),
    ],
)
def test_the_schema_check_finds(method, path, params, pve, problem):
    assert problem in schema.problems(method, path, params, pve)[0]


def test_the_schema_check_sees_every_simulator(schema_problems):
    with simulate(cluster()) as sim:
        sim.handle("GET", "/version", {"verbose": 1})
    assert schema_problems.pop() == "GET /version on 9.2: verbose is not a parameter"
