import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import client


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0.0,) * len(client.RETRY_PAUSES))
