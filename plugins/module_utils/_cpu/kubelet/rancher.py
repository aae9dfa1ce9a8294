"""k3s and RKE2, which start a kubelet with flags that they make from settings of their own."""

from __future__ import annotations

import json

from ..._errors import EvenkeelError
from ..edits import Edits
from ..host import Host
from .command_line import is_true, join_flags, split_flags
from .documents import Document, Parser, excerpt

FIRST_WITH_OWN_DROP_INS = 32
_KEYS = ("kubelet-arg", "kubelet-arg+", "data-dir", "node-name", "with-node-id")
_SHORT_FLAGS = {"c": "config", "d": "data-dir"}


class Rancher:
    def __init__(self, host: Host, parser: Parser, argv: list[str], program: str, environment: dict[str, str]) -> None:
        self.host = host
        typed = [(_SHORT_FLAGS.get(name, name), value) for name, value in split_flags(argv[1:])]
        main = environment.get(f"{program.upper()}_CONFIG_FILE") or dict(typed).get("config")
        main = main or f"/etc/rancher/{program}/config.yaml"
        names = [name for name in host.names(f"{main}.d") if name.lower().endswith((".yaml", ".yml"))]
        paths = [main, *(f"{main}.d/{name}" for name in names)]
        self.flag_file = f"{main}.d/90-evenkeel-cpu.yaml"
        self.files = parser.parse({path: excerpt(host.read(path) or "", _KEYS) for path in paths})
        self.settings: Document = {
            "data-dir": environment.get(f"{program.upper()}_DATA_DIR") or f"/var/lib/rancher/{program}",
            "node-name": environment.get(f"{program.upper()}_NODE_NAME"),
        }
        self.arguments: list[str] = []
        for document in self.files.values():
            self.settings.update({key: value for key, value in document.items() if value is not None})
            kept = _listed(document.get("kubelet-arg", self.arguments))
            self.arguments = kept + _listed(document.get("kubelet-arg+"))
        # The command line's list is added to that of the files.
        self.arguments += [value for name, value in typed if name == "kubelet-arg"]
        self.settings.update(typed)
        self.agent = f"{self.settings['data-dir']}/agent"
        self.drop_ins = f"{self.agent}/etc/kubelet.conf.d"

    def kubelet_flags(self, minor: int, hostname: str) -> dict[str, str]:
        given = (split_flags([f"--{argument.lstrip('-')}"])[0] for argument in self.arguments)
        flags = {"hostname-override": self._node_name(hostname)}
        if minor < FIRST_WITH_OWN_DROP_INS:
            flags["pod-manifest-path"] = f"{self.agent}/pod-manifests"
            flags["eviction-hard"] = "imagefs.available<5%,nodefs.available<5%"
        # A name that ends in + or - adds its value to the built-in one.
        return {**flags, **join_flags((name.rstrip("+-"), value) for name, value in given)}

    def add_flag(self, edits: Edits, flag: str) -> None:
        later = [path for path in list(self.files)[1:] if path > self.flag_file and "kubelet-arg" in self.files[path]]
        if later:
            raise EvenkeelError(f"{later[0]} would discard the flag that we add. Write kubelet-arg+ there.")
        edits.put(self.flag_file, json.dumps({"kubelet-arg+": [flag]}) + "\n")

    def _node_name(self, hostname: str) -> str:
        name = str(self.settings["node-name"] or hostname)
        node_id = self.host.peek("/etc/rancher/node/id") if is_true(self.settings.get("with-node-id")) else ""
        return f"{name}-{node_id}" if node_id else name


def _listed(value: object) -> list[str]:
    return [] if value is None else [str(each) for each in value] if isinstance(value, list) else [str(value)]
