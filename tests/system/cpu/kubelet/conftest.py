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
