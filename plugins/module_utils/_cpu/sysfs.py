"""Read a machine's topology from sysfs. Each file is read once for a core or a group, never for every CPU in it."""

from __future__ import annotations

import re

from .._errors import EvenkeelError
from .host import Host
from .lists import Cpus, parse_cpus, parse_mask
from .topology import UNKNOWN, Core, Topology, cpus_of

CPU = "/sys/devices/system/cpu"
NODE = "/sys/devices/system/node"
# Favoured cores of one type differ by a few percent; little cores have well under this share of a big one's capacity.
EFFICIENCY_CAPACITY = 0.7


def read_topology(host: Host) -> Topology:
    try:
        return _read(host)
    except ValueError as error:
        raise EvenkeelError(f"{host.root}{CPU} holds a value that cannot be read: {error}") from None


def _read(host: Host) -> Topology:
    present = frozenset(_numbered(host, CPU, "cpu"))
    online = _list(host, f"{CPU}/online") or frozenset(
        cpu for cpu in present if host.peek(f"{CPU}/cpu{cpu}/online") != "0"
    )
    if not online:
        raise EvenkeelError(f"No CPUs were found under {host.root}{CPU}.")
    nodes = _numbered(host, NODE, "node")
    node_of = {cpu: node for node in nodes for cpu in _set(host, f"{NODE}/node{node}/cpulist", "cpumap")}
    return Topology(
        _typed(host, _cores(host, online, node_of), all_online=present <= online),
        offline=present - online,
        isolated=_list(host, f"{CPU}/isolated"),
        nohz_full=_list(host, f"{CPU}/nohz_full"),
        memory={node: _memory(host, node) for node in nodes},
        nics=_nics(host),
    )


def _numbered(host: Host, folder: str, prefix: str) -> list[int]:
    return [int(name[len(prefix) :]) for name in host.names(folder) if re.fullmatch(rf"{prefix}\d+", name)]


def _list(host: Host, path: str) -> Cpus:
    return parse_cpus(host.peek(path).replace("(null)", ""), path)


def _set(host: Host, list_path: str, mask_name: str) -> Cpus:
    """Old kernels have only the mask."""
    return _list(host, list_path) or parse_mask(host.peek(f"{list_path.rpartition('/')[0]}/{mask_name}"))


def _cores(host: Host, online: Cpus, node_of: dict[int, int]) -> list[Core]:
    cores = []
    seen: set[int] = set()
    socket_of: dict[int, int] = {}
    l3_of: dict[int, int] = {}
    for cpu in sorted(online):
        if cpu in seen:
            continue
        folder = f"{CPU}/cpu{cpu}/topology"
        # core_id repeats within a package on some machines, so a core is its set of siblings.
        threads = (_set(host, f"{folder}/thread_siblings_list", "thread_siblings") & online).difference(seen) | {cpu}
        seen |= threads
        if cpu not in socket_of:
            package = int(host.peek(f"{folder}/physical_package_id") or -1)
            members = _set(host, f"{folder}/core_siblings_list", "core_siblings") | {cpu}
            socket_of.update(dict.fromkeys(members, package if package >= 0 else len(set(socket_of.values()))))
        if cpu not in l3_of and (members := _l3(host, cpu)):
            l3_of.update(dict.fromkeys(members, max(l3_of.values(), default=-1) + 1))
        cores.append(Core(threads, socket_of[cpu], node_of.get(cpu, UNKNOWN), l3_of.get(cpu, UNKNOWN)))
    return cores


def _l3(host: Host, cpu: int) -> Cpus:
    folder = f"{CPU}/cpu{cpu}/cache"
    for index in reversed(host.names(folder)):
        if host.peek(f"{folder}/{index}/level") == "3":
            return _set(host, f"{folder}/{index}/shared_cpu_list", "shared_cpu_map")
    return frozenset()


def _typed(host: Host, cores: list[Core], all_online: bool) -> list[Core]:
    small = _list(host, "/sys/devices/cpu_atom/cpus")
    if not small and host.exists(f"{CPU}/cpu{cores[0].id}/cpu_capacity"):
        capacity = {core: int(host.peek(f"{CPU}/cpu{core.id}/cpu_capacity") or 1024) for core in cores}
        limit = EFFICIENCY_CAPACITY * max(capacity.values())
        small = cpus_of(core for core in cores if capacity[core] < limit)
    # With every CPU online, only a hybrid processor has cores both with and without SMT.
    if not small and all_online and any(len(core.cpus) > 1 for core in cores):
        small = cpus_of(core for core in cores if len(core.cpus) == 1)
    return [core._replace(efficiency=core.cpus <= small) for core in cores]


def _memory(host: Host, node: int) -> int:
    found = re.search(r"MemTotal:\s*(\d+)", host.peek(f"{NODE}/node{node}/meminfo"))
    return int(found[1]) // 1024 if found else 0


def _nics(host: Host) -> dict[str, int]:
    nics = {}
    for name in host.names("/sys/class/net"):
        device = f"/sys/class/net/{name}/device"
        if host.exists(device):
            # A virtio card hangs one level below its PCI device.
            nics[name] = int(host.peek(f"{device}/numa_node") or host.peek(f"{device}/../numa_node") or UNKNOWN)
    return nics
