import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._cpu.lists import (
    format_cpus,
    format_mask,
    parse_cpus,
    parse_mask,
)
from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError


@given(st.frozensets(st.integers(0, 300)))
def test_lists_and_masks_round_trip(cpus):
    assert parse_cpus(format_cpus(cpus)) == parse_mask(format_mask(cpus)) == cpus
    assert all(len(word) <= 8 for word in format_mask(cpus).split(","))


@given(st.text("0123456789-,: x\n"))
def test_any_text_is_a_list_or_a_clear_error(text):
    try:
        assert all(0 <= cpu < 8192 for cpu in parse_cpus(text, "pins"))
    except EvenkeelError as error:
        assert str(error).startswith("pins: ")


@pytest.mark.parametrize("typed", ["0-2,4", "0-2 4", " 4, 0 - 2,\r\n", "0\N{EN DASH}2,4", [4, "0-2"], "0-4:2,1"])
def test_lists_as_people_type_them(typed):
    assert format_cpus(parse_cpus(typed)) == "0-2,4"


@pytest.mark.parametrize("typed", ["3-1", "-1", "0-99999999", "1.5", "a", True, "0-4:0", "1," * 40000])
def test_bad_lists(typed):
    with pytest.raises(EvenkeelError):
        parse_cpus(typed)
