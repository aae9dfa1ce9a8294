import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.cpuset import confinement
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.cpuset.manage import manage_cpuset
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.cpuset.units import Unit, assign, limit_of
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.drift import find_drift
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.cpu import options_for
from support.cpu_host import FakeHost

OSD = r"system.slice/system-ceph\x2dosd.slice/ceph-osd@0.service"


@pytest.fixture
def host(tmp_path):
    host = FakeHost(tmp_path)
    for path in ("init.scope", "system.slice/cron.service", "user.slice", "machine.slice/vm.scope"):
        host.add_unit(path)
    host.put({"/proc/irq/default_smp_affinity": "ff", "/proc/cmdline": "root=/dev/sda1"})
    for number, name, cpus in ((1, "eth0", "0-7"), (2, "tuned", "6"), (3, "nvme", "5")):
        host.put({f"/proc/irq/{number}/smp_affinity_list": cpus, f"/proc/irq/{number}/{name}/x": ""})
    (tmp_path / "proc/irq/3/smp_affinity_list").chmod(0o444)
    return host


def run(host, check_mode=False, **given):
    return manage_cpuset(host, options_for("cpuset", **given), check_mode)


def interrupts(host):
    return [
        host.peek(f"/proc/irq/{name}") for name in ("default_smp_affinity", *(f"{n}/smp_affinity_list" for n in "123"))
    ]


def test_check_apply_repeat_remove(host):
    preview = run(host, check_mode=True)
    assert preview["units"] == {"cron.service": "0-1", "init.scope": "0-1"}
    assert (preview["changed"], host.stored(), host.effective("cron.service")) == (True, {}, "0-7")

    assert run(host) == preview
    assert [host.effective(name) for name in ("cron.service", "user.slice", "vm.scope")] == ["0-1", "0-1", "0-7"]
    assert interrupts(host) == ["3", "0-1", "0-1", "5"]
    assert host.read("/etc/evenkeel/irqbalance.env") == "IRQBALANCE_BANNED_CPULIST=2-7\n"
    assert not run(host)["changed"]
    assert find_drift(host.root) == []

    run(host, reserved=4)
    assert run(host, state="absent")["changed"]
    assert (host.stored(), host.effective("cron.service")) == ({}, "0-7")
    assert interrupts(host) == ["ff", "0-7", "6", "5"]
    assert not run(host, state="absent")["changed"]


@pytest.mark.parametrize(
    ("path", "properties", "key"),
    [
        (OSD, {}, "ceph"),
        ("system.slice/corosync.service", {}, "corosync"),
        ("system.slice/slurmstepd.scope", {"Transient": "yes"}, "slurm"),
        ("system.slice/docker-1a.scope", {"Transient": "yes"}, "docker"),
        ("system.slice/trader.service", {"CPUAffinity": "4 5"}, "trader.service"),
        ("system.slice/pinned.service", {"AllowedCPUs": "6-7"}, "pinned.service"),
    ],
)
def test_heavy_and_pinned_units_are_refused_until_placed(host, path, properties, key):
    host.add_unit(path, **properties)
    name = path.rpartition("/")[2]
    before = host.effective(name)
    with pytest.raises(EvenkeelError, match=f"units: {{{key}: shared}}") as caught:
        run(host)
    assert (caught.value.details["unplaced"], host.stored()) == ([name], {})
    assert "cron.service" in str(caught.value)

    run(host, units=f"{key}=shared+4-5")

    assert (host.effective(name), host.effective("cron.service")) == ("2-5", "0-1")
    assert not run(host, units={key: ["Shared", "4-5"]})["changed"]
    assert find_drift(host.root) == []
    run(host, state="absent")
    assert (host.effective(name), host.effective("cron.service"), host.stored()) == (before, "0-7", {})


def test_a_unit_that_is_enabled_but_stopped_counts(host):
    host.add_unit("system.slice/corosync.service", running=False)
    host.put({"/etc/systemd/system/multi-user.target.wants/corosync.service": ""})
    with pytest.raises(EvenkeelError, match="corosync"):
        run(host)
    assert "No unit here matches: nothing.service" in run(host, units={"corosync": "all", "nothing": "all"})["preview"]
    assert host.effective("system.slice") == "0-7"
    assert host.effective("cron.service") == "0-1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"../../x": "all"}}, "not a unit's name"),
        ({"units": {"a\nb": "all"}}, "not a unit's name"),
        ({"units": {"kubepods.slice": "exclusive"}}, "would take CPUs from pods"),
        ({"units": {"cron": "elsewhere"}}, "units: cron"),
        ({"system": "9"}, "offline or absent"),
        ({"shared": 0, "user": "shared"}, "holds no CPUs"),
        ({"kernel_arguments": "quiet"}, "unknown name"),
        ({"kernel_arguments": "nohz_full"}, "none of update-grub"),
    ],
)
def test_refusals_write_nothing(host, options, message):
    with pytest.raises(EvenkeelError, match=message):
        run(host, **options)
    assert host.stored() == {}


