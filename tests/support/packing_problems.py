"""Small random packing problems, and a brute force that shares no code with the planner."""

import itertools
import random
from dataclasses import dataclass, replace

from support.clusters import GIB, cluster, node, policy, vm


@dataclass
class Problem:
    """Guests whose node is "" are new. A node may fill completely."""

    nodes: list
    guests: list
    rules: list
    racks: dict

    @property
    def options(self):
        return {"memory_ceiling": 100, "vcpu_ratio": 1, "rules": self.rules, "domains": {"rack": self.racks}}

    def build(self):
        return cluster(self.nodes, self.guests), policy(**self.options)

    def homes(self):
        return {guest.vmid: guest.node for guest in self.guests}

    def allows(self, where):
        """`where` maps VMIDs to nodes. Guests that it leaves out do not count."""
        for host in self.nodes:
            here = [guest for guest in self.guests if where.get(guest.vmid) == host.name]
            if sum(guest.memory for guest in here) > host.memory or sum(guest.cpus for guest in here) > host.cpus:
                return False
        return all(self._keeps(rule, where) for rule in self.rules)

    def layouts(self, free, names=None):
        """Every allowed way to place the free VMIDs, with the other guests at home."""
        fixed = {vmid: home for vmid, home in self.homes().items() if home and vmid not in free}
        for choice in itertools.product(names or [host.name for host in self.nodes], repeat=len(free)):
            if self.allows(where := fixed | dict(zip(free, choice))):
                yield where

    def _keeps(self, rule, where):
        on = [where[vmid] for vmid in rule["guests"] if where.get(vmid)]
        if rule["type"] == "together":
            return len(set(on)) <= 1
        if rule["type"] == "only_on":
            return set(on) <= set(rule["nodes"])
        if rule["type"] == "coschedule":
            return all(list(where.values()).count(name) <= rule["limit"] + 1 for name in on)
        if "from_guests" in rule:
            return not set(on) & {where.get(vmid) for vmid in rule["from_guests"]}
        if "domain" in rule:
            on = [next(rack for rack, names in self.racks.items() if name in names) for name in on]
        return len(set(on)) == len(on)


def random_problem(seed, new=5, running=3):
    """About as much to place as there is room. The running guests break no rule."""
    rng = random.Random(seed)
    names = "ABCD"[: rng.choice([2, 3, 3, 4])]
    guests = [vm(100 + index, "", rng.randint(2, 12), cpus=rng.randint(1, 4)) for index in range(new + running)]
    mean = sum(guest.memory for guest in guests) / GIB / len(names) * rng.choice([1.05, 1.15, 1.4, 2])
    nodes = [node(name, round(mean * rng.uniform(0.8, 1.2)), cpus=rng.choice([8, 12, 32])) for name in names]
    rules = [_random_rule(rng, [guest.vmid for guest in guests], names) for _ in range(rng.randint(0, 3))]
    problem = Problem(nodes, guests, rules, {"r1": list(names[:1]), "r2": list(names[1:])})
    for index in range(running):
        for name in rng.sample(names, len(names)):
            if problem.allows(problem.homes() | {guests[index].vmid: name}):
                guests[index] = replace(guests[index], node=name)
                break
    return problem


def _random_rule(rng, vmids, names):
    first, second, third = rng.sample(vmids, 3)
    return rng.choice(
        [
            {"type": "together", "guests": [first, second]},
            {"type": "apart", "guests": [first, second]},
            {"type": "apart", "guests": [first, second, third]},
            {"type": "apart", "guests": [first, second], "domain": "rack"},
            {"type": "apart", "guests": [first, second], "from_guests": [third]},
            {"type": "only_on", "guests": [first], "nodes": rng.sample(names, rng.randint(1, 2))},
            {"type": "coschedule", "guests": [first, second][: rng.randint(1, 2)], "limit": rng.randint(0, 3)},
        ]
    )
