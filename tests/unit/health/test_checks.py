import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.host import GUESTS_RECORD
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.baseline import derive_baseline
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks import services
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.catalog import Check
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.host import Host
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.worker import observe
from support.health import write_tree

CPU, IB, PCI = "/sys/devices/system/cpu", "/sys/class/infiniband", "/sys/bus/pci/devices"


def process(pid, comm, command_line, uid=0, state="S"):
    status = f"Name:\t{comm}\nState:\t{state} (x)\nUid:\t7\t{uid}\t7\t7\n"
    return {f"/proc/{pid}/comm": comm, f"/proc/{pid}/cmdline": command_line, f"/proc/{pid}/status": status}


def folder(path, **files):
    return {f"{path}/{name}": content for name, content in files.items()}


NODE = {
    "/etc/fstab": "# comment\nUUID=1 / ext4 defaults 0 1\nnas:/x /usr/ nfs4 ro 0 0\n/dev/sr0 /etc auto noauto 0 0",
    "/proc/self/mounts": "/dev/a / ext4 rw,relatime 0 0\n/dev/b /usr xfs rw 0 0\nnas:/my\\040x /usr nfs4 ro,hard 0 0\n"
    "/dev/sr0 /etc iso9660 ro 0 0\nsystemd-1 /var autofs rw 0 0",
    "/proc/meminfo": "MemTotal: 8388608 kB\nMemAvailable: 1048576 kB\nSwapTotal: 2097152 kB\nSwapFree: 524288 kB\nX: 0",
    "/proc/loadavg": "7.50 3.00 1.00 2/300 99",
    "/proc/pressure/io": "some avg10=50.00 avg60=20.00 avg300=5 total=1\nfull avg10=9.00 avg60=2.00 avg300=0 total=1",
    f"{CPU}/online": "0-6",
    **{f"{CPU}/cpu{n}/topology/core_siblings_list": "0-3" if n < 4 else "4-6" for n in range(7)},
    **{f"{CPU}/cpu{n}/topology/thread_siblings_list": f"{n & 6}-{min(n | 1, 6)}" for n in range(7)},
    **process(10, "sshd", b"sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups\0\0"),
    **process(11, "nvidia-persiste", b"/usr/bin/nvidia-persistenced\0--user\0x\0", uid=120),
    **process(12, "crond", b"", state="Z"),
    **process(13, "python3", b"python3\0/opt/a.py\0"),
    **process(14, "python3", b"python3\0/opt/b.py\0"),
    **folder("/sys/class/net/eth0", operstate="up", speed=1000, mtu=1500, device=""),
    **folder("/sys/class/net/eth1", operstate="down", speed=-1, device=""),
    **folder("/sys/class/net/lo", operstate="unknown", carrier=1),
    **folder(f"{IB}/mlx5_0/ports/1", state="4: ACTIVE", phys_state="5: LinkUp", rate="100 Gb/sec (4X EDR)"),
    **folder(f"{IB}/mlx5_0/ports/2", state="1: DOWN", phys_state="2: Polling", rate="2.5 Gb/sec (1X SDR)"),
    **folder("/sys/devices/system/edac/mc/mc0", ue_count=0, ce_count=40, seconds_since_reset=4 * 86400),
    **folder("/sys/devices/system/edac/mc/mc1", ue_count=0, ce_count=2, seconds_since_reset=60),
    **folder(f"{PCI}/01", vendor="0x10de", driver="", config=b"\xde\x10", **{"class": "0x030200"}),
    **folder(f"{PCI}/02", vendor="0x10de", driver="", config=b"\xff\xff", **{"class": "0x030200"}),
    **folder(f"{PCI}/03", vendor="0x10de", config=b"\xde\x10", **{"class": "0x030000"}),
    **folder(f"{PCI}/04", vendor="0x10de", driver="", config=b"\xde\x10", **{"class": "0x040300"}),
    **folder(f"{PCI}/05", vendor="0x1002", driver="", config=b"\x02\x10", **{"class": "0x120000"}),
    "/proc/spl/kstat/zfs/arcstats": "",
    "/proc/spl/kstat/zfs/rpool/state": "ONLINE",
    "/proc/spl/kstat/zfs/tank/state": "DEGRADED",
    "/dev/kmsg": "4,1,1,-;NVRM: Xid (PCI:0): 79, gone\n SUBSYSTEM=pci\n12,2,2,-;I/O error, says a program",
}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    root = tmp_path_factory.mktemp("node")
    write_tree(root, NODE)
    return str(root)


