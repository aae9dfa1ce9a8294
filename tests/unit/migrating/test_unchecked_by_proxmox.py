"""What Proxmox finds out only in the task, often when the guest starts on its target, and we know beforehand."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.reader import read_cluster
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.sources import description_from
from support.migrating import PERMISSIVE, outcomes, session, snapshot
from support.simulator import Api, assert_safe, cluster, ct, node, simulate, storage, vm

SCRIPT = "local:snippets/hook.sh"
FLAGS = ["popcnt", "sse4_2", "ssse3", "aes"]
ABLE = {"snippets": [SCRIPT], "sockets": 2, "cpus": 32, "cpu_flags": [*FLAGS, "pdpe1gb", "pcid"]}
NODES = [node("A", **ABLE), node("B", cpu_flags=FLAGS), node("C", **ABLE)]
NOT_ON_B = [storage("nfs", type="nfs", nodes=["A", "C"], content=["snippets"])]
CASES = [
    (vm(100, "A", config={"hookscript": SCRIPT}), "lacks the hook script", "on pre-start"),
    (ct(100, "A", config={"hookscript": SCRIPT}), "lacks the hook script", "on pre-start"),
    (vm(100, "A", config={"hookscript": "nfs:snippets/hook.sh"}), "lacks the storage nfs", "on pre-start"),
    (vm(100, "A", config={"hugepages": "1024", "numa": 1}), "(pdpe1gb)", "hugepages of 1024"),
    (vm(100, "A", config={"hugepages": "2", "numa": 1, "sockets": 2}), "NUMA node 1", "NUMA node1"),
    (vm(100, "A", config={"numa0": "cpus=0-1,hostnodes=1,policy=bind"}), "NUMA node 1", "NUMA node1"),
    (vm(100, "A", config={"cores": 24, "vcpus": 2}), "16 threads for its 24 vCPUs", "MAX 16 vcpus"),
    (vm(100, "A", config={"cpu": "kvm64,flags=+pcid"}), "(pcid)", "requested features"),
]


def move(sim, target, api=None, **policy):
    return session(sim, api=api).move_one(100, target, read_policy(PERMISSIVE | policy))


def log_of_an_attempt(sim, target):
    upid = sim.migrate(100, target)
    sim.settle()
    return "\n".join(sim.world.tasks[upid].log)


@pytest.mark.parametrize(("guest", "reason", "failure"), CASES)
def test_a_target_where_it_would_not_start_is_refused(guest, reason, failure):
    with simulate(cluster(guest, nodes=NODES, storages=NOT_ON_B)) as sim:
        assert reason in move(sim, "B")["msg"]
        assert outcomes(move(sim, "C")) == ["moved"]
        assert_safe(sim)
        assert failure in log_of_an_attempt(sim, "B")


@pytest.mark.parametrize(("guest", "reason", "failure"), CASES)
def test_a_copy_of_the_cluster_refuses_the_same(guest, reason, failure):
    with simulate(cluster(guest, nodes=NODES, storages=NOT_ON_B)) as sim:
        copy = description_from(cluster_to_json(snapshot(sim)))
    with simulate(copy) as sim:
        assert reason in move(sim, "B")["msg"]


@pytest.mark.parametrize(("kind", "outcome"), [(vm, "moved"), (ct, "refused")])
def test_where_snippets_cannot_be_listed_only_a_container_stays(kind, outcome):
    privileges = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit", "VM.Migrate"]
    with simulate(cluster(kind(100, "A", config={"hookscript": SCRIPT}), nodes=NODES)) as sim:
        sim.add_token("a@pve!t", "s", {"/": privileges})
        api = Api(sim, {"authorization": "PVEAPIToken=a@pve!t=s"})
        assert api.get("/nodes/A/storage/local/content", content="snippets") == []
        assert "hook scripts on local storage" in read_cluster(api).unchecked
        result = move(sim, "C", api)
        assert outcomes(result) == [outcome]
        assert ("Datastore.Allocate" in result["msg"]) == (outcome == "refused")


def test_the_snapshot_says_that_free_huge_pages_are_not_known():
    with simulate(cluster(vm(100, "A", config={"hugepages": "2", "numa": 1}))) as sim:
        assert "free huge pages" in snapshot(sim).unchecked


@pytest.mark.parametrize(
    ("fields", "reason", "failure"),
    [
        ({"snapshots": ["new"], "snapshot_isos": ["local:iso/a.iso"]}, "local CD local:iso/a.iso", "local cdrom image"),
        ({"config": {"scsi1": "local-lvm:vm-999-disk-0,size=1G"}}, "disk of another guest", "owned by other VM"),
    ],
)
def test_a_volume_that_proxmox_will_not_copy_is_found_before_the_request(fields, reason, failure):
    with simulate(cluster(vm(100, "A", **fields))) as sim:
        assert reason in move(sim, "B")["msg"]
        assert not sim.writes
        assert failure in log_of_an_attempt(sim, "B")


def test_a_disk_that_replication_passes_over_is_copied_only_when_allowed():
    scratch = {"scsi1": "local-zfs:vm-100-disk-1,replicate=0,size=100G"}
    with simulate(cluster(vm(100, "A", storage="local-zfs", replicas=["B"], config=scratch))) as sim:
        assert "copy_local_disks is off" in move(sim, "B", copy_local_disks=False)["msg"]
        assert move(sim, "B")["moves"][0]["seconds"] > 100
