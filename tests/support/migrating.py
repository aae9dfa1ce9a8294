"""Write a plan in a line, and run it on a simulator with a virtual clock."""

from dataclasses import replace

from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.admission import plan_one_move
from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.session import Session
from ansible_collections.evenkeel.cluster.plugins.module_utils._executor.settings import read_settings
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.module_utils._proxmox.reader import read_cluster
from support.simulator import Api

PERMISSIVE = {"restart_containers": True, "copy_local_disks": True}


def snapshot(sim):
    return read_cluster(Api(sim), clock=sim.now)


def plan_of(sim, *moves, kind="rebalance", subject_nodes=(), **policy):
    """Each move is (vmid, target) or (vmid, target, wave). Nothing checks that the plan is sound."""
    cluster, policy = snapshot(sim), read_policy(PERMISSIVE | policy)
    places, planned = sim.locations(), []
    for vmid, target, *wave in moves:
        single = plan_one_move(cluster, policy, vmid, target)
        planned.append(replace(single.moves[0], source=places[vmid], wave=wave[0] if wave else 1))
        places[vmid] = target
    return replace(single, kind=kind, moves=planned, subject_nodes=list(subject_nodes))


def session(sim, check_mode=False, api=None, say=lambda line: None, **options):
    return Session(api or Api(sim), read_settings(options, sim.now()), say, check_mode, sim.now, sim.sleep)


def run(sim, plan, **options):
    return session(sim, **options).run_plan(plan)


def outcomes(result):
    return [move["outcome"] for move in result["moves"]]


def requests_to_migrate(sim):
    return [request for request in sim.writes if request.path.endswith("/migrate")]


def migration(sim, vmid):
    (found,) = (each for each in sim.migrations if each.vmid == vmid)
    return found


def overlap(one, other):
    return one.started_at < other.ended_at and other.started_at < one.ended_at
