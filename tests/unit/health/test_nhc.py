import contextlib
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.checks.catalog import Check
from ansible_collections.evenkeel.cluster.plugins.module_utils._health.config import Config
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._nhc import matching, shell
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._nhc.builtins import CONVERTERS, WITHOUT_EQUAL
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._nhc.convert import convert
from support.shared import SHARED, needs_shared

SAMPLE = (Path(__file__).parent / "samples" / "nhc.conf").read_text()
BUILT_IN = {*CONVERTERS, *WITHOUT_EQUAL}


def test_every_built_in_is_known():
    assert len(BUILT_IN) == 46


@pytest.mark.parametrize(
    ("line", "kind", "options"),
    [
        (
            "check_fs_mount_ro -0 -t 'nfs*' -F /a",
            "mount",
            {"path": "/a", "fstype": "nfs*", "options": ["ro"], "action": "warn"},
        ),
        (
            "check_fs_mount /a '' /^ext/ '*noexec*'",
            "mount",
            {"path": "/a", "fstype": "/^ext/", "options": ["*noexec*"]},
        ),
        ("check_fs_free /a 2048", "space", {"path": "/a", "mounted": False, "min_free": "2MiB"}),
        ("check_fs_size /a '' 2Tb", "space", {"path": "/a", "mounted": False, "max_total": "2TiB"}),
        ("check_fs_ifree /a 10k", "inodes", {"path": "/a", "mounted": False, "min_free": 10000}),
        ("check_fs_iused /a 98% # why", "inodes", {"path": "/a", "mounted": False, "max_used": "98%"}),
        ("check_hw_cpuinfo 2 '' 64", "cpus", {"sockets": 2, "threads": 64}),
        ("check_hw_physmem 1100m 900g 10%", "memory", {"min_total": "999MiB", "max_total": "1000GiB"}),
        ("check_hw_swap 0 4g 1g", "swap", {"min_total": "0KiB", "max_total": "5GiB"}),
        ("check_hw_mem_free 1gb", "memory", {"with_swap": True, "min_available": "1GiB"}),
        ("check_hw_ib 200 mlx5_0:1", "infiniband", {"device": "mlx5_0:1", "min_rate": 200}),
        ("check_hw_eth docker0", "link", {"interface": "docker0", "state": "present"}),
        (
            "MCELOG_MAX_CORRECTED_RATE=3 check_hw_mcelog",
            "memory_errors",
            {"max_corrected_per_day": 3, "max_uncorrected": 0},
        ),
        ("check_ps_loadavg '' $(( ${HW_THREADS} * 3 / 2 ))", "load", {"per": "thread", "max_5m": "1.5"}),
        ("check_ps_loadavg $((7 / 2 + 1))", "load", {"max_1m": 4}),
        ("check_ps_service -u root -d a b", "process", {"name": "process b", "program": "*a", "user": "root"}),
        ("check_ps_service -fsm '*x -y' b", "process", {"name": "process b", "command_line": "x -y$", "max": 0}),
        ("check_ps_blacklist a.b", "process", {"name": "process a.b", "command_line": r"a\.b", "max": 0}),
        ("check_file_test -! -e /a", "file", {"path": "/a", "state": "absent"}),
        (
            "check_file_test -dkw /a",
            "file",
            {"path": "/a", "state": "directory", "access": ["write"], "mode_includes": "1000"},
        ),
        (
            "check_file_stat -U adm -m 0640 -n 60 /a",
            "file",
            {"path": "/a", "owner": "adm", "mode": "0640", "max_age": 60},
        ),
        ("check_file_contents /a 'b*' '!/c$/'", "file", {"path": "/a", "match": [r"^\s*b"], "reject": [r"c\s*$"]}),
        (
            r"check_cmd_output -t 9 -m '/a\\.b/' -e 'x -y'",
            "command",
            {"command": ["x", "-y"], "timeout": 9, "match": [r"a\.b"]},
        ),
        (
            "A=1 check_cmd_status -r 2 x 'y z'",
            "command",
            {"command": ["x", "y z"], "environment": {"A": "1"}, "status": 2},
        ),
        ("check_cmd_dmesg -m '!*Xid*'", "command", {"command": ["dmesg"], "reject": ["Xid"]}),
        ("check_dmi_raw_data_match ! /Old/", "command", {"command": ["dmidecode"], "reject": ["Old"]}),
        (
            "check_net_ping -c 2 a",
            "command",
            {"command": ["ping", "-nq", "-c", "2", "a"], "name": "ping a", "timeout": 15},
        ),
        ("check_net_socket -p tcp -s LISTEN -l '*:22'", "socket", {"port": 22, "protocol": "tcp"}),
    ],
)
def test_one_line(line, kind, options):
    assert convert(f" * || {line}")["checks"] == [{"type": kind, **options}]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("* || check_gpu_xid", "not one of NHC's built-in checks"),
        ("* || check_ps_cpu -k 99", "has no equal here"),
        ("* || check_hw_eth a || check_hw_eth b", "the shell's |"),
        ("* || check_hw_eth a; reboot", "the shell's ;"),
        ("* || check_hw_eth $(cat /x)", "needs the output of $(cat /x)"),
        ("* || check_hw_eth $NIC", "$NIC is not known"),
        ("* || check_hw_eth 'a", "not closed"),
        ("* || check_hw_eth \u201ca\u201d", "typographic quote"),
        ("* || check_hw_eth", "takes 1 arguments"),
        ("* || check_hw_physmem 1.5g 2g", "not a size that NHC reads"),
        ("* || check_hw_cpuinfo 2 $HW_CORES", "only a load limit"),
        ("* || check_ps_loadavg $((HW_CORES+1))", "arithmetic"),
        ("* || check_fs_mount_rw -f /{a,b}", "would expand"),
        ("* || check_fs_used / lots", "not a size"),
        ("* || check_file_test -O /a", "option -O has no equal"),
        ("* || check_file_contents /a '@(x|y)'", "extended glob"),
        ("* || check_ps_service -u '!root' x", "is a pattern"),
        ("* || check_file_contents /a " + "[" * 51, "more than 50 brackets"),
        ("* || test -e /x", "a shell command"),
        ("%compute% || check_hw_eth a", "external matcher"),
        ("/(/ || check_hw_eth a", "its target"),
    ],
)
def test_a_line_that_does_not_convert_is_named_and_left_to_nhc(line, reason):
    result = convert(f"# first\n\n{line}\n")
    (finding,) = result["unconverted"]
    assert (finding["line"], reason in finding["reason"]) == (3, True), finding
    assert result["checks"] == [{"type": "nhc", "lines": [line]}]