def look(kind, root="", **options):
    check = Check({"type": kind, **options}, "check")
    return ": ".join(observe(check, Host(root, (options.get("unit"),))))


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("mount", {"path": "/", "fstype": "ext?", "options": "rw, !noexec"}, "pass: ext4 from /dev/a"),
        ("mount", {"path": "/usr/", "source": "*:/my x", "options": ["/(^|,)hard/"]}, "pass: nfs4 from nas:/my x"),
        ("mount", {"path": "/usr", "options": "rw"}, "fail: expected rw in ro,hard"),
        ("mount", {"path": "/usr", "fstype": "xfs"}, "fail: type is nfs4, not xfs"),
        ("mount", {"path": "/", "source": "!/dev/a"}, "fail: source is /dev/a"),
        ("mount", {"path": "/var"}, "fail: not mounted"),
        ("mount", {"path": "/dev"}, "fail: not mounted"),
        ("memory", {"min_total": "8GiB", "max_total": "8 GB", "min_available": "12.5%"}, "pass: 1.0 GiB of 8.0 GiB"),
        ("memory", {"min_total": "9G"}, "fail: the total is 8.0 GiB, below 9.0 GiB"),
        ("memory", {"min_available": "1.5GiB"}, "fail: 1.0 GiB of 8.0 GiB available; the minimum is 1.5GiB"),
        ("memory", {"min_available": "1.5GiB", "with_swap": "yes"}, "pass: 1.5 GiB of 10.0 GiB"),
        ("swap", {"max_total": 0}, "fail: the total is 2.0 GiB, above 0 KiB"),
        ("swap", {"max_used": "75%"}, "fail: 75.0% used"),
        ("swap", {"max_used": "76%", "min_free": "512MiB"}, "pass: 75.0% used, 512 MiB free"),
        ("cpus", {"sockets": 2, "cores": "4", "threads": 7}, "pass: sockets 2, cores 4, threads 7"),
        ("cpus", {"threads": 8}, "fail: 7 threads online, not 8"),
        ("load", {"max_1m": 2, "per": "core"}, "pass: 7.50 3.00 1.00"),
        ("load", {"max_1m": 1, "per": "Thread"}, "fail: the 1-minute load is 7.50; the limit is 7"),
        ("load", {"max_5m": 4, "max_15m": "0.5"}, "fail: the 15-minute load is 1.00"),
        ("pressure", {"resource": "io", "max": "25%"}, "pass: stalled for 20% of the last 60 s"),
        ("pressure", {"resource": "io", "max": 5, "stalled": "full", "window": 10}, "fail: stalled for 9%"),
        ("pressure", {"resource": "cpu", "max": 5}, "fail: the kernel does not report"),
        ("process", {"program": "sshd", "user": "root"}, "pass: running as root, pid 10"),
        ("process", {"program": "sshd:"}, "pass: running, pid 10"),
        ("process", {"program": "nvidia-persistenced", "user": 120}, "pass: running as 120, pid 11"),
        ("process", {"program": "/usr/bin/nvidia*", "user": 0}, "fail: not running as 0"),
        ("process", {"program": "sshd", "user": "no-such-user"}, "fail: there is no user no-such-user"),
        ("process", {"program": "crond"}, "fail: not running"),
        ("process", {"program": "crond", "max": 0}, "pass: 0 running"),
        ("process", {"program": "python3", "max": 1}, "fail: more than 1 running"),
        ("process", {"program": "python3", "min": 3}, "fail: 2 running, fewer than 3"),
        ("process", {"command_line": r"python3 \S+/b\.py$"}, "pass: running, pid 14"),
        ("link", {"interface": "eth0", "min_speed": 1000, "mtu": 1500}, "pass: up, 1000 Mb/s"),
        ("link", {"interface": "eth0", "min_speed": 10000}, "fail: 1000 Mb/s, below 10000"),
        ("link", {"interface": "eth0", "mtu": 9000}, "fail: MTU is 1500, not 9000"),
        ("link", {"interface": "eth1"}, "fail: down"),
        ("link", {"interface": "eth1", "state": "present"}, "pass: down"),
        ("link", {"interface": "eth2", "state": "present"}, "fail: no such interface"),
        ("link", {"interface": "lo"}, "pass: up"),
        ("infiniband", {"min_rate": 100}, "pass: mlx5_0:1 is ACTIVE at 100 Gb/s"),
        ("infiniband", {"device": "mlx5_0:1", "min_rate": 200}, "fail: mlx5_0:1 is ACTIVE at 100 Gb/s; expected"),
        ("infiniband", {"device": "mlx5_0:2"}, "fail: mlx5_0:2 is Polling at 2.5 Gb/s"),
        ("infiniband", {"device": "mlx5_1"}, "fail: no such port"),
        ("memory_errors", {"max_corrected_per_day": 12}, "pass: 0 uncorrected, 42 corrected"),
        ("memory_errors", {"max_corrected_per_day": 11}, "fail: 0 uncorrected, 42 corrected (12.0 a day)"),
        ("memory_errors", {"max_corrected": 41}, "fail: "),
        ("gpus", {"count": 3}, "fail: 1 working, not 3; 02 has fallen off the bus; 03 has no driver"),
        ("gpus", {"count": 1, "vendor": "AMD"}, "pass: 1 working"),
        ("zfs", {"pool": "rpool"}, "pass: rpool is ONLINE"),
        ("zfs", {}, "fail: tank is DEGRADED"),
        ("zfs", {"degraded": "warn"}, "warn: tank is DEGRADED"),
        ("zfs", {"pool": "gone"}, "fail: the pool is not imported"),
        ("kernel_log", {"reject": "Xid"}, "fail: NVRM: Xid (PCI:0): 79, gone"),
        ("kernel_log", {"reject": "Xid", "ignore": ": 79,"}, "pass: no match in 1 messages"),
        ("kernel_log", {"reject": "Xid", "within": "1s"}, "pass: "),
        ("kernel_log", {"reject": ["I/O error", "SUBSYSTEM"]}, "pass: "),
    ],
)
def test_on_a_described_node(node, kind, options, expected):
    assert look(kind, node, **options).startswith(expected)


