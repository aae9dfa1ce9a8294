"""Find the kubelet, the flags that its next start will have, and the place for settings that survives upgrades."""

from __future__ import annotations

import json
import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from ..._errors import EvenkeelError
from ..edits import Edits
from ..host import Host
from ..policy import parse_minor
from ..systemd import has_systemd, show_units
from .documents import Document, Parser, excerpt

SERVICES = ("kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent")
PROGRAMS = ("kubelet", "k3s", "rke2")
# The name sorts after the files that k3s and RKE2 generate.
DROP_IN = "90-evenkeel-cpu.conf"
DROP_IN_FOLDER = "/etc/kubernetes/kubelet.conf.d"
EXTRA_ARGS = "KUBELET_EXTRA_ARGS"
EXTRA_ARGS_FILES = ("/etc/default/kubelet", "/etc/sysconfig/kubelet")
FIRST_WITH_DROP_INS = 30
FIRST_RANCHER_WITH_OWN_DROP_INS = 32

_ASSIGNMENT = re.compile(r"""^[ \t]*(\w+)[ \t]*=[ \t]*("(?:[^"\\]|\\.)*"|'[^']*'|(?:\\\r?\n|[^\r\n])*)""", re.M | re.S)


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
    containerd_config: str | None = None
    # Where k3s and RKE2 copy our drop-in, and leave it after the flag has gone.
    copies_folder: str = ""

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
    environment, files = _environment(host, unit)
    command = re.search(r"argv\[\]=(.*?) ; ignore_errors=", unit["ExecStart"])
    if not command:
        raise EvenkeelError(f"{unit['Id']} has no ExecStart.")
    argv = _expanded(command[1], environment)
    if os.path.basename(argv[0]) not in PROGRAMS:
        # A wrapper script hides the flags, but the process that it became has them.
        argv = host.peek(f"/proc/{unit['MainPID']}/cmdline").split("\0")
    if os.path.basename(argv[0]) not in PROGRAMS:
        raise EvenkeelError(f"{unit['Id']} runs none of {', '.join(PROGRAMS)}, so the kubelet's flags are not known.")
    minor = parse_minor(options.get("version") or host.run(argv[0], "--version"))
    state = unit["ActiveState"]
    found = Installation("kubeadm", minor, unit["Id"], running=state != "inactive", steady=state == "active")
    if (program := os.path.basename(argv[0])) in ("k3s", "rke2"):
        found.installer = program
        _read_rancher(host, parser, found, argv[1:])
    else:
        found.flags = dict(_flags(argv[1:]))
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
    if installation.installer in ("k3s", "rke2"):
        edits.put(_rancher_flag_file(installation), json.dumps({"kubelet-arg+": [f"config-dir={folder}"]}) + "\n")
    elif installation.extra_args_file:
        _put_extra_args(host, edits, installation, f"{installation.extra_args} --config-dir={folder}")
    else:
        raise EvenkeelError(f"{installation.service} has neither --config-dir nor kubeadm's {EXTRA_ARGS}. {advice}")
    installation.flags["config-dir"] = folder


def remove_drop_in_folder(host: Host, edits: Edits, installation: Installation, folder: str) -> None:
    flag = f"--config-dir={folder}"
    if installation.installer in ("k3s", "rke2"):
        edits.put(_rancher_flag_file(installation), None)
        edits.put(f"{installation.copies_folder}/{DROP_IN}", None)
    elif installation.extra_args_file and flag in installation.extra_args.split():
        _put_extra_args(host, edits, installation, installation.extra_args.replace(flag, ""))


def _put_extra_args(host: Host, edits: Edits, installation: Installation, value: str) -> None:
    path = str(installation.extra_args_file)
    text = host.read(path) or ""
    escaped = re.sub(r'(["\\])', r"\\\1", value.strip())
    line = f'{EXTRA_ARGS}="{escaped}"' if escaped else f"{EXTRA_ARGS}="
    if old := [found for found in _ASSIGNMENT.finditer(text) if found[1] == EXTRA_ARGS]:
        edits.put(path, text[: old[-1].start()] + line + text[old[-1].end() :])
    else:
        edits.put(path, text + ("\n" if text and not text.endswith("\n") else "") + line + "\n")


