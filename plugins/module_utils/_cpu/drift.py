"""Find processes and interrupts on the wrong CPUs. The health agent imports this, so it stays light."""

from __future__ import annotations

from .._errors import EvenkeelError
from .cgroups import CGROUPS, effective_cpus, is_populated, pod_cgroups
from .host import CPUSET_RECORD, GUESTS_RECORD, KUBELET_RECORD, Host
from .interrupts import movable_interrupts, stray_interrupts
from .kubelet.checkpoint import read_checkpoint
from .lists import Cpus, format_cpus, parse_cpus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# Top-level cgroups that hold the work for which the CPUs are kept.
WORKLOADS = ("kubepods", "kubelet.slice", "qemu.slice", "machine.slice", "lxc")
KERNEL_THREAD = 0x200000


def find_drift(sysroot: str = "/") -> list[str]:
    """One sentence for each difference from the partition that was applied here."""
    host = Host(sysroot)
    checks = ((CPUSET_RECORD, _host_drift), (KUBELET_RECORD, _kubelet_drift), (GUESTS_RECORD, _guest_drift))
    applied = [(check, record) for path, check in checks if (record := host.record(path))]
    if not applied:
        raise EvenkeelError("No CPU partition has been applied to this host.")
    return [sentence for check, record in applied for sentence in check(host, record)]


def process_cpus(host: Host, thread: str) -> Cpus:
    status = host.peek(f"/proc/{thread}/status")
    return parse_cpus(status.partition("Cpus_allowed_list:")[2].partition("\n")[0])


def vm_threads(host: Host, vmid: str) -> list[str]:
    """The threads of a running VM. Its pid file outlives it, so the process is checked to be that VM."""
    pid_file = f"/run/qemu-server/{vmid}.pid"
    pid = host.peek(pid_file)
    if not pid.isdigit() or f"\0-id\0{vmid}\0" not in host.peek(f"/proc/{pid}/cmdline") + "\0":
        return []
    return [f"{pid}/task/{thread}" for thread in host.names(f"/proc/{pid}/task")]


def _host_drift(host: Host, record: dict[str, Any]) -> Iterator[str]:
    online = parse_cpus(host.peek("/sys/devices/system/cpu/online"))
    planned = parse_cpus([record[name] for name in ("reserved", "shared", "exclusive")])
    if online and online != planned:
        yield f"CPUs {format_cpus(online)} are online, but the partition was made for {format_cpus(planned)}."
    housekeeping = parse_cpus([record["reserved"], record["shared"]])
    yield from _cgroup_drift(host, CGROUPS, housekeeping, record["units"])
    if steered := record["interrupts"]:
        for each in stray_interrupts(movable_interrupts(host), parse_cpus(steered["cpus"]), steered["immovable"]):
            where = f"CPUs {format_cpus(each.cpus)}, outside {steered['cpus']}"
            yield f"Interrupt {each.number} ({each.name}) may run on {where}."


def _cgroup_drift(host: Host, cgroup: str, limit: Cpus, units: dict[str, Any]) -> Iterator[str]:
    """Processes are read only where the cgroup itself does not hold them in."""
    name = cgroup.rpartition("/")[2]
    actual = effective_cpus(host, cgroup)
    if name in units:
        limit = parse_cpus(units[name]["wanted"])
        if actual != parse_cpus(units[name]["cpus"]):
            yield f"{name} runs on CPUs {format_cpus(actual)}, not {units[name]['cpus']}."
            return
    if not actual <= limit:
        yield from _process_drift(host, cgroup, limit)
    elif not name.endswith(".slice"):
        return
    for child in host.folders(cgroup):
        workload = cgroup == CGROUPS and child.startswith(WORKLOADS) and child not in units
        if not workload and is_populated(host, f"{cgroup}/{child}"):
            yield from _cgroup_drift(host, f"{cgroup}/{child}", limit, units)


def _process_drift(host: Host, cgroup: str, limit: Cpus) -> Iterator[str]:
    for pid in host.peek(f"{cgroup}/cgroup.procs").split():
        name, _, rest = host.peek(f"/proc/{pid}/stat").partition("(")[2].rpartition(")")
        if rest and not int(rest.split()[6]) & KERNEL_THREAD and not (cpus := process_cpus(host, pid)) <= limit:
            process = f"Process {pid} ({name}) in {cgroup[len(CGROUPS) :] or '/'}"
            yield f"{process} may run on CPUs {format_cpus(cpus)}, outside {format_cpus(limit)}."


def _kubelet_drift(host: Host, record: dict[str, Any]) -> Iterator[str]:
    reserved = parse_cpus(record["reserved"])
    online = parse_cpus(host.peek("/sys/devices/system/cpu/online"))
    checkpoint = read_checkpoint(host, record["state_folder"])
    if checkpoint and (objection := checkpoint.objection(True, record["strict"], reserved, online)):
        yield f"The kubelet's checkpoint does not fit the partition: {objection}."
    if record["manifest"] and not host.exists(record["manifest"]):
        yield f"The pod that keeps the shared pool is gone: {record['manifest']} is missing."
    for pod in pod_cgroups(host) if record["strict"] else []:
        for container in host.folders(pod):
            # A pause container is given no CPUs of its own, and only sleeps.
            if not host.peek(f"{pod}/{container}/cpuset.cpus"):
                continue
            if wrong := effective_cpus(host, f"{pod}/{container}") & reserved:
                yield f"A container in {pod.rpartition('/')[2]} may run on the reserved CPUs {format_cpus(wrong)}."


def _guest_drift(host: Host, record: dict[str, Any]) -> Iterator[str]:
    for vmid, pin in record["guests"].items():
        used = frozenset().union(*(process_cpus(host, thread) for thread in vm_threads(host, vmid)))
        if not used <= parse_cpus(pin["cpus"]):
            yield f"VM {vmid} may run on CPUs {format_cpus(used)}, outside {pin['cpus']}."
