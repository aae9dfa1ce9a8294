import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.doc_fragments.proxmox import ModuleDocFragment
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.options import argument_spec, settings_from

GOOD = {"api_host": ["pve1"], "api_user": "me@pve", "api_token_id": "ci", "api_token_secret": "s3cret"}


def test_the_fragment_and_the_specification_agree():
    documented = yaml.safe_load(ModuleDocFragment.DOCUMENTATION)["options"]
    for name, spec in argument_spec(None).items():
        option = documented.pop(name)
        assert [option.get(key) for key in ("type", "default")] == [spec.get(key) for key in ("type", "default")]
        assert f"E({spec['fallback'][1][0]})" in str(option["description"])
    assert not documented


@pytest.mark.parametrize(
    ("typed", "hosts"),
    [
        (["PVE1.example"], ["pve1.example:8006"]),
        (["pve1:443", " pve2 pve3,", "pve2"], ["pve1:443", "pve2:8006", "pve3:8006"]),
        (["https://pve1:8007/#v1:0:18"], ["pve1:8007"]),
        (["https://pve1:8006/api2/json"], ["pve1:8006"]),
        (["2001:db8::1", "[2001:db8::2]:9"], ["[2001:db8::1]:8006", "[2001:db8::2]:9"]),
    ],
)
def test_hosts_as_people_type_them(typed, hosts):
    assert settings_from(GOOD | {"api_host": typed}).hosts == hosts


def test_a_token_as_proxmox_shows_it():
    settings = settings_from(GOOD | {"api_user": None, "api_token_id": "you@pam!ci", "api_token_secret": "s3cret\r\n"})
    assert (settings.user, settings.token_id, settings.token_secret) == ("you@pam", "ci", "s3cret")
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"api_host": None}, "PROXMOX_HOST"),
        ({"api_host": ["http://pve1"]}, "is not a host"),
        ({"api_host": ["pve1:port"]}, "is not a host"),
        ({"api_host": ["https://me:s3cret@pve1"]}, "must not hold a user"),
        ({"api_port": 70000}, "70000 is not a port"),
        ({"api_user": "root"}, "with its realm"),
        ({"api_token_secret": None}, r"PROXMOX_TOKEN_SECRET\) is not set"),
        ({"api_token_secret": "s3cret\nmore"}, "holds a space"),
        ({"api_token_id": "me@pve!ci=s3cret"}, "only the token's name"),
        ({"api_token_id": "", "api_token_secret": ""}, "or api_password"),
    ],
)
def test_bad_options_are_named_without_the_secret(change, message):
    with pytest.raises(EvenkeelError, match=message) as caught:
        settings_from(GOOD | change)
    assert "s3cret" not in str(caught.value)


@given(st.lists(st.sampled_from(["https://", ":", "::", "[", "]", "/", ".", "pve", "80", "%"]) | st.text(max_size=2)))
def test_any_host_is_refused_or_comes_out_in_a_form_that_reads_back(pieces):
    try:
        hosts = settings_from(GOOD | {"api_host": ["".join(pieces)]}).hosts
    except EvenkeelError:
        return
    assert settings_from(GOOD | {"api_host": hosts}).hosts == hosts
