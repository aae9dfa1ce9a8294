import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.drift import find_drift
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.kubelet.documents import NeedsParsing, Parser
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.kubelet.manage import manage_kubelet
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._host_yaml import call_with_parsing
from support.cpu import machine, options_for
from support.cpu_host import CONFIG, HEADER, MAIN, STATE, FakeHost, add_service, kubeadm, start_kubelet

DROP_IN = "/etc/kubernetes/kubelet.conf.d/90-evenkeel-cpu.conf"
MANIFEST = "/etc/kubernetes/manifests/evenkeel-shared-pool.json"
K3S = "/etc/rancher/k3s/config.yaml"
EXTRA = "/etc/default/kubelet"


@pytest.fixture
def host(tmp_path):
    return kubeadm(tmp_path)


def run(host, check_mode=False, **given):
    options = options_for("kubelet_cpu", **given)
    return call_with_parsing(lambda parsed: manage_kubelet(host, {**options, "parsed": parsed}, check_mode))


def refused(host, message, **given):
    before = host.stored()
    host.calls.clear()
    with pytest.raises(EvenkeelError, match=message) as caught:
        run(host, **given)
    assert host.stored() == before
    assert not restarts(host)
    return caught.value


def restarts(host):
    return sum(call[:2] == ("systemctl", "stop") for call in host.calls)


def test_check_apply_repeat_remove(host):
    original = host.stored()
    preview = run(host, check_mode=True)
    assert (preview["changed"], preview["node"], host.stored()) == (True, "node1", original)
    assert "Keeping the shared pool costs 1001m of it, which leaves 4999m for pods." in preview["preview"]

    assert run(host) == preview
    assert yaml.safe_load(host.read(DROP_IN)) == {
        **yaml.safe_load(HEADER),
        "cpuManagerPolicy": "static",
        "reservedSystemCPUs": "0-1",
        "cpuManagerPolicyOptions": {"strict-cpu-reservation": "true"},
    }
    assert '"--node-ip=192.0.2.1 --config-dir=/etc/kubernetes/kubelet.conf.d"' in host.read("/etc/default/kubelet")
    assert json.loads(host.read(MANIFEST))["spec"]["containers"][0]["image"] == "example/pause:3.10"

    assert not run(host)["changed"]
    assert restarts(host) == 1

    assert run(host, state="absent")["changed"]
    assert {**host.stored(), STATE: ""} == {**original, STATE: ""}
    assert not run(host, state="absent")["changed"]


