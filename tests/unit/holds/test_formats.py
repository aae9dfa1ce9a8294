"""The stored forms of a hold, and the parsers of what platforms and users send."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._durations import parse_duration
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds import notes, scontrol, slurm, slurm_drain, storm
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.kubernetes import node_state
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import OWNER, Hold, HoldError, one_line

V1 = json.loads((Path(__file__).parent / "samples/v1.json").read_text())
SINCE = 1798899566

reasons = st.text().map(one_line)
owners = st.from_regex(OWNER, fullmatch=True)
plain_holds = st.builds(Hold, owners, reasons, since=st.just(SINCE))
holds = st.builds(
    Hold,
    owners,
    reasons,
    since=st.just(SINCE),
    guests=st.dictionaries(st.integers(100, 999999999), st.sampled_from(["A", "pve-2", ""])),
    data=st.dictionaries(st.text(), st.booleans() | st.text() | st.lists(st.integers())),
)


def reservation(name):
    text = f"ReservationName={name} StartTime={SINCE} EndTime=9999999999 Duration=1\n   Nodes=n1 NodeCnt=1\n\n"
    return slurm.reservation_record(*scontrol.parse_reservations(text))


def drained(reason, state="IDLE+DRAIN", name="n1", time=SINCE + 1):
    text = f"NodeName={name} Arch=x\n   State={state} Weight=1\n   Reason={reason} [root@{time}]\n   Comment=c\n\n"
    return scontrol.parse_nodes(text)[0]


def test_version_1_opens(tmp_path):
    moved = {100: "pve1", 101: "pve3", 102: "pve1"}
    assert notes.read_markers(V1["proxmox_notes"], "pve2") == {
        "maintenance": Hold("maintenance", "Upgrade", since=SINCE, guests=moved, data={"noout": True}),
        "health": Hold("health", "", "released", SINCE, SINCE + 7200),
    }
    full = Hold("health", "Disk full", since=SINCE)
    assert node_state(V1["kubernetes_node"]).records == {"health": full}
    assert list(map(reservation, V1["slurm_reservations"])) == [
        full,
        Hold("health", "Bad check", "released", SINCE, SINCE + 7200),
        Hold("health", "", "claimed", SINCE, SINCE + 80),
    ]
    (tmp_path / "drains").mkdir()
    (tmp_path / "drains/n1.v1").write_text(V1["slurm_drain_stamp"])
    drains = slurm_drain.Drains(None, str(tmp_path))
    assert drains.ours(drained(V1["slurm_drain"])) == full
    assert drains.ours(drained(V1["slurm_drain"], time=SINCE + 2)) is None


def test_a_newer_version_is_refused_by_number():
    newer = json.loads(json.dumps(V1).replace('version\\":1', 'version\\":2').replace(".v1", ".v2"))
    for read in (
        lambda: notes.holds_in_force(newer["proxmox_notes"], "pve2"),
        lambda: node_state(newer["kubernetes_node"]),
        lambda: reservation(newer["slurm_reservations"][0]),
        lambda: slurm_drain.sealed_record(drained(newer["slurm_drain"])),
    ):
        with pytest.raises(HoldError, match="format version 2"):
            read()


@given(st.lists(st.text(st.characters(exclude_characters="\n"))), holds)
def test_a_marker_reads_back_and_leaves_the_notes_as_they_were(lines, hold):
    theirs = "".join(line + "\n" for line in lines)
    marked = notes.with_marker(theirs, hold.owner, hold)
    assert notes.holds_in_force(marked, "A") == [hold]
    assert marked.removeprefix(theirs).count("`") == 2
    assert notes.with_marker(marked, hold.owner, None) == theirs


@pytest.mark.parametrize("edit", ["\ufeff{}", "{}\r\n", "  {}  ", "{}\n{}\n", "> {}", "- {}", "Fan is loud {}"])
def test_a_marker_survives_an_editor(edit):
    hold = Hold("admin", "x", since=SINCE)
    marker = notes.with_marker("", "admin", hold).strip()
    for form in (marker, marker.strip("`")):
        edited = edit.replace("{}", form)
        assert notes.holds_in_force(edited, "A") == [hold]
        assert ("Fan is loud" in notes.with_marker(edited, "admin", None)) == ("Fan" in edit)


@given(st.data())
def test_a_damaged_marker_is_read_or_named(data):
    text = V1["proxmox_notes"]
    start = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:start] + data.draw(st.text('{}[]":,0ab ', max_size=4)) + text[start + data.draw(st.integers(0, 9)) :]
    )
    try:
        assert all(isinstance(hold.reason, str) for hold in notes.holds_in_force(damaged, "pve2"))
    except HoldError as error:
        assert "node pve2" in str(error)


@given(plain_holds)
def test_slurm_s_forms_read_back(hold):
    assert reservation(slurm.reservation_name("n1", hold)) == hold
    assert slurm_drain.sealed_record(drained(slurm_drain.sealed_reason("n1", hold))) == hold


@given(st.integers(0, 60), st.characters(categories=["L", "N", "P"]))
def test_any_edit_breaks_a_drain_s_seal(place, typed):
    reason = V1["slurm_drain"]
    with contextlib.suppress(HoldError):
        assert slurm_drain.sealed_record(drained(reason[:place] + typed + reason[place:])) is None


@pytest.mark.parametrize("change", [{"state": "IDLE"}, {"name": "n2"}, {"time": SINCE + 301}])
def test_a_sealed_reason_alone_proves_nothing(change):
    assert slurm_drain.sealed_record(drained(V1["slurm_drain"], **change)) is None


@given(st.lists(st.sampled_from(["NodeName=", "ReservationName=", "n1", "\n", "   State=", "   Reason=", " ", "["])))
def test_a_garbled_reply_is_read_or_refused(pieces):
    for parse in (scontrol.parse_nodes, scontrol.parse_reservations):
        with contextlib.suppress(HoldError):
            assert parse("".join(pieces))


@pytest.mark.parametrize(
    ("limit", "total", "allowed"),
    [("25%", 3, 1), ("25 %", 11, 2), ("29%", 100, 29), ("0.5%", 1000, 5), ("0%", 9, 0), (0, 9, 0), (" 3 ", 9, 3)],
)
def test_limits(limit, total, allowed):
    assert storm.nodes_allowed(storm.parse_limit(limit), total) == allowed


@pytest.mark.parametrize("limit", ["0.25", "101%", "-1", "", "half", True])
def test_bad_limits(limit):
    with pytest.raises(HoldError, match=r"^max_held: "):
        storm.parse_limit(limit)


@given(st.integers(0, 99), st.integers(0, 99), st.sampled_from(["{}h{}m", "{} Hours {} min", " {}H {}M "]))
def test_durations(hours, minutes, form):
    assert parse_duration(form.format(hours, minutes), "wait") == hours * 3600 + minutes * 60
    assert parse_duration(minutes, "wait") == minutes


@pytest.mark.parametrize("typed", ["", "soon", "-1h", "1h30", "02:00", "1,5h", "2 months", "400d", "1.2.3", "nan"])
def test_bad_durations(typed):
    with pytest.raises(EvenkeelError, match=r"^wait: "):
        parse_duration(typed, "wait")
