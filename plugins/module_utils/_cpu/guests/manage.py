"""guest_affinity: set each VM's affinity with qm, and move the threads of those that run."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from ..._errors import EvenkeelError
from ..drift import process_cpus, vm_threads
from ..edits import diff_entry
from ..host import GUESTS_RECORD, Host, record_text
from ..lists import Cpus, format_cpus, parse_cpus
from ..partition import partition_from_options
from ..sysfs import read_topology
from ..topology import Topology
from .configs import Vm, read_vms
from .pinning import plan_pins


def manage_guests(host: Host, options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    vms = read_vms(host)
    topology = read_topology(host)
    recorded = host.record(GUESTS_RECORD).get("guests", {})
    # A list that someone has changed since is no longer ours.
    ours = {
        vmid: pin for vmid, pin in recorded.items() if vmid in vms and parse_cpus(pin["cpus"]) == vms[vmid].affinity
    }
    asked = [str(vmid) for vmid in options.get("vmids") or []]
    chosen = {vmid: vm for vmid, vm in vms.items() if vmid in asked or not asked}
    notes = [f"Not VMs of this node: {', '.join(missing)}."] if (missing := [v for v in asked if v not in vms]) else []
    if options["state"] == "present":
        pins = _plan(topology, vms, chosen, options, notes)
        previous = {vmid: ours[vmid]["previous"] if vmid in ours else format_cpus(vms[vmid].affinity) for vmid in pins}
        record = {**ours, **{vmid: {"cpus": format_cpus(pins[vmid]), "previous": previous[vmid]} for vmid in pins}}
    else:
        pins = {
            vmid: parse_cpus(ours[vmid]["previous"] if vmid in ours else "") for vmid in chosen if asked or vmid in ours
        }
        record = {vmid: pin for vmid, pin in ours.items() if vmid not in pins}
    to_set = {vmid: cpus for vmid, cpus in pins.items() if cpus != vms[vmid].affinity}
    if locked := [f"{vms[vmid]} is locked ({vms[vmid].lock})" for vmid in to_set if vms[vmid].lock]:
        raise EvenkeelError(f"{'; '.join(locked)}. Nothing was changed.")
    to_move = [vmid for vmid, cpus in pins.items() if vmid in to_set or (cpus and _strays(host, vmid, cpus))]
    changed = bool(to_move) or record != recorded
    if changed and not check_mode:
        _apply(host, vms, to_set, record)
        for vmid in to_move:
            notes += _move_threads(host, vms[vmid], pins[vmid] or topology.online)
    before, after = (_lines(vms, lists) for lists in ({vmid: vms[vmid].affinity for vmid in pins}, pins))
    return {
        "changed": changed,
        "diff": [diff_entry("affinity", "\n".join([*before, ""]), "\n".join([*after, ""]))],
        "affinity": {vmid: format_cpus(cpus) for vmid, cpus in sorted(pins.items())},
        "preview": (after or ["No VMs to change."]) + notes,
    }


def _plan(
    topology: Topology, vms: dict[str, Vm], chosen: dict[str, Vm], options: dict[str, Any], notes: list[str]
) -> dict[str, Cpus]:
    partition = partition_from_options(topology, options)
    others = [vm for vmid, vm in vms.items() if vmid not in chosen]
    taken = frozenset().union(*(vm.affinity | vm.started_with for vm in others))
    pins = plan_pins(topology, partition.exclusive - topology.whole_cores(taken), [*chosen.values()], options["repack"])
    notes += partition.notes
    if floating := [vm.vmid for vm in others if not vm.affinity]:
        notes.append(f"Not pinned, so free to run on these cores too: VMs {', '.join(floating)}.")
    return pins


def _lines(vms: dict[str, Vm], pins: dict[str, Cpus]) -> list[str]:
    return [f"{vm}: {format_cpus(pins[vmid]) or 'not pinned'}" for vmid, vm in vms.items() if vmid in pins]


def _strays(host: Host, vmid: str, cpus: Cpus) -> bool:
    return any(not process_cpus(host, thread) <= cpus for thread in vm_threads(host, vmid))


def _apply(host: Host, vms: dict[str, Vm], to_set: dict[str, Cpus], record: dict[str, Any]) -> None:
    if not os.access(f"{host.root}/etc", os.W_OK):
        raise EvenkeelError("Only root may set a VM's affinity. Use become.")
    done: list[str] = []
    try:
        for vmid, cpus in to_set.items():
            _set_affinity(host, vmid, cpus, "--digest", vms[vmid].digest)
            done.append(vmid)
        host.write(GUESTS_RECORD, record_text({"guests": record}) if record else None)
    except EvenkeelError as error:
        for vmid in list(done):
            with suppress(EvenkeelError):
                _set_affinity(host, vmid, vms[vmid].affinity)
                done.remove(vmid)
        outcome = f"VMs {', '.join(done)} could not be put back." if done else "Every VM has its old list."
        raise EvenkeelError(f"{str(error).rstrip('.')}. {outcome}") from None


def _set_affinity(host: Host, vmid: str, cpus: Cpus, *more: str) -> None:
    host.run("qm", "set", vmid, *(("--affinity", format_cpus(cpus)) if cpus else ("--delete", "affinity")), *more)


def _move_threads(host: Host, vm: Vm, cpus: Cpus) -> list[str]:
    """Proxmox applies a list only when the VM starts."""
    threads = vm_threads(host, vm.vmid)
    for thread in threads:
        with suppress(OSError):  # Worker threads come and go, and reading back tells the rest.
            host.pin(int(thread.rpartition("/")[2]), cpus)
    if _strays(host, vm.vmid, cpus):
        raise EvenkeelError(f"{vm} has its list, but its threads could not be moved to CPUs {format_cpus(cpus)}.")
    return [f"{vm} was moved while running. Its memory follows when it is next started."] if threads else []
