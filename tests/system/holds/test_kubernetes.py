"""Holds on a real kube-apiserver, with no more rights than the shipped RBAC gives."""

import base64
import json
import os
import sys
import threading
from pathlib import Path

import pytest
import yaml

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.eviction import evict
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.tasks import list_holds
from support.examples import module_examples, page_examples
from support.holds import HoldContract, held
from support.kubernetes import ADMIN_TOKEN, PROGRAMS
from support.playbook import run_modules

HEALTH = "hold.evenkeel.cluster/health"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
CROWD = {f"p{number}": "2026-01-01T00:00:00Z" for number in range(2001)}


@pytest.fixture
def nodes(kubernetes):
    return kubernetes.nodes


@pytest.fixture
def keeper(kubernetes):
    return lambda **options: connect("kubernetes", **{"kubeconfig": kubernetes.least_kubeconfig, **options})


def allow_disruptions(kubernetes, count):
    status = {"observedGeneration": 1, "disruptionsAllowed": count, "currentHealthy": 1 + count, "desiredHealthy": 1}
    kubernetes.call("PATCH", f"{BUDGETS}/keep-db/status", {"status": {**status, "expectedPods": 2}})


class TestByTaint(HoldContract):
    pass


@pytest.mark.parametrize("cordon_first", [True, False])
def test_a_cordon_and_other_taints_stay(keeper, kubernetes, cordon_first):
    kubernetes.kubectl("taint", "node", "n1", "gpu=yes:NoExecute")
    steps = [lambda: kubernetes.kubectl("cordon", "n1"), lambda: keeper().hold("n1", "health", "sick")]
    for step in steps if cordon_first else reversed(steps):
        step()
    assert kubernetes.taints("n1") == ["gpu", HEALTH]
    assert list_holds(keeper(), None, None)["summary"] == ["n1: held by health: sick", "n1: cordoned"]
    keeper().release("n1", "health")
    node = kubernetes.node("n1")
    assert node["spec"] == {"unschedulable": True, "taints": [{"key": "gpu", "value": "yes", "effect": "NoExecute"}]}
    assert "annotations" not in node["metadata"]


def test_a_taint_set_between_the_read_and_the_write_is_kept(keeper, kubernetes):
    mine = keeper()
    write = mine.platform.write
    theirs = ["taint", "node", "n1", "theirs:NoSchedule", "--overwrite"]
    mine.platform.write = lambda *arguments: (kubernetes.kubectl(*theirs), write(*arguments))
    mine.hold("n1", "health", "sick")
    assert kubernetes.taints("n1") == [HEALTH, "theirs"]


def test_a_taint_removed_by_hand_is_a_release(keeper, kubernetes):
    keeper().hold("n1", "health", "sick")
    kubernetes.kubectl("taint", "node", "n1", f"{HEALTH}-")
    assert held(keeper()) == []
    keeper().release("n1", "health")
    assert "annotations" not in kubernetes.node("n1")["metadata"]


def test_a_list_of_several_pages(keeper, kubernetes):
    for number in range(110):
        kubernetes.add_node(f"a{number}")
    keeper().hold("n4", "health", "sick")
    assert held(keeper()) == [("n4", "health", "sick")]
    assert "hold 1 of 114 nodes" in keeper().hold("n1", "health", "sick", max_held="1%").message


def test_eviction_waits_for_the_budget_and_leaves_the_node_s_own_pods(keeper, kubernetes):
    kubernetes.add_pod("web")
    kubernetes.add_pod("db")
    kubernetes.add_pod("logs", "DaemonSet")
    kubernetes.add_pod("static", None, metadata={"annotations": {"kubernetes.io/config.mirror": "1"}})
    kubernetes.add_pod("elsewhere", node="n2")
    budget = {"metadata": {"name": "keep-db"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}}
    kubernetes.call("POST", BUDGETS, budget)
    allow_disruptions(kubernetes, 0)

    result = evict(keeper().platform.api, "n1", wait=0)
    assert (result.evicted, list(result.remaining)) == (["default/web"], ["default/db"])
    assert "budget keep-db" in result.remaining["default/db"]

    # The server answers 403 for this, as it does for missing rights.
    kubernetes.call("PATCH", f"{BUDGETS}/keep-db/status", {"status": {"disruptedPods": CROWD}})
    assert "DisruptedPods map too big" in evict(keeper().platform.api, "n1", wait=0).remaining["default/db"]
    kubernetes.call("PATCH", f"{BUDGETS}/keep-db/status", {"status": {"disruptedPods": None}})

    later = threading.Timer(0.5, allow_disruptions, [kubernetes, 1])
    later.start()
    result = evict(keeper().platform.api, "n1", wait=20)
    later.join()
    assert (result.evicted, result.remaining) == (["default/db"], {})
    assert kubernetes.pods() == ["elsewhere", "logs", "static"]


