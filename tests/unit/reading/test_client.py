import socket

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox import client
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.api import OutcomeUnknown, Refused, Unreachable
from support.reading import api_of
from support.simulator import cluster, serve, simulate, vm

MIGRATE = "/nodes/A/qemu/100/migrate"
LAB = cluster(
    vm(100, "A"), accounts=[{"name": "two@pve", "secret": "pw", "otp": "123456", "acl": {"/": ["Sys.Audit"]}}]
)
NO_TOKEN = {"api_token_id": None, "api_token_secret": None}


@pytest.fixture
def sim():
    with simulate(LAB) as simulator:
        yield simulator


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def with_password(sim, **options):
    return api_of(sim, **{**NO_TOKEN, **sim.password_options, **options})


def sent(sim, path):
    return [request.status for request in sim.requests if request.path == path]


def test_flags_are_sent_as_digits(sim):
    assert api_of(sim).post(MIGRATE, target="B", online=True, bwlimit=None).startswith("UPID:A:")
    assert sim.writes[0].params == {"target": "B", "online": "1"}


def test_a_refusal_carries_proxmoxs_words_and_is_not_retried(sim):
    with pytest.raises(Refused, match=r"verification failed\. target: .* \(400\)") as caught:
        api_of(sim).post(MIGRATE, target="A", online=True)
    assert (caught.value.status, sent(sim, MIGRATE)) == (400, [400])


@pytest.mark.parametrize("status", [0, 502, 595, 596])
def test_a_read_is_retried_a_few_times(sim, status):
    sim.fail_request("GET", "/version", status)
    assert api_of(sim).get("/version")["release"] == "9.2"
    sim.fail_request("GET", "/nodes$", status, times=99)
    with pytest.raises(Unreachable):
        api_of(sim).get("/nodes")
    assert 2 <= len(sent(sim, "/nodes")) <= 3


@pytest.mark.parametrize(
    ("status", "error"), [(0, OutcomeUnknown), (502, OutcomeUnknown), (596, OutcomeUnknown), (595, Unreachable)]
)
def test_a_write_is_never_sent_twice(sim, status, error):
    sim.fail_request("POST", MIGRATE, status)
    with pytest.raises(error):
        api_of(sim, api_host=["a", "b"]).post(MIGRATE, target="B", online=True)
    assert len(sent(sim, MIGRATE)) == 1


def test_an_expired_ticket_is_replaced(sim):
    api = with_password(sim)
    api.get("/version")
    sim.expire_tickets()
    api.post(MIGRATE, target="B", online=True)
    assert (sent(sim, MIGRATE), len(sim.migrations), sent(sim, "/access/ticket")) == ([401, 200], 1, [200, 200])


def test_a_wrong_password_is_tried_once(sim):
    api = with_password(sim, api_password="wrong")
    for _ in range(2):
        with pytest.raises(Refused, match="rejected the login of evenkeel@pve"):
            api.get("/version")
    assert sent(sim, "/access/ticket") == [401]


def test_a_second_factor_is_used_once_across_hosts_and_renewals(sim, monkeypatch):
    with pytest.raises(Refused, match="api_otp"):
        with_password(sim, api_user="two@pve", api_password="pw").get("/version")
    api = with_password(sim, api_user="two@pve", api_password="pw", api_otp="123456", api_host=["a", "b"])
    api.get("/version")
    sim.kill_node("A")
    monkeypatch.setattr(client, "RENEW_AFTER", -1)
    assert api.get("/version")
    passwords = [request.params["password"] for request in sim.requests if request.path == "/access/ticket"]
    assert (passwords.count("totp:123456"), passwords[-1][:4]) == (1, "PVE:")


def test_a_host_without_quorum_is_passed_over(sim):
    api = api_of(sim, api_host=["a", "b"])
    sim.world.scenario.quorate = False
    sim.before("GET", "/cluster/status", lambda: setattr(sim.world.scenario, "quorate", True), skip=1)
    api.prefer_quorate_host()
    assert [row["name"] for row in api.get("/cluster/status") if row.get("local")] == ["B"]


@pytest.mark.parametrize("login", [api_of, with_password])
def test_reads_and_writes_go_on_to_the_next_host(closed_port, login):
    with serve(LAB) as sim:
        hosts = [closed_port, "127.0.0.1"]
        assert login(sim, api_host=hosts).get("/version")
        login(sim, api_host=hosts).post(MIGRATE, target="B", online=True)
    assert sent(sim, MIGRATE) == [200]


def test_a_lost_reply_over_real_sockets():
    with serve(LAB) as sim:
        sim.lose_reply("POST", MIGRATE)
        with pytest.raises(OutcomeUnknown):
            api_of(sim).post(MIGRATE, target="B", online=True)
    assert len(sent(sim, MIGRATE)) == 1


def test_a_host_that_accepts_and_never_answers():
    with serve(LAB) as sim, socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = [f"127.0.0.1:{silent.getsockname()[1]}", "127.0.0.1"]
        assert api_of(sim, api_host=hosts, api_timeout=1).get("/version")


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize("login", [api_of, with_password])
def test_tls_is_verified_unless_turned_off(login):
    with serve(LAB) as sim, serve(LAB) as other:
        for authority in (None, other.options["ca_path"]):
            with pytest.raises(Unreachable, match=r"certificate is not trusted .* ca_path"):
                login(sim, ca_path=authority).post(MIGRATE, target="B")
        assert sim.requests == []
        assert login(sim, ca_path=None, validate_certs=False).get("/version")


def test_a_certificate_for_another_name_is_not_trusted():
    # 127.1 is the simulator's own address, spelled as its certificate does not.
    with serve(LAB) as sim, pytest.raises(Unreachable, match=r"not trusted \(hostname '127\.1' doesn't match"):
        api_of(sim, api_host=["127.1"]).post(MIGRATE, target="B")
    assert sim.requests == []


def test_a_bad_authority_file(sim, tmp_path):
    (tmp_path / "ca.pem").write_text("hello")
    for name, cause in (("ca.pem", "no PEM certificate"), ("absent.pem", "No such file")):
        with pytest.raises(EvenkeelError, match=f"ca_path: .*{name}.*{cause}"):
            api_of(sim, validate_certs=True, ca_path=tmp_path / name)


def test_a_redirect_is_not_followed(sim):
    sim.fail_request("POST", MIGRATE, 307)
    with pytest.raises(OutcomeUnknown, match="redirects"):
        api_of(sim).post(MIGRATE, target="B", online=True)
    assert len(sim.requests) == 1


def test_any_text_and_a_tokens_task_survive_the_wire():
    notes = "größe & a=b + 100% ?#\n"
    with serve(LAB) as sim:
        api = api_of(sim)
        api.put("/nodes/A/config", description=notes)
        assert api.get("/nodes/A/config")["description"] == notes
        upid = api.post(MIGRATE, target="B", online=True)
        assert api.get(f"/nodes/A/tasks/{upid}/status")["upid"] == upid


def test_the_proxy_of_the_environment_is_used(closed_port, monkeypatch):
    with serve(LAB) as sim:
        monkeypatch.setenv("https_proxy", f"http://{closed_port}")
        monkeypatch.setenv("no_proxy", "example.invalid")
        with pytest.raises(Unreachable, match="Connection refused"):
            api_of(sim).post(MIGRATE, target="B", online=True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert api_of(sim).get("/version")