@pytest.mark.parametrize(
    ("version", "options", "gates"),
    [
        ("v1.32.3", {}, {"CPUManagerPolicyAlphaOptions": True}),
        ("1.33", {}, None),
        ("1.34", {"policy_options": "align-by-socket"}, {"CPUManagerPolicyAlphaOptions": True}),
        ("1.31", {"strict_reservation": False, "full_pcpus_only": True}, None),
    ],
)
def test_only_needed_gates_are_written(host, version, options, gates):
    run(host, version=version, **options)
    assert yaml.safe_load(host.read(DROP_IN)).get("featureGates") == gates


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {"version": "1.31.4"}, "strict-cpu-reservation needs kubelet 1.32"),
        ({}, {"version": "1.29", "strict_reservation": False}, "reads no drop-ins"),
        ({}, {"version": 1.3}, "in quotes"),
        ({}, {"shared": 0}, "shared holds no CPUs"),
        ({}, {"path": "/etc/other.yaml"}, "would not read /etc/other.yaml"),
        ({}, {"path": "/etc/a b/x.conf"}, "cannot stand in a flag"),
        ({}, {"service": "other"}, "No kubelet service"),
        ({MAIN: CONFIG + "systemReservedCgroup: /system.slice"}, {}, "Remove systemReservedCgroup"),
        ({MAIN: CONFIG + "featureGates: {CPUManager: true}"}, {}, "retired feature gate"),
        ({MAIN: CONFIG + "cpuManagerPolicyOptions: {full-pcpus-only: true}"}, {}, "needs quotes"),
        ({MAIN: CONFIG + "cpuManagerPolicyOptions: {fast: 'false'}"}, {}, "fast, which is unknown"),
        ({MAIN: CONFIG + "cpuManagerPolicyOptions: [a]"}, {}, "must be a mapping"),
        (
            {MAIN: CONFIG + "cpuManagerPolicyOptions: {distribute-cpus-across-cores: 'true'}"},
            {"full_pcpus_only": True},
            "does not start with both",
        ),
        ({MAIN: CONFIG + "evictionHard: {memory.available: 5%}"}, {"memory_policy": "static"}, "such as 500Mi"),
        ({MAIN: CONFIG + "a: [\n"}, {}, "config.yaml is not valid YAML.*line"),
        ({MAIN: CONFIG + "---\n" + CONFIG}, {}, "2 YAML documents"),
        ({MAIN: CONFIG + "maxPods: many"}, {}, "maxPods must be a whole number"),
        ({"/etc/kubernetes/kubelet.conf.d/10-old.conf": HEADER}, {}, "would begin to"),
        ({MAIN: "- a"}, {}, "mapping of settings"),
        ({MAIN: ""}, {}, "lacks `kind"),
        ({MAIN: "[" * 60 + "a" + "]" * 60}, {}, "limit of 50 levels"),
        ({MAIN: CONFIG + "a: &a [1]\nb: &b [*a, *b]"}, {}, "limit of 100,000 values"),
        ({MAIN: "kind: KubeletConfiguration"}, {}, "lacks `apiVersion"),
        ({MAIN: CONFIG + "featureGates: {CPUManager: true}"}, {"version": "1.33"}, "retired feature gate"),
        ({MAIN: CONFIG + "cpuManagerPolicyOptions: {full-pcpus-only: 'yes'}"}, {}, 'must be "true" or "false"'),
        ({EXTRA: 'KUBELET_EXTRA_ARGS="--v=2" # for now'}, {}, "comment on a line of its own"),
        ({EXTRA: "KUBELET_EXTRA_ARGS=" + "-" * 200_000}, {}, "limit of 128 KiB"),
        ({MAIN: "#" * 2**21}, {}, "limit of 1 MiB"),
        ({MAIN: CONFIG.encode("utf-16")}, {}, "not UTF-8"),
        ({"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--reserved-cpus=0"}, {}, "also set by the kubelet's flags"),
        (
            {"/etc/kubernetes/kubelet.conf.d/99-z.conf": HEADER + "cpuManagerPolicy: none"},
            {},
            "also set by /etc/kubernetes/kubelet.conf.d/99-z.conf",
        ),
        ({"/sys/fs/cgroup/cgroup.controllers": ""}, {}, "cgroup v1"),
        ({STATE: '{"data": "x"}'}, {}, "form that this release does not know"),
    ],
)
def test_refusals_write_nothing(host, files, options, message):
    host.put(files)
    refused(host, message, **options)


@pytest.mark.parametrize(
    "text",
    [
        CONFIG,
        CONFIG.rstrip(),
        CONFIG.replace("\n", "\r\n"),
        "\ufeff" + CONFIG,
        f"---\n{CONFIG}...\n",
        CONFIG.replace("cpuManagerPolicy:", '"cpuManagerPolicy" :'),
        CONFIG + "cpuManagerPolicyOptions:\n\n  # Ours\n  full-pcpus-only: 'true'\n# The end\n",
        json.dumps(yaml.safe_load(CONFIG)),
        "--- " + json.dumps(yaml.safe_load(CONFIG)),
    ],
)
def test_a_given_file_keeps_its_other_settings_and_gets_its_own_back(host, text):
    host.put({MAIN: text})
    original = yaml.safe_load(text)

    run(host, path=MAIN)

    edited = host.read(MAIN)
    options = {**original.get("cpuManagerPolicyOptions", {}), "strict-cpu-reservation": "true"}
    ours = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0-1", "cpuManagerPolicyOptions": options}
    assert yaml.safe_load(edited) == {**original, **ours}
    assert ("# the service" in edited) == ("# the service" in text)
    assert edited.count("\r\n") in (0, edited.count("\n"))
    assert not run(host, path=MAIN)["changed"]
    run(host, state="absent")
    assert yaml.safe_load(host.read(MAIN)) == original


words = st.text("abc-", min_size=1, max_size=4).map("k{}".format)
scalars = st.one_of(st.integers(), st.booleans(), st.text("a :#\n'\"{-", max_size=8))
values = (
    scalars
    | st.lists(scalars, max_size=2)
    | st.dictionaries(words, scalars | st.lists(scalars, max_size=2), max_size=2)
)
documents = st.dictionaries(words, values, max_size=4)


