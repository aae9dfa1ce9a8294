"""No guest is sent where it cannot run. Each case has two guests on A, of which one would even out A and B."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Disk, HaResource, Obstacle, Storage
from support.clusters import GIB, cluster, node, vm
from support.replay import reasons, rebalance

INTEL = {"cpu_vendor": "Intel", "cpu_flags": ["aes", "avx2", "hwp"]}
LOCAL_DISK = [Disk("lvm", 100 * GIB, shared=False)]


def lvm(size):
    return {"storages": {"lvm": Storage("lvm", False, size * GIB)}}


def plan_for(guest, source=None, target=None, **options):
    nodes = [node("A", **source or {}), node("B", **target or {})]
    return rebalance(cluster(nodes, [vm(100, "A", 16, **guest), vm(101, "A", 16, **guest)]), **options)


@pytest.mark.parametrize(
    ("guest", "source", "target", "cause"),
    [
        ({"cpus": 8}, {}, {"cpus": 4}, "has 4 threads for its 8 vCPUs"),
        ({"cpu_type": "host"}, INTEL, INTEL | {"cpu_vendor": "AMD"}, "another CPU vendor"),
        (
            {"cpu_type": "host"},
            INTEL,
            INTEL | {"cpu_flags": ["aes"]},
            "lacks CPU flags that its CPU type host needs (avx2)",
        ),
        ({"cpu_type": "host"}, {}, {}, "not known to have the CPU flags"),
        ({"cpu_type": "x86-64-v3"}, INTEL, INTEL, "lacks CPU flags"),
        ({"cpu_type": "Haswell-noTSX"}, INTEL, INTEL | {"cpu_flags": ["aes"]}, "haswell-notsx needs (avx2)"),
        ({"obstacles": [Obstacle("it has a raw PCI device")]}, {}, {}, "raw PCI device"),
        ({"lock": "backup"}, {}, {}, "locked (backup)"),
        ({"ha": HaResource("error")}, {}, {}, "state error"),
        ({"bridges": ["vmbr1"]}, {}, {"bridges": ["vmbr0"]}, "lacks the bridge vmbr1"),
        ({"disks": [Disk("nfs")]}, {}, {}, "lacks the storage nfs"),
        ({"mappings": ["pci:gpu"]}, {}, {"mappings": {}}, "lacks the mapping pci:gpu"),
        ({"mappings": ["pci:gpu"]}, {}, {"mappings": {"pci:gpu": 0}}, "no free device"),
        ({"disks": LOCAL_DISK}, lvm(500), lvm(100), "lacks 10.0 GiB of storage lvm"),
        ({}, {"version": "9.0.3"}, {"version": "8.4.1"}, "older than 9.0.3"),
        ({}, {"architecture": "x86_64"}, {"architecture": "aarch64"}, "is aarch64"),
        ({"affinity": [20]}, {"cpus": 32}, {}, "has no CPU 20"),
    ],
)
def test_it_stays_with_the_reason(guest, source, target, cause):
    plan = plan_for(guest, source, target, copy_local_disks=True)

    assert not plan.moves
    assert cause in reasons(plan)


@pytest.mark.parametrize(
    ("guest", "source", "target"),
    [
        ({"cpu_type": "host"}, INTEL, INTEL | {"cpu_flags": ["aes", "avx2", "avx512f"]}),
        ({"cpu_type": "kvm64"}, INTEL, INTEL | {"cpu_vendor": "AMD"}),
        ({"cpu_type": "Westmere", "cpu_flags": ["hv_evmcs"]}, INTEL, INTEL | {"cpu_flags": ["aes"]}),
        ({"numa_nodes": 4}, {"sockets": 1}, {"sockets": 1}),
        ({}, {"version": "8.4.1"}, {"version": "9.0.3"}),
        ({"type": "lxc", "cpus": 32}, {"cpus": 32, "version": "9.0"}, {"version": "8.4"}),
    ],
)
def test_a_harmless_difference_is_no_obstacle(guest, source, target):
    assert len(plan_for(guest, source, target, restart_containers=True).moves) == 1


def test_disks_follow_the_storage_map_except_under_ha():
    options = {"copy_local_disks": True, "storage_map": {"old": "lvm"}}
    disks = [Disk("old", 100 * GIB, shared=False)]

    assert plan_for({"disks": disks}, {}, lvm(500), **options).cost == 118
    assert "lacks the storage old" in reasons(plan_for({"disks": disks, "ha": HaResource()}, {}, lvm(500), **options))


def test_a_replicated_guest_goes_only_to_its_replica_and_costs_a_delta():
    guests = [vm(100 + i, "A", 16, disks=LOCAL_DISK, replicas=["B"]) for i in range(2)]
    nodes = [node("A", **lvm(500)), node("B", own=4, **lvm(500)), node("C", own=18, **lvm(500))]

    plan = rebalance(cluster(nodes, guests))

    assert [(move.target, move.disk) for move in plan.moves] == [("B", 2 * GIB)]


def test_a_disk_that_replication_passes_over_is_copied_whole_and_needs_its_room():
    guest = {"disks": [*LOCAL_DISK, Disk("lvm", 50 * GIB, shared=False, replicate=False)], "replicas": ["B"]}

    assert [move.disk for move in plan_for(guest, lvm(500), lvm(500), copy_local_disks=True).moves] == [52 * GIB]
    assert "of storage lvm" in reasons(plan_for(guest, lvm(500), lvm(40), copy_local_disks=True))


def test_a_pinned_guest_is_not_sent_where_its_cpus_are_taken():
    guests = [vm(100, "A", 16, affinity=[2, 3]), vm(101, "A", 16, affinity=[3, 4]), vm(102, "B", 1, affinity=[3])]
    guests[2].lock = "backup"

    plan = rebalance(cluster("AB", guests))

    assert not plan.moves and "the pinning of host CPU 3" in reasons(plan)
