"""cpuset and guest_affinity on a real systemd and kernel. Ceph, corosync, Slurm and QEMU are stand-ins that sleep."""

import json

import pytest

from support.cpu_guest import thorough
from support.examples import page_examples
from support.playbook import run_playbook
from support.surveys import blank_survey

SERVICES = {"corosync": "", "ceph-osd@": "", "plain": "", "trader": "CPUAffinity=6 7"}
UNITS = "corosync ceph-osd@0 plain trader"
PLACES = {"ceph": "shared", "corosync": "reserved", "slurm": "exclusive", "trader": "6-7"}
PLACED = {"corosync": "0-1", "ceph-osd@0": "2-3", "plain": "0-1", "trader": "6-7"}


@pytest.fixture
def services(guest, modules):
    for name, setting in SERVICES.items():
        unit = f"[Service]\nExecStart=/bin/sleep infinity\n{setting}\n[Install]\nWantedBy=multi-user.target\n"
        guest.write(f"/etc/systemd/system/{name}.service", unit)
    guest.run(f"systemctl -q enable --now {UNITS}")
    guest.run("systemd-run -q --scope --unit=slurmstepd sh -c 'sleep infinity >/dev/null 2>&1 &'")
    yield
    modules.run("cpuset", state="absent")
    guest.run(f"systemctl stop slurmstepd.scope; systemctl -q disable --now {UNITS}")
    guest.run("cd /etc/systemd/system && rm " + " ".join(f"{name}.service" for name in SERVICES))


def process_cpus(guest):
    pids = guest.run(f"systemctl show -P MainPID {UNITS}").split()
    lines = guest.run("grep -h Cpus_allowed_list " + " ".join(f"/proc/{pid}/status" for pid in pids))
    return dict(zip(UNITS.split(), lines.split()[1::2]))


def interrupt_cpus(guest):
    return set(guest.run("find /proc/irq -path '*/virtio*put.0' -printf '%h/smp_affinity_list\\n' | xargs cat").split())


def test_heavy_units_are_refused_until_placed_and_removal_gives_everything_back(guest, modules, services):
    before = process_cpus(guest)
    refusal = modules.refusal("cpuset")
    assert set(refusal["unplaced"]) == {"ceph-osd@0.service", "corosync.service", "slurmstepd.scope", "trader.service"}
    assert refusal["units"]["plain.service"] == "0-1"
    assert process_cpus(guest) == before

    modules.run("cpuset", units=PLACES)

    assert process_cpus(guest) == PLACED
    assert guest.run("cat /sys/fs/cgroup/system.slice/slurmstepd.scope/cpuset.cpus.effective") == "4-7"
    assert interrupt_cpus(guest) == {"0-1"}
    assert not modules.run("cpuset", units=PLACES)["changed"]
    assert modules.run("cpu_drift_info") == []

    guest.run("systemd-run -q --slice=rogue --unit=rogue sleep infinity; echo 5 >/proc/irq/1/smp_affinity_list")
    process, interrupt = modules.run("cpu_drift_info")
    guest.run("systemctl stop rogue")
    assert "in /rogue.slice/rogue.service may run on CPUs 0-7" in process
    assert interrupt == "Interrupt 1 (i8042) may run on CPUs 5, outside 0-1."

    modules.run("cpuset", state="absent")

    assert process_cpus(guest) == before == {"corosync": "0-7", "ceph-osd@0": "0-7", "plain": "0-7", "trader": "6-7"}
    assert interrupt_cpus(guest) == {"0-7"}
    assert guest.run("find /etc /run/systemd -name '*evenkeel-cpus*' -o -name 50-AllowedCPUs.conf") == ""


@thorough
def test_the_partition_survives_a_reboot_and_irqbalance(guest, modules, services):
    modules.run("cpuset", units=PLACES)
    guest.reboot()
    guest.run("systemd-run -q --scope --unit=slurmstepd sh -c 'sleep infinity >/dev/null 2>&1 &'")
    assert process_cpus(guest) == PLACED
    assert interrupt_cpus(guest) == {"0-1"}
    assert modules.run("cpu_drift_info") == []

    guest.run("systemctl start irqbalance; sleep 15")
    try:
        assert "IRQBALANCE_BANNED_CPULIST=2-7" in guest.run("xargs -0 </proc/$(pidof irqbalance)/environ")
        assert interrupt_cpus(guest) <= {"0", "1", "0-1"}
    finally:
        guest.run("systemctl stop irqbalance")


def test_the_guide_s_commands_with_every_other_variable_blank(guest, tmp_path):
    inventory = json.loads(guest.inventory.read_text())
    inventory["all"]["vars"] = blank_survey("partition_cpus", "cpuset", "kubelet_cpu")
    (tmp_path / "hosts").write_text(json.dumps(inventory))
    seen = []
    for command in page_examples("docs/cpu.md", "sh")[0].splitlines():
        run = run_playbook(*command.split()[1:], cwd=tmp_path, timeout=1800)
        assert run.status == 0, run.output
        seen.append(
            (guest.run("cat /sys/fs/cgroup/init.scope/cpuset.cpus.effective || echo 0-7"), "No drift" in run.output)
        )
    assert seen == [("0-7", False), ("0-1", False), ("0-1", True), ("0-7", False)]


def test_a_running_vms_threads_are_moved(guest, modules, tmp_path):
    guest.write("/etc/pve/qemu-server/100.conf", "cores: 3\n")
    guest.write("/usr/sbin/qm", '#!/bin/sh\necho "affinity: $4" >>/etc/pve/qemu-server/$2.conf\n', mode="755")
    threads = "import threading, time; threading.Thread(target=time.sleep, args=[9999]).start()"
    guest.run(f"systemd-run -q --slice=qemu --unit=vm python3 -c '{threads}' -id 100")
    pid = guest.run("mkdir -p /run/qemu-server; systemctl show -P MainPID vm | tee /run/qemu-server/100.pid")
    try:
        play = tmp_path / "play.yml"
        play.write_text("- {hosts: all, gather_facts: false, roles: [evenkeel.cluster.guest_affinity]}")
        run = run_playbook(
            play, "-i", guest.inventory, cwd=tmp_path, variables=blank_survey("guest_affinity"), timeout=1800
        )
        assert run.status == 0, run.output
        assert "affinity: 4-7" in guest.run("cat /etc/pve/qemu-server/100.conf")
        assert set(guest.run(f"grep -h Cpus_allowed_list /proc/{pid}/task/*/status").split()[1::2]) == {"4-7"}
    finally:
        guest.run("systemctl stop vm; rm -r /etc/pve /usr/sbin/qm /etc/evenkeel/guest-affinity.json")
