"""What holds must do on every platform. A test class inherits this and gives the fixtures `keeper` and `nodes`."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.record import HoldError
from ansible_collections.evenkeel.cluster.plugins.module_utils._holds.tasks import list_holds

AWKWARD = 'can\'t read "/x",\na=b \\ {{ 7 * 7 }} <b>`$(id)`</b> 95% é StartTime=1 EndTime=2 "'


def held(keeper):
    return [(row["node"], row["owner"], row["reason"]) for row in list_holds(keeper, None, None)["holds"]]


class Killed(BaseException):
    pass


class HoldContract:
    def test_check_hold_repeat_release(self, keeper, nodes):
        node = nodes[0]
        assert keeper(check_mode=True).hold(node, "admin", "fan", max_held=1).changed
        assert held(keeper()) == []
        assert keeper().hold(node, "admin", "fan").changed
        assert not keeper().hold(node, "admin", "fan").changed
        assert not keeper().hold(node, "admin", None).changed
        assert keeper(check_mode=True).release(node, "admin").changed
        assert held(keeper()) == [(node, "admin", "fan")]
        assert keeper().release(node, "admin").changed
        assert not keeper().release(node, "admin").changed
        assert keeper().read(node).records == {}

    def test_a_maintenance_hold_stays_when_the_checks_pass(self, keeper, nodes):
        keeper().hold(nodes[0], "maintenance", "upgrade")
        keeper().hold(nodes[0], "health", "sick")
        assert held(keeper()) == [(nodes[0], "health", "sick"), (nodes[0], "maintenance", "upgrade")]
        keeper().release(nodes[0], "health")
        assert held(keeper()) == [(nodes[0], "maintenance", "upgrade")]

    def test_a_reason_stays_text_on_one_line(self, keeper, nodes):
        keeper().hold(nodes[0], "health", AWKWARD)
        assert held(keeper()) == [(nodes[0], "health", AWKWARD.replace("\n", " "))]
        assert not keeper().hold(nodes[0], "health", AWKWARD).changed
        keeper().release(nodes[0], "health")
        assert held(keeper()) == []

    @pytest.mark.parametrize("reason", ["", "é" * 5000])
    def test_the_shortest_and_longest_reasons(self, keeper, nodes, reason):
        keeper().hold(nodes[0], "health", reason)
        assert held(keeper()) == [(nodes[0], "health", reason and "é" * 497 + "...")]

    def test_names(self, keeper, nodes):
        assert keeper().hold(f" {nodes[0].swapcase()}.example ", "Admin", "x").node == nodes[0]
        for name in ("nowhere", "ALL", "", f"{nodes[1]},{nodes[2]}", "n[1-2]"):
            with pytest.raises(HoldError, match=r"^node: "):
                keeper().hold(name, "admin", "x")
        assert held(keeper()) == [(nodes[0], "admin", "x")]

    def test_a_timed_release_outlasts_passes_and_failures_and_then_ends(self, keeper, nodes, monkeypatch):
        node = nodes[0]
        keeper().hold(node, "health", "sick")
        assert keeper().release(node, "health", 100, "bad check").changed
        assert not keeper().release(node, "health", 100, "bad check").changed
        assert not keeper().release(node, "health").changed
        assert keeper().hold(node, "health", "sick", max_held=1).status == "suspended"
        listing = list_holds(keeper(), None, None)
        assert (listing["holds"], [row["reason"] for row in listing["released"]]) == ([], ["bad check"])

        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + 101)
        assert keeper().hold(node, "health", "sick", max_held=1).status == "held"
        assert held(keeper()) == [(node, "health", "sick")]

    def test_a_timed_release_can_be_ended(self, keeper, nodes):
        for node in nodes[:2]:
            keeper().release(node, "health", 100)
        assert keeper().release(nodes[0], "health", 0).changed
        assert keeper().read(nodes[0]).records == {}
        keeper().hold(nodes[1], "health", "again", override=True)
        assert held(keeper()) == [(nodes[1], "health", "again")]

    def test_the_storm_guard_counts_one_owner_and_frees_a_place(self, keeper, nodes):
        keeper().hold(nodes[0], "maintenance", "upgrade")
        assert keeper().hold(nodes[1], "health", "sick", max_held="1%").status == "held"
        refused = keeper().hold(nodes[2], "health", "sick", max_held="1%")
        assert (refused.status, refused.changed) == ("limited", False)
        assert f"hold 1 of {len(nodes)} nodes" in refused.message
        assert keeper().hold(nodes[1], "health", "sick", max_held="1%").status == "held"
        keeper().release(nodes[1], "health")
        assert keeper().hold(nodes[2], "health", "sick", max_held="1%").status == "held"

    def test_nodes_that_fail_at_one_instant_stop_exactly_at_the_limit(self, keeper, nodes):
        # Every node sees an empty cluster before any of them writes: the worst case.
        together = threading.Barrier(len(nodes), timeout=60)
        holds_written = []

        def fail(node):
            mine = keeper()
            write, writes = mine.platform.write, []

            def spy(state, owner, record):
                if not writes:
                    together.wait()
                writes.append(record)
                write(state, owner, record)
                holds_written.extend([node] if record and record.state == "held" else [])

            mine.platform.write = spy
            return mine.hold(node, "health", "shared fault", max_held="50%").status

        with ThreadPoolExecutor(len(nodes)) as pool:
            statuses = list(pool.map(fail, nodes))
        limit = len(nodes) // 2
        assert sorted(statuses) == ["held"] * limit + ["limited"] * (len(nodes) - limit)
        assert len(holds_written) == len(held(keeper())) == limit
        assert sum(bool(state.records) for state in keeper().platform.survey()[0]) == limit

    def test_the_claim_of_a_killed_run_holds_nothing_and_expires(self, keeper, nodes, monkeypatch):
        doomed = keeper(timeout=30)
        write = doomed.platform.write

        def write_and_die(*arguments):
            write(*arguments)
            raise Killed

        doomed.platform.write = write_and_die
        with pytest.raises(Killed):
            doomed.hold(nodes[0], "health", "sick", max_held=1)
        assert held(keeper()) == []
        assert keeper().hold(nodes[1], "health", "sick", max_held=1).status == "limited"

        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + 100)
        assert keeper().hold(nodes[1], "health", "sick", max_held=1).status == "held"
        keeper().release(nodes[0], "health")
        assert keeper().read(nodes[0]).records == {}
