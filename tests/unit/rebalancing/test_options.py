"""Options as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._sizes import parse_size
from support.clusters import GIB, cluster, policy, vm
from support.replay import rebalance

KEYS = st.sampled_from(["name", "type", "guests", "from_guests", "nodes", "limit", "soft", "domain", "vmids", "query"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=6
)
TYPES = st.sampled_from(["apart", "together", "only_on", "coschedule", "never_move"])


def test_a_rule_typed_loosely_is_the_same_rule():
    clean = {"name": "r", "type": "only_on", "guests": [100, "web"], "nodes": ["A", "B"], "soft": True}
    loose = {"Name": "r", "TYPE": " Only-On", "guests": "100, web,", "nodes": "A, B", "soft": "Yes", "limit": None}

    assert policy(rules=[loose]) == policy(rules=[clean])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": [{"type": "near", "guests": [1]}]}, "rule 1: the type 'near' is not one of"),
        ({"rules": [{"name": "db", "type": "only_on", "guests": [1]}]}, "rule db: a rule of type only_on needs nodes"),
        ({"rules": [{"type": "apart", "guests": [1], "node": "A"}]}, "has no key node"),
        ({"rules": [{"type": "apart", "guests": {"tag": "db"}}]}, "tag is not one of vmids"),
        ({"rules": [{"type": "apart", "guests": {"query": "[?"}}]}, "the query '\\[\\?' fails"),
        ({"rules": [{"type": "apart", "guests": {"query": "[].name"}}]}, "must give guests or VMIDs"),
        ({"rules": [{"type": "apart", "guests": [1], "from_guests": [1]}]}, "on both sides"),
        ({"rules": [{"name": "x", "type": "apart", "guests": [1]}] * 2}, "two rules are named x"),
        ({"rules": [{}] * 20_001}, "more than the limit of 20000"),
        ({"memory_ceiling": 0.95}, "memory_ceiling: 0.95 is not between 2 and 100"),
        ({"memory_reserve": {"Z": "4G"}}, "memory_reserve: the cluster has no node 'Z'"),
        ({"memory_reserve": "4,5 GB"}, "is not a size"),
        ({"exclude_nodes": ["Z"]}, "exclude_nodes: the cluster has no node 'Z'"),
        ({"node_groups": {"x": ["A"], "y": ["a"]}}, "the node A is in both x and y"),
        ({"balance": ["disk"]}, "'disk' is not one of memory, cpu, storage"),
        ({"target_spread": float("nan")}, "target_spread: nan is not between"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(EvenkeelError, match=message):
        rebalance(cluster("AB", [vm(1, "A", 1)]), **options)


@given(st.dictionaries(KEYS, VALUES, max_size=3), TYPES)
def test_any_rule_is_read_or_refused_by_name(fields, kind):
    try:
        assert policy(rules=[{"type": kind, "guests": [1], **fields}]).rules[0].name is not None
    except EvenkeelError as error:
        assert str(error).startswith("rule ")


@given(st.integers(0, 10**5), st.sampled_from(["G", "g", "GB", " GiB", "gib ", "Gi"]))
def test_sizes_are_binary_in_any_spelling(number, unit):
    assert parse_size(f"{number}{unit}", "size") == parse_size(number * 1024, "size") == number * GIB
