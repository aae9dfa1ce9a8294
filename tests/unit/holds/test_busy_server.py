"""Replies that a real API server gives only under load, from a scripted one on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.connect import connect
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.eviction import evict
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError

NODE = (200, None, {"metadata": {"name": "n1", "resourceVersion": "1"}})
POD = {"metadata": {"namespace": "a", "name": "b", "uid": "1"}, "spec": {}}
PODS = (200, None, {"items": [POD]})


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, pause, body = self.server.replies.pop(0)
        self.send_response_only(status)
        if pause is not None:
            self.send_header("Retry-After", pause)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_PATCH = do_POST = answer


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        server.keeper = connect("kubernetes", kubeconfig=str(tmp_path / "config"), timeout=600)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_hold_waits_for_a_server_that_says_when_to_come_back(server):
    server.replies = [(429, 0, {}), NODE, (503, 0, {}), NODE]
    assert (server.keeper.hold("n1", "health", "sick").changed, server.replies) == (True, [])


@pytest.mark.parametrize("replies", [[(503, None, {})], [(429, 3600, {})], [(429, 0, {})] * 6])
def test_it_gives_up_in_the_end(server, replies):
    server.replies = list(replies)
    with pytest.raises(HoldError, match=rf"refused GET .* \({replies[0][0]}\)"):
        server.keeper.read("n1")
    assert server.replies == []


@pytest.mark.parametrize("status", [403, 429, 500])
def test_a_refused_eviction_is_listed(server, status):
    server.replies = [PODS, (status, 0, {"message": "a webhook denied the request"}), PODS]
    left = evict(server.keeper.platform.api, "n1", wait=0, unmanaged=True).remaining
    assert left == {"a/b": "a webhook denied the request"}


def test_missing_rights_end_an_eviction(server):
    server.replies = [PODS, (403, None, {"message": 'User "u" cannot create resource "pods/eviction"'})]
    with pytest.raises(HoldError, match="cannot create resource"):
        evict(server.keeper.platform.api, "n1", wait=600, unmanaged=True)
