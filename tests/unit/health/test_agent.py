"""The command line, in this process, with the real ownership rule on a platform kept in memory."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._health import agent, cli, outputs, state
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.keeper import Keeper
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.platform import Deadline, Platform
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import Hold, HoldError, NodeState

SAMPLES = Path(__file__).parent / "samples"


class Cluster(Platform):
    name = "memory"

    def __init__(self):
        self.deadline = Deadline(600)
        self.records = {f"n{number}": {} for number in range(1, 5)}
        self.writes = []
        self.readable = self.writable = True

    def read(self, node):
        if not self.readable:
            raise HoldError("the controller gave no answer")
        return NodeState(node or "n1", dict(self.records[node or "n1"]))

    def survey(self):
        return [self.read(node) for node in self.records], []

    def write(self, node, owner, record):
        if not self.writable:
            raise HoldError("the write was refused")
        self.writes.append(record and record.state)
        self.records[node.name] = node.replacing(owner, record).records


class Node:
    def __init__(self, folder, capfd):
        self.folder, self.capfd = folder, capfd
        self.cluster = Cluster()
        self.journal = []
        self.configure()

    def configure(self, **settings):
        checks = [{"type": "file", "name": "fan", "path": str(self.folder / "fault"), "state": "absent"}]
        config = {"version": 1, "platform": "slurm", "state_dir": str(self.folder / "state"), "checks": checks}
        (self.folder / "health.json").write_text(json.dumps({**config, **settings}))

    def command(self, *arguments):
        code = cli.execute(list(arguments), str(self.folder / "health.json"))
        return code, "".join(self.capfd.readouterr())

    def runs(self, story):
        """Run once for each F (a fault) or P (none). Return H for each run that ends with the node held."""
        outcome = ""
        for letter in story:
            (self.folder / "fault").unlink(missing_ok=True)
            if letter == "F":
                (self.folder / "fault").touch()
            self.code, printed = self.command("run", "--json")
            self.answer = json.loads(printed)
            outcome += "H" if self.cluster.records["n1"].get("health", Hold("", state="")).state == "held" else "-"
        return outcome


@pytest.fixture
def node(tmp_path, monkeypatch, capfd):
    node = Node(tmp_path, capfd)
    monkeypatch.setattr(agent, "connect", lambda _platform, check_mode, **_: Keeper(node.cluster, check_mode))
    monkeypatch.setattr(outputs, "log", lambda _priority, message: node.journal.append(message))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return node


@pytest.mark.parametrize(
    ("story", "held"),
    [("PFFFPPPP", "--HHHH--"), ("FPFPFPFP", "--------"), ("FFPFPFPPFPPP", "-HHHHHHHHHH-")],
    ids=["a fault comes and goes", "a check that alternates never holds", "nor does it release"],
)
def test_thresholds(node, story, held):
    assert node.runs(story) == held
    assert node.cluster.writes == (["claimed", "held", None] if "H" in held else [])


def test_a_check_may_set_its_own_threshold_or_only_warn(node):
    fault = {"type": "file", "path": str(node.folder / "fault"), "state": "absent"}
    node.configure(checks=[{**fault, "action": "warn"}])
    assert (node.runs("FFF"), node.code) == ("---", 1)
    node.configure(checks=[{**fault, "fail_after": 1}], fail_after=9)
    assert (node.runs("F"), node.code) == ("H", 2)


def test_without_a_platform_nothing_is_held(node):
    node.configure(platform=None, max_relapses=1)
    node.cluster.readable = False
    assert (node.runs("FFPPPFF"), node.answer["verdict"], node.code) == ("-------", "relapsing", 2)
    assert (node.runs("PPP"), node.answer["verdict"], node.code) == ("---", "healthy", 0)


@pytest.fixture
def relapsing(node):
    node.configure(fail_after=1, pass_after=1, max_relapses=2)
    assert node.runs("FPFPFPPP") == "H-H-HHHH"
    return node


def test_a_node_that_keeps_relapsing_waits_for_a_person(relapsing):
    assert relapsing.cluster.records["n1"]["health"].reason.startswith("Keeps relapsing")
    assert "evenkeel-health release" in relapsing.command("explain")[1]
    assert relapsing.command("release") == (0, "n1 is not held by health\n")
    assert relapsing.runs("PFP") == "-H-"


@pytest.mark.parametrize("lost", ["state/run", "state"], ids=["a reboot", "a node without a disk"])
def test_it_still_waits_after_losing_its_state(relapsing, lost):
    shutil.rmtree(relapsing.folder / lost)
    assert relapsing.runs("PPFPP") == "HHHHH"


def test_it_still_waits_if_it_fails_first_after_losing_its_state(relapsing):
    shutil.rmtree(relapsing.folder / "state")
    assert relapsing.runs("FPP") == "HHH"


def test_a_person_may_take_the_hold_off_from_anywhere(relapsing):
    Keeper(relapsing.cluster).release("n1", "health")
    assert relapsing.runs("PFP") == "-H-"


def test_old_relapses_do_not_count(node, monkeypatch):
    node.configure(fail_after=1, pass_after=1, max_relapses=1, relapse_window="1h")
    assert node.runs("FP") == "H-"
    now = agent.time.time
    monkeypatch.setattr(agent.time, "time", lambda: now() + 3601)
    assert node.runs("FPFP") == "H-HH"


def test_a_hold_that_the_state_has_forgotten_still_needs_its_passes(node):
    node.runs("FF")
    shutil.rmtree(node.folder / "state")
    assert node.runs("PPP") == "HH-"


def test_a_timed_release_outlasts_failures(node):
    node.runs("FF")
    assert "until" in node.command("release", "--for", "2h")[1]
    assert (node.runs("FFFPPPFF"), node.answer["hold"]) == ("--------", "suspended")


def test_another_owner_s_hold_stays_and_is_shown(node):
    Keeper(node.cluster).hold("n1", "maintenance", "upgrade")
    assert node.runs("FFPPP") == "-HHH-"
    assert list(node.cluster.records["n1"]) == ["maintenance"]
    assert "Not the agent's to change: held by maintenance: upgrade" in node.command("explain")[1]


def test_the_storm_guard_is_reported_and_tried_again(node):
    node.configure(textfile=str(node.folder / "health.prom"))
    Keeper(node.cluster).hold("n2", "health", "the same fault")
    assert (node.runs("FFF"), node.answer["hold"], node.code) == ("---", "limited", 2)
    assert sum("storm guard" in line for line in node.journal) == 1
    assert "\nevenkeel_health_hold_limited 1\n" in (node.folder / "health.prom").read_text()
    Keeper(node.cluster).release("n2", "health")
    assert node.runs("F") == "H"


def test_a_platform_that_cannot_be_read_is_no_sickness_and_gets_no_write(node):
    node.cluster.readable = False
    assert (node.runs("PPP"), node.answer["verdict"], node.code) == ("---", "healthy", 3)
    assert (node.cluster.writes, node.journal) == ([], ["the controller gave no answer"])
    node.runs("FF")
    node.cluster.readable = True
    assert node.runs("F") == "H"


def test_a_release_that_fails_is_tried_again(node):
    node.runs("FF")
    node.cluster.writable = False
    assert (node.runs("PPP"), node.answer["verdict"], node.code) == ("HHH", "sick", 3)
    node.cluster.writable = True
    assert (node.runs("P"), node.code) == ("-", 0)


def test_changing_figures_do_not_rewrite_the_hold(node):
    node.configure(fail_after=1, checks=[{"type": "nagios", "command": ["sh", "-c", "echo $$; exit 2"]}])
    assert node.runs("FFF") == "HHH"
    assert node.cluster.writes == ["claimed", "held"]


def test_quotes_and_newlines_stay_text_everywhere(node):
    check = {"type": "command", "name": 'a "b"\n\\', "command": ["sh", "-c", 'printf "$0"; exit 1', 'it\'s "x"\n\033y']}
    node.configure(fail_after=1, checks=[check], textfile=str(node.folder / "health.prom"))
    node.runs("F")
    assert node.cluster.records["n1"]["health"].reason == 'a "b" \\: exit status 1: it\'s "x" y'
    assert 'evenkeel_health_check_status{check="a \\"b\\" \\\\"} 2\n' in (node.folder / "health.prom").read_text()


def test_one_journal_line_for_each_change(node):
    node.runs("PPFFFFPPPPP")
    assert node.journal == [
        "fan fails: found a file, expected absent",
        "The node is sick: fan: found a file, expected absent",
        "n1 is held by health",
        "fan passes: absent",
        "The node is healthy again.",
        "n1 is not held by health",
    ]


def test_a_dry_run_changes_nothing(node):
    node.runs("F")
    before = node.command("status", "--json")
    code, printed = node.command("run", "--dry-run")
    assert (code, node.cluster.writes, node.command("status", "--json")) == (2, [], before)
    assert "n1 would be held" in printed


@pytest.mark.parametrize("content", [None, "", "{}", '{"version": 1, "checks": []}', '{"version": 1, "cheks": [1]}'])
def test_a_bad_configuration_neither_holds_nor_releases(node, content):
    node.runs("FF")
    (node.folder / "health.json").unlink()
    if content is not None:
        (node.folder / "health.json").write_text(content)
    assert (node.runs("PPPP"), node.code) == ("HHHH", 3)
    assert "health.json" in node.answer["error"]
    assert node.journal[-1] == node.answer["error"]


@pytest.mark.parametrize("content", ["{", '{"version": 2}', '{"version": 1, "run": "x"}'])
def test_a_state_that_cannot_be_read_allows_no_write(node, content):
    node.runs("FF")
    (node.folder / "state" / state.STATE_FILE).write_text(content)
    assert (node.runs("PPPP"), node.code) == ("HHHH", 3)
    assert state.STATE_FILE in node.answer["error"]


@pytest.mark.parametrize(
    ("full", "held"), [(["state"], "-HHH-"), (["run"], "-HHH-"), (["state", "run"], "HHHHH")], ids=str
)
def test_a_full_disk_does_not_keep_a_sick_node_in_service(node, monkeypatch, full, held):
    replace = state.replace_file

    def refuse(path, *arguments, **options):
        if Path(path).parent.name in full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(path, *arguments, **options)

    monkeypatch.setattr(state, "replace_file", refuse)
    assert (node.runs("FFPPP"), node.code) == (held, 3)
    assert "No space left" in node.answer["error"]


def test_runs_never_overlap(node):
    with state.RunLock(str(node.folder / "state" / "run")):
        assert (node.runs("FF"), node.answer["error"]) == ("--", "another run is under way.")


def test_status_shows_the_last_run_and_runs_nothing(node):
    assert node.command("status") == (3, "evenkeel-health: the checks have not run yet.\n")
    node.runs("F")
    (node.folder / "fault").unlink()
    code, printed = node.command("status")
    assert (code, printed.splitlines()[:2]) == (
        2,
        ["CRITICAL: failing (1 fail); n1 is not held by health", "  FAIL  fan  found a file, expected absent"],
    )
    assert "fan has failed 1 in a row; 2 make the node sick." in node.command("explain")[1]
    assert json.loads(node.command("explain", "--json")[1])["settings"][0]["fail_after"] == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("stauts", "Did you mean status?"),
        ("run --dryrun", "no option"),
        ("release --for", "needs a value"),
        ("release --for=soon", "not a time"),
        ("status --dry-run", "no option"),
        ("run status", "unknown command"),
    ],
)
def test_a_mistyped_command_does_nothing(node, arguments, said):
    code, printed = node.command(*arguments.split())
    assert (code, said in printed, (node.folder / "state").exists()) == (3, True, False)


def test_the_frozen_samples_still_open(node):
    config = json.loads((SAMPLES / "health-v1.json").read_text())
    node.configure(**{**config, "state_dir": str(node.folder)})
    shutil.copy(SAMPLES / "health-state-v1.json", node.folder / state.STATE_FILE)
    code, printed = node.command("explain", "--json")
    answer = json.loads(printed)
    assert (code, answer["verdict"], answer["held"], answer["checks"][0]["failures"]) == (2, "sick", True, 4)
    assert [check["name"] for check in answer["settings"]] == ["mount /home", "cpus"]