def test_cgroup_v1_is_refused(host):
    host.write("/sys/fs/cgroup/cgroup.controllers", None)
    with pytest.raises(EvenkeelError, match="cgroup v1"):
        run(host)


def test_a_set_that_does_not_take_effect_is_taken_back(host, monkeypatch):
    monkeypatch.setattr(confinement, "SETTLE_SECONDS", 0)
    host.units["user.slice"]["forced"] = "0-3"
    with pytest.raises(EvenkeelError, match=r"user\.slice should run on CPUs 0-1, but the kernel gives it 0-3"):
        run(host)
    assert (host.stored(), host.effective("cron.service"), interrupts(host)[1]) == ({}, "0-7", "0-7")


def test_an_interrupt_that_the_kernel_will_not_move_is_not_tried_for_ever(host, monkeypatch):
    poke = host.poke
    monkeypatch.setattr(host, "poke", lambda path, text: "/2/" not in path and poke(path, text))
    assert "The kernel will not move 1 interrupts, such as tuned." in run(host)["preview"]
    assert not run(host)["changed"]
    assert find_drift(host.root) == []


def test_kernel_arguments_with_grub_and_proxmox(host):
    host.programs.update({"update-grub": "", "proxmox-boot-tool": ""})
    host.put({"/etc/kernel/cmdline": "root=ZFS=rpool\n", "/etc/kernel/proxmox-boot-uuids": "A"})
    original = host.stored()
    wanted = "nohz_full=4-7 irqaffinity=0-1 isolcpus=managed_irq,4-7"
    names = "managed_irq, nohz_full,irqaffinity"

    assert run(host, kernel_arguments=names)["reboot_required"]

    assert host.read("/etc/kernel/cmdline") == f"root=ZFS=rpool {wanted}\n"
    assert wanted in host.read("/etc/default/grub.d/90-evenkeel-cpus.cfg")
    host.put({"/proc/cmdline": wanted})
    again = run(host, kernel_arguments=names)
    assert (again["changed"], again["reboot_required"], host.calls.count(("update-grub",))) == (False, False, 1)
    assert run(host, state="absent")["reboot_required"]
    assert (host.stored(), host.calls.count(("proxmox-boot-tool", "refresh"))) == (original, 2)


def test_kernel_arguments_with_grubby_leave_the_users_own_alone(host):
    host.programs["grubby"] = ""
    run(host, kernel_arguments="rcu_nocbs")
    assert ("grubby", "--update-kernel=ALL", "--args=rcu_nocbs=4-7") in host.calls
    host.put({"/proc/cmdline": "nohz_full=6"})
    with pytest.raises(EvenkeelError, match="booted with nohz_full=6"):
        run(host, kernel_arguments="nohz_full")


def test_drift(host):
    with pytest.raises(EvenkeelError, match="No CPU partition"):
        find_drift(host.root)
    run(host)
    host.add_unit("rogue.slice")
    for pid, flags, cgroup in ((7, 0, "rogue.slice"), (8, 0x200000, ""), (9, 0, "machine.slice")):
        host.put({f"/proc/{pid}/stat": f"{pid} (a) b) S 1 1 1 0 -1 {flags} 0"})
        host.put(
            {f"/proc/{pid}/status": "Cpus_allowed_list:\t0-7\n", f"/sys/fs/cgroup/{cgroup}/cgroup.procs": str(pid)}
        )
    host.put({"/proc/irq/1/smp_affinity_list": "4", "/sys/fs/cgroup/user.slice/cpuset.cpus.effective": "0-7"})

    assert find_drift(host.root) == [
        "Process 7 (a) b) in /rogue.slice may run on CPUs 0-7, outside 0-3.",
        "user.slice runs on CPUs 0-7, not 0-1.",
        "Interrupt 1 (eth0) may run on CPUs 4, outside 0-1.",
    ]


SLICES = {"a.slice": [], "a-b.slice": ["a.slice"], "a-b-c.slice": ["a-b.slice", "a.slice"], "d.slice": []}
TREE = {**SLICES, **{f"{name}{n}.service": [name, *SLICES[name]] for name in SLICES for n in "12"}}


@given(st.dictionaries(st.sampled_from(sorted(TREE)), st.frozensets(st.integers(0, 7), min_size=1)))
def test_every_service_ends_up_on_its_own_wish_or_its_nearest_slices(wishes):
    units = {name: Unit(name, slices, name, frozenset(), frozenset(), False) for name, slices in TREE.items()}
    assigned = assign(units, wishes)
    for name in TREE.keys() - SLICES.keys():
        effective = every = frozenset(range(8))
        for level in reversed([name, *TREE[name]]):
            effective = assigned.get(level, effective) & effective or effective
        assert effective == (limit_of(name, wishes, TREE[name]) or every)
