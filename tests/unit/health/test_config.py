import contextlib
import fnmatch
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._health import config as configuration
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks import catalog
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.kind import Failed
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.lines import LineSearch
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.config import Config, load_config
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.patterns import Pattern

ROOT = {"type": "mount", "path": "/"}
WORDS = st.sampled_from(["1", "0", "5%", "1GiB", "2h", "/", "/(/", "{n[1-", "!", "true", "rw,", "\0", "\ud800", "²"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("mount /", "check 2: a check is a mapping with a type"),
        ({"type": "mout"}, "check 2: unknown type 'mout'. Did you mean mount?"),
        ({"type": "mount"}, "check 2 (mount): path is required"),
        ({**ROOT, "fs_type": "xfs"}, "unknown option 'fs_type'. Did you mean fstype?"),
        ({**ROOT, "action": "drain"}, "action: 'drain' is not one of hold, warn"),
        ({**ROOT, "timeout": 0}, "timeout: 0 is not a time"),
        ({**ROOT, "timeout": "31s"}, "needs a run_timeout of at least 56 s"),
        ({**ROOT, "hosts": "{n[1-}"}, "is not a node range"),
        ({"type": "mount", "path": "home"}, "not an absolute path"),
        ({"type": "space", "path": "/"}, "set at least one of"),
        ({"type": "space", "path": "/", "max_used": 90}, "write 90% or 90MiB"),
        ({"type": "space", "path": "/", "max_used": "120%"}, "above 100%"),
        ({"type": "memory", "min_total": "1,5GiB"}, "is not a size"),
        ({"type": "memory", "min_total": "2G", "max_total": "1G"}, "could never pass"),
        ({"type": "file", "path": "/", "mode": 0o644}, "not a mode in quotes"),
        ({"type": "file", "path": "/", "match": "("}, "not a regular expression"),
        ({"type": "file", "path": "/", "reject": "a[[:space:]]b"}, "has a POSIX class"),
        ({"type": "command", "command": "df | grep x"}, "| needs a shell"),
        ({"type": "command", "command": "echo 'x"}, "No closing quotation"),
        ({"type": "command", "command": True}, "put it in quotes"),
        ({"type": "process", "program": "!x"}, "set max: 0"),
        ({"type": "systemd", "unit": "a b"}, "not the name of one systemd unit"),
        ({"type": "nhc", "lines": ["* || export MARK_OFFLINE=1"]}, "MARK_OFFLINE may not be set"),
        ({"type": "nhc", "lines": ["check_x"]}, "NHC would skip it"),
    ],
)
def test_a_bad_check_is_named_with_its_cause(check, said):
    with pytest.raises(EvenkeelError, match=re.escape(said)):
        Config({"version": 1, "checks": [ROOT, check]})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"version": 2}, "format version 2"),
        ({"platfrom": "slurm"}, "Did you mean platform?"),
        ({"platform": "pbs"}, "not one of"),
        ({"fail_after": 0}, "at least 1"),
        ({"hold": {"max_held": "a few"}}, "max_held"),
        ({"hold": {"evict": "true"}}, "only for the kubernetes platform"),
        ({"textfile": "/var/lib/node_exporter"}, "ends in .prom"),
        ({"checks": [ROOT] * 1001}, "the limit is 1000"),
        ({"checks": [{**ROOT, "hosts": "!*"}]}, "leaves out"),
    ],
)
def test_a_bad_setting(settings, said):
    with pytest.raises(EvenkeelError, match=re.escape(said)):
        Config({"version": 1, "checks": [ROOT], **settings})


def test_survey_strings():
    given = {"platform": " Slurm", "fail_after": "5", "pass_after": "", "relapse_window": "2 days", "node": None}
    config = Config({"version": "1", "checks": [{"type": "Mount ", "path": "//home/", "action": "WARN"}], **given})
    assert (config.platform, config.fail_after, config.pass_after, config.relapse_window) == ("slurm", 5, 3, 172800)
    assert (config.checks[0].name, config.checks[0].holds) == ("mount /home", False)


def test_names_are_unique_and_hold_no_arguments():
    secret = {"type": "nagios", "command": "/usr/lib/check_db -p hunter2"}
    elsewhere = {**ROOT, "hosts": "{gpu[1-4]}"}
    checks = catalog.read_checks([ROOT, elsewhere, ROOT, secret, {**ROOT, "hosts": "n1"}], hostname="n1.example")
    assert [check.name for check in checks] == ["mount /", "mount / (2)", "nagios check_db", "mount / (3)"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    text = json.dumps({"version": 1, "checks": [{**ROOT, "name": "é"}]}, indent=1, ensure_ascii=False)
    (tmp_path / "c").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_config(str(tmp_path / "c")).checks[0].name == "é"


@pytest.mark.parametrize(
    ("content", "said"),
    [('{"a": 1, "a": 2}', "set twice"), ("[" * 10**5, "not valid JSON"), (" " * 2**22 + "1", "larger than 4 MiB")],
    ids=["repeated", "deep", "large"],
)
def test_files_that_are_refused(tmp_path, content, said):
    (tmp_path / "c").write_text(content)
    with pytest.raises(EvenkeelError, match=said):
        load_config(str(tmp_path / "c"))


@given(st.data())
def test_any_value_of_any_option_is_read_or_refused(data):
    kind = data.draw(st.sampled_from(sorted(catalog.KINDS)))
    setting = data.draw(st.sampled_from([*configuration.SETTINGS, "checks", "baseline"]))
    value = data.draw(ANYTHING)
    for option in {**catalog.COMMON_OPTIONS, **catalog.KINDS[kind].readers}:
        with contextlib.suppress(EvenkeelError):
            assert catalog.Check({"type": kind, option: value}, "check").name.isprintable()
    with contextlib.suppress(EvenkeelError):
        assert Config({"version": 1, "checks": [ROOT], setting: value}).checks


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("{n[01-03,05],login}", "n01 n03 n05 login", "n04 n1 n001 login1 xn01"),
        ("{n[1-10]}", "n1 n5 n10", "n0 n05 n11"),
        ("{r[1-2]n[08-10].ib}", "r1n08.ib r2n10.ib", "r3n08.ib r1n8.ib r1n08xib"),
        ("!/^gpu|big/", "n1 xgpu", "gpu1 abig"),
        ("n?[0-4]", "n10 nx4", "n15 n1"),
    ],
)
def test_patterns(pattern, matching, others):
    assert [name for name in f"{matching} {others}".split() if Pattern(pattern).matches(name)] == matching.split()


@given(st.text("ab*?[]", min_size=1, max_size=5), st.text("ab[", max_size=4))
def test_globs_agree_with_fnmatch(glob, name):
    assert Pattern(glob).matches(name) == fnmatch.fnmatchcase(name, glob) != Pattern("!" + glob).matches(name)


@given(st.lists(st.sampled_from([b"a", b"b", b"\n", b"ab", b"\xc3", b"\xa9"]), max_size=12))
def test_a_search_does_not_depend_on_how_the_text_arrives(chunks):
    search = LineSearch([re.compile("^ab$")], [re.compile("é")])
    for chunk in chunks:
        search.feed(chunk)
    text = b"".join(chunks).decode(errors="replace")
    good = "ab" in text.split("\n") and "é" not in text
    with contextlib.nullcontext() if good else pytest.raises(Failed):
        search.conclude("it")
