"""Limits as people type them, and the size of results."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.agenda import Agenda
from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.report import result_of
from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.settings import Settings, read_settings
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._controller import documented_options
from support.migrating import plan_of
from support.simulator import cluster, simulate, vm

NOON = datetime(2030, 1, 31, 12, tzinfo=timezone.utc).timestamp()


def test_the_documented_defaults_are_the_real_ones():
    assert (
        read_settings({name: spec.get("default") for name, spec in documented_options("migrate").items()}, 0)
        == Settings()
    )


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        ("90m", 1.5),
        (" 2 Hours ", 2),
        ("2030-01-31T14:00Z", 2),
        ("2030-01-31 14:00:00+01:00", 1),
        (datetime(2030, 1, 31, 15, tzinfo=timezone.utc), 3),
        ("22:30z", 10.5),
        ("5:30Z", 17.5),
        ("11:00Z", -1),
        ("13:00+02:00", -1),
    ],
)
def test_moments(typed, hours):
    assert read_settings({"stop_starting": typed}, NOON).stop_starting == NOON + hours * 3600


def test_a_time_without_a_zone_is_the_controllers():
    local = datetime.fromtimestamp(NOON + 3600)
    for typed in (f"{local:%H:%M}", local.isoformat()):
        assert read_settings({"deadline": typed}, NOON).deadline == NOON + 3600


@pytest.mark.parametrize(("typed", "mib"), [(100, 100), ("100", 100), ("1 GiB/s", 1024), ("50MB", 50), (0, None)])
def test_bandwidths(typed, mib):
    assert read_settings({"bandwidth_limit": typed}, 0).bandwidth_limit == (mib and mib * 2**20)


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("stop_starting", 1350, "YAML reads 22:30 as 1350"),
        ("deadline", "25:00", "is not a time"),
        ("deadline", "2030-01-31", "is not a time"),
        ("bandwidth_limit", "1Gb/s", "reads as bits"),
        ("bandwidth_limit", "100 Mbps", "reads as bits"),
        ("bandwidth_limit", "10B", "less than 1KiB"),
        ("move_timeout", 0, "more than 0"),
        ("max_plan_age", "soon", "is not a time"),
        ("max_parallel", 0, "from 1 to 64"),
        ("max_failures", 0, "less than 1"),
    ],
)
def test_bad_settings_are_named(name, typed, cause):
    with pytest.raises(EvenkeelError, match=f"^{name}: .*{cause}"):
        read_settings({name: typed}, NOON)


@given(
    st.sampled_from(["deadline", "bandwidth_limit", "ha_timeout"]),
    st.text(max_size=20) | st.text("0123456789:-+TZ .hmGi/s", max_size=25) | st.datetimes() | st.floats(),
)
def test_any_text_is_read_or_refused_by_name(name, typed):
    with suppress(EvenkeelError):
        value = getattr(read_settings({name: typed}, NOON), name)
        assert value is None or isinstance(value, (int, float))


def test_a_huge_result_stays_within_awxs_limit_and_keeps_its_failures():
    with simulate(cluster(vm(100, "A"))) as sim:
        (move,) = plan_of(sim, (100, "B")).moves
    agenda = Agenda(replace(move, vmid=vmid, name="é" * 60) for vmid in range(10_000))
    for job in agenda.jobs:
        agenda.end(job, "failed" if job.move.vmid == 9_999 else "moved")
    result = result_of(agenda, dict.fromkeys(range(10_000), "B"))
    assert len(json.dumps(result)) < 700_000
    assert result["moves"][-1]["outcome"] == "failed"
    assert len(result["moves"]) + result["moves_omitted"] == 10_000
