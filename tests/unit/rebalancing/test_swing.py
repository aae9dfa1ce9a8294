import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.history import apply_node_history
from support.clusters import node


@pytest.mark.parametrize(
    ("samples", "swing"),
    [([5, 5, 5, 5], 0), ([2, 2, 9, 9], 0), ([9, 7, 4, 1], 0), ([2, 8, 3, 3], 5)],
    ids=["constant", "step", "steady fall", "up and down"],
)
def test_only_going_both_ways_is_a_swing_and_a_move_does_not_erase_it(samples, swing):
    host = node("A")
    apply_node_history(host, [{"time": 60 * minute, "memused": used} for minute, used in enumerate(samples)], since=180)
    assert host.memory_swing == swing
