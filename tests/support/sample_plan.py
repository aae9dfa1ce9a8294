"""Plans written by hand, to test what shows a plan apart from what makes one."""

from dataclasses import replace

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.plan import Blocked, Move, NodeLoad, Plan, Spread
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.policy import Policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._sizes import GIB


def sample_move(**changes):
    move = Move(101, "db1", "qemu", "pve1", "pve2", 1, "pve1 is fullest", "live", 16 * GIB, 0, 18.0)
    return replace(move, **changes)


def sample_node(name, before, after, **changes):
    node = NodeLoad(name, 64 * GIB, {"memory": before, "cpu": 20.0}, {"memory": after, "cpu": 20.0}, 5, 5)
    return replace(node, **changes)


def sample_plan(**changes):
    plan = Plan(
        kind="rebalance",
        summary="3 moves bring the memory spread from 60.0 to 4.0 points.",
        complete=True,
        cluster_name="lab",
        cluster_identity="0f3a",
        taken_at=1_800_000_000,
        policy=Policy(),
        moves=[
            sample_move(),
            sample_move(vmid=102, name="dns", type="lxc", wave=2, mode="restart", memory=GIB // 2),
            sample_move(vmid=103, name="files", wave=3, memory=2 * GIB, disk=32 * GIB),
        ],
        nodes=[
            sample_node("pve1", 80.0, 52.0, guests_before=12, guests_after=9),
            sample_node("pve2", 20.0, 48.0, guests_before=2),
            sample_node("pve3", 3.0, 3.0, guests_before=0, guests_after=0, outside="held by admin: new disks"),
        ],
        spreads=[Spread("memory", 60.0, 4.0, 5.0)],
        cost=66.0,
        lower_bound=60.0,
        optimal=False,
        blocked=[Blocked("guest", "has a passthrough device", [104], ["gpu (104)"])],
        notes=["Loads are one sample."],
        unchecked=["HA rules", "bridges"],
    )
    return replace(plan, **changes)