def _rancher_flag_file(installation: Installation) -> str:
    return f"/etc/rancher/{installation.installer}/config.yaml.d/90-evenkeel-cpu.yaml"


def _environment(host: Host, unit: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    environment = {name: value for name, _, value in (w.partition("=") for w in shlex.split(unit["Environment"]))}
    files = [line.rpartition(" (")[0] for line in unit["EnvironmentFiles"].splitlines() if line]
    for path in files:
        for name, typed in _ASSIGNMENT.findall(host.read(path) or ""):
            value = re.sub(r"\\\r?\n", "", typed).strip()
            if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
                value = re.sub(r'\\(["\\$`])', r"\1", value[1:-1]) if value[0] == '"' else value[1:-1]
            environment[name] = value
    return environment, files


def _expanded(command: str, environment: dict[str, str]) -> list[str]:
    argv = []
    for word in command.split():
        if not re.fullmatch(r"\$\w+", word):
            argv.append(re.sub(r"\$\{(\w+)\}", lambda found: environment.get(found[1], ""), word))
            continue
        try:
            argv += shlex.split(environment.get(word[1:], ""))
        except ValueError:
            raise EvenkeelError(f"The kubelet's {word[1:]} has a quote that is not closed.") from None
    return argv


def _flags(words: list[str]) -> list[tuple[str, str]]:
    flags = []
    for word, following in zip(words, [*words[1:], "--"]):
        if word.startswith("-"):
            name, has_value, value = word.lstrip("-").partition("=")
            separate = "true" if following.startswith("-") and name != "kubelet-arg" else following
            flags.append((name.replace("_", "-"), value if has_value else separate))
    return flags


def _read_rancher(host: Host, parser: Parser, installation: Installation, words: list[str]) -> None:
    name = installation.installer
    typed = _flags(words)
    main = dict(typed).get("config", f"/etc/rancher/{name}/config.yaml")
    paths = [main, *(f"{main}.d/{each}" for each in host.names(f"{main}.d") if each.endswith((".yaml", ".yml")))]
    keys = ("kubelet-arg", "kubelet-arg+", "data-dir", "node-name")
    settings: Document = {}
    arguments: list[str] = []
    for document in parser.parse({path: excerpt(host.read(path) or "", keys) for path in paths}).values():
        settings.update(document)
        arguments = _listed(document.get("kubelet-arg", arguments)) + _listed(document.get("kubelet-arg+"))
    settings.update(typed)
    arguments = [value for flag, value in typed if flag == "kubelet-arg"] or arguments
    agent = f"{settings.get('data-dir', f'/var/lib/rancher/{name}')}/agent"
    installation.flags = dict(_flags([f"--{argument.lstrip('-')}" for argument in arguments]))
    installation.flags.setdefault("hostname-override", str(settings.get("node-name", "")))
    installation.defaults = {"staticPodPath": f"{agent}/pod-manifests"}
    installation.containerd_config = f"{agent}/etc/containerd/config.toml"
    installation.copies_folder = f"{agent}/etc/kubelet.conf.d/20-cli-config-dir"
    set_up_before_upgrade = installation.flags.get("config-dir") == DROP_IN_FOLDER
    if installation.minor >= FIRST_RANCHER_WITH_OWN_DROP_INS and not set_up_before_upgrade:
        # These versions copy whatever --config and --config-dir name into their own folder.
        installation.flags.pop("config", None)
        installation.flags["config-dir"] = f"{agent}/etc/kubelet.conf.d"


def _listed(value: object) -> list[str]:
    return [] if value is None else [str(each) for each in value] if isinstance(value, list) else [str(value)]