def test_the_sample():
    result = convert(SAMPLE, program="/opt/nhc", timeout="20s")
    assert result["converted"] == [6, 7, 8, 9, 10, 11, 12]
    assert result["report"][-2:] == [
        "line 12: action dropped: start the service nvidia-persistenced",
        "line 13: not converted: check_gpu_xid is not one of NHC's built-in checks; NHC runs it",
    ]
    assert result["checks"][-2]["hosts"] == "{gpu[01-16]}"
    assert result["checks"][-1] == {
        "type": "nhc",
        "program": "/opt/nhc",
        "timeout": "20s",
        "lines": ["* || export NHC_RM=slurm", "* || export HOSTNAME=$(hostname -s)", "gpu* || check_gpu_xid"],
    }


def test_actions_can_be_left_to_nhc():
    line = "* || check_ps_service -r -e 'wall down' sshd"
    assert [one["reason"] for one in convert(line)["dropped"]] == [
        "on failure, run wall down",
        "restart the service sshd",
    ]
    assert convert(line, keep_actions=True)["checks"] == [{"type": "nhc", "lines": [line]}]


def test_no_line_turns_nhc_s_marking_back_on():
    result = convert("* || true && MARK_OFFLINE=1\n* || export A=1 OFFLINE_NODE=/x\n* || check_x")
    assert result["checks"] == [{"type": "nhc", "lines": ["* || check_x"]}]
    assert "nothing runs it" in result["unconverted"][0]["reason"]


def test_variables():
    text = '* || NIC="eth0"\ngpu* || NIC=ib0\n* || check_hw_eth $NIC\n* || check_file_test -e /x/$(hostname -s)'
    assert [check.get("interface") or check["path"] for check in convert(text, "gpu1.a")["checks"]] == [
        "ib0",
        "/x/gpu1",
    ]
    assert convert(text, "n1")["checks"][0]["interface"] == "eth0"
    assert [one["line"] for one in convert(text)["unconverted"]] == [3, 4]
    assert convert("* || NVIDIA_HEALTHMON=$(which x)\n* || check_nv_healthmon")["converted"] == []


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.rstrip(),
        SAMPLE.replace("\n", " \t\n"),
        SAMPLE.replace("compute", "caf\udce9 \u2028\x0c"),
    ],
    ids=["byte order mark", "CRLF", "no last line end", "trailing space", "odd characters in a comment"],
)
def test_files_as_editors_save_them(saved):
    assert convert(saved) == convert(SAMPLE)


