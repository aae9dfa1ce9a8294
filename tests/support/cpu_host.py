"""A folder that stands for a host, with just enough of systemctl and qm to drive the CPU modules in process."""

import hashlib
import json
import os
import re

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.host import Host
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import format_cpus, parse_cpus
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.cpu import machine, put_files, write_sysfs

MAIN = "/var/lib/kubelet/config.yaml"
STATE = "/var/lib/kubelet/cpu_manager_state"
HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
CONFIG = f"""# From kubeadm
{HEADER}clusterDNS:
- 10.96.0.10  # the service
cpuManagerPolicy: none
healthzPort: 0
staticPodPath: /etc/kubernetes/manifests
"""


class FakeHost(Host):
    def __init__(self, folder, topology=None):
        super().__init__(str(folder))
        self.folder = folder
        self.topology = topology or machine()
        self.units = {}
        self.calls = []
        # A program's name, and its output or a function of its arguments.
        self.programs = {"systemctl": self._systemctl}
        self.on_start = lambda: self.put({"/var/lib/kubelet/device-plugins/kubelet.sock": ""})
        write_sysfs(folder, self.topology)
        self.put({"/run/systemd/system/x": "", "/sys/fs/cgroup/cgroup.controllers": "cpuset cpu"})
        self.put({"/sys/fs/cgroup/cpuset.cpus.effective": format_cpus(self.topology.online)})

    def put(self, files):
        put_files(self.folder, files)

    def stored(self):
        """Every file under /etc and /var, by path."""
        paths = (path for top in ("etc", "var") for path in (self.folder / top).rglob("*") if path.is_file())
        return {f"/{path.relative_to(self.folder)}": path.read_bytes() for path in paths if path.suffix != ".sock"}

    def has_program(self, name):
        return name in self.programs

    def run(self, *argv, timeout=0):
        self.calls.append(argv)
        program = self.programs.get(os.path.basename(argv[0]))
        if program is None:
            raise EvenkeelError(f"cannot run {argv[0]}")
        return program if isinstance(program, str) else program(*argv[1:]) or ""

    def pin(self, thread, cpus):
        for status in self.folder.glob(f"proc/*/task/{thread}/status"):
            status.write_text(f"Cpus_allowed_list:\t{format_cpus(cpus)}\n")

    def add_unit(self, path, running=True, **properties):
        """A unit by its cgroup's path, such as system.slice/cron.service. Its slices are added too."""
        parent, _, name = path.rpartition("/")
        if parent and parent.rpartition("/")[2] not in self.units:
            self.add_unit(parent)
        slice_name = parent.rpartition("/")[2] or "-.slice"
        self.units[name] = {"Id": name, "LoadState": "loaded", "Slice": slice_name, "path": path, **properties}
        self.units[name]["own"] = properties.get("AllowedCPUs", "")
        if running:
            self.put({f"/sys/fs/cgroup/{path}/cgroup.events": "populated 1"})
        self._realize()

    def effective(self, name):
        return self.peek(f"/sys/fs/cgroup/{self.units[name]['path']}/cpuset.cpus.effective")

    def add_pod(self, name, millicores, qos="", cpus=None):
        place = f"kubepods-{qos}.slice/kubepods-{qos}" if qos else "kubepods"
        cgroup = f"/sys/fs/cgroup/kubepods.slice/{place}-pod{name}.slice"
        weight = 1 + (max(millicores * 1024 // 1000, 2) - 2) * 9999 // 262142
        self.put({f"{cgroup}/cgroup.events": "populated 1", f"{cgroup}/cpu.weight": str(weight)})
        if cpus:
            state = json.loads(self.read("/var/lib/kubelet/cpu_manager_state"))
            state["defaultCpuSet"] = format_cpus(parse_cpus(state["defaultCpuSet"]) - parse_cpus(cpus))
            state.setdefault("entries", {})[name] = {"main": cpus}
            self.put({"/var/lib/kubelet/cpu_manager_state": json.dumps(state)})
        return cgroup

    def _systemctl(self, verb, *words):
        names = words[words.index("--") + 1 :] if "--" in words else ()
        if verb == "show":
            units = (self.units.get(name, {"Id": name, "LoadState": "not-found"}) for name in names)
            lines = ([f"{key}={line}" for key in unit for line in unit[key].split("\n")] for unit in units)
            return "\n\n".join(map("\n".join, lines))
        if verb == "set-property":
            self.units[names[0]]["AllowedCPUs"] = names[1].partition("=")[2]
        if verb == "daemon-reload":
            for name, unit in self.units.items():
                drop_in = self.read(f"/etc/systemd/system/{name}.d/90-evenkeel-cpus.conf") or ""
                unit["AllowedCPUs"] = unit.get("forced") or "".join(re.findall(r"CPUs=(.+)", drop_in)) or unit["own"]
        if verb == "start":
            self.on_start()
        return self._realize()

    def _realize(self):
        for unit in sorted(self.units.values(), key=lambda unit: unit["path"].count("/")):
            cgroup = f"/sys/fs/cgroup/{unit['path']}"
            if self.exists(cgroup):
                above = parse_cpus(self.peek(f"{os.path.dirname(cgroup)}/cpuset.cpus.effective"))
                cpus = parse_cpus(unit.get("AllowedCPUs")) & above or above
                self.put({f"{cgroup}/cpuset.cpus.effective": format_cpus(cpus)})


def add_service(host, name, command, **more):
    start = f"{{ path={command.split()[0]} ; argv[]={command} ; ignore_errors=no ; start_time=[n/a] }}"
    host.add_unit(f"system.slice/{name}.service", ExecStart=start, ActiveState="active", NRestarts="0", **more)


def start_kubelet(host):
    """Like the real one, it opens its socket, runs static pods, and writes a checkpoint if there is none."""
    host.put({"/var/lib/kubelet/device-plugins/kubelet.sock": ""})
    for old in host.folder.glob(f"sys/fs/cgroup/kubepods.slice/*/*pod{'?' * 32}.slice/cgroup.events"):
        old.unlink()
    for manifest in host.folder.rglob("evenkeel-shared-pool.json"):
        host.add_pod(json.loads(manifest.read_text())["metadata"]["uid"], 1001, "burstable")
    if not host.exists(STATE):
        record = json.loads(host.read("/etc/evenkeel/kubelet-cpu.json"))
        pool = ",".join(record[name] for name in ("reserved", "shared", "exclusive")[record["strict"] :])
        host.put({STATE: json.dumps({"policyName": "static", "defaultCpuSet": pool})})


def kubeadm(folder, topology=None):
    host = FakeHost(folder, topology)
    host.on_start = lambda: start_kubelet(host)
    host.programs.update(kubelet="Kubernetes v1.34.3", containerd='    sandbox_image = "example/pause:3.10"\n')
    add_service(
        host,
        "kubelet",
        "/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_EXTRA_ARGS",
        Environment=f'"KUBELET_CONFIG_ARGS=--config {MAIN} --hostname-override=Node1"',
        EnvironmentFiles="/var/lib/kubelet/flags.env (ignore_errors=yes)\n/etc/default/kubelet (ignore_errors=yes)",
    )
    host.put({MAIN: CONFIG, "/etc/default/kubelet": '# Ours\nKUBELET_EXTRA_ARGS="--node-ip=192.0.2.1"\nOTHER=1\n'})
    host.put({STATE: '{"policyName":"none","defaultCpuSet":""}'})
    return host


def fake_qm(host):
    def qm(verb, vmid, option, value, *digest):
        path = f"/etc/pve/qemu-server/{vmid}.conf"
        text = host.read(path)
        assert digest in ((), ("--digest", hashlib.sha1(text.encode()).hexdigest()))
        if "name: broken" in text:
            raise EvenkeelError("`qm set` failed: no quorum")
        line = f"affinity: {value}\n" if option == "--affinity" else ""
        host.put({path: line + re.sub(r"(?m)^affinity: .*\n", "", text)})

    return qm
