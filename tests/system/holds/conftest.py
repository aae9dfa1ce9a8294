import pytest

from support.examples import page_examples
from support.kubernetes import running_kubernetes
from support.shared import ROOT
from support.slurm import running_slurm

pytest.register_assert_rewrite("support.holds")


@pytest.fixture(scope="package")
def api_server():
    with running_kubernetes() as cluster:
        (command,) = (each.split() for each in page_examples("docs/holds.md", "sh") if each.startswith("kubectl"))
        cluster.kubectl(*command[1:-1], ROOT / command[-1])
        token = cluster.kubectl("create", "token", "evenkeel", "--namespace=kube-system").strip()
        cluster.least_kubeconfig = cluster.kubeconfig_for("evenkeel", token=token)
        yield cluster


@pytest.fixture
def kubernetes(api_server):
    """Four new nodes, and no pods."""
    api_server.call("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
    api_server.call("DELETE", "/api/v1/nodes")
    api_server.nodes = ["n1", "n2", "n3", "n4"]
    for name in api_server.nodes:
        api_server.add_node(name)
    return api_server


# For one module only, since the tests' own thread is inside its network while it runs.
@pytest.fixture(scope="module")
def slurm_cluster():
    with running_slurm() as cluster:
        yield cluster


@pytest.fixture
def slurm(slurm_cluster):
    slurm_cluster.reset()
    return slurm_cluster
