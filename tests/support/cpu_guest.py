"""The test guest as a Kubernetes node, and a quick way to run the CPU modules' code in it."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.workloads import parse_millicores
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._host_yaml import call_with_parsing
from support.cpu import options_for
from support.guest import wait_for
from support.kubernetes import ADMIN_TOKEN
from support.shared import ROOT

THOROUGH = bool(os.environ.get("EVENKEEL_THOROUGH"))
thorough = pytest.mark.skipif(not THOROUGH, reason="set EVENKEEL_THOROUGH=1")

PODS = "/api/v1/namespaces/default/pods"
DROP_IN = "/etc/kubernetes/kubelet.conf.d/90-evenkeel-cpu.conf"
CHECKPOINT = "/var/lib/kubelet/cpu_manager_state"
SOCKET = "/var/lib/kubelet/device-plugins/kubelet.sock"

# Under emulation, unpacking and compiling a module takes longer than its work. Molecule goes the whole way.
DRIVER = """
import importlib, json, sys
from module_utils._cpu.host import Host
from module_utils._errors import EvenkeelError
package, function, options, check_mode = json.load(sys.stdin)
work = getattr(importlib.import_module("module_utils._cpu." + package), function)
try:
    print(json.dumps(work() if package == "drift" else work(Host(), options, check_mode)))
except EvenkeelError as error:
    print(json.dumps({"failed": True, "msg": str(error), **error.details}))
