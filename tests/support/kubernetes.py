"""A real kube-apiserver and etcd on loopback. There is no scheduler, controller or kubelet."""

import fcntl
import json
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import requests

from support.guest import CACHE, wait_for

VERSION = "1.34.3"
PROGRAMS = CACHE / f"kubernetes-{VERSION}" / "bin"
ADMIN_TOKEN = "test-administrator"
PODS = "/api/v1/namespaces/default/pods"


def install():
    """Needs the network, so call it before entering a private one."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "kubernetes.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all((PROGRAMS / name).exists() for name in ("etcd", "kube-apiserver", "kubectl")):
            packages = [f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}", "etcd=3.4"]
            command = ["micromamba", "create", "-q", "-y", "-p", PROGRAMS.parent, "-c", "conda-forge", *packages]
            subprocess.run(command, check=True)


class Kubernetes:
    def __init__(self, home, port):
        self.home = Path(home)
        self.port = port
        self.url = f"https://127.0.0.1:{port}"
        # The server's own certificate, which is also the authority for client certificates.
        self.certificate = str(self.home / "server.crt")
        self.key = str(self.home / "server.key")
        self.kubeconfig = self.kubeconfig_for("admin", token=ADMIN_TOKEN)
        self.server = None

    def kubeconfig_for(self, name, **user):
        path = self.home / f"{name}.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": self.certificate}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return str(path)

    def call(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": kind}
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(
                method, self.url + path, json=body, headers=headers, verify=self.certificate, timeout=60
            )
        assert reply.ok, reply.text
        return reply.json()

    def kubectl(self, *arguments):
        command = [PROGRAMS / "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.home / "cache"]
        return subprocess.run([*command, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout

    def add_node(self, name):
        self.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}})

    def add_pod(self, name, controller="ReplicaSet", node="n1", metadata=None, **spec):
        owner = {"apiVersion": "apps/v1", "kind": controller, "name": "x", "uid": "1", "controller": True}
        metadata = {
            "name": name,
            "labels": {"app": name},
            "ownerReferences": [owner] * bool(controller),
            **(metadata or {}),
        }
        # With no kubelet, only a pod without a grace period ever goes.
        usual = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "none"}]}
        self.call("POST", PODS, {"metadata": metadata, "spec": {**usual, **spec}})
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.call("PATCH", f"{PODS}/{name}/status", {"status": status})

    def pods(self):
        return [pod["metadata"]["name"] for pod in self.call("GET", PODS)["items"]]

    def node(self, name):
        return self.call("GET", f"/api/v1/nodes/{name}")

    def taints(self, name):
        return sorted(taint["key"] for taint in self.node(name)["spec"].get("taints", []))

    def ready(self):
        assert self.server.poll() is None, (self.home / "servers.log").read_text()[-3000:]
        try:
            self.call("GET", "/api/v1/namespaces/default")
            return self.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery")
        except (AssertionError, requests.ConnectionError):
            return False


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running_kubernetes():
    install()
    with tempfile.TemporaryDirectory(prefix="kubernetes-") as home, ExitStack() as stack:
        port, *etcd_ports = _free_ports(3)
        clients, peers = (f"http://127.0.0.1:{each}" for each in etcd_ports)
        cluster = Kubernetes(home, port)
        log = stack.enter_context(open(cluster.home / "servers.log", "w"))
        (cluster.home / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n")
        request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -days 2"
        names = "-subj /O=system:masters/CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        subprocess.run(f"{request} {names}".split(), cwd=home, check=True, stderr=log)

        def start(program, flags):
            process = subprocess.Popen([PROGRAMS / program, *flags.split()], cwd=home, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={clients} --advertise-client-urls={clients} "
            f"--listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}",
        )
        cluster.server = start(
            "kube-apiserver",
            f"--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} "
            "--tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=server.crt "
            "--token-auth-file=tokens.csv --authorization-mode=Node,RBAC --endpoint-reconciler-type=none "
            "--service-account-key-file=server.key --service-account-signing-key-file=server.key "
            "--service-account-issuer=https://localhost --service-cluster-ip-range=10.96.0.0/24 "
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        wait_for(cluster.ready, "kube-apiserver", timeout=180, interval=0.2)
        yield cluster
