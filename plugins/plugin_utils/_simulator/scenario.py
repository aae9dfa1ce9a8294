"""Check a scenario's description, and fill in what it leaves out."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import EvenkeelError
from ...module_utils._model.resources import MAX_GUESTS, MAX_NODES
from ...module_utils._sizes import GIB, MIB, parse_size
from . import state
from .guest import Guest, HaResource
from .notation import Size
from .state import Node, Scenario, Storage

RECORDS: dict[str, Any] = {name: each for name, each in vars(state).items() if dataclasses.is_dataclass(each)} | {
    "HaResource": HaResource
}
_PATCH_LEVELS = {"8.4": "8.4.1", "9.1": "9.1.1", "9.2": "9.2.4"}
_STATUSES = (
    *("running", "stopped", "unknown", "paused", "suspended", "prelaunch", "io-error", "internal-error", "shutdown"),
    *("guest-panicked", "inmigrate", "finish-migrate", "postmigrate", "save-vm", "restore-vm", "watchdog"),
)
_HA_STATES = ("started", "stopped", "disabled", "ignored", "error")
_SHARED_TYPES = ("nfs", "cifs", "rbd", "cephfs", "iscsi", "iscsidirect", "zfs", "drbd", "pbs")


def read_scenario(description: object) -> Scenario:
    if isinstance(description, dict):
        if description.get("version") not in (None, 1, "1"):
            raise EvenkeelError(f"scenario: this release reads version 1, not {description['version']!r}.")
        for key, most in (("nodes", MAX_NODES), ("guests", MAX_GUESTS)):
            if isinstance(description.get(key), list) and len(description[key]) > most:
                raise EvenkeelError(f"scenario: the simulator takes at most {most:,} {key}.")
    scenario: Scenario = convert("Scenario", description, "scenario")
    if not scenario.nodes:
        raise EvenkeelError("scenario: it needs at least one node.")
    for node in scenario.nodes:
        complete_node(node, scenario.pve)
    for guest in scenario.guests:
        complete_guest(guest)
    usual = _usual_storages() if scenario.usual_storages else []
    scenario.storages = list({storage.name: storage for storage in (*usual, *scenario.storages)}.values())
    for storage in scenario.storages:
        storage.shared = storage.shared or storage.type in _SHARED_TYPES
    if scenario.ceph:
        scenario.ceph.nodes = scenario.ceph.nodes or [node.name for node in scenario.nodes]
        scenario.ceph.monitors = scenario.ceph.monitors or scenario.ceph.nodes[:3]
    _check_references(scenario)
    return scenario


def update(item: Any, changes: dict[str, Any], where: str) -> None:
    for key, value in _converted_fields(type(item), changes, where).items():
        setattr(item, key, value)


def convert(kind: str, value: Any, where: str) -> Any:
    """Turn plain data into the type that an annotation in state.py or guest.py names."""
    if kind.endswith(" | None"):
        return None if value is None else convert(kind.removesuffix(" | None"), value, where)
    if kind.startswith("list["):
        items = _expect(value, (list, tuple), "a list", where)
        return [convert(kind[5:-1], item, f"{where}[{index}]") for index, item in enumerate(items)]
    if kind.startswith("dict[str, "):
        pairs = _expect(value, dict, "a mapping", where).items()
        return {str(key): convert(kind[10:-1], item, f"{where}.{key}") for key, item in pairs}
    if kind == "Any":
        return copy.deepcopy(value)
    if kind == "Size":
        return parse_size(value, where)
    if kind in ("str", "int", "float", "bool"):
        return _scalar(kind, value, where)
    return _record(RECORDS[kind], {} if value is True else value, where)


def _scalar(kind: str, value: Any, where: str) -> Any:
    _expect(value, (str, int, float), "a single value", where)
    try:
        if kind in ("str", "bool"):
            return str(value) if kind == "str" else boolean(value)
        number = float(value)
        if 0 <= number < 1e12 and (kind == "float" or number.is_integer()):
            return number if kind == "float" else int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = {"bool": "true or false", "int": "a whole number from 0 to 10^12", "float": "a number from 0 to 10^12"}[
        kind
    ]
    raise EvenkeelError(f"{where}: {value!r} is not {wanted}.")


def _expect(value: Any, kinds: Any, wanted: str, where: str) -> Any:
    if not isinstance(value, kinds):
        raise EvenkeelError(f"{where}: expected {wanted}, not {'nothing' if value is None else type(value).__name__}.")
    return value


def _converted_fields(record: Any, value: Any, where: str) -> dict[str, Any]:
    fields = record.__dataclass_fields__
    for key in _expect(value, dict, "a mapping", where):
        if key not in fields or not fields[key].init:
            known = ", ".join(name for name, field in fields.items() if field.init)
            raise EvenkeelError(f"{where}: unknown key {key!r}. The keys are {known}.")
    return {key: convert(fields[key].type, item, f"{where}.{key}") for key, item in value.items()}


def _record(record: Any, value: Any, where: str) -> Any:
    # A key with nothing after it has its default.
    filled = {key: item for key, item in _expect(value, dict, "a mapping", where).items() if item is not None}
    given = _converted_fields(record, filled, where)
    for name, field in record.__dataclass_fields__.items():
        if name not in given and field.default is field.default_factory is dataclasses.MISSING:
            raise EvenkeelError(f"{where}: {name} is missing.")
    return record(**given)


def _usual_storages() -> list[Storage]:
    return [
        Storage("local", "dir", size=Size(100 * GIB), content=["iso", "vztmpl", "backup"]),
        Storage("local-lvm"),
        Storage("local-zfs", "zfspool"),
        Storage("shared", "rbd", size=Size(1024 * 1024 * GIB)),
    ]


def complete_node(node: Node, pve: str) -> None:
    version = node.pve or pve
    version = {"8": "8.4", "9": "9.2"}.get(version, version)
    if not re.fullmatch(r"[89]\.\d{1,3}(\.\d{1,3})?", version):
        raise EvenkeelError(f"node {node.name}: the simulator plays Proxmox VE 8 and 9, not {version!r}.")
    node.pve = version if version.count(".") == 2 else _PATCH_LEVELS.get(version, f"{version}.0")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", node.name):
        raise EvenkeelError(f"node {node.name!r}: a node's name has only letters, digits and hyphens.")
    if not (node.memory and node.cpus and node.bandwidth):
        raise EvenkeelError(f"node {node.name}: memory, cpus and bandwidth must be above 0.")


def complete_guest(guest: Guest) -> None:
    _check_choice(f"guest {guest.vmid}: type", guest.type, ("qemu", "lxc"))
    _check_choice(f"guest {guest.vmid}: status", guest.status, _STATUSES)
    if guest.ha:
        _check_choice(f"guest {guest.vmid}: ha.state", guest.ha.state, _HA_STATES)
    guest.name = guest.name or guest.sid.replace(":", "")
    guest.memory = guest.memory or guest.used or Size(2 * GIB)
    if guest.template:
        guest.status = "stopped"
    mac = "BC:24:11:" + (guest.vmid % 2**24).to_bytes(3, "big").hex(":").upper()
    size = f"size={guest.disk // GIB}G" if guest.disk % GIB == 0 else f"size={guest.disk // MIB}M"
    if guest.type == "qemu":
        usual = {
            "cpu": "x86-64-v2-AES",
            "ostype": "l26",
            "scsihw": "virtio-scsi-single",
            "scsi0": f"{guest.storage}:vm-{guest.vmid}-disk-0,iothread=1,{size}",
            "net0": f"virtio={mac},bridge={guest.bridge},firewall=1",
        }
    else:
        usual = {
            "arch": "amd64",
            "ostype": "debian",
            "rootfs": f"{guest.storage}:vm-{guest.vmid}-disk-0,{size}",
            "net0": f"name=eth0,bridge={guest.bridge},hwaddr={mac},ip=dhcp,type=veth",
        }
    guest.config = {key: value for key, value in (usual | guest.config).items() if key and value is not None}
    guest.read_volumes()


def _check_references(scenario: Scenario) -> None:
    _check_unique("node", (node.name for node in scenario.nodes))
    _check_unique("guest", (guest.vmid for guest in scenario.guests))
    nodes = {node.name for node in scenario.nodes}
    storages = {"", *(storage.name for storage in scenario.storages)}
    groups = {"", *(group.name for group in scenario.ha_groups)}
    for guest in scenario.guests:
        where = f"guest {guest.vmid}"
        _check_known(where, "node", [guest.node, *guest.replicas], nodes)
        _check_known(where, "storage", (volume.storage for volume in guest.volumes), storages)
        _check_known(where, "HA group", [guest.ha.group if guest.ha else ""], groups)
    guests = {guest.vmid: guest for guest in scenario.guests}
    for rule in scenario.ha_rules:
        where = f"HA rule {rule.name}"
        _check_choice(f"{where}: type", rule.type, ("node-affinity", "resource-affinity"))
        _check_known(where, "node", rule.nodes, nodes)
        _check_known(where, "guest", rule.vmids, guests)
        # Only HA resources can be in a rule.
        for vmid in rule.vmids:
            guests[vmid].ha = guests[vmid].ha or HaResource()
    for group in scenario.ha_groups:
        _check_known(f"HA group {group.name}", "node", group.nodes, nodes)
    _check_choice("scenario: ha_disarmed", scenario.ha_disarmed, ("", "freeze", "ignore"))
    if scenario.ceph:
        _check_known("ceph", "node", scenario.ceph.nodes + scenario.ceph.monitors, nodes)
    if not (scenario.timing.ha_cycle and scenario.timing.statistics):
        raise EvenkeelError("scenario.timing: ha_cycle and statistics must be above 0.")


def _check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise EvenkeelError(f"{what} is one of {', '.join(filter(None, choices))}, not {value!r}.")


def _check_unique(what: str, names: Iterable[object]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise EvenkeelError(f"scenario: {what} {name} is listed twice.")


def _check_known(where: str, what: str, names: Iterable[object], known: Any) -> None:
    for name in names:
        if name not in known:
            raise EvenkeelError(f"{where}: the scenario has no {what} {name!r}.")
