"""Memory errors, GPUs and what the kernel has logged."""

from __future__ import annotations

import os
import time

from .. import values
from .kind import Failed, Warned, expect, kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..host import Host
    from .lines import Regexes

EDAC = "/sys/devices/system/edac/mc"
PCI = "/sys/bus/pci/devices"
GPU_VENDORS = {"nvidia": "0x10de", "amd": "0x1002", "intel": "0x8086"}
# Display controllers, and processing accelerators such as AMD's Instinct.
_GPU_CLASSES = ("0x03", "0x12")


@kind(max_uncorrected=values.whole(), max_corrected=values.whole(), max_corrected_per_day=values.number)
def memory_errors(
    host: Host, max_uncorrected: int = 0, max_corrected: int | None = None, max_corrected_per_day: float | None = None
) -> str:
    controllers = memory_controllers(host)
    if not controllers:
        raise Warned("no EDAC driver is loaded, so memory errors cannot be seen")
    uncorrected = sum(int(host.read(f"{folder}/ue_count")) for folder in controllers)
    corrected, daily = 0, 0.0
    for folder in controllers:
        count = int(host.read(f"{folder}/ce_count"))
        corrected += count
        daily += count / max(1, int(host.read(f"{folder}/seconds_since_reset")) / 86400)
    seen = f"{uncorrected} uncorrected, {corrected} corrected"
    expect(uncorrected <= max_uncorrected, f"{seen}; the limit is {max_uncorrected} uncorrected")
    expect(max_corrected is None or corrected <= max_corrected, f"{seen}; the limit is {max_corrected} corrected")
    if max_corrected_per_day is not None:
        expect(daily <= max_corrected_per_day, f"{seen} ({daily:.1f} a day); the limit is {max_corrected_per_day:g}")
    return seen


def memory_controllers(host: Host) -> list[str]:
    return [f"{EDAC}/{name}" for name in host.entries(EDAC) if name.startswith("mc")]


@kind(required=("count",), named_by=("vendor",), count=values.whole(), vendor=values.choice(*GPU_VENDORS))
def gpus(host: Host, count: int, vendor: str = "nvidia") -> str:
    found = gpu_faults(host, vendor)
    working = sum(not fault for fault in found.values())
    faults = "".join(f"; {address} {fault}" for address, fault in found.items() if fault)
    expect(working == count, f"{working} working, not {count}{faults}")
    return f"{working} working"


def gpu_faults(host: Host, vendor: str) -> dict[str, str]:
    """Each of the vendor's GPUs by PCI address, with what is wrong with it, if anything."""
    faults = {}
    for address in host.entries(PCI):
        folder = f"{PCI}/{address}"
        if host.read_or(f"{folder}/vendor") != GPU_VENDORS[vendor] or host.exists(f"{folder}/physfn"):
            continue
        if host.read(f"{folder}/class").startswith(_GPU_CLASSES):
            with open(f"{host.root}{folder}/config", "rb", buffering=0) as config:
                gone = config.read(2) == b"\xff\xff"
            driven = host.exists(f"{folder}/driver")
            faults[address] = "has fallen off the bus" if gone else "" if driven else "has no driver"
    return faults


@kind(required=("reject",), reject=values.each(values.regex), ignore=values.each(values.regex), within=values.duration)
def kernel_log(host: Host, reject: Regexes, ignore: Regexes = (), within: float | None = None) -> str:
    messages = list(_kernel_messages(host, 0 if within is None else time.monotonic() - within))
    for unwanted in reject:
        for message in filter(unwanted.search, messages):
            if not any(harmless.search(message) for harmless in ignore):
                raise Failed(message)
    return f"no match in {len(messages)} messages"


def _kernel_messages(host: Host, since: float) -> Iterator[str]:
    descriptor = os.open(host.root + "/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    records = []
    try:
        while True:
            try:
                record = os.read(descriptor, 8192)
            except BrokenPipeError:
                continue  # Overwritten while we read.
            except BlockingIOError:
                break
            if not record:
                break
            records.append(record)
    finally:
        os.close(descriptor)
    for line in b"".join(records).decode(errors="replace").split("\n"):
        if line[:1].isdigit():
            header, _, message = line.partition(";")
            priority, _, microseconds = header.split(",")[:3]
            # Programs can write to this log too, but never as facility 0.
            if int(priority) < 8 and int(microseconds) >= since * 1e6:
                yield message