@given(documents, documents, st.sampled_from([None, False]))
def test_an_edited_file_says_what_was_meant(old, new, flow):
    text = yaml.safe_dump(old, default_flow_style=flow)

    def edit(parsed):
        try:
            return {"text": Parser(parsed).rewrite("file", text, old, new)}
        except NeedsParsing as request:
            return {"unparsed": request.files}

    assert (yaml.safe_load(call_with_parsing(edit)["text"]) or {}) == new


@pytest.mark.parametrize(("name", "service"), [("k3s", "k3s"), ("k3s", "k3s-agent"), ("rke2", "rke2-agent")])
@pytest.mark.parametrize("minor", [31, 33])
def test_k3s_and_rke2(tmp_path, name, service, minor):
    host = FakeHost(tmp_path)
    host.on_start = lambda: start_kubelet(host)
    host.programs[name] = f"{name} version v1.{minor}.2+{name}1 (abc)\ngo version go1.23.4"
    add_service(host, service, f"/usr/local/bin/{name} agent")
    settings = "token: SECRET\ndata-dir: /var/data\nnode-name: n1\nkubelet-arg:\n  - healthz-port=0\n"
    host.put({f"/etc/rancher/{name}/config.yaml": settings})
    host.put({"/var/data/agent/etc/containerd/config.toml": "  sandbox = 'rancher/pause:3.6'"})
    original = host.stored()
    assert "SECRET" not in json.dumps(manage_kubelet(host, options_for("kubelet_cpu"), True))

    result = run(host, strict_reservation=minor > 31)

    own = "/var/data/agent/etc/kubelet.conf.d/90-evenkeel-cpu.conf"
    assert (result["installer"], result["node"], result["path"]) == (name, "n1", own if minor > 31 else DROP_IN)
    assert host.exists(f"/etc/rancher/{name}/config.yaml.d/90-evenkeel-cpu.yaml") == (minor == 31)
    assert "rancher/pause:3.6" in host.read("/var/data/agent/pod-manifests/evenkeel-shared-pool.json")
    assert not run(host, strict_reservation=minor > 31)["changed"]
    if minor == 31:
        host.programs[name] = f"{name} version v1.33.2"
        host.put({own.replace("conf.d/", "conf.d/20-cli-config-dir/"): host.read(DROP_IN)})
        assert not run(host, strict_reservation=False)["changed"]
    run(host, state="absent")
    assert {**host.stored(), STATE: ""} == {**original, STATE: ""}


def k3s(folder, minor, files, arguments="", **unit):
    host = FakeHost(folder)
    host.on_start = lambda: start_kubelet(host)
    host.programs["k3s"] = f"k3s version v1.{minor}.2+k3s1"
    add_service(host, "k3s", f"/usr/local/bin/k3s server {arguments}", **unit)
    host.put(files)
    return host


@pytest.mark.parametrize(
    ("files", "arguments", "variables"),
    [
        ({K3S: "---\n# Ours\n  token: a\n  data-dir: /d\n  node-name: n1\n---\nnode-name: n2\n"}, "", ""),
        ({f"{K3S}.d/10-site.YAML": "\ufeffdata-dir:\t/d\r\nnode-name: N1\r\n"}, "", ""),
        ({"/etc/own.yaml": "node-name: n1"}, "-c /etc/own.yaml -d /d", ""),
        ({"/etc/own.yaml": "data-dir: /d"}, "", "K3S_CONFIG_FILE=/etc/own.yaml K3S_NODE_NAME=n1"),
    ],
)
def test_k3s_s_settings_are_found_wherever_it_finds_them(tmp_path, files, arguments, variables):
    result = run(k3s(tmp_path, 33, files, arguments, Environment=variables), True, pause_image="pause")
    assert (result["node"], result["path"]) == ("n1", "/d/agent/etc/kubelet.conf.d/90-evenkeel-cpu.conf")


def test_k3s_adds_the_node_s_id_to_its_name(tmp_path):
    host = k3s(tmp_path, 33, {K3S: "node-name: n1", "/etc/rancher/node/id": "0a1b\n"}, "--with-node-id")
    assert run(host, True, pause_image="pause")["node"] == "n1-0a1b"


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({K3S: "kubelet-arg: [reserved-cpus=0]"}, "--kubelet-arg --max-pods=9", "also set by the kubelet's flags"),
        ({K3S: "kubelet-arg: reserved-cpus+=0"}, "", "also set by the kubelet's flags"),
        ({f"{K3S}.d/99-site.yaml": "kubelet-arg: [v=2]"}, "", "99-site.yaml would discard the flag"),
    ],
)
def test_k3s_s_flags_that_would_undo_ours(tmp_path, files, arguments, message):
    refused(k3s(tmp_path, 31, files, arguments), message, strict_reservation=False, pause_image="pause")