"""
ENTRIES = {
    "kubelet_cpu": ("kubelet.manage", "manage_kubelet"),
    "cpuset": ("cpuset.manage", "manage_cpuset"),
    "guest_affinity": ("guests.manage", "manage_guests"),
    "cpu_drift_info": ("drift", "find_drift"),
}


class Modules:
    def __init__(self, guest):
        self.guest = guest
        names = [f"module_utils/{name}" for name in ("_cpu", "_errors.py", "_files.py", "_process.py")]
        tar = subprocess.check_output(["tar", "-C", ROOT / "plugins", "--exclude=__pycache__", "-c", *names])
        subprocess.run([*guest.ssh_command, "mkdir -p /opt/cpu && tar -C /opt/cpu -x"], input=tar, check=True)
        guest.write("/opt/cpu/driver.py", DRIVER)

    def attempt(self, module, check_mode=False, **given):
        def call(parsed):
            request = [*ENTRIES[module], {**options_for(module, **given), "parsed": parsed}, check_mode]
            return json.loads(self.guest.run("python3 /opt/cpu/driver.py", input=json.dumps(request)))

        return call_with_parsing(call)

    def run(self, module, **given):
        result = self.attempt(module, **given)
        assert "failed" not in result, result
        return result

    def refusal(self, module, **given):
        result = self.attempt(module, **given)
        assert "failed" in result, result
        return result


def pod_manifest(workload, runs):
    """The pod that one of cpu_plan's workloads describes.

    The guest has no pod network, so off the host's a pod is admitted and given CPUs but never started, which is quick.
    """
    qos = workload.get("qos", "guaranteed")

    def containers(key, **more):
        requests = workload.get(key, [] if key != "cpu" else 0)
        found = []
        for index, cpu in enumerate(requests if isinstance(requests, list) else [requests]):
            amounts = {"cpu": str(cpu), "memory": "32Mi"}
            resources = {"guaranteed": {"limits": amounts}, "burstable": {"requests": amounts}}.get(qos, {})
            name = f"{key.replace('_', '-')}-{index}"
            found.append({"name": name, "image": "localhost/busybox:test", "resources": resources, **more})
        return found

    spec = {
        "nodeName": "guest",
        "hostNetwork": runs,
        "dnsPolicy": "Default",
        "terminationGracePeriodSeconds": 1,
        "initContainers": containers("sidecar_cpu", restartPolicy="Always") + containers("init_cpu", command=["true"]),
        "containers": containers("cpu"),
    }
    return {"metadata": {"name": workload["name"]}, "spec": spec}


class Node:
    def __init__(self, guest, kubernetes):
        self.guest, self.kubernetes = guest, kubernetes

    def pod(self, name):
        return self.kubernetes.call("GET", f"{PODS}/{name}")["status"]

    def names(self):
        return [pod["metadata"]["name"] for pod in self.kubernetes.call("GET", PODS)["items"]]

    def offer(self, runs=True, **workload):
        """Bind a pod to the node. Return why the kubelet refuses it, or "" once it is admitted."""
        self.kubernetes.call("POST", PODS, pod_manifest(workload, runs))
        name = workload["name"]
        # Just after its start, the kubelet gives a pod that it refuses a startTime first and the reason later.
        wait_for(lambda: {"reason", "containerStatuses"} & set(self.pod(name)), f"the verdict on {name}", interval=0.2)
        return self.pod(name).get("reason", "")

    def containers(self, name):
        def running():
            status = self.pod(name)
            assert status["phase"] != "Failed", status
            states = status.get("containerStatuses", [])
            return all("running" in each["state"] for each in states) and states

        return [each["containerID"].rpartition("/")[2] for each in wait_for(running, f"{name} to run", interval=0.2)]

    def cpus(self, *names):
        """The effective CPU set of each container, by pod, as the kernel has it."""
        ids = {name: self.containers(name) for name in names}
        command = "grep -r --include=cpuset.cpus.effective . /sys/fs/cgroup/kubepods.slice"
        found = dict(re.findall(r"cri-containerd-(\w+)\.scope/.*:(.*)", self.guest.run(command, check=False)))
        return {name: [found.get(container) for container in ids[name]] for name in names}

    def assigned(self, *names):
        """The CPUs of each container, by pod, as the kubelet's checkpoint has them."""
        state = self.checkpoint()
        found = {}
        for name in names:
            pod = self.kubernetes.call("GET", f"{PODS}/{name}")
            held = state.get("entries", {}).get(pod["metadata"]["uid"], {})
            found[name] = [held.get(each["name"], state["defaultCpuSet"]) for each in pod["spec"]["containers"]]
        return found

    def wait_for_cpus(self, expected, runs=True):
        """Shared containers follow the pool only at the next reconciliation."""
        observe = self.cpus if runs else self.assigned
        try:
            wait_for(lambda: observe(*expected) == expected, "the containers' CPUs", timeout=120, interval=1)
        except AssertionError:
            assert observe(*expected) == expected

    def wait_for_allocatable(self, millicores):
        def reported():
            return parse_millicores(self.kubernetes.node("guest")["status"]["allocatable"]["cpu"], "cpu")

        wait_for(lambda: reported() == millicores, f"an allocatable of {millicores}m", timeout=120, interval=0.2)

    def remove(self, *names):
        for name in names:
            # A pod that was never started has nothing to wait for.
            runs = self.kubernetes.call("GET", f"{PODS}/{name}")["spec"].get("hostNetwork")
            self.kubernetes.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds={1 if runs else 0}")
        wait_for(lambda: not set(names) & set(self.names()), "pods to go", interval=0.2)

    def clear(self):
        self.remove(*self.names())

    def checkpoint(self):
        return json.loads(self.guest.run(f"cat {CHECKPOINT} || echo {{}}"))

    def started(self):
        return self.guest.run("systemctl show -P InvocationID kubelet")

    def restart(self):
        """Restart by hand, as an administrator would, and say whether the kubelet comes up."""
        self.guest.run(f"systemctl stop kubelet; rm -f {SOCKET}; systemctl reset-failed; systemctl start kubelet")
        probe = f"test -S {SOCKET} && echo up || systemctl show -P SubState -P NRestarts kubelet"

        def outcome():
            words = self.guest.run(probe).split()
            return sorted(words) != ["0", "running"] and words

        return wait_for(outcome, "the kubelet to start or fail", interval=2) == ["up"]


@contextmanager
def joined(guest, kubernetes):
    guest.write("/opt/kubelet-node", (ROOT / "tests/system/cpu/kubelet-node").read_text(), mode="755")
    config = json.loads(Path(kubernetes.kubeconfig_for("node", token=ADMIN_TOKEN)).read_text())
    config["clusters"][0]["cluster"]["certificate-authority"] = "/opt/api.crt"
    guest.write("/opt/api.crt", Path(kubernetes.certificate).read_text())
    guest.write("/opt/kubeconfig", json.dumps(config))
    forward = ["-N", "-S", "none", "-R", f"{kubernetes.port}:127.0.0.1:{kubernetes.port}"]
    with subprocess.Popen([*guest.ssh_command[:-1], *forward, "guest"], stdin=subprocess.DEVNULL) as tunnel:
        try:
            guest.run("/opt/kubelet-node up --kubeconfig=/opt/kubeconfig")
            wait_for(lambda: kubernetes.call("GET", "/api/v1/nodes")["items"], "the node to register")
            yield Node(guest, kubernetes)
        finally:
            tunnel.terminate()
            guest.run("/opt/kubelet-node down")
