import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.placing.wishes import read_wishes

CLEAN = {
    "name": "web",
    "memory": "8GiB",
    "cpus": 2,
    "count": 2,
    "disks": [{"storage": "fast", "size": "32GiB"}],
    "nics": ["vmbr0"],
    "tags": ["a", "b"],
}


@pytest.mark.parametrize(
    "typed",
    [
        {"memory": 8192},
        {"memory": " 8 gb "},
        {"cpus": "2", "count": 2.0},
        {"disks": "fast:32"},
        {"disks": ["fast:32G,discard=on"]},
        {"disks": {"Storage": "fast", "Size": 32768}},
        {"nics": "virtio,bridge=vmbr0,tag=5"},
        {"nics": [{"bridge": "vmbr0", "model": "virtio"}]},
        {"tags": "B;a"},
        {"coschedule": -1, "node": "", "colocate": None, "type": "VM"},
    ],
)
def test_other_spellings_read_the_same(typed):
    assert read_wishes([CLEAN | typed]) == read_wishes([CLEAN])


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ({"memory": "lots"}, "web: memory: 'lots' is not a size"),
        ({"memory": -1}, "is not a size"),
        ({"cpus": None}, "web: it needs cpus"),
        ({"cpus": 1.5}, "cpus: expected"),
        ({"cores": 2}, "cores is not one of"),
        ({"count": 10**9}, "limit of 50,000"),
        ({"vmid": 100}, "one vmid cannot serve"),
        ({"coschedule": True}, "coschedule: expected"),
        ({"coschedule": -2}, "not a whole number"),
        ({"disks": [{"storage": "fast", "size": 32}]}, "Write 32GiB or 32MiB"),
        ({"disks": ["32G"]}, "write each as"),
        ({"nics": 10**9}, "limit of 32"),
        ({"type": "pod"}, "neither qemu nor lxc"),
    ],
)
def test_mistakes_are_named(typed, text):
    with pytest.raises(EvenkeelError, match=text):
        read_wishes([CLEAN | typed])


def test_a_name_is_used_once_whatever_its_case():
    with pytest.raises(EvenkeelError, match="the name WEB-2 is used twice"):
        read_wishes([CLEAN, {"name": "WEB-2", "memory": 1, "cpus": 1}])


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1:,=-. G²", max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["storage", "size", "bridge", 1]), inner)
    ),
    max_leaves=4,
)


@given(st.sampled_from([*CLEAN, "type", "vmid", "pool", "mappings", "node", "coschedule", "colocate"]), ANYTHING)
def test_any_value_is_read_or_refused_by_name(key, value):
    try:
        assert len(read_wishes([CLEAN | {key: value}])) == 1
    except EvenkeelError as error:
        assert str(error).startswith("guests: ")
