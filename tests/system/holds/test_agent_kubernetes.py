"""The real agent on a real kube-apiserver."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.health import ask_agent, install_agent

TAINT = "hold.evenkeel.cluster/health"


@pytest.fixture
def agent(kubernetes, tmp_path):
    def run(script, node="n1", **hold):
        config = {"platform": "kubernetes", "node": node, "hold": {"kubeconfig": kubernetes.least_kubeconfig, **hold}}
        config.update(checks=[{"type": "command", "command": ["sh", "-c", script]}], fail_after=1, pass_after=1)
        return ask_agent(install_agent(tmp_path / node, config), "run")[1]

    return run


def test_a_node_cordoned_by_hand_is_never_uncordoned(agent, kubernetes):
    kubernetes.kubectl("cordon", "n1")
    assert (agent("exit 2")["hold"], kubernetes.taints("n1")) == ("held", [TAINT])
    assert agent("true")["hold"] == "released"
    assert kubernetes.node("n1")["spec"] == {"unschedulable": True}


def test_one_shared_fault_stops_at_the_limit(agent, kubernetes):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda node: agent("exit 2", node), kubernetes.nodes))
    assert sorted(answer["hold"] for answer in answers) == ["held", "limited", "limited", "limited"]
    assert sorted(map(kubernetes.taints, kubernetes.nodes)) == [[], [], [], [TAINT]]


def test_a_sick_node_s_pods_are_evicted_unless_they_would_be_lost(agent, kubernetes):
    kubernetes.add_pod("web")
    kubernetes.add_pod("bare", None)
    assert "still to be evicted" in agent("exit 2", evict=True)["hold_message"]
    assert kubernetes.pods() == ["bare"]
