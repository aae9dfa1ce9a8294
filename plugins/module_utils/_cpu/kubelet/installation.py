"""Find the kubelet, the flags that its next start will have, and the place for settings that survives upgrades."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any

from ..._errors import EvenkeelError
from ..edits import Edits
from ..host import Host
from ..policy import parse_minor
from ..systemd import has_systemd, show_units
from .command_line import expand, join_flags, split_flags, unit_environment, with_variable
from .documents import Document, Parser
from .rancher import FIRST_WITH_OWN_DROP_INS, Rancher

SERVICES = ("kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent")
PROGRAMS = ("kubelet", "k3s", "rke2")
# The name sorts after the files that k3s and RKE2 generate.
DROP_IN = "90-evenkeel-cpu.conf"
DROP_IN_FOLDER = "/etc/kubernetes/kubelet.conf.d"
EXTRA_ARGS = "KUBELET_EXTRA_ARGS"
EXTRA_ARGS_FILES = ("/etc/default/kubelet", "/etc/sysconfig/kubelet")
FIRST_WITH_DROP_INS = 30


@dataclass
class Installation:
    installer: str
    minor: int
    # None where settings are only written, as in an image being built.
    service: str | None = None
    # Started, though perhaps failing over and over; and up at this moment.
    running: bool = False
    steady: bool = False
    flags: dict[str, str] = field(default_factory=dict)
    defaults: Document = field(default_factory=dict)
    extra_args_file: str | None = None
    extra_args: str = ""
    rancher: Rancher | None = None

    @property
    def state_folder(self) -> str:
        return self.flags.get("root-dir", "/var/lib/kubelet")

    @property
    def node(self) -> str:
        return (self.flags.get("hostname-override") or os.uname().nodename).lower()


def find_service(host: Host, name: str | None = None) -> dict[str, str] | None:
    if not has_systemd(host):
        return None
    names = [f"{each.removesuffix('.service')}.service" for each in ([name] if name else SERVICES)]
    properties = (
        "LoadState",
        "ActiveState",
        "UnitFileState",
        "MainPID",
        "ExecStart",
        "Environment",
        "EnvironmentFiles",
    )
    units = [unit for unit in show_units(host, names, *properties).values() if unit["LoadState"] == "loaded"]
    return min(units, key=lambda u: (u["ActiveState"] == "inactive", u["UnitFileState"] != "enabled"), default=None)


def find_installation(host: Host, parser: Parser, options: dict[str, Any]) -> Installation:
    unit = find_service(host, options.get("service"))
    if unit is None:
        if options.get("path") and options.get("version") and not options.get("service"):
            return Installation("none", parse_minor(options["version"]), flags={"config": options["path"]})
        raise EvenkeelError(
            f"No kubelet service was found (looked for {options.get('service') or ', '.join(SERVICES)}). "
            "Name it with service, or give path and version to write a file only."
        )
    environment, files = unit_environment(host, unit)
    command = re.search(r"argv\[\]=(.*?) ; ignore_errors=", unit["ExecStart"])
    if not command:
        raise EvenkeelError(f"{unit['Id']} has no ExecStart.")
    argv = expand(command[1], environment)
    if os.path.basename(argv[0]) not in PROGRAMS:
        # A wrapper script hides the flags, but the process that it became has them.
        argv = host.peek(f"/proc/{unit['MainPID']}/cmdline").split("\0")
    if os.path.basename(argv[0]) not in PROGRAMS:
        raise EvenkeelError(f"{unit['Id']} runs none of {', '.join(PROGRAMS)}, so the kubelet's flags are not known.")
    minor = parse_minor(options.get("version") or host.run(argv[0], "--version"))
    state = unit["ActiveState"]
    found = Installation("kubeadm", minor, unit["Id"], running=state != "inactive", steady=state == "active")
    if (program := os.path.basename(argv[0])) != "kubelet":
        found.installer = program
        _adopt(found, Rancher(host, parser, argv, program, environment))
    else:
        found.flags = join_flags(split_flags(argv[1:]))
        found.extra_args = environment.get(EXTRA_ARGS, "")
        if f"${EXTRA_ARGS}" in command[1].split():
            found.extra_args_file = next((path for path in reversed(files) if path in EXTRA_ARGS_FILES), None)
        found.installer = "kubeadm" if found.extra_args_file else "other"
    return found


def add_drop_in_folder(host: Host, edits: Edits, installation: Installation, folder: str) -> None:
    """Have the kubelet read a folder of drop-ins, by a flag that upgrades leave alone."""
    advice = "Give path: the file that the kubelet reads its configuration from."
    if installation.minor < FIRST_WITH_DROP_INS:
        raise EvenkeelError(f"Kubelet 1.{installation.minor} reads no drop-ins; they came in 1.30. {advice}")
    if not re.fullmatch(r"[\w./-]+", folder, re.ASCII):
        raise EvenkeelError(f"path: {folder!r} cannot stand in a flag. Use letters, digits and . _ - only.")
    if installation.rancher:
        installation.rancher.add_flag(edits, f"config-dir={folder}")
    elif installation.extra_args_file:
        _put_extra_args(host, edits, installation, f"{installation.extra_args} --config-dir={folder}")
    else:
        raise EvenkeelError(f"{installation.service} has neither --config-dir nor kubeadm's {EXTRA_ARGS}. {advice}")
    installation.flags["config-dir"] = folder


def remove_drop_in_folder(host: Host, edits: Edits, installation: Installation, folder: str) -> None:
    flag = f"--config-dir={folder}"
    if installation.rancher:
        edits.put(installation.rancher.flag_file, None)
        # Later versions copy our drop-in here, and leave it after the flag has gone.
        edits.put(f"{installation.rancher.drop_ins}/20-cli-config-dir/{DROP_IN}", None)
    elif installation.extra_args_file and flag in installation.extra_args.split():
        _put_extra_args(host, edits, installation, installation.extra_args.replace(flag, ""))


def _put_extra_args(host: Host, edits: Edits, installation: Installation, value: str) -> None:
    path = str(installation.extra_args_file)
    edits.put(path, with_variable(host.read(path) or "", EXTRA_ARGS, value))


def _adopt(installation: Installation, rancher: Rancher) -> None:
    installation.rancher = rancher
    installation.flags = rancher.kubelet_flags(installation.minor, os.uname().nodename)
    installation.defaults = {"staticPodPath": f"{rancher.agent}/pod-manifests"}
    set_up_before_upgrade = installation.flags.get("config-dir") == DROP_IN_FOLDER
    if installation.minor >= FIRST_WITH_OWN_DROP_INS and not set_up_before_upgrade:
        # These versions copy whatever --config and --config-dir name into their own folder.
        installation.flags.pop("config", None)
        installation.flags["config-dir"] = rancher.drop_ins
