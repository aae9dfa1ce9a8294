"""The cgroup v2 tree."""

from __future__ import annotations

from .._errors import EvenkeelError
from .host import Host
from .lists import Cpus, parse_cpus

CGROUPS = "/sys/fs/cgroup"


def require_cgroup_v2(host: Host) -> None:
    if "cpuset" not in host.peek(f"{CGROUPS}/cgroup.controllers").split():
        raise EvenkeelError(
            "This host uses cgroup v1, or has no cpuset controller. Only cgroup v2 is supported: "
            "boot with systemd.unified_cgroup_hierarchy=1."
        )


def is_populated(host: Host, cgroup: str) -> bool:
    return "populated 1" in host.peek(f"{cgroup}/cgroup.events")


def effective_cpus(host: Host, cgroup: str) -> Cpus:
    """A cgroup without the controller runs on its parent's CPUs."""
    while not (text := host.peek(f"{cgroup}/cpuset.cpus.effective")) and cgroup != CGROUPS:
        cgroup = cgroup.rpartition("/")[0]
    return parse_cpus(text)


def pod_cgroups(host: Host) -> list[str]:
    """The cgroup of each running pod, under either cgroup driver, with a cgroupRoot up to one level deep."""
    tops = [f"{CGROUPS}/{name}" for name in host.folders(CGROUPS) if name != "system.slice"]
    candidates = tops + [f"{top}/{name}" for top in tops for name in host.names(top)]
    folders = [path for path in candidates if path.endswith(("kubepods", "kubepods.slice"))]
    pods: list[str] = []
    for folder in folders:
        for name in host.folders(folder):
            (pods if name.startswith("pod") or "-pod" in name else folders).append(f"{folder}/{name}")
    return [pod for pod in pods if is_populated(host, pod)]
