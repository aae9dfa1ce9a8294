import random
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.evenkeel.cluster.plugins.module_utils._errors import EvenkeelError
from support.campaign import random_cluster
from support.maintenance import DyingApi, Killed, drain, guests_on, record, restore
from support.simulator import assert_safe, simulate


def drain_and_restore(seed):
    """With a kill or a failed move in each. Return whether the node could be drained."""
    rng = random.Random(seed)
    with simulate(random_cluster(rng)) as sim:
        sim.settle()
        before, names = sim.locations(), list(sim.world.nodes)
        name = rng.choice(names)
        own = guests_on(sim, name)
        try:
            drain(sim, name, check=True, inventory=names)
        except EvenkeelError:
            assert not sim.writes
            return False
        for action in (drain, restore):
            if own and rng.random() < 0.3:
                sim.fail_migration(rng.choice(own), "injected")
            for api in (DyingApi(sim.api, rng.randint(1, 6)), None):
                with suppress(Killed, EvenkeelError):
                    action(sim, name, api=api, inventory=names)
            done = action(sim, name, inventory=names)
            if action is drain:
                assert not any(sim.world.guests[vmid].running for vmid in guests_on(sim, name))
                assert record(sim, name).guests.keys() >= {vmid for vmid in own if sim.location(vmid) != name}
        sim.settle()
        away = {vmid for vmid in own if sim.location(vmid) != before[vmid]}
        assert away == {vmid for plan in done.plans for each in plan.blocked for vmid in each.vmids}
        assert not sim.world.nodes[name].maintenance
        assert_safe(sim)
    return True


@settings(max_examples=settings.default.max_examples // 10)
@given(st.integers(0, 2**32))
def test_a_drain_and_a_restore_survive_kills_and_failed_moves(seed):
    drain_and_restore(seed)
