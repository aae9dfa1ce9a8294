import json
import socket
import stat
from pathlib import Path

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import load_cluster
from support.examples import module_examples, page_examples
from support.playbook import run_modules, run_playbook
from support.simulator import cluster, ct, serve, vm

AUDITOR = {"name": "few@pve!t", "secret": "few-secret", "acl": {"/": ["Sys.Audit"]}}


@pytest.fixture(scope="module")
def sim():
    with serve(cluster(vm(100, "A", name="{{ 6 * 7 }}"), ct(101, "B"), accounts=[AUDITOR])) as simulator:
        yield simulator
    assert [request for request in simulator.writes if request.path != "/access/ticket"] == []


def play(folder, tasks):
    (folder / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    return folder / "play.json"


def test_the_examples_in_check_mode(sim, tmp_path):
    (tmp_path / "cluster.json").write_text("old")
    show = {"ansible.builtin.debug": {"msg": "kept {{ snapshot.dest }} {{ snapshot.dest is file }}"}}
    run = run_playbook(play(tmp_path, [*module_examples("cluster_info"), show]), "--check", cwd=tmp_path, env=sim.env)
    assert run.status == 0, run.output
    assert "changed=0" in run.output
    assert "{{ 6 * 7 }}" in run.output
    assert stat.S_IMODE((tmp_path / "cluster.json").stat().st_mode) == 0o600
    assert len(load_cluster(tmp_path / "cluster.json").guests) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cluster.json", "play.json"]
    temporary, existed = run.output.partition("kept ")[2].split()[:2]
    assert existed.startswith("True")
    assert not Path(temporary).exists()


def test_the_guides_example(sim, tmp_path):
    (tmp_path / "play.yml").write_text(page_examples("docs/connecting.md")[0])
    variables = {
        "proxmox_hosts": f"https://127.0.0.1:{sim.server.port}/",
        "proxmox_token_id": f"{sim.options['api_user']}!{sim.options['api_token_id']}",
        "proxmox_token_secret": sim.options["api_token_secret"],
        "proxmox_ca_path": sim.options["ca_path"],
    }
    run = run_playbook("play.yml", cwd=tmp_path, variables=variables)
    assert run.status == 0, run.output
    assert load_cluster(tmp_path / "cluster.json").name == "lab"


def test_each_failure_is_one_clear_error_and_keeps_the_old_file(sim, tmp_path):
    (tmp_path / "old.json").write_text("old")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = [
            ({"api_port": closed.getsockname()[1]}, "Cannot reach the Proxmox API at 127.0.0.1"),
            ({"api_token_secret": "wrong"}, "rejected the API token of evenkeel@pve"),
            ({"api_token_id": "", "api_token_secret": "", "api_password": "wrong"}, "rejected the login"),
            ({"ca_path": ""}, "TLS certificate is not trusted"),
            ({"api_token_id": "few@pve!t", "api_token_secret": "few-secret"}, "It lacks VM.Audit on /vms"),
            ({"api_host": ""}, "PROXMOX_HOST"),
            ({"dest": "absent/x.json"}, "absent does not exist"),
            ({"dest": "."}, "is a folder"),
            ({"parallel_requests": "0"}, "from 1 to 32"),
            ({"histroy": "never"}, "unknown option histroy"),
        ]
        calls = [("cluster_info", {**sim.options, "dest": "old.json", **change}) for change, _ in cases]
        results = run_modules(calls, cwd=tmp_path)
    for result, (_, message) in zip(results, cases):
        assert result["failed"]
        assert message in result["msg"]
    assert (tmp_path / "old.json").read_text() == "old"


@pytest.mark.parametrize("source", ["options", "environment"])
def test_no_secret_at_the_highest_verbosity(sim, tmp_path, source):
    secrets = {
        name: sim.options.get(name) or sim.password_options[name] for name in ("api_token_secret", "api_password")
    }
    as_variables = {"PROXMOX_TOKEN_SECRET": secrets["api_token_secret"], "PROXMOX_PASSWORD": secrets["api_password"]}
    env = {name: value for name, value in sim.env.items() if "TOKEN" not in name}
    token = {"api_token_id": "simulator"}
    if source == "options":
        logins = [token | {"api_token_secret": secrets["api_token_secret"]}, {"api_password": secrets["api_password"]}]
    else:
        logins, env = [token, {}], env | as_variables
    tasks = [
        {"evenkeel.cluster.cluster_info": login | change, "ignore_errors": True}
        for login in logins
        for change in ({}, {"api_user": "nobody@pve"}, {"api_timeout": "soon"})
    ]
    # Ansible quotes the lines of the playbook around a failed task, so they must hold no secret themselves.
    for name, secret in secrets.items():
        tasks = json.loads(json.dumps(tasks).replace(secret, f"{{{{ {name} }}}}"))
    (tmp_path / "secrets.json").write_text(json.dumps(secrets))
    run = run_playbook(play(tmp_path, tasks), "-vvvvvv", "-e", "@secrets.json", cwd=tmp_path, env=env)
    assert "ok=6" in run.output
    assert "ignored=4" in run.output
    for secret in (*secrets.values(), *sim.access.tickets):
        assert secret not in run.output
