"""Kernel arguments, through GRUB, Proxmox's boot tool or grubby."""

from __future__ import annotations

from ..._errors import EvenkeelError
from ..edits import Edits, diff_entry
from ..host import Host
from ..lists import Cpus, format_cpus
from ..partition import Partition

ARGUMENTS = ("nohz_full", "rcu_nocbs", "irqaffinity", "managed_irq", "isolcpus")
GRUB_DROP_IN = "/etc/default/grub.d/90-evenkeel-cpus.cfg"
PROXMOX_COMMAND_LINE = "/etc/kernel/cmdline"


def kernel_arguments(names: list[str], partition: Partition, interrupts: Cpus | None, kubelet: bool) -> list[str]:
    wanted = {name.strip().lower() for name in names} - {""}
    if unknown := sorted(wanted.difference(ARGUMENTS)):
        raise EvenkeelError(f"kernel_arguments: unknown name {unknown[0]!r}. There are: {', '.join(ARGUMENTS)}.")
    if kubelet and "isolcpus" in wanted:
        raise EvenkeelError(
            "kernel_arguments: with isolcpus, a shared pod's processes pile onto one CPU. Leave it out."
        )
    # The kubelet may give a pod any CPU that is not reserved.
    quiet = format_cpus(partition.exclusive | partition.shared if kubelet else partition.exclusive)
    if not quiet and wanted - {"irqaffinity"}:
        raise EvenkeelError("kernel_arguments: there are no exclusive CPUs to keep quiet.")
    arguments = [f"{name}={quiet}" for name in ("nohz_full", "rcu_nocbs") if name in wanted]
    if "irqaffinity" in wanted:
        arguments.append(f"irqaffinity={format_cpus(interrupts or partition.reserved)}")
    if flags := [flag for name, flag in (("isolcpus", "domain"), ("managed_irq", "managed_irq")) if name in wanted]:
        arguments.append(f"isolcpus={','.join(flags)},{quiet}")
    return arguments


class Boot:
    def __init__(self, host: Host, edits: Edits, old: list[str], new: list[str], unfinished: bool) -> None:
        self.host, self.old, self.new = host, old, new
        booted = host.peek("/proc/cmdline").split()
        self.reboot_required = bool(set(new).difference(booted) or set(old).difference(new).intersection(booted))
        self.commands: list[list[str]] = []
        if old or new:
            self._refuse_rivals(booted)
            planned = len(edits.files)
            commands = self._plan(edits)
            self.commands = commands if old != new or unfinished or len(edits.files) > planned else []

    def _refuse_rivals(self, booted: list[str]) -> None:
        added = {_name(argument) for argument in self.new} - {_name(argument) for argument in self.old}
        if rivals := [argument for argument in booted if _name(argument) in added and argument not in self.new]:
            raise EvenkeelError(f"kernel_arguments: the host was booted with {rivals[0]}. Remove that, and reboot.")

    def _plan(self, edits: Edits) -> list[list[str]]:
        host, text = self.host, " ".join(self.new)
        commands = []
        if host.has_program("update-grub"):
            edits.put(GRUB_DROP_IN, f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {text}"\n' if text else None)
            commands.append(["update-grub"])
        if host.has_program("proxmox-boot-tool") and host.exists("/etc/kernel/proxmox-boot-uuids"):
            if (current := host.read(PROXMOX_COMMAND_LINE)) is not None:
                kept = [word for word in current.partition("\n")[0].split() if word not in self.old + self.new]
                edits.put(PROXMOX_COMMAND_LINE, " ".join(kept + self.new) + "\n" + current.partition("\n")[2])
            commands.append(["proxmox-boot-tool", "refresh"])
        if not commands and host.has_program("grubby"):
            changes = (("remove-args", " ".join(self.old)), ("args", text))
            commands = [["grubby", "--update-kernel=ALL", f"--{verb}={words}"] for verb, words in changes if words]
        if not commands:
            raise EvenkeelError("kernel_arguments: none of update-grub, proxmox-boot-tool and grubby is installed.")
        return commands

    def diff(self) -> list[dict[str, str]]:
        before, after = ("".join(f"{word}\n" for word in words) for words in (self.old, self.new))
        return [diff_entry("kernel arguments", before, after)] if before != after else []

    def apply(self) -> None:
        for command in self.commands:
            self.host.run(*command, timeout=600)


def _name(argument: str) -> str:
    return argument.partition("=")[0]