def test_memory_errors_that_are_uncorrected_or_cannot_be_seen(tmp_path):
    assert look("memory_errors", str(tmp_path)).startswith("warn: no EDAC driver")
    write_tree(tmp_path, folder("/sys/devices/system/edac/mc/mc0", ue_count=1, ce_count=0, seconds_since_reset=9))
    assert look("memory_errors", str(tmp_path)).startswith("fail: 1 uncorrected")


def test_cpu_partition_drift(tmp_path):
    assert look("cpu_partition", str(tmp_path)) == "fail: No CPU partition has been applied to this host."
    vm = {
        GUESTS_RECORD: '{"version": 1, "guests": {"101": {"cpus": "2-3"}}}',
        "/run/qemu-server/101.pid": 50,
        "/proc/50/cmdline": b"kvm\0-id\x00101\0",
    }
    for cpus, expected in [
        ("2-3", "pass: as it was applied"),
        ("0-3", "fail: VM 101 may run on CPUs 0-3, outside 2-3."),
    ]:
        write_tree(tmp_path, {**vm, "/proc/50/task/50/status": f"Cpus_allowed_list:\t{cpus}"})
        assert look("cpu_partition", str(tmp_path)) == expected


def test_a_baseline_passes_on_its_node_and_notices_each_loss(node, tmp_path):
    baseline = derive_baseline(Host(node))
    names = [Check(check, "check").name for check in baseline]
    assert names == [
        *("cpus", "memory", "swap", "mount /", "space /", "inodes /", "mount /usr", "zfs rpool", "zfs tank"),
        *("link eth0", "infiniband mlx5_0:1", "gpus nvidia", "gpus amd", "memory_errors"),
    ]

    def failing(root):
        checks = [Check(check, "check") for check in baseline if check["type"] not in ("space", "inodes")]
        return [check.name for check in checks if observe(check, Host(root))[0] == "fail"]

    assert failing(node) == []
    losses = {
        f"{CPU}/online": "0-5",
        "/proc/meminfo": NODE["/proc/meminfo"].replace("8388608", "8126464"),
        "/sys/class/net/eth0/speed": 100,
        f"{PCI}/01/config": b"\xff\xff",
    }
    write_tree(tmp_path, NODE | losses)
    assert failing(str(tmp_path)) == ["cpus", "memory", "link eth0", "gpus nvidia"]


