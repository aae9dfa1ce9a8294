"""kubelet_cpu on a real kubelet: 8 CPUs, siblings adjacent, and 0-1 reserved unless a test says otherwise."""

import json
import os

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.plan import make_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import to_fact
from support.cpu import machine, options_for
from support.cpu_guest import DROP_IN, thorough
from support.guest import wait_for
from support.playbook import run_playbook
from support.surveys import blank_survey

FILES = "find /etc/kubernetes /etc/evenkeel /etc/default/kubelet -type f | sort | xargs sha256sum"


def predicted(*workloads, **options):
    options = options_for("cpu_plan", topology=to_fact(machine()), workloads=list(workloads), **options)
    return [verdict["reason"] for verdict in make_plan(None, options)["cpu_plan"]["workloads"]]


def test_a_new_policy_comes_up_with_the_old_checkpoint_and_moves_running_pods_off_the_reserve(node, modules):
    modules.run("kubelet_cpu", state="absent")
    assert node.offer(name="web", qos="burstable", cpu="100m") == ""
    container = node.containers("web")
    assert node.checkpoint()["policyName"] == "none"

    result = modules.run("kubelet_cpu", reserved=2)

    assert (result["checkpoint_survives"], result["drain_required"]) == (False, False)
    assert (result["allocatable_millicores"], result["shared_pool_millicores"]) == (6000, 1001)
    node.wait_for_cpus({"web": ["2-7"]})
    assert node.containers("web") == container
    assert modules.run("cpu_drift_info") == []


def test_the_shared_pool_never_runs_empty(node, modules):
    modules.run("kubelet_cpu", reserved=2)
    pods = [{"name": "six", "cpu": 6}, {"name": "four", "cpu": 4}, {"name": "one", "cpu": 1}]
    pods += [{"name": "web", "qos": "burstable", "cpu": "100m"}]

    assert [node.offer(**pod) for pod in pods] == predicted(*pods) == ["OutOfcpu", "", "OutOfcpu", ""]

    node.wait_for_cpus({"four": ["4-7"], "web": ["2-3"]})
    assert node.checkpoint()["defaultCpuSet"] == "2-3"


def test_smt_alignment_refuses_odd_pods_and_no_restart_comes_before_a_drain(node, modules, guest, tmp_path):
    modules.run("kubelet_cpu", reserved=2, full_pcpus_only=True)
    pods = [{"name": "three", "cpu": 3}, {"name": "four", "cpu": 4}]
    assert [node.offer(**pod) for pod in pods] == predicted(*pods, full_pcpus_only=True) == ["SMTAlignmentError", ""]
    node.wait_for_cpus({"four": ["4-7"]})
    before = (node.started(), guest.run(FILES), node.containers("four"))

    refusal = modules.refusal("kubelet_cpu", reserved=2, full_pcpus_only=True, topology_policy="best-effort")

    assert refusal["drain_reasons"] == ["with full-pcpus-only, a restart would kill default/four"]
    assert (node.started(), guest.run(FILES), node.containers("four")) == before

    # The role drains, with every variable text or blank as from a survey. Three CPUs become two whole cores.
    variables = {"reserved": "3", "drain": "true", "evict_unmanaged": "yes", "kubeconfig": node.kubernetes.kubeconfig}
    play = tmp_path / "play.yml"
    play.write_text("- {hosts: all, gather_facts: false, roles: [evenkeel.cluster.kubelet_cpu]}")
    variables = blank_survey("kubelet_cpu") | {f"kubelet_cpu_{name}": value for name, value in variables.items()}
    run = run_playbook(play, "-i", guest.inventory, cwd=tmp_path, variables=variables, timeout=1800)

    assert run.status == 0, run.output
    assert "rounded up from 3 to 4 CPUs, to keep whole cores" in run.output
    assert "four" not in node.names()
    assert not [taint for taint in node.kubernetes.taints("guest") if "evenkeel" in taint]
    assert node.checkpoint()["defaultCpuSet"] == "4-7"
    logged = guest.run("journalctl --quiet | grep 'kubelet_cpu.*Invoked with'")
    assert "AlwaysAllow" not in logged


def test_kubelet_1_31_is_refused_strict_reservation_before_anything_is_written(node, modules, guest):
    before = (node.started(), guest.run(FILES))
    guest.run("ln -sf /opt/kubelet/1.31.4/kubelet /usr/bin/kubelet")
    try:
        message = modules.refusal("kubelet_cpu")["msg"]
    finally:
        guest.run("ln -sf /opt/kubelet/1.34.3/kubelet /usr/bin/kubelet")
    assert "strict-cpu-reservation needs kubelet 1.32 or later, and this one is 1.31" in message
    assert (node.started(), guest.run(FILES)) == before


