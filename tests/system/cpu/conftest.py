import pytest

from support.cpu_guest import Modules


@pytest.fixture(scope="session")
def modules(guest):
    return Modules(guest)
