import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.allocation import pick_cpus
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import format_cpus, parse_cpus
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.partition import partition_from_options
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.plan import make_plan
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.topology import Core, Topology, to_fact
from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.workloads import parse_millicores
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.cpu import machine, options_for
from support.cpu_sequences import SETTINGS

small = st.integers(1, 2)
machines = st.builds(machine, small, small, small, st.integers(1, 4), st.sampled_from([1, 2, 4]), st.booleans())
HYBRID = Topology(
    [Core(frozenset(cpus), 0, 0, 0, efficiency=len(cpus) == 1) for cpus in ([0, 1], [2, 3], [4], [5], [6], [7])]
)


def plan(topology=None, **options):
    return make_plan(None, options_for("cpu_plan", topology=to_fact(topology or machine()), **options))["cpu_plan"]


def sets(result):
    return [result[name] for name in ("reserved", "shared", "exclusive")]


def outcomes(*requests, topology=None, **options):
    workloads = [each if isinstance(each, dict) else {"cpu": each} for each in requests]
    return [each["reason"] or each["cpus"] for each in plan(topology, workloads=workloads, **options)["workloads"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["0-1", "2-3", "4-7"]),
        ({"reserved": " 2 Cores"}, ["0-3", "4-5", "6-7"]),
        ({"reserved": "30%"}, ["0-3", "4-5", "6-7"]),
        ({"reserved": "4,5"}, ["4-5", "0-1", "2-3,6-7"]),
        ({"exclusive": 2}, ["0-1", "2-5", "6-7"]),
        ({"exclusive": [2, 3]}, ["0-1", "4-7", "2-3"]),
        ({"shared": "0"}, ["0-1", "", "2-7"]),
    ],
)
def test_counts_and_lists(options, expected):
    assert sets(plan(**options)) == expected


def test_three_cpus_become_whole_cores_and_the_plan_says_so():
    result = plan(reserved=3)
    assert result["reserved"] == "0-3"
    assert result["notes"] == ["reserved: rounded up from 3 to 4 CPUs, to keep whole cores."]
    assert result["map"] == [
        "socket 0  node 0  L3 0  RR RR  0-3",
        "socket 1  node 1  L3 1  SS EE  4-7",
        "R reserved 0-3   S shared 4-5   E exclusive 6-7",
    ]


def test_a_hybrid_processor_gets_whole_cores_and_the_plan_says_so():
    result = plan(HYBRID, reserved=3)
    assert sets(result) == ["0-1,4", "5", "2-3,6-7"]
    assert "whole cores" in result["notes"][0]


