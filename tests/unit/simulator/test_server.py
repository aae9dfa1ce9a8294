"""The simulator over HTTPS, and the stand-in commands."""

import json
import subprocess

import pytest
import requests

from support.simulator import TOKEN_HEADERS, cluster, serve, vm


def get(sim, path, port=None, session=requests, **settings):
    url = f"https://127.0.0.1:{port or sim.options['api_port']}/api2/json{path}"
    return session.get(url, **{"headers": TOKEN_HEADERS, "verify": sim.options["ca_path"], "timeout": 30} | settings)


def test_only_its_own_authority_is_trusted():
    with serve(cluster()) as sim, serve(cluster()) as other:
        assert get(sim, "/version").json()["data"]["release"] == "9.2"
        with pytest.raises(requests.exceptions.SSLError):
            get(sim, "/version", verify=other.options["ca_path"])


def test_a_connection_closes_after_a_hundred_requests_or_an_error():
    with serve(cluster()) as sim, requests.Session() as session:
        kept = [get(sim, "/version", session=session).headers["Connection"] for _ in range(101)]
        assert [index for index, header in enumerate(kept) if header == "close"] == [99]
        reply = get(sim, "/nodes/A/qemu/100/config", session=session)
    assert (reply.status_code, reply.headers["Connection"]) == (500, "close")
    assert reply.json()["message"] == reply.reason + "\n"


def test_a_nodes_own_port_goes_dead_with_it():
    with serve(cluster()) as sim:
        port = sim.server.listen("B")
        assert [row["name"] for row in get(sim, "/cluster/status", port).json()["data"] if row.get("local")] == ["B"]
        sim.kill_node("B")
        with pytest.raises(requests.ConnectionError):
            get(sim, "/version", port)
        assert get(sim, "/version").ok


def test_stand_in_commands(tmp_path):
    with serve(cluster(vm(100, "B", ha=True), vm(101, "B")), speed=1000) as sim:
        sim.commands(tmp_path, "B")

        def run(program, *arguments):
            return subprocess.run([tmp_path / program, *arguments], capture_output=True, text=True)

        notes = "--é 'x' & y=%41\n"
        assert run("pvesh", "set", "/nodes/localhost/config", "--description", notes).returncode == 0
        assert json.loads(run("pvesh", "get", "/nodes/B/config", "--output-format=json").stdout)["description"] == notes
        assert run("pvesh", "create", "/nodes/B/qemu/101/migrate", "--target", "C", "--online", "1").returncode == 0
        assert sim.location(101) == "C"
        refused = run("ha-manager", "crm-command", "node-maintenance", "enable", "Z")
        assert (refused.returncode, refused.stderr) == (255, "no such cluster node 'Z'\n")
        assert run("ha-manager", "crm-command", "node-maintenance", "enable", "B").returncode == 0
        sim.settle()
        assert sim.location(100) == "A"
        assert "lrm B (maintenance mode" in run("ha-manager", "status").stdout