def test_older_k3s_has_no_eviction_threshold_for_memory(tmp_path):
    files = {K3S: f"kubelet-arg: [config={MAIN}]", MAIN: CONFIG + "kubeReserved: {memory: 1Gi}"}
    host = k3s(tmp_path, 31, files)
    run(host, strict_reservation=False, pause_image="pause", memory_policy="static")
    assert yaml.safe_load(host.read(DROP_IN))["reservedMemory"][0]["limits"] == {"memory": "1024Mi"}
    assert host.exists("/var/lib/rancher/k3s/agent/pod-manifests/evenkeel-shared-pool.json")


def test_repeated_flags_add_up(host):
    host.put({EXTRA: "KUBELET_EXTRA_ARGS=--kube-reserved=memory=1Gi --kube-reserved=cpu=1"})
    run(host, memory_policy="static")
    assert yaml.safe_load(host.read(DROP_IN))["reservedMemory"][0]["limits"] == {"memory": "1124Mi"}


@pytest.mark.parametrize(
    "typed",
    [
        "--v=2 --a=b ",
        " '--v=2 --a=b'\r",
        '"--v=2 \\\n--a=b"',
        '"--v=2 " "--a=b"',
        '"--v=2"\\\n --a=b',
        "--v=2\\ --a=b",
    ],
)
def test_extra_flags_are_kept_however_they_are_quoted(host, typed):
    host.put({EXTRA: f"#KUBELET_EXTRA_ARGS=old\nKUBELET_EXTRA_ARGS={typed}\nOTHER=1\n"})
    run(host)
    line = 'KUBELET_EXTRA_ARGS="--v=2 --a=b --config-dir=/etc/kubernetes/kubelet.conf.d"'
    assert host.read(EXTRA).splitlines() == ["#KUBELET_EXTRA_ARGS=old", line, "OTHER=1"]


@pytest.mark.parametrize("version", [3, 4])
def test_cpus_that_a_pod_holds_as_a_whole_count_in_the_checkpoint(host, version):
    run(host)
    host.add_pod("p", 4000)
    old = {"policyName": "static", "defaultCpuSet": "2-3", "entries": {"p": {"main": "4-5"}}}
    new = {**old, "podEntries": {"p": {"cpuSet": "4-7"}}}
    host.put({STATE: json.dumps(new if version == 3 else {**old, "data": json.dumps(new)})})
    assert (run(host)["changed"], find_drift(host.root)) == (False, [])


def test_a_kubelet_that_ignores_the_settings_is_not_taken_for_success(host):
    before = host.stored()
    host.on_start = lambda: (host.put({STATE: before[STATE]}), start_kubelet(host))
    with pytest.raises(EvenkeelError, match="started with the CPU policy none") as caught:
        run(host)
    assert (caught.value.details["rolled_back"], host.stored()) == (True, before)


def test_an_image_without_a_kubelet_gets_files_only(tmp_path):
    host = FakeHost(tmp_path)
    result = run(host, path=MAIN, version="1.34", pause_image="pause")
    assert (result["installer"], result["restart_required"], restarts(host)) == ("none", False, 0)
    assert yaml.safe_load(host.read(MAIN))["reservedSystemCPUs"] == "0-1"
    assert not run(host, path=MAIN, version="1.34", pause_image="pause")["changed"]


def test_a_stopped_kubelet_stays_stopped(host):
    host.units["kubelet.service"]["ActiveState"] = "inactive"
    assert run(host)["changed"]
    assert not [call for call in host.calls if "start" in call]
    assert not host.exists(STATE)


def test_memory_adds_up_and_many_numa_nodes_are_allowed(tmp_path):
    host = kubeadm(tmp_path, machine(nodes=6))
    host.put({MAIN: CONFIG + "kubeReserved: {memory: 1Gi}\nsystemReserved: {memory: 200Mi}"})
    run(host, memory_policy="static", topology_policy="restricted")
    written = yaml.safe_load(host.read(DROP_IN))
    assert written["reservedMemory"] == [{"numaNode": 0, "limits": {"memory": "1324Mi"}}]
    assert written["topologyManagerPolicyOptions"] == {"max-allowable-numa-nodes": "12"}