@pytest.mark.parametrize(
    ("kind", "limit", "expected"),
    [
        ("space", {"max_used": "90%"}, "fail: 90.0% used, 100 MiB free; the limit is 90% used"),
        ("space", {"max_used": "91%", "min_free": "10%"}, "pass: "),
        ("space", {"min_free": "101MiB"}, "fail: "),
        ("space", {"min_total": "2GiB"}, "fail: the total is 1.0 GiB"),
        ("inodes", {"min_free": 251}, "fail: 75.0% used, 250 free"),
        ("inodes", {"max_used": "80%"}, "pass: "),
    ],
)
def test_shares_leave_out_the_blocks_kept_for_root(monkeypatch, kind, limit, expected):
    monkeypatch.setattr(
        os, "statvfs", lambda _: os.statvfs_result((2**20, 2**20, 1050, 150, 100, 1000, 250, 250, 0, 0))
    )
    assert look(kind, path="/", **limit).startswith(expected)


def test_space_on_a_missing_mount_fails_and_creates_nothing(tmp_path):
    assert look("space", path=str(tmp_path / "data"), min_free="1%") == "fail: not mounted"
    assert look("space", path=str(tmp_path / "data"), min_free="1%", mounted=False).startswith("fail: ")
    assert look("space", path=str(tmp_path), min_free="1KiB") == "fail: not mounted"
    assert look("space", path=str(tmp_path), min_free="1KiB", mounted=False).startswith("pass: ")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"state": "file", "mode": "0640", "access": "read,write", "empty": False, "max_age": "2h"}, "pass: "),
        ({"owner": os.geteuid(), "group": os.getegid(), "min_age": "30m"}, "pass: "),
        ({"match": ["^one$", "two$"], "reject": r"one\stwo"}, "pass: "),
        ({"state": "directory"}, "fail: found a file, expected directory"),
        ({"state": "absent"}, "fail: found a file"),
        ({"access": "execute"}, "fail: no execute access"),
        ({"mode": "644"}, "fail: mode is 0640, not 0644"),
        ({"mode_includes": "1000"}, "fail: mode 0640 does not include 1000"),
        ({"owner": 54321}, "fail: owner is"),
        ({"group": "no-such-group"}, "fail: there is no group"),
        ({"empty": True}, "fail: not empty"),
        ({"max_age": "30m"}, "fail: its age is"),
        ({"match": "three"}, "fail: the file has no line that matches three"),
        ({"reject": "tw"}, "fail: the file has the line: \ufffd two"),
        ({"path": "/dev/null", "state": "character", "major": 1, "minor": 3}, "pass: "),
        ({"path": "/dev/null", "minor": 5}, "fail: minor number is 3"),
        ({"path": "/dev/zero", "match": "x"}, "fail: found a character"),
        ({"path": "/dev/null/x"}, "fail: missing"),
        ({"path": "/dev/null/x", "state": "absent"}, "pass: absent"),
    ],
)
def test_files(tmp_path, options, expected):
    path = tmp_path / "file"
    path.write_bytes(b"one\r\n\xff two")
    path.chmod(0o640)
    os.utime(path, (0, time.time() - 3600))
    assert look("file", **{"path": str(path), **options}).startswith(expected)


