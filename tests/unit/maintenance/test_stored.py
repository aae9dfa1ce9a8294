import json
from pathlib import Path

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._artifact import from_artifact
from support.maintenance import guests_on, roll
from support.simulator import cluster, node, simulate, vm

ARTIFACT = json.loads((Path(__file__).parent / "samples/artifact-1.json").read_text())
HALF_WAY = """\
`evenkeel-hold: {"version":1,"owner":"maintenance","guests":{"B":"100"},"data":{"by":"rolling_maintenance","noout":true}}`
`evenkeel-hold: {"version":1,"owner":"rolling","reason":"done: tasks.yml","state":"released","until":9999999999}`
"""  # noqa: E501


def test_a_frozen_artifact_opens():
    plan, pending = from_artifact(ARTIFACT, "east")

    assert pending and [(move.vmid, move.target) for move in plan.moves] == [(100, "B")]


@pytest.mark.parametrize(
    ("change", "said"), [({"version": 2}, "version 2"), ({"plan": "AAAA"}, "damaged"), ({"plan": 5}, "damaged")]
)
def test_a_damaged_or_newer_artifact_is_refused(change, said):
    with pytest.raises(EvenkeelError, match=said):
        from_artifact({"east": ARTIFACT["east"] | change}, "east")


def test_frozen_records_of_a_round_are_resumed():
    nodes, worked = [node("A", description=HALF_WAY), "B", "C"], []
    with simulate(cluster(vm(100, "B"), nodes=nodes, ceph={"flags": ["noout"]})) as sim:
        roll(sim, nodes=["A"], work=worked.append)

        assert not worked and guests_on(sim, "A") == [100] and not sim.world.scenario.ceph.flags