def test_housekeeping_keeps_off_isolated_cpus_and_the_network_cards_node():
    topology = machine(cores=3)
    topology.nics = {"eth0": 0}
    assert plan(topology, near_nic="eth0")["shared"] == "6-7"
    topology.isolated = parse_cpus("0-3")
    assert sets(plan(topology))[:2] == ["4-5", "6-7"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reserved": "0,2"}, "splits a physical core.*would be 0-3"),
        ({"reserved": "8-9"}, "8-9 are offline or absent"),
        ({"reserved": "0-1", "shared": "0-3"}, "0-1 are in both"),
        ({"reserved": 0}, "holds no CPUs"),
        ({"reserved": 8}, "shared: needs 1"),
        ({"reserved": "two"}, "not a CPU number"),
        ({"shared": 2, "exclusive": 2}, "4-5 are in no set"),
        ({"near_nic": "eth9"}, "no network card eth9"),
        ({"policy_options": "distribute-cpus-across-cores", "full_pcpus_only": "true"}, "does not start with both"),
        ({"policy_options": "align-by-socket", "topology_policy": "single-numa-node"}, "does not start with both"),
        ({"policy_options": "full-cpus"}, "unknown option"),
        ({"workloads": [{"cpu": "2x"}]}, "not a CPU request"),
        ({"workloads": [{"cpu": 2, "cores": 1}]}, "unknown key cores"),
        ({"workloads": [{"name": "a"}]}, "Give cpu"),
        ({"workloads": [{"name": "a", "cpu": 1}] * 2}, "used twice"),
        ({"workloads": [{"name": "a", "state": "absent"}]}, "no earlier workload"),
        ({"workloads": [{"cpu": 1, "count": 10**8}]}, "at most 2000"),
        ({"workloads": [{"cpu": [1] * 101}]}, "at most 100 containers"),
        ({"workloads": [{"cpu": [1] * 100, "count": 51}]}, "at most 5000 containers"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(EvenkeelError, match=message):
        plan(**options)


def test_a_plan_is_checked_against_the_machine_that_gets_it():
    with pytest.raises(EvenkeelError, match="splits a physical core"):
        partition_from_options(machine(adjacent=False), {"cpu_plan": plan()})
    single = machine(threads=1)
    assert partition_from_options(single, {"cpu_plan": plan(single)}).reserved == {0}


@given(machines, st.integers(1, 8), st.integers(0, 8))
def test_sets_are_whole_disjoint_and_no_larger_than_rounding_needs(topology, reserved, shared):
    threads = topology.threads_per_core
    assume(reserved + shared + 2 * threads <= len(topology.online))
    lists = [parse_cpus(cpus) for cpus in sets(plan(topology, reserved=reserved, shared=shared))]
    assert sorted(cpu for cpus in lists for cpu in cpus) == sorted(topology.online)
    assert all(topology.whole_cores(cpus) == cpus for cpus in lists)
    assert reserved <= len(lists[0]) < reserved + threads
    assert shared <= len(lists[1]) < shared + threads
    assert sum(0 < len(group & lists[2]) < len(group) for group in topology.l3_groups.values()) <= 1


@given(machines, st.sampled_from(SETTINGS), st.lists(st.integers(1, 9), min_size=1, max_size=12))
def test_admitted_pods_never_share_a_cpu_or_eat_the_shared_pool(topology, settings, requests):
    assume(len(topology.cores) > 2)
    settings = {**settings, "reserved": None, "protect_shared_pool": True, "strict_reservation": True}
    result = plan(topology, workloads=[{"cpu": cpu} for cpu in requests], **settings)
    held = [parse_cpus(each["cpus"]) for each in result["workloads"]]
    assert all(len(cpus) in (0, request) for cpus, request in zip(held, requests))
    everything = [*held, parse_cpus(result["reserved"]), parse_cpus(result["shared_pool"])]
    assert sorted(cpu for cpus in everything for cpu in cpus) == sorted(topology.online)
    assert len(everything[-1]) >= len(parse_cpus(result["shared"]))


@given(machines, st.booleans())
def test_the_resident_pod_leaves_the_whole_exclusive_set_usable(topology, whole):
    assume(len(topology.cores) > 2)
    size = len(parse_cpus(plan(topology)["exclusive"]))
    assert len(parse_cpus(outcomes(size, topology=topology, full_pcpus_only=whole)[0])) == size


@given(st.integers(0, 10**6))
def test_requests_in_either_notation(millicores):
    assert parse_millicores(f"{millicores}m", "") == parse_millicores(millicores / 1000, "") == millicores


@pytest.mark.parametrize(
    ("reserved", "count", "options", "expected"),
    [
        ("0-1", 4, [], "4-7"),
        ("0-2", 3, [], "3-5"),
        ("0", 6, [], "2-7"),
        ("0", 6, ["distribute-cpus-across-numa"], "1-6"),
        ("0-3", 2, ["distribute-cpus-across-cores"], "4-5"),
    ],
)
def test_allocations_seen_on_a_real_kubelet(reserved, count, options, expected):
    free = machine().online - parse_cpus(reserved)
    assert format_cpus(pick_cpus(machine(), frozenset(options), free, count)) == expected


def test_uneven_smt_misleads_the_kubelet_as_it_was_seen_to():
    topology = Topology([*machine().cores[:3], Core(frozenset([6]), 1, 1, 1)])
    assert pick_cpus(topology, frozenset(), topology.online - {0}, 2) == {0, 1}


def test_verdicts():
    assert outcomes(1, 2, "1500m", strict_reservation=False) == ["2", "4-5", "0-1,3,6-7"]
    assert outcomes(6, 4, {"qos": "BestEffort"}) == ["OutOfcpu", "4-7", "2-3"]
    assert outcomes(3, full_pcpus_only=True) == ["SMTAlignmentError"]
    assert outcomes(4, 4) == ["4-7", "UnexpectedAdmissionError"]
    assert outcomes(1, 2, 3, topology_policy="single-numa-node") == ["2", "4-5", "TopologyAffinityError"]
    assert "empty the shared pool" in plan(workloads=[{"cpu": 6}], protect_shared_pool=False)["notes"][0]


def test_the_l3_option_keeps_a_pod_within_one_group():
    topology = machine(sockets=1, groups=2, cores=4)
    assert outcomes(6, topology=topology, reserved=4) == ["4-9"]
    assert outcomes(6, topology=topology, reserved=4, policy_options="prefer-align-cpus-by-uncorecache") == ["8-13"]
