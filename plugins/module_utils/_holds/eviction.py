"""Empty a held Kubernetes node through the eviction API, which respects disruption budgets."""

from __future__ import annotations

import time
from typing import Any

from .kube_api import KubeApi, KubeError
from .kubernetes import PREFIX

_LONGEST_PAUSE = 5


class Eviction:
    """Pods are named namespace/name. `remaining` says why each pod that should go is still there."""

    def __init__(self, evicted: list[str], remaining: dict[str, str]) -> None:
        self.evicted = evicted
        self.remaining = remaining


def preview(api: KubeApi, node: str, unmanaged: bool = False, local_data: bool = False) -> Eviction:
    """The pods that would be evicted, and those that the options forbid evicting."""
    pods = _movable_pods(api, node)
    kept = {name: why for name, pod in pods.items() if (why := _objection(pod, unmanaged, local_data))}
    return Eviction([name for name, pod in pods.items() if name not in kept and not _leaving(pod)], kept)


def evict(api: KubeApi, node: str, wait: float, unmanaged: bool = False, local_data: bool = False) -> Eviction:
    """Keep at it until the pods have gone, or for `wait` seconds. With 0, each pod is asked once."""
    end = time.monotonic() + wait
    pods = _movable_pods(api, node)
    first = {pod["metadata"]["uid"] for pod in pods.values()}
    evicted, pause = set(), 0.1
    while True:
        remaining = {}
        for name, pod in pods.items():
            why = _objection(pod, unmanaged, local_data) or (None if _leaving(pod) else _ask(api, pod))
            if not why and not _leaving(pod):
                evicted.add(name)
            remaining[name] = why or "still terminating"
        time.sleep(max(0, min(pause if pods else 0, end - time.monotonic())))
        pause = min(2 * pause, _LONGEST_PAUSE)
        # A pod that tolerates the taint may be sent straight back, and would be chased for ever.
        pods = {
            name: pod
            for name, pod in _movable_pods(api, node).items()
            if pod["metadata"]["uid"] in first or not _tolerates_holds(pod)
        }
        if not pods or time.monotonic() >= end:
            return Eviction(sorted(evicted), {name: remaining.get(name, "just arrived") for name in pods})


def _movable_pods(api: KubeApi, node: str) -> dict[str, dict[str, Any]]:
    """All but those that have ended or belong to the node: a DaemonSet's, and the mirrors of static pods."""
    return {
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": pod
        for pod in api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}")
        if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")
        and "kubernetes.io/config.mirror" not in pod["metadata"].get("annotations", {})
        and _controller(pod) != "DaemonSet"
    }


def _controller(pod: dict[str, Any]) -> str | None:
    return next((each["kind"] for each in pod["metadata"].get("ownerReferences", []) if each.get("controller")), None)


def _leaving(pod: dict[str, Any]) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _tolerates_holds(pod: dict[str, Any]) -> bool:
    return any(
        each.get("effect", "NoSchedule") == "NoSchedule" and each.get("key", PREFIX).startswith(PREFIX)
        for each in pod["spec"].get("tolerations", [])
    )


def _objection(pod: dict[str, Any], unmanaged: bool, local_data: bool) -> str | None:
    if _leaving(pod):
        return None
    if not unmanaged and not _controller(pod):
        return "nothing would recreate it; see evict_unmanaged"
    if not local_data and any("emptyDir" in volume for volume in pod["spec"].get("volumes", [])):
        return "its emptyDir would be lost; see evict_local_data"
    return None


def _ask(api: KubeApi, pod: dict[str, Any]) -> str | None:
    """Return why the eviction was refused, if it was."""
    namespace, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
    request = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        # A StatefulSet's new pod has the same name, on another node.
        "deleteOptions": {"preconditions": {"uid": uid}},
    }
    try:
        api.call("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", request)
    except KubeError as error:
        # A budget, a webhook or a namespace that is ending may answer 403 too, and that can pass.
        if error.status == 401 or (error.status == 403 and "cannot create resource" in error.reason):
            raise
        return error.reason
    return None
