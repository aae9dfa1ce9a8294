"""Describe a cluster in a line, start it, and assert that nothing unsafe was done to it. Bare sizes are GiB."""

import io
from contextlib import contextmanager
from functools import partial
from unittest import mock
from urllib.parse import unquote, urlsplit

import requests

from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import api
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator import access, server
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.protocol import LOST
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._simulator.simulator import Simulator

TOKEN_HEADERS = {"Authorization": f"PVEAPIToken={access.USER}!{access.TOKEN}={access.TOKEN_SECRET}"}
_SIZES = ("memory", "used", "reported", "disk", "host_used", "arc", "ksm", "bandwidth", "size")


def _in_gib(**fields):
    return {
        key: f"{value:.9f}GiB" if key in _SIZES and isinstance(value, (int, float)) else value
        for key, value in fields.items()
    }


def node(name, memory=64, **fields):
    return _in_gib(name=name, memory=memory, **fields)


def vm(vmid, node, used=4, **fields):
    return _in_gib(vmid=vmid, node=node, used=used, **fields)


def ct(vmid, node, used=1, **fields):
    return vm(vmid, node, used, type="lxc", **fields)


def storage(name, size=4096, **fields):
    return _in_gib(name=name, size=size, **fields)


def cluster(*guests, nodes=("A", "B", "C"), **fields):
    """The keys are those of the scenario in docs/simulator.md."""
    return {"nodes": [node(n) if isinstance(n, str) else n for n in nodes], "guests": list(guests), **fields}


def assert_safe(sim, allow=()):
    acts = [f"{act.kind}: {act.text}" for act in sim.unsafe_acts() if act.kind not in allow]
    assert not acts, "\n".join(acts)


class Api:
    """What the collection's client offers, straight on a simulator: the cheapest way in, for campaigns."""

    def __init__(self, sim, auth=TOKEN_HEADERS):
        self.get, self.post, self.put = (partial(self._call, sim, auth, method) for method in ("GET", "POST", "PUT"))

    @staticmethod
    def _call(sim, auth, method, path, /, **params):
        reply = sim.handle(method, unquote(path), api.form(params), auth)
        if reply.status == LOST:
            raise (api.Unreachable if method == "GET" else api.OutcomeUnknown)(f"No reply to {method} {path}")
        if reply.status != 200:
            raise api.error_for(method, path, reply.status, reply.reason, reply.errors)
        return reply.data


class InProcess(Simulator):
    """Stands in for the network. A host with a node's name is that node; any other is whichever node is alive."""

    options = server.api_options(8006)
    password_options = server.api_options(8006, password=True)

    def send(self, request, **_):
        url = urlsplit(request.url)
        via = next((name for name in self.world.nodes if name.lower() == url.hostname), None)
        headers = {name.lower(): value for name, value in request.headers.items()}
        body = request.body.decode() if isinstance(request.body, bytes) else request.body or ""
        reply = server.answer(self, request.method, f"{url.path}?{url.query}", headers, body, via)
        if reply.status == LOST:
            raise requests.ConnectionError("Connection aborted: remote end closed connection without response")
        response = requests.Response()
        response.status_code, response.reason, response.url = reply.status, reply.reason, request.url
        response.request, response.raw = request, io.BytesIO(server.encode(reply))
        return response


@contextmanager
def simulate(description, **settings):
    """No sockets, and a virtual clock. Whatever `requests` sends goes to the simulator."""
    sim = InProcess(description, virtual=True, **settings)
    sim.api = Api(sim)
    with mock.patch.object(requests.adapters.HTTPAdapter, "send", sim.send):
        yield sim


@contextmanager
def serve(description, speed=100, **settings):
    """HTTPS on loopback, and the wall clock, with every delay divided by `speed`."""
    sim = Simulator(description, speed=speed, **settings)
    with server.Server(sim) as sim.server:
        sim.options = sim.server.options
        sim.password_options = server.api_options(sim.server.port, password=True) | {"ca_path": sim.options["ca_path"]}
        sim.api = Api(sim)
        sim.commands = lambda folder, node: sim.server.commands(node, folder)
        sim.env = server.environment(sim.options)
        yield sim
