"""Made-up machines, and the CPU modules' options as Ansible would hand them over."""

from importlib import import_module

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import format_cpus
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import Core, Topology


def options_for(module, **given):
    arguments = import_module(f"ansible_collections.evenkeel.cluster.plugins.modules.{module}").ARGUMENTS
    result = ArgumentSpecValidator(arguments).validate(given)
    assert not result.error_messages, result.error_messages
    return result.validated_parameters


def machine(sockets=2, nodes=1, groups=1, cores=2, threads=2, adjacent=True):
    """Nodes in a socket, L3 groups in a node, and so on down. The default is the test guest."""
    count = sockets * nodes * groups * cores
    found = []
    for index in range(count):
        cpus = range(index * threads, (index + 1) * threads) if adjacent else range(index, count * threads, count)
        group = index // cores
        found.append(Core(frozenset(cpus), socket=group // groups // nodes, node=group // groups, l3=group))
    return Topology(found, memory=dict.fromkeys(range(sockets * nodes), 4096))


def put_files(root, files):
    for path, text in files.items():
        target = root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text if isinstance(text, bytes) else text.encode())


def write_sysfs(root, topology):
    files = {"cpu/online": format_cpus(topology.online)}
    for core in topology.cores:
        for cpu in core.cpus:
            files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = format_cpus(core.cpus)
            files[f"cpu/cpu{cpu}/topology/core_siblings_list"] = format_cpus(topology.sockets[core.socket])
            files[f"cpu/cpu{cpu}/topology/physical_package_id"] = core.socket
            files[f"cpu/cpu{cpu}/cache/index3/level"] = 3
            files[f"cpu/cpu{cpu}/cache/index3/shared_cpu_list"] = format_cpus(topology.l3_groups[core.l3])
    for node, cpus in topology.nodes.items():
        files[f"node/node{node}/cpulist"] = format_cpus(cpus)
        files[f"node/node{node}/meminfo"] = f"Node {node} MemTotal: {topology.memory[node] * 1024} kB"
    put_files(root / "sys/devices/system", {path: f"{value}\n" for path, value in files.items()})
