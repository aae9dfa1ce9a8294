from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.filter.from_proxlb import from_proxlb
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.balancing.goal import read_goal
from ansible_collections.evenkeel.cluster.plugins.module_utils._planner.options import read_policy
from ansible_collections.evenkeel.cluster.plugins.plugin_utils._proxlb import convert_proxlb, convert_settings

SAMPLE = Path(__file__).with_name("proxlb.yaml")
TEXT = SAMPLE.read_text()


@pytest.fixture
def convert(tmp_path):
    def convert(content):
        path = tmp_path / "proxlb.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return convert_proxlb(path)

    return convert


def balancing(**settings):
    return convert_settings({"balancing": settings}, "file")


def test_a_whole_file_becomes_options():
    databases = {"pools": ["databases"]}
    assert convert_proxlb(SAMPLE)[0] == {
        "exclude_nodes": ["pve4", "pve3"],
        "balance": ["memory"],
        "basis": "configured",
        "trigger_spread": 8,
        "target_spread": 4,
        "load_floor": 40,
        "restart_containers": True,
        "copy_local_disks": False,
        "memory_reserve": {"*": "4GiB", "pve1": "6GiB"},
        "rules": [
            {"name": "proxlb ignore_guests", "type": "never_move", "guests": {"names": ["router"]}},
            {"name": "proxlb affinity of pool Shop", "type": "together", "guests": {"pools": ["Shop"]}},
            {"name": "proxlb anti-affinity of pool databases", "type": "apart", "guests": databases},
            {
                "name": "proxlb pin of pool databases",
                "type": "only_on",
                "guests": databases,
                "nodes": ["pve1", "pve2"],
                "soft": True,
            },
        ],
    }


def test_every_setting_left_behind_is_named(convert):
    notes = " ".join(convert(TEXT + "solver: {enable: true}\nnovelty: 1\n")[1])
    left = "proxmox_api service solver novelty overprovisioning maintenance_nodes balancing.enable parallel_jobs"
    for setting in [*left.split(), "cpu_threshold", "node_resource_reserve.pve1.cpu"]:
        assert setting in notes
    assert "memory_threshold" not in notes


def test_the_filter_takes_text_or_a_mapping():
    options, notes = convert_proxlb(SAMPLE)
    assert from_proxlb(TEXT) == from_proxlb(yaml.safe_load(TEXT)) == {"options": options, "notes": notes}


def test_downtime_and_disk_copies_are_never_switched_on_by_omission():
    options, notes = balancing()
    assert options == {}
    assert "balance_types" in notes[0]
    assert "with_local_disks" in notes[1]


def test_vms_stay_where_only_containers_were_balanced():
    (rule,) = balancing(balance_types=["ct"])[0]["rules"]
    assert (rule["type"], rule["guests"]) == ("drain_only", {"query": "[?type == 'qemu']"})


def test_the_threshold_is_that_of_the_balanced_resource():
    options, _ = balancing(method="disk", memory_threshold=10, disk_threshold=70)
    assert options == {"balance": ["storage"], "load_floor": 70}


def test_a_reserve_of_nothing_falls_back_to_the_default():
    options, _ = balancing(node_resource_reserve={"default": {"memory": 2}, "a": {"memory": 0}})
    assert options == {"memory_reserve": {"*": "2GiB"}}


@pytest.mark.parametrize(("mode", "ratio"), [("active", 3), ("shadow", None)])
def test_overcommit_counts_only_where_the_solver_kept_to_it(mode, ratio):
    settings = {"balancing": {"cpu_overcommit": 3}, "solver": {"enable": True, "mode": mode}}
    assert convert_settings(settings, "file")[0].get("vcpu_ratio") == ratio


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("true", '"True"').replace("false", "no").replace(": 8", ': "8"'),
        TEXT.replace("balancing:", "Balancing:").replace("assigned", "Assigned").replace("[vm, ct]", "VM, CT"),
    ],
    ids=["windows", "utf-16", "quoted", "capitals"],
)
def test_a_file_as_people_save_it_reads_the_same(convert, saved):
    assert convert(saved) == convert_proxlb(SAMPLE)


BOMB = "balancing: {}\na0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("pass: ", "pass: *"), "line 5"),
        (TEXT.replace("pass: ", "pass: !"), "line 5"),
        (TEXT.replace("pass: ", "pass: !!int "), "in quotes"),
        (TEXT.replace("  pass", "\tpass"), "line 5"),
        (TEXT.replace("hunter2-token", "hunter2\xe9").encode("latin-1"), "not UTF-8"),
        (TEXT.replace("assigned", "hunter2"), "balancing.mode must be one of"),
        (TEXT.replace(": 8", ": 101"), "balancing.balanciness must be a number from 0 to 100"),
        (TEXT.replace("[router]", "{a: hunter2}"), "balancing.ignore_guests must be a list"),
        (TEXT.replace("strict: false", "strict: hunter2"), "balancing.pools.databases.strict must be true or false"),
        (TEXT.replace("  pools", "\xa0\xa0pools"), "line 30 has a no-break space"),
        ("hunter2", "not ProxLB's configuration"),
        ("", "not ProxLB's configuration"),
        ("#" * 300_000, "256 KiB"),
        ("[" * 60 + "]" * 60, "50 levels"),
        (BOMB, "100,000 values"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_bad_input_gets_one_error_without_the_secret(convert, content, message):
    with pytest.raises(EvenkeelError, match=message) as caught:
        convert(content)
    assert "hunter2" not in str(caught.value)
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_password_on_a_mistyped_line_is_not_repeated(convert):
    assert "hunter" not in str(convert(TEXT.replace("  pass: hunter2-password", "pass hunter2:")))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EvenkeelError, match=r"absent\.yaml: cannot read it"):
        convert_proxlb(tmp_path / "absent.yaml")


WORDS = [*yaml.safe_load(TEXT)["balancing"], "memory", "type", "pin", "strict", "affinity", "ct", "cpu"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 200) | st.floats() | st.sampled_from(WORDS) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(WORDS), VALUES)
def test_any_setting_is_refused_or_gives_options_that_the_planner_reads(key, value):
    settings = yaml.safe_load(TEXT)
    settings["balancing"][key] = value
    try:
        options, notes = convert_settings(settings, "file")
    except EvenkeelError as error:
        assert f"balancing.{key}" in str(error)
        return
    assert len(read_policy(options).rules) == len(options.get("rules", []))
    assert read_goal(options).target_spread <= read_goal(options).trigger_spread
    assert "hunter2" not in str((options, notes))
