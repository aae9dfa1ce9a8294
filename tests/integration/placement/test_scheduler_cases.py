"""The outcomes that minimega's scheduler is tested for, and the cases that it gets wrong, through the module."""

from collections import Counter

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._model.loading import cluster_to_json
from support.clusters import cluster, node, vm
from support.playbook import run_modules


def hosts(*sizes, guests=()):
    return cluster([node(f"h{number}", size, cpus=512) for number, size in enumerate(sizes)], guests)


def graded(count):
    """Host i starts with a commitment of i, which is its own and not a guest that coschedule would count."""
    return cluster([node(f"h{i}", 4096, own=i, cpus=512) for i in range(count)], [])


def guest(name, memory=1, cpus=1, **keys):
    return {"name": name, "memory": f"{memory}GiB", "cpus": cpus, **keys}


def alone(*names, **keys):
    return [guest(name, coschedule=0, **keys) for name in names]


def sized(*sizes):
    return [guest(f"g{number}", size) for number, size in enumerate(sizes)]


UNIFORM = [guest(f"size{i}", i, i, nics=i, count=10) for i in range(10)]
BIG = [guest("bulk", count=1000), *alone("pinned", node="h0"), *alone("free"), guest("pair", count=2, coschedule=1)]
CHAIN = [guest("vm-0", node="h0"), *(guest(f"vm-{k}", colocate=f"vm-{k - 1}") for k in range(1, 10))]
CPU = {"strategy": "cpucommit"}

CASES = {
    "impossible": (graded(2), alone(*"abc"), CPU),
    "exact": (graded(3), alone(*"abc"), CPU),
    "easy": (graded(4), alone(*"abc"), CPU),
    "host": (graded(4), alone(*"abc") + alone("d", node="h0"), CPU),
    "big": (graded(40), BIG, CPU),
    **{name: (hosts(*[256] * 10), UNIFORM, {"strategy": name}) for name in ("cpu", "memory", "nics", "all")},
    "chain": (hosts(64, 64), CHAIN, CPU),
    "follower": (hosts(64, 64), [guest("a", node="h0"), guest("b", colocate="a")], CPU),
    "lone anchor": (hosts(64, 64), [*alone("a", node="h0"), guest("b", colocate="a")], CPU),
    "lone follower": (hosts(64, 64), [guest("a", node="h0"), *alone("b", colocate="a")], CPU),
    "absent anchor": (hosts(64, 64), [guest("a", node="h0"), guest("b", colocate="c")], CPU),
    "unknown pin": (hosts(64), [guest("a", node="h7")], {}),
    "one host": (hosts(64), alone(*"ab"), {}),
    "large last": (hosts(16, 16), sized(8, 8, 16), {}),
    "memory under cpu": (hosts(64, 64), [guest("a", 2, 4), guest("b", 40), guest("c", 40)], CPU),
    "small host": (hosts(8, 256, guests=[vm(100, "h1", 16)]), sized(32), {}),
    "pair": (hosts(64, 64), [guest("few", count=2, coschedule=1), guest("any", count=3)], CPU),
    "head count": (
        hosts(64, 64, guests=[vm(100, "h0", 1), vm(101, "h0", 1), vm(102, "h1", 1, cpus=4)]),
        [guest("a", coschedule=1)],
        CPU,
    ),
    "no room for the follower": (
        hosts(64, 64, guests=[vm(100, "h1", 1, cpus=8)]),
        [guest("p", node="h0", coschedule=1), guest("a"), guest("b", colocate="a")],
        CPU,
    ),
    "limited follower": (
        hosts(64, 64, guests=[vm(100, "h1", 1, cpus=4)]),
        [guest("a"), guest("b", colocate="a", coschedule=1), guest("x"), guest("y", coschedule=5)],
        CPU,
    ),
    "cycle": (hosts(64, 64), [guest("a", colocate="b"), guest("b", colocate="a")], CPU),
    "markup": (hosts(64), [guest('<b>"it\'s"</b>')], {}),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    calls = [
        ("placement_plan", {"cluster": cluster_to_json(found), "guests": guests, "memory_ceiling": 100, **options})
        for found, guests, options in CASES.values()
    ]
    return dict(zip(CASES, run_modules(calls, cwd=tmp_path_factory.mktemp("cases"))))


@pytest.mark.parametrize("case", ["impossible", "lone anchor", "lone follower", "one host"])
def test_refused_with_proof(results, case):
    result = results[case]
    assert (result["failed"], result["proven"]) == (True, True)
    assert result["unplaced"]
    assert f"Cannot place {', '.join(result['unplaced'])}: proven impossible" in result["msg"]
    assert "coschedule" in result["msg"]
    assert "placements" not in result


@pytest.mark.parametrize(("case", "text"), [("absent anchor", "colocate names c:"), ("unknown pin", "no node 'h7'")])
def test_names_what_does_not_exist(results, case, text):
    assert results[case]["failed"]
    assert text in results[case]["msg"]


@pytest.mark.parametrize("case", ["exact", "easy", "host"])
def test_exclusive_guests_are_alone(results, case):
    placements = results[case]["placements"]
    assert len(set(placements.values())) == len(CASES[case][1])
    assert placements.get("d", "h0") == "h0"


def test_a_big_batch_leaves_exclusive_guests_alone(results):
    placements = results["big"]["placements"]
    heads = Counter(placements.values())
    assert len(placements) == 1004
    assert (placements["pinned"], heads["h0"], heads[placements["free"]]) == ("h0", 1, 1)
    assert max(heads[placements["pair-1"]], heads[placements["pair-2"]]) <= 2


@pytest.mark.parametrize("strategy", ["cpu", "memory", "nics", "all"])
def test_each_host_gets_the_same(results, strategy):
    totals = Counter()
    for name, host in results[strategy]["placements"].items():
        totals[host] += int(name[4])
    assert list(totals.values()) == [45] * 10


@pytest.mark.parametrize(
    ("case", "groups"),
    [
        ("large last", ["g0 g1", "g2"]),
        ("pair", ["few-1 few-2", "any-1 any-2 any-3"]),
        ("cycle", ["a b"]),
        ("markup", ['<b>"it\'s"</b>']),
    ],
)
def test_who_shares_a_host(results, case, groups):
    placements = results[case]["placements"]
    found = {frozenset(name for name in placements if placements[name] == host) for host in placements.values()}
    assert found == {frozenset(group.split()) for group in groups}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("chain", {f"vm-{k}": "h0" for k in range(10)}),
        ("follower", {"a": "h0", "b": "h0"}),
        ("small host", {"g0": "h1"}),
        ("head count", {"a": "h1"}),
        ("no room for the follower", {"p": "h0", "a": "h1", "b": "h1"}),
        ("limited follower", {"a": "h0", "b": "h0", "x": "h1", "y": "h1"}),
    ],
)
def test_the_one_right_placement(results, case, expected):
    assert results[case]["placements"] == expected
    assert not results[case]["changed"]


def test_the_cpu_strategy_still_respects_memory(results):
    placements = results["memory under cpu"]["placements"]
    assert placements["b"] != placements["c"]