@pytest.mark.parametrize(
    ("first", "pod", "then", "reason"),
    [
        ({}, (2000, "", "4-5"), {"reserved": 4}, "started afresh"),
        ({}, (2000, "", "4-5"), {"state": "absent"}, "started afresh"),
        ({}, (3000, "", "4-6"), {"full_pcpus_only": True}, "a restart would kill p"),
        ({}, (500, "", None), {"memory_policy": "static"}, "memory manager"),
        ({}, (2000, "", "4-5"), {"topology_policy": "restricted"}, "topology policy"),
        ({}, (2000, "", "4-5"), {"topology_policy": "best-effort"}, None),
        ({}, (2000, "", "4-5"), {"full_pcpus_only": True}, None),
        ({}, (2000, "burstable", None), {"reserved": 4}, None),
        ({"strict_reservation": False}, (2000, "", "4-5"), {"strict_reservation": False, "reserved": "6-7"}, None),
    ],
)
def test_when_a_drain_is_needed(host, first, pod, then, reason):
    run(host, **first)
    host.add_pod("p", *pod)
    assert run(host, check_mode=True, **then)["drain_required"] == bool(reason)
    if reason:
        assert refused(host, reason, **then).details["drain_required"]
    assert run(host, drained=bool(reason), **then)["changed"]


def test_the_resident_pod_is_not_added_to_a_full_node(host):
    host.add_pod("big", 5500, "burstable")
    refused(host, "4999m will be left")
    refused(host, "pods that a drain leaves", drained=True)
    host.add_pod("big", 100, "burstable")
    host.put({MAIN: CONFIG + "maxPods: 1"})
    refused(host, "limit of 1 pods")


@pytest.mark.parametrize(
    ("before", "after", "millicores", "certain"),
    [((4, 2), (2, 4), 2500, 999), ((2, 4), (4, 2), 2500, 999), ((6, 2), (2, 4), 0, 0)],
)
def test_pods_must_fit_either_allocatable_beside_either_resident_pod(host, before, after, millicores, certain):
    before, between, after = ({"reserved": reserved, "shared": shared} for reserved, shared in (before, (2, 2), after))
    run(host, **before)
    host.add_pod("p", millicores, "burstable" if millicores else "besteffort")
    assert refused(host, f"only {certain}m is certain", **after).details["drain_required"]
    assert run(host, **between)["changed"]
    assert run(host, **after)["changed"]


def test_a_pod_that_comes_at_the_last_moment_stops_the_change(host):
    systemctl = host.programs["systemctl"]
    host.programs["systemctl"] = lambda *words: host.add_pod("late", 2000) if words[0] == "stop" else systemctl(*words)
    before = host.stored()
    with pytest.raises(EvenkeelError, match="late") as caught:
        run(host)
    assert (caught.value.details["drain_required"], host.stored()) == (True, before)


def test_a_kubelet_that_stays_down_is_reported(host):
    host.on_start = lambda: None
    before = host.stored()
    with pytest.raises(EvenkeelError, match="failed too") as caught:
        run(host, timeout=0)
    assert (caught.value.details, host.stored()) == ({"healthy": False}, before)


def test_a_run_that_was_cut_short_is_finished(host):
    def cut():
        start_kubelet(host)
        raise KeyboardInterrupt

    host.on_start = cut
    with pytest.raises(KeyboardInterrupt):
        run(host)
    host.on_start = lambda: start_kubelet(host)
    assert [run(host)["restart_required"] for _ in range(2)] == [True, False]


def test_a_pool_emptied_for_a_moment_is_reported_but_restarts_nothing(host):
    run(host)
    cgroup = host.add_pod("six", 6000, cpus="2-7")
    assert not run(host)["changed"]
    host.put({f"{cgroup}/c/cpuset.cpus": "0-7", f"{cgroup}/c/cpuset.cpus.effective": "0-7"})
    host.write(MANIFEST, None)
    empty, gone, container = find_drift(host.root)
    assert ("pool is empty" in empty, "is missing" in gone, "reserved CPUs 0-1" in container) == (True, True, True)
