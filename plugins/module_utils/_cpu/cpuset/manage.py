"""cpuset: confine units, steer interrupts and set kernel arguments, as one change."""

from __future__ import annotations

import textwrap
from typing import Any

from ..._errors import EvenkeelError
from ..cgroups import require_cgroup_v2
from ..edits import Edits
from ..host import CPUSET_RECORD, Host, record_text
from ..kubelet.installation import find_service
from ..lists import Cpus, format_cpus
from ..partition import Partition, partition_from_options
from ..sysfs import read_topology
from ..systemd import has_systemd
from .boot import Boot, kernel_arguments
from .confinement import Confinement
from .steering import Steering


def manage_cpuset(host: Host, options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    old = host.record(CPUSET_RECORD)
    if options["state"] == "absent" and not old:
        return {"changed": False, "reboot_required": False, "units": {}, "preview": ["No partition of ours is here."]}
    if not has_systemd(host):
        raise EvenkeelError("This host does not run systemd, which cpuset needs.")
    require_cgroup_v2(host)
    change = _Change(host, options, old)
    result = change.result()
    if result["changed"] and not check_mode:
        change.apply()
    return {**result, "preview": change.preview()}


def _interrupt_cpus(partition: Partition | None, value: object) -> Cpus | None:
    if not partition or str(value).strip().lower() in ("unmanaged", "false", "no", "off"):
        return None
    return partition.resolve("reserved" if value is None or str(value).lower() == "true" else value, "interrupts")


class _Change:
    def __init__(self, host: Host, options: dict[str, Any], old: dict[str, Any]) -> None:
        self.host, self.old = host, old
        topology = read_topology(host)
        self.every = topology.online | topology.offline
        self.partition = partition_from_options(topology, options) if options["state"] == "present" else None
        self.edits = Edits(host)
        self.confinement = Confinement(host, self.edits, self.partition, options, old.get("units", {}))
        interrupts = _interrupt_cpus(self.partition, options["interrupts"])
        self.steering = Steering(host, self.edits, interrupts, self.every, old.get("interrupts", {}))
        arguments = []
        if self.partition and options.get("kernel_arguments"):
            has_kubelet = find_service(host) is not None
            arguments = kernel_arguments(options["kernel_arguments"], self.partition, interrupts, has_kubelet)
        self.boot = Boot(host, self.edits, old.get("kernel_arguments", []), arguments, old.get("unfinished", False))

    def _record(self) -> dict[str, Any]:
        if not self.partition:
            return {}
        parts = {"units": self.confinement.record(), "interrupts": self.steering.record}
        return {**self.partition.lists(), **parts, "kernel_arguments": self.boot.new}

    def _record_text(self) -> str | None:
        return record_text(self._record()) if self.partition else None

    def result(self) -> dict[str, Any]:
        due = self.edits or self.confinement.due or self.steering or self.boot.commands
        return {
            "changed": bool(due) or self._record_text() != self.host.read(CPUSET_RECORD),
            "diff": self.confinement.diff() + self.steering.diff() + self.boot.diff() + self.edits.diff(),
            "units": self.confinement.affected(),
            "kernel_arguments": self.boot.new,
            "reboot_required": self.boot.reboot_required,
        }

    def preview(self) -> list[str]:
        groups: dict[str, list[str]] = {}
        for name, cpus in self.confinement.affected().items():
            groups.setdefault(cpus, []).append(name)
        lines = []
        for cpus, names in groups.items():
            lines += textwrap.wrap(
                f"CPUs {cpus}: {' '.join(names)}", 100, subsequent_indent="  ", break_on_hyphens=False
            )
        if self.confinement.released:
            lines.append(f"Released: {' '.join(self.confinement.released)}")
        if self.confinement.unmatched:
            lines.append(f"No unit here matches: {' '.join(self.confinement.unmatched)}")
        if self.steering.cpus:
            lines.append(f"Interrupts: CPUs {format_cpus(self.steering.cpus)} ({len(self.steering.moves)} to move)")
        if immovable := self.steering.record.get("immovable"):
            lines.append(f"The kernel will not move {len(immovable)} interrupts, such as {immovable[0]}.")
        if self.boot.reboot_required:
            lines.append(f"A reboot is due, for the kernel arguments: {' '.join(self.boot.new) or 'none of ours'}")
        return lines + (self.partition.notes if self.partition else [])

    def apply(self) -> None:
        # Written first and covering old and new, so that a run which is cut short can be finished or removed.
        new = self._record()
        interim = {**self.old, **new, "units": {**self.old.get("units", {}), **new.get("units", {})}}
        interim.update(interrupts=new.get("interrupts") or self.old.get("interrupts", {}), unfinished=True)
        interim["kernel_arguments"] = list(dict.fromkeys(self.boot.old + self.boot.new))
        self.edits.put_first(CPUSET_RECORD, record_text(interim))
        try:
            self.edits.apply()
            self.confinement.apply(self.every)
            self.boot.apply()
        except EvenkeelError as error:
            self.edits.undo()
            self.confinement.undo(self.every)
            raise EvenkeelError(f"{error} The old settings are back.", rolled_back=True) from None
        self.steering.apply()
        self.host.write(CPUSET_RECORD, self._record_text())
        for path, (_, text) in self.edits.files.items():
            if text is None and path.startswith("/etc/systemd/system/") and path.endswith(".conf"):
                self.host.remove_if_empty(path.rpartition("/")[0])
