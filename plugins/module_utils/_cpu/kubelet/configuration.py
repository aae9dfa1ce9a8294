"""The kubelet's configuration as layers: its main file, then drop-ins, then flags. One layer is ours to write."""

from __future__ import annotations

import os
from typing import Any

from ..._errors import EvenkeelError
from ..edits import Edits
from ..host import Host
from .command_line import MAPPING_FLAGS, is_true
from .documents import Document, Parser, merged, render
from .installation import DROP_IN, DROP_IN_FOLDER, Installation, add_drop_in_folder, remove_drop_in_folder

HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
NOTICE = "# Written by evenkeel.cluster.kubelet_cpu. Changes made here are lost.\n"
FLAGS = "the kubelet's flags"

TEXT_FLAGS = {
    "cpu-manager-policy": "cpuManagerPolicy",
    "reserved-cpus": "reservedSystemCPUs",
    "topology-manager-policy": "topologyManagerPolicy",
    "topology-manager-scope": "topologyManagerScope",
    "memory-manager-policy": "memoryManagerPolicy",
    "reserved-memory": "reservedMemory",
    "system-reserved-cgroup": "systemReservedCgroup",
    "kube-reserved-cgroup": "kubeReservedCgroup",
    "pod-manifest-path": "staticPodPath",
    "container-runtime-endpoint": "containerRuntimeEndpoint",
    "healthz-bind-address": "healthzBindAddress",
    "healthz-port": "healthzPort",
    "max-pods": "maxPods",
}


