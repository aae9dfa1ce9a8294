import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.kubeconfig import load_endpoint
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.platform import Deadline
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError

# These tests only read files. Nothing connects to this address.
CONFIG = """\
current-context: main
contexts:
  - {name: main, context: {cluster: c, user: u}}
  - {name: bare, context: {cluster: c}}
clusters:
  - {name: c, cluster: {server: "https://127.0.0.1:16443/k8s/", insecure-skip-tls-verify: true}}
users:
  - {name: u, user: {token: s3cret}}
"""


def load(path, context=None):
    return load_endpoint(str(path), context, Deadline(10))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [CONFIG, CONFIG.replace("\n", "\r\n"), f"---\n{CONFIG}---\na: 1\n", json.dumps(yaml.safe_load(CONFIG))]
)
def test_as_editors_save_it(tmp_path, text, encoding):
    (tmp_path / "config").write_bytes(text.encode(encoding))
    endpoint = load(tmp_path / "config")
    assert (endpoint.host, endpoint.port, endpoint.prefix, endpoint.token) == ("127.0.0.1", 16443, "/k8s", "s3cret")


def test_a_list_of_files_and_a_context(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "first").write_text("users: [{name: u, user: {tokenFile: token}}]")
    (tmp_path / "token").write_text("other\n")
    (tmp_path / "second").write_text(CONFIG)
    paths = ":".join(str(tmp_path / name) for name in ("missing", "empty", "first", "second"))
    assert (load(paths).token, load(paths, "bare").token) == ("other", "")


def test_no_token_goes_out_in_the_clear(tmp_path):
    (tmp_path / "config").write_text(CONFIG.replace("https:", "http:"))
    assert load(tmp_path / "config").token == ""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s3cret}", "s3cret: x}", "not valid YAML at line 8"),
        ("s3cret", '"s3cret\\nx"', "its token holds a space"),
        ("current-context: main", "", "no current context"),
        ("name: u,", "name: v,", "no user 'u'"),
        ("token:", "client-certificate: gone.crt, token:", "cannot read .*gone.crt"),
        ("token:", "client-certificate-data: czNjcmV0, token:", "certificate or key"),
        ("token:", "auth-provider: {name: oidc}, token:", "auth-provider is not supported"),
        ("token: s3cret", 'exec: {apiVersion: v1, command: "false"}', "ended with status 1"),
        ("https://", "", "not an http or https address"),
    ],
)
def test_a_fault_is_named_and_no_secret_shown(tmp_path, old, new, message):
    (tmp_path / "config").write_text(CONFIG.replace(old, new))
    with pytest.raises(HoldError, match=message) as caught:
        load(tmp_path / "config")
    assert "s3cret" not in str(caught.value)


MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [(MERGES, "limit of 100,000 values"), ('{"a":' * 10**5, "limit of 50 levels"), (" " * 2**23 + "a", "than 8 MiB")],
    ids=["aliases", "deep", "large"],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(HoldError, match=message):
        load(tmp_path / "config")


@given(st.integers(0, len(CONFIG)), st.integers(0, 20), st.text("{}[]:,-*& \n1a", max_size=3))
def test_any_damage_is_read_or_named(tmp_path_factory, start, length, typed):
    path = tmp_path_factory.getbasetemp() / "damaged-kubeconfig"
    path.write_text(CONFIG[:start] + typed + CONFIG[start + length :])
    try:
        assert load(path).host
    except HoldError as error:
        assert str(error).startswith("kubeconfig ") and "s3cret" not in str(error)