def test_a_kubelet_that_fails_gets_its_old_settings_back(node, modules, guest):
    guest.write(
        "/run/systemd/system/kubelet.service.d/fault.conf",
        f"[Service]\nExecStartPre=/bin/sh -c '! grep -rq restricted {os.path.dirname(DROP_IN)}'\n",
    )
    guest.run("systemctl daemon-reload")
    before = (guest.run(FILES), node.checkpoint())
    try:
        refusal = modules.refusal("kubelet_cpu", reserved="4-5", topology_policy="restricted")
    finally:
        guest.run("rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload")
    assert refusal["rolled_back"]
    assert (guest.run(FILES), node.checkpoint()) == before
    assert guest.run("curl -s 127.0.0.1:10248/healthz") == "ok"


@thorough
def test_the_resident_pod_evicts_nothing_on_a_full_node(node, modules):
    modules.run("kubelet_cpu", protect_shared_pool=False)
    assert node.offer(name="big", qos="burstable", cpu="5500m") == ""
    container = node.containers("big")

    for drained in (False, True):
        assert "4999m will be left" in modules.refusal("kubelet_cpu", drained=drained)["msg"]

    assert node.containers("big") == container


@thorough
def test_reserving_fewer_cpus_for_a_larger_shared_pool_kills_no_pod(node, modules):
    modules.run("kubelet_cpu", reserved=4, shared=2)
    assert node.offer(name="big", qos="burstable", cpu="2500m") == ""
    container = node.containers("big")

    assert "only 999m is certain" in modules.refusal("kubelet_cpu", reserved=2, shared=4)["msg"]
    modules.run("kubelet_cpu", reserved=2, shared=2)
    modules.run("kubelet_cpu", reserved=2, shared=4)

    assert node.offer(name="later", qos="burstable", cpu="1000m") == "OutOfcpu"
    assert node.containers("big") == container


@thorough
def test_the_forecast_kill_is_real(node, modules):
    modules.run("kubelet_cpu", full_pcpus_only=True)
    node.offer(name="four", cpu=4)
    node.containers("four")
    assert node.restart()
    assert wait_for(lambda: node.pod("four").get("reason"), "the kill") == "SMTAlignmentError"


@thorough
def test_a_restart_that_is_forecast_safe_keeps_exclusive_pods(node, modules):
    modules.run("kubelet_cpu")
    node.offer(name="two", cpu=2)
    container = node.containers("two")

    result = modules.run("kubelet_cpu", full_pcpus_only=True)

    assert (result["restart_required"], result["checkpoint_survives"]) == (True, True)
    assert node.offer(name="later", qos="besteffort") == ""
    node.wait_for_cpus({"two": ["2-3"], "later": ["4-7"]})
    assert node.containers("two") == container


@thorough
def test_a_kubelet_stuck_on_its_checkpoint_is_repaired(node, modules, guest):
    modules.run("kubelet_cpu")
    guest.run("systemctl stop kubelet; sed -i s/static/none/ /var/lib/kubelet/cpu_manager_state")
    assert not node.restart()
    assert modules.run("kubelet_cpu")["changed"]
    assert node.checkpoint()["policyName"] == "static"


@thorough
def test_the_memory_manager_starts(node, modules, guest):
    modules.run("kubelet_cpu", memory_policy="static", topology_policy="single-numa-node")
    assert '"policyName":"Static"' in guest.run("cat /var/lib/kubelet/memory_manager_state")
    modules.run("kubelet_cpu")
    assert '"policyName":"None"' in guest.run("cat /var/lib/kubelet/memory_manager_state")


@thorough
@pytest.mark.parametrize(("version", "strict", "pool"), [("1.32.3", True, "2-7"), ("1.31.4", False, "0-7")])
def test_older_kubelets_start_with_the_gates_that_they_are_given(node, modules, guest, version, strict, pool):
    modules.run("kubelet_cpu", state="absent")
    guest.run(f"ln -sf /opt/kubelet/{version}/kubelet /usr/bin/kubelet")
    try:
        modules.run("kubelet_cpu", strict_reservation=strict, policy_options=["distribute-cpus-across-numa"])
        assert node.checkpoint()["defaultCpuSet"] == pool
    finally:
        guest.run("ln -sf /opt/kubelet/1.34.3/kubelet /usr/bin/kubelet")


@thorough
def test_nodes_change_one_at_a_time_and_a_failure_stops_the_rest(node, modules, guest, tmp_path):
    modules.run("kubelet_cpu")
    node.offer(name="two", cpu=2)
    node.containers("two")
    inventory = tmp_path / "two.json"
    host = json.loads(guest.inventory.read_text())["all"]["hosts"]["guest"] | {"ansible_host": "guest"}
    inventory.write_text(json.dumps({"all": {"hosts": {"first": host, "second": host}}}))
    variables = {"partition_cpus_reserved": 4, "partition_cpus_parts": "kubelet"}

    run = run_playbook("evenkeel.cluster.partition_cpus", "-i", inventory, cwd=tmp_path, variables=variables)

    assert run.status != 0
    assert "fatal: [first]" in run.output
    assert "fatal: [second]" not in run.output