def test_a_continued_line_keeps_its_first_number():
    result = convert("* || check_hw_cpuinfo 1 \\\n  2 4\n* | check_hw_eth a\n")
    assert (result["converted"], result["checks"][0]["threads"], result["unconverted"][0]["line"]) == ([1], 4, 3)


@pytest.mark.parametrize("text", ["", "# only\n", "/etc/nhc/nhc.conf", "*\0 \0|\0", "#" * 2**20 + "#"], ids=len)
def test_files_that_are_refused(text):
    with pytest.raises(EvenkeelError, match=r"nhc\.conf"):
        convert(text)


def test_variables_cannot_blow_up():
    result = convert("* || A=xxxxxxxx\n" + "* || A=$A$A$A$A\n" * 60 + "* || check_hw_eth $A")
    assert [one["line"] for one in result["unconverted"]] == [62]


PIECES = ["a", " ", "'b c'", '"d $V"', "$V", "${V}", "$E", '""', "\\$", '"\\"\\x"', "#", "$((2*3))", "=", "*"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=10, max_size=10))
def test_words_are_split_as_bash_splits_them(lines):
    ours = {}
    for line in lines:
        with contextlib.suppress(shell.Unconvertible):
            ours[line] = "".join(f"<{word}>" for word in shell.split_words(f"show {line}", {"V": " v w", "E": ""})[1:])
    script = 'set -f; V=" v w"; E=; show() { for w; do printf "<%s>" "$w"; done; echo; }\n'
    script += "".join(f"show {line}\n" for line in ours)
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.splitlines() == [
        *ours.values()
    ]


GLOBS = st.lists(st.sampled_from(["a", ".", "*", "?", "[ab]", "[!a]", "[^.]", "[[:digit:]]", "$", "\\*"]), max_size=4)
REGEXES = st.lists(
    st.sampled_from(["a", "b+", "[[:digit:].]", "[^a]", "[\\]", "(a|1)", "\\.", "$"]), min_size=1, max_size=3
)


@given(GLOBS.map("".join), REGEXES.map("".join), st.lists(st.text("ab1.$*\\", max_size=3), max_size=12))
def test_matches_mean_what_they_mean_to_bash(glob, regex, lines):
    script = "g=$1 r=$2; shift 2; for s; do [[ $s == $g ]]; echo $?; [[ $s =~ $r ]]; echo $?; done"
    theirs = subprocess.run(["bash", "-c", script, "", glob, regex, *lines], capture_output=True, text=True).stdout
    ours = [re.search(matching.as_regex(match), line) for line in lines for match in (glob, f"/{regex}/")]
    assert [found is not None for found in ours] == [status == "0" for status in theirs.split()]


ARGUMENTS = st.sampled_from(
    ["-f", "-t", "-m", "-e", "-0", "-!", "/a", "''", "!", "/(/", "5", "9%", "1g", "$X", "'", "{", "\\"]
)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(sorted(BUILT_IN)), st.lists(ARGUMENTS | st.text('a$(){}[]="', max_size=4), max_size=4)
        ),
        min_size=1,
        max_size=20,
    )
)
def test_every_line_is_converted_or_reported(calls):
    result = convert("".join(f"* || {name} {' '.join(arguments)} \n" for name, arguments in calls))
    assert sorted(result["converted"] + [one["line"] for one in result["unconverted"]]) == list(
        range(1, len(calls) + 1)
    )
    assert all(Check(check, "check").name for check in result["checks"])


@needs_shared
def test_public_files():
    built_in = converted = 0
    for path in (SHARED / "data" / "nhc").glob("*.conf"):
        result = convert(path.read_text())
        Config({"version": 1, "checks": result["checks"]})
        reported = {one["line"] for one in result["unconverted"]}
        for number, line in enumerate(path.read_text().split("\n"), 1):
            if call := re.match(r"[^#]*\|\|\s*(check_\w+)", line):
                assert (number in reported) != (number in result["converted"])
                built_in += call[1] in BUILT_IN
                converted += number in result["converted"]
    assert (built_in, converted) == (243, 241)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("* || check_fs_free / 1\n" * 10_001, "10000 checks"),
        ("* || A='" + "/a " * 1300 + "'\n" + "* || check_file_test -e $A\n" * 9000, "limit of 4 MiB of checks"),
    ],
    ids=["lines", "expansion"],
)
def test_limits(text, message):
    with pytest.raises(EvenkeelError, match=message):
        convert(text)