class Configuration:
    def __init__(
        self, host: Host, parser: Parser, edits: Edits, kubelet: Installation, record: dict[str, Any], path: str | None
    ) -> None:
        self.host, self.parser, self.edits, self.kubelet = host, parser, edits, kubelet
        self.main = kubelet.flags.get("config")
        folder = kubelet.flags.get("config-dir", "").rstrip("/")
        self.path = os.path.normpath(path or record.get("path") or f"{folder or DROP_IN_FOLDER}/{DROP_IN}")
        if record and record["path"] != self.path:
            raise EvenkeelError(f"The settings are in {record['path']}. Remove them with state: absent to move them.")
        if self.main and os.path.realpath(host.root + self.main) == os.path.realpath(host.root + self.path):
            self.main = self.path
        self.added_folder: str | None = record.get("added_folder")
        self.folder = folder or self._new_folder()
        self.texts = self._read_texts()
        self.files = parser.parse(self.texts)
        # A file that we made is ours alone. In any other, what we replaced is remembered.
        self.own_file = record.get("own_file", self.path not in self.texts or self.path.endswith(DROP_IN))
        restored = {**self.files.get(self.path, {}), **record.get("replaced", {})}
        self.base = dict(HEADER) if self.own_file else {k: v for k, v in restored.items() if v is not None}

    def before(self) -> Document:
        return self._effective(self.files)

    def after(self, ours: Document) -> Document:
        """What will be in force with these settings in our layer."""
        files = {**self.files, self.path: self._target(ours)}
        effective = self._effective(files)
        for key, value in ours.items():
            if merged(effective, {key: value})[key] != effective.get(key):
                source = [name for name, layer in self._layers(files).items() if key in layer][-1]
                raise EvenkeelError(f"{key} is also set by {source}, which would win. Remove it there.")
        return effective

    def put(self, ours: Document) -> dict[str, Any]:
        """Plan to write these settings, and return what to remember for taking them out."""
        if self.path != self.main and "config-dir" not in self.kubelet.flags:
            if dormant := sorted(set(self.texts) - {self.main, self.path}):
                raise EvenkeelError(f"The kubelet does not read {dormant[0]} now, and would begin to. Move it away.")
            add_drop_in_folder(self.host, self.edits, self.kubelet, self.folder)
            self.added_folder = self.folder
        self.edits.put(self.path, NOTICE + render(self._target(ours)) if self.own_file else self._edited(ours))
        return {
            "path": self.path,
            "own_file": self.own_file,
            "added_folder": self.added_folder,
            "replaced": {} if self.own_file else {key: self.base.get(key) for key in ours},
        }

    def remove(self) -> None:
        if self.path in self.texts:
            self.edits.put(self.path, None if self.own_file else self._edited({}))
        if self.added_folder and not set(self.texts) - {self.main, self.path}:
            remove_drop_in_folder(self.host, self.edits, self.kubelet, self.added_folder)

    def _target(self, ours: Document) -> Document:
        return {**self.base, **merged({key: self.base.get(key) for key in ours}, ours)}

    def _edited(self, ours: Document) -> str:
        return self.parser.rewrite(self.path, self.texts[self.path], self.files[self.path], self._target(ours))

    def _new_folder(self) -> str:
        return "" if self.path == self.main else os.path.dirname(self.path)

    def _read_texts(self) -> dict[str, str]:
        if self.path != self.main and not (self.path.startswith(f"{self.folder}/") and self.path.endswith(".conf")):
            raise EvenkeelError(
                f"path: the kubelet would not read {self.path}. It reads {self.main or 'no main file'}, "
                f"and *.conf in {self.kubelet.flags.get('config-dir', 'a folder of drop-ins')}."
            )
        paths = [*filter(None, [self.main]), *(self._drop_ins(self.folder) if self.folder else [])]
        texts = {path: text for path in paths if (text := self.host.read(path)) is not None}
        if self.main and self.main not in texts and self.kubelet.service:
            raise EvenkeelError(f"The kubelet's configuration, {self.main}, is missing. Has the node joined a cluster?")
        return texts

    def _drop_ins(self, folder: str) -> list[str]:
        found = os.walk(self.host.root + folder)
        paths = [f"{place}/{name}" for place, _, names in found for name in names if name.endswith(".conf")]
        return [path[len(self.host.root) :] for path in paths]

    def _layers(self, files: dict[str, Document]) -> dict[str, Document]:
        order = sorted(files, key=lambda path: (path != self.main, path.split("/")))
        layers = {**{path: files[path] for path in order}, FLAGS: _from_flags(self.kubelet.flags)}
        for name, layer in layers.items():
            _check_layer(name, layer)
        return layers

    def _effective(self, files: dict[str, Document]) -> Document:
        *documents, flags = self._layers(files).values()
        defaults = dict(self.kubelet.defaults)
        main = files.get(self.main or "")
        if main is not None and (main.get("evictionHard") is None or main.get("mergeDefaultEvictionSettings")):
            defaults["evictionHard"] = {"memory.available": "100Mi"}
        effective = merged(defaults, *documents, flags)
        # A flag replaces a whole mapping. Only feature gates are merged.
        return {**effective, **{key: value for key, value in flags.items() if key != "featureGates"}}


def _from_flags(flags: dict[str, str]) -> Document:
    document: Document = {key: flags[flag] for flag, key in TEXT_FLAGS.items() if flag in flags}
    for flag, key in MAPPING_FLAGS.items():
        if flag in flags:
            pairs = (pair.replace("<", "=").partition("=") for pair in flags[flag].split(",") if pair)
            document[key] = {name.strip(): value.strip() for name, _, value in pairs}
    if "featureGates" in document:
        document["featureGates"] = {name: is_true(on) for name, on in document["featureGates"].items()}
    return document


def _check_layer(name: str, layer: Document) -> None:
    for key in ("kind", "apiVersion"):
        if name != FLAGS and str(layer.get(key)).partition("/")[0] != HEADER[key].partition("/")[0]:
            raise EvenkeelError(f"{name} lacks `{key}: {HEADER[key]}`, so the kubelet would not start with it.")
    for key in MAPPING_FLAGS.values():
        if not isinstance(layer.get(key) or {}, dict):
            raise EvenkeelError(f"{name}: {key} must be a mapping.")
    for key in ("healthzPort", "maxPods"):
        if not str(layer.get(key) or 0).isdecimal():
            raise EvenkeelError(f"{name}: {key} must be a whole number.")
    for key in ("staticPodPath", "containerRuntimeEndpoint", "healthzBindAddress"):
        if not isinstance(layer.get(key) or "", str):
            raise EvenkeelError(f"{name}: {key} must be text.")