def test_the_module_and_its_example(kubernetes, tmp_path):
    tasks = [task["evenkeel.cluster.node_hold"] for task in module_examples("node_hold")]
    (example,) = (options for options in tasks if options["platform"] == "kubernetes")
    kubernetes.add_pod("web")
    kubernetes.add_pod("bare", None, "n2")
    kubernetes.add_pod("cache", node="n2", volumes=[{"name": "v", "emptyDir": {}}])
    kubernetes.add_pod("slow", node="n3", terminationGracePeriodSeconds=600)
    guide = [yaml.safe_load(block)[0]["evenkeel.cluster.node_hold"] for block in page_examples("docs/holds.md")]
    (with_local_data,) = (options for options in guide if options["platform"] == "kubernetes")
    env = {"KUBECONFIG": kubernetes.least_kubeconfig}

    (preview,) = run_modules([("node_hold", example)], "--check", "--diff", cwd=tmp_path, env=env)
    assert preview["diff"]["after"] == "held by admin: Kernel update\nevicted default/web\n"
    assert (kubernetes.taints("n1"), len(kubernetes.pods())) == ([], 4)

    calls = [
        example,
        example,
        {**example, "node": "n2", "owner": "refused"},
        {**with_local_data, "node": "n2", "evict_unmanaged": "true"},
        {**example, "node": "n3", "evict_timeout": "1"},
    ]
    first, again, refused, forced, late = run_modules([("node_hold", each) for each in calls], cwd=tmp_path, env=env)
    assert (first["changed"], first["evicted"], again["changed"]) == (True, ["default/web"], False)
    assert "evict_unmanaged" in refused["msg"] and "evict_local_data" in refused["msg"]
    assert forced["evicted"] == ["default/bare", "default/cache"]
    assert (late["failed"], late["changed"], late["remaining"]) == (True, True, {"default/slow": "still terminating"})
    assert kubernetes.taints("n2") == kubernetes.taints("n3") == ["hold.evenkeel.cluster/admin"]


def test_each_kind_of_credential(keeper, kubernetes, tmp_path):
    certificate, key = (Path(path).read_text() for path in (kubernetes.certificate, kubernetes.key))
    inline = [base64.b64encode(text.encode()).decode() for text in (certificate, key)]
    (tmp_path / "token").write_text(ADMIN_TOKEN + "\r\n")

    def plugin(**status):
        return {"exec": {"apiVersion": "v1", "command": "echo", "args": [json.dumps({"status": status})]}}

    for user in (
        {"tokenFile": str(tmp_path / "token")},
        {"client-certificate": "server.crt", "client-key": "server.key"},
        {"client-certificate-data": inline[0], "client-key-data": inline[1]},
        plugin(token=ADMIN_TOKEN),
        plugin(clientCertificateData=certificate, clientKeyData=key),
    ):
        assert keeper(kubeconfig=kubernetes.kubeconfig_for("other", **user)).read("n1").name == "n1"
    with pytest.raises(HoldError, match=r"Unauthorized \(401\)"):
        keeper(kubeconfig=kubernetes.kubeconfig_for("other", token="wrong")).read("n1")


def test_yaml_on_a_host_with_kubectl_and_no_pyyaml(keeper, kubernetes, tmp_path, monkeypatch):
    path = tmp_path / "config"
    path.write_text(yaml.safe_dump(json.loads(Path(kubernetes.kubeconfig).read_text())))
    monkeypatch.setitem(sys.modules, "yaml", None)
    monkeypatch.setenv("PATH", f"{PROGRAMS}:{os.environ['PATH']}")
    assert keeper(kubeconfig=str(path)).read("n1").name == "n1"


def test_an_untrusted_server_is_refused(keeper, kubernetes, tmp_path):
    config = json.loads(Path(kubernetes.kubeconfig).read_text())
    del config["clusters"][0]["cluster"]["certificate-authority"]
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(HoldError, match="certificate verify failed"):
        keeper(kubeconfig=str(tmp_path / "config")).hold("n1", "health", "sick")
