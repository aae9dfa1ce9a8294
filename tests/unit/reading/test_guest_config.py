import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.cluster import Disk, Guest, Storage
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.guest_config import apply_config, properties
from support.rows import GIB

STORAGES = {
    "ceph": Storage("rbd", shared=True),
    "local": Storage("dir"),
    "thin": Storage("lvmthin"),
    "thick": Storage("lvm"),
    "tank": Storage("zfspool"),
    "odd": Storage("vendor"),
}


def configured(config, type="qemu", **more):
    guest = Guest(100, "g", "A", type, memory=8 * GIB, memory_used=GIB, memory_least=GIB, **more)
    apply_config(guest, config, STORAGES)
    return guest


@pytest.mark.parametrize(
    ("type", "config", "reason", "live_only"),
    [
        ("qemu", {"hostpci0": "0000:01:00.0,pcie=1"}, "PCI passthrough (hostpci0)", False),
        ("qemu", {"usb1": "host=1234:5678"}, "USB passthrough (usb1)", False),
        ("qemu", {"usb1": "mapping=key"}, "mapped USB device (usb1)", True),
        ("qemu", {"serial0": "/dev/ttyS0"}, "host device (serial0)", False),
        ("qemu", {"parallel0": "/dev/parport0"}, "host device (parallel0)", False),
        ("qemu", {"ivshmem": "size=32"}, "host device (ivshmem)", False),
        ("qemu", {"ide2": "local:iso/debian.iso,media=cdrom"}, "local ISO (ide2)", False),
        ("qemu", {"ide2": "cdrom,media=cdrom"}, "physical CD drive (ide2)", False),
        ("qemu", {"scsi1": "/dev/disk/by-id/ata-1,size=1T"}, "host disk (scsi1)", False),
        ("qemu", {"virtiofs0": "media,cache=auto"}, "shared folder (virtiofs0)", True),
        ("qemu", {"amd-sev": "type=std"}, "encrypted memory (amd-sev)", True),
        ("qemu", {"vga": "std,clipboard=vnc", "machine": "pc-q35-9.2+pve1"}, "VNC clipboard", True),
        ("qemu", {"scsi0": "tank:base-9-disk-0/vm-100-disk-0"}, "linked clone on local storage (scsi0)", False),
        ("qemu", {"sata0": "local:9/base-9-disk-0.raw/100/vm-1.qcow2"}, "linked clone on local storage (sata0)", False),
        ("qemu", {"scsi0": "thin:vm-100-disk-0", "parent": "s"}, "snapshots of a local disk", False),
        ("qemu", {"scsi0": "local:100/vm-100-disk-0.qcow2", "parent": "s"}, "snapshots of a local disk", True),
        ("qemu", {"scsi0": "odd:vm-100-disk-0"}, "disks on vendor storage cannot be copied", False),
        ("qemu", {"scsi0": "gone:vm-100-disk-0"}, "storage gone is missing (scsi0)", False),
        ("qemu", {"scsi0": "thin:vm-100-disk-0,size=big"}, "its setting scsi0 cannot be read", False),
        ("qemu", {"scsi1": "thin:vm-9999-disk-0"}, "local disk of another guest (scsi1)", False),
        ("qemu", {"scsi0": "thick:vm-100-disk-0.qcow2", "parent": "s"}, "snapshots of a local disk", False),
        ("qemu", {"tpmstate0": "thin:vm-100-disk-1", "parent": "s"}, "snapshots of a local disk", False),
        ("qemu", {"hookscript": "gone:snippets/a.sh"}, "storage gone is missing (hookscript)", False),
        ("lxc", {"mp0": "/mnt/data,mp=/data"}, "bind mount (mp0)", False),
        ("lxc", {"dev0": "/dev/dri/card0,gid=44"}, "host device (dev0)", False),
        ("lxc", {"lxc": [["lxc.mount.entry", "/dev/dri dev/dri none bind"]]}, "bind mount (lxc.mount.entry)", False),
    ],
)
def test_what_ties_a_guest(type, config, reason, live_only):
    assert [(each.reason, each.live_only) for each in configured(config, type).obstacles] == [(reason, live_only)]