def test_a_real_process_with_the_title_of_sshd(tmp_path):
    title = f"sshd: /usr/sbin/sshd -D [listener] {tmp_path}"
    with subprocess.Popen(
        [title], executable=shutil.which("cat"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as sshd:
        sshd.stdin.write(b"started\n")
        sshd.stdin.flush()
        sshd.stdout.readline()
        assert look("process", program="sshd", command_line=str(tmp_path)) == f"pass: running, pid {sshd.pid}"
    assert look("process", program="sshd", command_line=str(tmp_path)) == "fail: not running"


@pytest.mark.parametrize(("protocol", "kind"), [("tcp", socket.SOCK_STREAM), ("udp", socket.SOCK_DGRAM)])
def test_real_sockets(protocol, kind):
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.77", 0))
        where = {"port": server.getsockname()[1], "protocol": protocol}
        if protocol == "tcp":
            assert look("socket", **where, address="127.0.0.77").startswith("fail: nothing listens")
            server.listen()
        assert look("socket", **where).startswith("pass: ")
        assert look("socket", **where, address="127.0.0.77").startswith("pass: ")
        assert look("socket", **where, address="127.0.0.78").startswith("fail: ")


@pytest.mark.parametrize(
    ("bound", "address", "status"),
    [("0" * 32, "192.0.2.1", "pass"), ("0" * 24 + "01000000", "::1", "pass"), ("0" * 24 + "01000000", "::2", "fail")],
)
@pytest.mark.skipif(sys.byteorder != "little", reason="the table is in the host's byte order")
def test_ipv6_listeners(tmp_path, bound, address, status):
    write_tree(tmp_path, {"/proc/net/tcp6": f"sl local remote st\n0: {bound}:0016 {'0' * 32}:0000 0A 0"})
    assert look("socket", str(tmp_path), port=22, address=address).startswith(status)


def test_the_clock(monkeypatch):
    assert 0 <= services.clock_error() <= 16.5
    for error, options, expected in [
        (0.05, {}, "pass: the clock is within 50 ms"),
        (0.05, {"max_error": "20ms"}, "fail: the clock is within 50 ms; the limit is 20 ms"),
        (16.0, {"max_error": "1h"}, "fail: the clock is not synchronised"),
    ]:
        monkeypatch.setattr(services, "clock_error", lambda error=error: error)
        assert look("time_sync", **options) == expected


@pytest.mark.parametrize(
    ("kind", "script", "options", "expected"),
    [
        ("command", "exit 0", {}, "pass: exit status 0"),
        ("command", "echo out; echo why >&2; exit 4", {}, "fail: exit status 4: why"),
        ("command", "exit 4", {"status": "0,4"}, "pass: exit status 4"),
        ("command", "kill -9 $$", {}, "fail: killed by signal 9"),
        ("command", 'echo "$A"', {"environment": {"A": "$(b) {{ c }}"}, "match": r"^\$\(b\) \{\{ c"}, "pass: "),
        ("command", "seq 200000", {"match": "^1$", "reject": "^199999$"}, "fail: the output has the line: 199999"),
        ("command", "read line", {"status": 1}, "pass: "),
        ("command", "sleep 1 & echo started", {"match": "started"}, "pass: "),
        ("nagios", "echo 'DISK OK | /=1;2'; echo more", {}, "pass: DISK OK"),
        ("nagios", "echo DISK WARNING; exit 1", {}, "warn: DISK WARNING"),
        ("nagios", "echo DISK CRITICAL; exit 2", {}, "fail: DISK CRITICAL"),
        ("nagios", "exit 3", {}, "fail: exit status 3"),
    ],
)
def test_programs(kind, script, options, expected):
    assert look(kind, command=["sh", "-c", script], **options).startswith(expected)


def test_a_program_is_found_on_its_own_path_or_fails(tmp_path):
    (tmp_path / "probe").symlink_to(shutil.which("sh"))
    assert look("command", command="probe -c 'exit 0'") == "fail: cannot run probe: No such file or directory"
    assert look("command", command="probe -c 'exit 0'", environment={"PATH": str(tmp_path)}).startswith("pass")


def test_nhc_gets_a_readable_file_and_its_marking_is_off(tmp_path):
    nhc = tmp_path / "nhc"
    nhc.write_text(f'#!/bin/sh\ntest -f "$2" && cat "$2" >{tmp_path}/lines\nshift 2\necho "ERROR: $*"\nexit 1\n')
    nhc.chmod(0o755)
    assert look("nhc", program=str(nhc), lines=["* || check_a 'é'", "n1 || check_b"]) == (
        "fail: exit status 1: ERROR: -t 5 MARK_OFFLINE=0 OFFLINE_NODE=true ONLINE_NODE=true DETACHED_MODE=0"
    )
    assert (tmp_path / "lines").read_text() == "* || check_a 'é'\nn1 || check_b\n"
