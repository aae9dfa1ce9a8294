import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.drift import find_drift
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.guests.configs import Vm
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.guests.manage import manage_guests
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.guests.pinning import plan_pins
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.cpu import machine, options_for
from support.cpu_host import FakeHost, fake_qm


@pytest.fixture
def host(tmp_path):
    """Two nodes of 8 CPUs, of which 4-15 are exclusive."""
    host = FakeHost(tmp_path, machine(cores=4))

    host.programs["qm"] = fake_qm(host)
    return host


def add_vms(host, *texts):
    host.put({f"/etc/pve/qemu-server/{vmid}.conf": f"{text}\n" for vmid, text in enumerate(texts, 100)})


def run(host, check_mode=False, **given):
    return manage_guests(host, options_for("guest_affinity", **given), check_mode)


def test_check_apply_repeat_remove(host):
    add_vms(host, "cores: 3", "sockets: 2\ncores: 3\n[old]\ncores: 64", "affinity: 0-1\n#cores: 9", "template: 1")
    host.put({"/run/qemu-server/100.pid": "50\n", "/proc/50/cmdline": "/usr/bin/kvm\0-id\0" + "100\0"})
    host.put({f"/proc/50/task/{thread}/status": "Cpus_allowed_list:\t0-15\n" for thread in (50, 51)})
    original = host.stored()

    assert run(host, check_mode=True)["affinity"] == {"100": "4-7", "101": "8-13", "102": "14-15"}
    assert host.stored() == original
    assert run(host)["changed"]
    assert host.read("/etc/pve/qemu-server/101.conf").startswith("affinity: 8-13\n")
    assert host.peek("/proc/50/task/51/status").endswith("4-7")
    assert (run(host)["changed"], find_drift(host.root)) == (False, [])

    host.pin(51, {0})
    assert find_drift(host.root) == ["VM 100 may run on CPUs 0,4-7, outside 4-7."]
    assert (run(host)["changed"], find_drift(host.root)) == (True, [])

    assert run(host, state="absent")["changed"]
    assert (host.stored(), host.peek("/proc/50/task/51/status")[-4:]) == (original, "0-15")
    assert not run(host, state="absent")["changed"]


def test_other_vms_lists_pending_changes_and_memory_bindings_are_respected(host):
    pending = "affinity: 8\n[PENDING]\naffinity: 10-11"
    add_vms(host, pending, "cores: 1\nnuma0: cpus=0,hostnodes=1,policy=bind\n[PENDING]\ncores: 4", "cores: 2")
    result = run(host, vmids="101,999")
    assert result["affinity"] == {"101": "12-15"}
    assert result["preview"][1:] == [
        "Not VMs of this node: 999.",
        "Not pinned, so free to run on these cores too: VMs 102.",
    ]


def test_sound_pins_move_only_when_asked(host):
    add_vms(host, "cores: 2\naffinity: 8-9", "cores: 8")
    with pytest.raises(EvenkeelError, match=r"VM 101 with 8 vCPUs.*Set repack"):
        run(host)
    assert run(host, repack="yes")["affinity"] == {"100": "4-5", "101": "8-15"}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("name: big\ncores: 10", r"VM 101 \(big\) with 10 vCPUs"),
        ("lock: backup", r"VM 101 is locked \(backup\)"),
        ("cores: many", "must be numbers"),
        ("name: broken", "no quorum. Every VM has its old list"),
    ],
)
def test_nothing_is_left_half_changed(host, second, message):
    add_vms(host, "cores: 2", second)
    original = host.stored()
    with pytest.raises(EvenkeelError, match=message):
        run(host)
    assert host.stored() == original


def test_a_stale_pid_file_moves_no_other_process(host):
    add_vms(host, "cores: 2")
    host.put({"/run/qemu-server/100.pid": "50", "/proc/50/cmdline": "sshd\0"})
    host.put({"/proc/50/task/50/status": "Cpus_allowed_list:\t0-1"})
    run(host)
    assert host.peek("/proc/50/task/50/status").endswith("0-1")


def test_another_kind_of_host_is_refused(host):
    with pytest.raises(EvenkeelError, match="not a running Proxmox VE node"):
        run(host)


@given(st.lists(st.lists(st.integers(1, 8), max_size=4), min_size=4, max_size=4), st.booleans())
def test_vms_that_fit_somehow_are_fitted(by_node, adjacent):
    topology = machine(nodes=2, groups=2, cores=4, adjacent=adjacent)
    sizes = [size for sizes in by_node for n, size in enumerate(sizes, 1) if sum(s + s % 2 for s in sizes[:n]) <= 16]
    empty = frozenset()
    vms = [Vm(str(index), "", size, empty, empty, empty, "", "") for index, size in enumerate(sizes)]

    pins = plan_pins(topology, topology.online, vms, repack=False)

    assert len(empty.union(*pins.values())) == sum(map(len, pins.values()))
    for vm in vms:
        assert len(pins[vm.vmid]) == vm.vcpus + vm.vcpus % 2
        assert topology.whole_cores(pins[vm.vmid]) == pins[vm.vmid]
        assert any(pins[vm.vmid] <= cpus for cpus in topology.nodes.values())