@pytest.mark.parametrize(
    ("type", "config"),
    [
        ("qemu", {"usb0": "spice", "usb1": "host=spice,usb3=1", "serial0": "socket", "ide2": "none,media=cdrom"}),
        ("qemu", {"scsi1": "/dev/mapper/san,shared=1", "scsihw": "virtio-scsi-pci", "protection": 1}),
        ("qemu", {"scsi0": "ceph:base-9-disk-0/vm-100-disk-0,size=1G", "parent": "s"}),
        ("qemu", {"scsi1": "ceph:vm-9999-disk-0", "ide2": "thin:vm-100-cloudinit,media=cdrom", "parent": "s"}),
        ("qemu", {"vga": "std,clipboard=vnc", "machine": "pc-q35-10.1"}),
        ("lxc", {"mp0": "/mnt/nfs,mp=/data,shared=1", "dev0": "path=/dev/net/tun"}),
        ("lxc", {"rootfs": "tank:subvol-100-disk-0,size=8G", "parent": "s"}),
        ("lxc", {"lxc": [["lxc.mount.entry", "/dev/net/tun dev/net/tun none bind,create=file"]]}),
    ],
)
def test_what_does_not(type, config):
    assert configured(config, type).obstacles == []


def test_snapshots_of_a_replicated_disk_are_no_obstacle():
    assert configured({"scsi0": "tank:vm-100-disk-0", "parent": "s"}, replicas=["B"]).obstacles == []


def test_snapshots_of_a_disk_that_replication_passes_over_are():
    assert configured({"scsi0": "tank:vm-100-disk-0,replicate=0", "parent": "s"}, replicas=["B"]).obstacles


@pytest.mark.parametrize(
    ("config", "needs"),
    [
        ({"sockets": 2, "cores": 8, "numa": 1}, (0, 0, [])),
        ({"sockets": "2", "cores": 8, "vcpus": 2}, (16, 0, [])),
        ({"sockets": 2, "hugepages": "2", "numa": 1}, (0, 2, [])),
        ({"sockets": 2, "hugepages": 1024, "numa0": "cpus=0-3,hostnodes=0,policy=bind"}, (0, 0, ["pdpe1gb"])),
        ({"numa0": "cpus=0-7,hostnodes=0;2-3,policy=bind"}, (0, 4, [])),
        ({"cpu": "kvm64,flags=+md-clear;-pcid;+aes"}, (0, 0, ["md_clear", "aes"])),
    ],
)
def test_what_a_vm_needs_of_a_processor(config, needs):
    guest = configured(config)
    assert (guest.cpu_slots, guest.numa_nodes, guest.cpu_flags) == needs


def test_disks_networks_and_cpu():
    guest = configured(
        {
            "efidisk0": "thin:vm-100-disk-1,size=528K",
            "ide0": "thin:vm-100-cloudinit,media=cdrom",
            "ide2": "ceph:iso/a.iso,media=cdrom,size=1G",
            "scsi0": "file=ceph:vm-100-disk-0,size=1.5G",
            "tpmstate0": "thin:vm-100-disk-2,size=4M",
            "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0,tag=5",
            "net1": "e1000=BC:24:11:00:00:02,bridge=vmbr0",
            "cpu": "host,flags=+aes",
            "affinity": "0-2,8",
        }
    )
    assert guest.disks == [
        Disk("thin", 528 * 1024, shared=False),
        Disk("thin", image=False),
        Disk("ceph", image=False),
        Disk("ceph", 3 * GIB // 2),
        Disk("thin", image=False),
    ]
    assert (guest.bridges, guest.cpu_type, guest.affinity) == (["vmbr0", "vmbr0"], "host", [0, 1, 2, 8])
    assert configured({}).cpu_type == "kvm64"


@pytest.mark.parametrize("config", [{"hugepages": "1024"}, {"hostpci0": "mapping=gpu"}])
def test_pinned_memory_counts_in_full(config):
    assert configured(config).memory_used == 8 * GIB


words = st.text("abc:/-_.;0", min_size=1, max_size=6)


@given(words, st.dictionaries(words, words | st.just("a=b")))
def test_property_strings_survive(first, options):
    text = ",".join([first, *(f"{key}={value}" for key, value in options.items())])
    assert properties(text, "volume") == {"volume": first, **options}


pieces = st.sampled_from(["thin:", "ceph:", "/dev/", "base-1-x/", ",", "=", "size=", "mapping=", "8G", "media=cdrom"])
keys = st.sampled_from(["scsi0", "unused1", "mp0", "net0", "hostpci0", "usb0", "virtiofs0", "vga", "affinity", "cpu"])


@given(st.dictionaries(keys, st.lists(pieces | st.text(max_size=3)).map("".join) | st.integers()))
def test_any_configuration_gives_only_disks_on_known_storage(config):
    for disk in configured(config).disks:
        assert disk.size >= 0
        assert not disk.image or disk.shared == STORAGES[disk.storage].shared
