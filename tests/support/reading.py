"""Read a simulated cluster through the real client."""

from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.client import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import History
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.reader import read_cluster
from support.simulator import simulate


def api_of(sim, **options):
    # Loading the system's authorities takes longer than most tests.
    return connect({"validate_certs": "ca_path" in sim.options, **sim.options, **options})


def read(sim, history=None, **options):
    return read_cluster(api_of(sim, **options), history or History(), clock=sim.now)


def read_described(description, history=None):
    with simulate(description) as sim:
        return read(sim, history)


def by_vmid(cluster):
    return {guest.vmid: guest for guest in cluster.guests}
