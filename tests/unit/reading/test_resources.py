import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.memory import estimate_guest_memory
from ansible_collections.evenkeel.cluster.plugins.module_utils._model.resources import (
    PartialView,
    cluster_from_resources,
)
from support.rows import GIB, guest_row, node_row


def only_guest(row, node=None):
    return cluster_from_resources([node or node_row("A", 40), row]).guests[0]


def test_a_ballooned_vm_counts_for_what_it_holds_on_the_host():
    guest = only_guest(guest_row(100, "A", used=4, size=32, memhost=30 * GIB))
    assert (guest.memory_used, guest.memory_least, guest.memory_most) == (30 * GIB, None, None)


def test_without_the_hosts_figure_a_vm_may_hold_all_of_its_memory():
    guest = only_guest(guest_row(100, "A", used=4, size=32), node_row("A", used=32))
    assert (guest.memory_least, guest.memory_used, guest.memory_most) == (4 * GIB, 30 * GIB, 32 * GIB)


def test_a_containers_figure_is_the_hosts():
    guest = only_guest(guest_row(100, "A", used=4, size=32, type="lxc", memhost=0))
    assert (guest.memory_used, guest.memory_most) == (4 * GIB, None)


@given(
    st.lists(st.lists(st.integers(0, 64), min_size=3, max_size=3).map(sorted), min_size=1, max_size=6),
    st.integers(0, 40),
    st.floats(0, 0.5),
    st.floats(0, 0.3),
)
def test_the_bounds_hold_what_each_vm_really_holds(vms, host, merged_share, swapped_share):
    held = sum(real for _, real, _ in vms) * GIB
    merged, swapped = int(held * merged_share), int(held * swapped_share)
    rows = [guest_row(100 + index, "A", own, maxmem=size * GIB) for index, (own, _, size) in enumerate(vms)]
    cluster = cluster_from_resources([node_row("A", size=512, mem=host * GIB + held - merged - swapped), *rows])
    cluster.nodes[0].memory_merged, cluster.nodes[0].memory_swapped = merged, swapped
    estimate_guest_memory(cluster)
    for guest, (_, real, _) in zip(cluster.guests, vms):
        assert guest.memory_least <= real * GIB <= guest.memory_most <= guest.memory
        assert guest.memory_least <= guest.memory_used <= guest.memory_most


def test_a_known_ksm_saving_tightens_the_bound():
    cluster = cluster_from_resources([node_row("A", used=18), guest_row(1, "A", 8, 32), guest_row(2, "A", 8, 32)])
    assert cluster.guests[0].memory_most == 32 * GIB
    cluster.nodes[0].memory_merged = GIB
    estimate_guest_memory(cluster)
    assert cluster.guests[0].memory_most == 11 * GIB


def test_load_is_the_fraction_times_the_vcpus():
    assert only_guest(guest_row(100, "A", cpu=0.9)).cpu_used == pytest.approx(3.6)


@pytest.mark.parametrize(("status", "holds"), [("paused", True), ("prelaunch", True), ("stopped", False)])
def test_which_guests_hold_memory(status, holds):
    assert bool(only_guest(guest_row(100, "A", status=status)).memory_used) is holds


def test_a_guest_without_statistics_is_tied_to_its_node():
    guest = only_guest({"type": "qemu", "vmid": 100, "node": "A", "status": "unknown"})
    assert guest.name == "100"
    assert guest.obstacles


def test_tags_locks_and_ha_show():
    guest = only_guest(guest_row(100, "A", tags="Web;db, PLB_pin_A db", lock="migrate", hastate="migrate", pool="p"))
    assert guest.tags == ["db", "plb_pin_a", "web"]
    assert (guest.lock, guest.migrating_to, guest.ha.state, guest.pool) == ("migrate", "", "migrate", "p")
    assert only_guest(guest_row(100, "A", hastate="ignored")).ha is None


def test_perls_loose_types_are_read():
    guest = only_guest(guest_row(100, "A", name=2024, tags=7, maxcpu="2", cpu="1e-01") | {"vmid": "100"})
    assert (guest.vmid, guest.name, guest.tags, guest.cpu_used) == (100, "2024", ["7"], 0.2)


def test_keywords_in_another_letter_case():
    guest = only_guest(guest_row(100, "A", type="QEMU", status="Stopped "), node_row("A", status="Online"))
    assert (guest.type, guest.running) == ("qemu", False)


def test_offline_and_maintenance_nodes():
    offline = {"type": "node", "node": "B", "status": "offline"}
    nodes = cluster_from_resources([node_row("A", hastate="maintenance"), offline]).nodes
    assert [(node.online, node.maintenance) for node in nodes] == [(True, True), (False, False)]


def test_an_online_node_without_figures_is_a_partial_view():
    with pytest.raises(PartialView, match=r"Sys\.Audit on /nodes/B"):
        cluster_from_resources([node_row("A"), {"type": "node", "node": "B", "status": "online"}])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([guest_row(100, "A")], "no node rows"),
        ([node_row("A"), guest_row(100, "B")], r"g100 \(100\) is on node B"),
        ([node_row("A"), guest_row(100, "A"), guest_row(100, "A")], "guest 100 is listed 2 times"),
        ([node_row("A"), guest_row(100, "A", mem="4 GiB")], r"row 2 \(qemu/100\): mem must be a number"),
        ([node_row("A"), guest_row(100, "A", mem=-1)], "mem must be a whole number, 0 or more, not -1"),
        ([node_row("A"), guest_row(100, "A", cpu=float("nan"))], "cpu must be a number"),
        ([node_row("A"), guest_row(100, "A", mem=None, maxmem=None)], "mem is missing"),
        ([node_row("A", size=0)], "node A is online, but has no memory"),
        ([node_row("A"), guest_row(100, "A", type="vm")], "type must be node, qemu or lxc"),
        ([node_row("A"), 5], "row 2: it must be a mapping"),
        ([node_row(f"n{index}") for index in range(1001)], "1,001 nodes are more than the limit of 1,000"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(EvenkeelError, match=message):
        cluster_from_resources(rows)


def test_the_order_of_rows_does_not_matter():
    rows = [node_row("B", 30), node_row("A", 20), *(guest_row(100 + i, "AB"[i % 2], 1, 9) for i in range(9))]
    assert cluster_from_resources(random.Random(1).sample(rows, len(rows))) == cluster_from_resources(rows)
