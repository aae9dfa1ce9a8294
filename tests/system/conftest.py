import pytest

from support.guest import Guest


@pytest.fixture(scope="session")
def guest():
    """The running guest, or one started for this session."""
    machine = Guest()
    ours = not machine.pid
    yield machine.start()
    if ours:
        machine.stop()
