"""The resident pod whose CPU request keeps exclusive pods from emptying the shared pool."""

from __future__ import annotations

import hashlib
import json
import re
from typing import NamedTuple

from ..._errors import EvenkeelError
from ..host import Host
from ..workloads import parse_millicores
from .documents import Document
from .installation import Installation

NAME = "evenkeel-shared-pool"
NODE_CRITICAL = 2_000_001_000

_SANDBOX_IMAGE = re.compile(r"""^\s*(?:sandbox_image|sandbox|#?\s*pause_image)\s*=\s*["']([^"']+)["']""", re.MULTILINE)


class Keeper(NamedTuple):
    uid: str = ""
    millicores: int = 0


def manifest_path(host: Host, config: Document) -> str:
    folder = config["staticPodPath"].rstrip("/")
    if host.exists(folder) and not host.exists(f"{folder}/."):
        raise EvenkeelError(f"staticPodPath, {folder}, is a file. Make it a folder, or set protect_shared_pool false.")
    return f"{folder}/{NAME}.json"


def sandbox_image(host: Host, kubelet: Installation, config: Document) -> str:
    """The pause image: every node has it, and the kubelet never collects it."""
    endpoint = config.get("containerRuntimeEndpoint") or "containerd"
    settings = ""
    if kubelet.rancher:
        settings = host.read(f"{kubelet.rancher.agent}/etc/containerd/config.toml") or ""
    elif "crio" in endpoint and host.has_program("crio"):
        settings = host.run("crio", "config")
    elif "containerd" in endpoint and host.has_program("containerd"):
        settings = host.run("containerd", "config", "dump")
    if found := _SANDBOX_IMAGE.search(settings):
        return found[1]
    raise EvenkeelError("The container runtime's pause image was not found. Name it with pause_image.")


def manifest(node: str, image: str, millicores: int) -> str:
    spec = {
        "hostNetwork": True,
        "priority": NODE_CRITICAL,
        "priorityClassName": "system-node-critical",
        "terminationGracePeriodSeconds": 1,
        "tolerations": [{"operator": "Exists"}],
        "containers": [
            {
                "name": "pause",
                "image": image,
                "imagePullPolicy": "Never",
                "resources": {"requests": {"cpu": f"{millicores}m"}},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                    "readOnlyRootFilesystem": True,
                    "runAsNonRoot": True,
                    "runAsUser": 65535,
                },
            }
        ],
    }
    # The kubelet would make up a UID in much this way. Knowing it lets us find the pod's cgroup.
    uid = hashlib.sha256(json.dumps([node, spec]).encode()).hexdigest()[:32]
    metadata = {"name": NAME, "namespace": "kube-system", "uid": uid}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, indent=2) + "\n"


def keeper_in(text: str | None) -> Keeper:
    """A manifest that is missing or damaged starts no pod."""
    try:
        pod = json.loads(text or "")
        request = pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]
        return Keeper(pod["metadata"]["uid"], parse_millicores(request, NAME))
    except (ValueError, LookupError, TypeError):
        return Keeper()
