import pytest

from support.cpu_guest import joined
from support.kubernetes import running_kubernetes


@pytest.fixture(scope="package")
def joined_node(guest):
    with running_kubernetes() as kubernetes, joined(guest, kubernetes) as node:
        yield node


@pytest.fixture
def node(joined_node):
    """The node, with no pods but with whatever CPU settings the last test left."""
    joined_node.clear()
    return joined_node


@pytest.fixture
def modules(modules, node, monkeypatch):
    """A run returns once the kubelet has reported its new allocatable. Until then it admits pods by the old one."""
    run = modules.run

    def run_and_wait(module, **given):
        result = run(module, **given)
        if "allocatable_millicores" in result:
            node.wait_for_allocatable(result["allocatable_millicores"])
        return result

    monkeypatch.setattr(modules, "run", run_and_wait)
    return modules
