import tarfile

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.host import Host
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.partition import plan_partition
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.sysfs import read_topology
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import from_fact, to_fact
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.cpu import machine, put_files, write_sysfs
from support.shared import SHARED, needs_shared

# Online CPUs, cores, sockets, NUMA nodes, L3 groups and efficiency cores.
MACHINES = {
    "intel-2s-smt": (32, 16, 2, 2, 2, 0),
    "intel-4s-smt-sparse-numa": (64, 32, 4, 3, 4, 0),
    "amd-epyc7451-2s": (96, 48, 2, 8, 16, 0),
    "amd-4s-sparse-numa": (48, 48, 4, 8, 8, 0),
    "vmware-amd-guest": (16, 8, 2, 4, 4, 0),
    "intel-hybrid-6p8e": (20, 14, 1, 1, 1, 8),
    "intel-4s-offline": (12, 7, 4, 1, 4, 0),
    "intel-offline-cpu0": (17, 17, 2, 1, 2, 0),
    "power7-smt4": (64, 16, 16, 2, 0, 0),
    "power9-gpu-numa": (32, 8, 2, 8, 4, 0),
    "arm-2s-128core": (128, 128, 2, 4, 4, 0),
    "arm-big-little": (8, 8, 3, 0, 1, 3),
    "s390-lpar-offline": (17, 17, 7, 0, 0, 0),
}


def groups(pairs):
    found = {}
    for key, cpu in pairs:
        found.setdefault(key, set()).add(cpu)
    return {frozenset(cpus) for cpus in found.values()}


def compare_with_lscpu(topology, text, name):
    logical, physical = (
        [dict(zip(f"CPU{block}".split()[0].split(","), line.split(","))) for line in block.split("\n\n")[0].split()[1:]]
        for block in text.split("# CPU")[1:]
    )
    # lscpu numbers cores and sockets afresh for each type of core, so there only its physical ids are unique.
    rows = physical if name == "arm-big-little" else logical

    def by(*columns):
        return groups((tuple(row[column] for column in columns), int(row["CPU"])) for row in rows)

    assert set(topology.sockets.values()) == by("Socket")
    if name != "arm-big-little":
        assert {core.cpus for core in topology.cores} == by("Socket", "Core")
    assert {cpu: core.node for core in topology.cores for cpu in core.cpus} == {
        int(row["CPU"]): int(row["Node"] or -1) for row in rows
    }
    if "L3" in rows[0]:
        assert set(topology.l3_groups.values()) == by("L3")


@needs_shared
@pytest.mark.parametrize("name", MACHINES)
def test_real_machines_are_read_and_planned(name, tmp_path):
    with tarfile.open(SHARED / f"data/topologies/{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    topology = read_topology(Host(str(tmp_path)))
    fact = to_fact(topology)

    counts = [len(fact[key]) for key in ("cores", "sockets", "numa_nodes", "l3_groups")]
    assert (fact["cpu_count"], *counts, sum(core.efficiency for core in topology.cores)) == MACHINES[name]
    assert from_fact(fact) == topology
    if (lscpu := SHARED / f"data/topologies/{name}.lscpu.txt").exists():
        compare_with_lscpu(topology, lscpu.read_text(), name)
    for reserved in (None, 1, 2, 3, "10%"):
        plan = plan_partition(topology, {"reserved": reserved})
        sets = (plan.reserved, plan.shared, plan.exclusive)
        assert all(cpus and topology.whole_cores(cpus) == cpus for cpus in sets)
        assert sorted(cpu for cpus in sets for cpu in cpus) == sorted(topology.online)


def test_isolated_cpus_core_types_and_network_cards(tmp_path):
    write_sysfs(tmp_path, machine())
    files = {
        "devices/system/cpu/online": "0-6\n\0",
        "devices/system/cpu/isolated": "4-5\n",
        "devices/system/cpu/nohz_full": "(null)\n",
        "devices/cpu_atom/cpus": "2-3\n",
        "class/net/eth0/device/numa_node": "1\n",
        "class/net/eth1/device/numa_node": "-1\n",
        "class/net/lo/mtu": "65536\n",
    }
    put_files(tmp_path / "sys", files)

    fact = to_fact(read_topology(Host(str(tmp_path))))

    assert [fact[key] for key in ("online", "offline", "isolated", "nohz_full")] == ["0-6", "7", "4-5", ""]
    assert [core["cpus"] for core in fact["cores"] if core["type"] == "efficiency"] == ["2-3"]
    assert fact["cores"][-1]["cpus"] == "6"
    assert fact["nics"] == {"eth0": 1, "eth1": None}


def test_a_folder_without_sysfs_is_an_error(tmp_path):
    with pytest.raises(EvenkeelError, match="No CPUs were found"):
        read_topology(Host(str(tmp_path)))


@pytest.mark.parametrize(
    "fact", [{}, {"cores": []}, {"cores": [1]}, {"version": 2}, {"cores": [{"cpus": "0", "socket": 0}] * 2}]
)
def test_other_things_are_not_taken_for_the_fact(fact):
    with pytest.raises(EvenkeelError, match="topology"):
        from_fact(fact)
