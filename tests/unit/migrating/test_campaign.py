"""A slice of the fault campaign. benchmarks/faults.py runs all of it."""

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._executor import verdict
from support.campaign import lies, run_trial
from support.migrating import plan_of, run
from support.simulator import cluster, simulate, vm


@pytest.mark.parametrize("seed", range(30))
def test_no_fault_leads_to_an_unsafe_act_or_a_wrong_report(seed):
    record = run_trial(seed)
    assert not record.violations, "\n".join(record.log)


def test_the_campaign_catches_an_executor_that_does_not_check(monkeypatch):
    monkeypatch.setattr(verdict, "_check_room", lambda *_: None)
    assert any("overfill" in violation for seed in range(30) for violation in run_trial(seed).violations)


def test_the_campaign_catches_a_wrong_report():
    with simulate(cluster(vm(100, "A"))) as sim:
        sim.fail_migration(100)
        result = run(sim, plan_of(sim, (100, "B")))
        result["moves"][0] |= {"outcome": "moved", "node": "B"}
        assert len(list(lies(sim, result, {(100, "B"): 1}))) == 3
