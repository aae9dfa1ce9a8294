"""One pass over a cluster: repair rules, relieve overloaded nodes, then even out each group of nodes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._sizes import GIB
from ..aftermath import FailoverGuard
from ..constraints.breaches import find_breaches
from ..constraints.capacity import column
from ..constraints.layout import Layout
from ..constraints.model import Model
from ..constraints.resources import Resource, measure
from ..constraints.rules import assign_nodes
from ..ordering import Schedule
from .band import Band
from .goal import RebalanceGoal
from .narrowing import come_closer, even_bands, first_steps, narrow, stuck_nodes, without_dust
from .overload import Overload, find_overloads, pressures
from .repair import repair_rules, with_duties
from .scope import Scope
from .search import Search

# In points under the memory ceiling.
NEAR_CEILING = 10
UNLIMITED = np.full(2, np.inf)


class Rebalancer:
    def __init__(self, model: Model, goal: RebalanceGoal) -> None:
        self.model, self.goal = model, goal
        self._failover = FailoverGuard(model.cluster, model.policy) if goal.keep_failover else None
        self.resources = [measure(model, name, goal.basis) for name in goal.balance]
        self.group_of = assign_nodes(model.cluster, goal.node_groups, "node_groups")
        names = [self.group_of.get(node.name) for node in model.nodes]
        self.groups = {name: model.open & [other == name for other in names] for name in dict.fromkeys(names)}
        self.breaches = find_breaches(model, model.home)
        self.resting = self._resting_units()
        self.overloads = [] if goal.repair_only else find_overloads(model, goal)
        self.spending = np.column_stack(
            [model.by_unit(np.ones(len(model.guests))), model.by_unit(model.demands.copied)]
        )
        limits = goal.max_moves, None if goal.max_bytes is None else goal.max_bytes / GIB
        self._budget = np.array([np.inf if limit is None else limit for limit in limits], float)
        self.schedule = Schedule([], Layout(model), [])
        self.reasons: dict[int, str] = {}
        self.triggered: list[str | None] = []
        self.over_budget = self.kept_failover = False
        # What HiGHS proved that the whole job costs at least.
        self.proven_bound = 0.0

    def run(self) -> Rebalancer:
        if self.breaches:
            self._repair()
        for overload in self.overloads:
            self._relieve(overload)
        for name, nodes in self.groups.items():
            if self._is_uneven(nodes, self.model.home) or self._is_uneven(nodes, self.schedule.layout.where):
                self.triggered.append(name)
                self._even_out(nodes)
        return self

    def spreads(self, nodes: np.ndarray, where: np.ndarray) -> list[float]:
        return [resource.spread(where, np.flatnonzero(nodes)) for resource in self.resources]

    def under_floor(self, resource: Resource, nodes: np.ndarray, where: np.ndarray) -> bool:
        return bool(resource.shares(where)[nodes].max(initial=0) < self.goal.load_floor)

    def lasting_spread(self, resource: Resource, nodes: np.ndarray, where: np.ndarray) -> float:
        """The spread, less what the nodes' own swings explain. Near a ceiling, even a passing spread counts."""
        indexes = np.flatnonzero(nodes & (resource.size > 0))
        shares = resource.shares(where)[indexes]
        in_use = resource.name == "memory" and self.goal.basis == "used"
        if not in_use or not shares.size or shares.max() > self.model.policy.memory_ceiling - NEAR_CEILING:
            return resource.spread(where, indexes)
        swings = 100 * column(self.model.nodes, "memory_swing")[indexes] / GIB / resource.size[indexes]
        return float((shares - swings).max() - (shares + swings).min())

    def _is_uneven(self, nodes: np.ndarray, where: np.ndarray) -> bool:
        trigger = max(self.goal.trigger_spread, self.goal.target_spread)
        return not self.goal.repair_only and any(
            self.lasting_spread(resource, nodes, where) > trigger + 1e-9
            and not self.under_floor(resource, nodes, where)
            for resource in self.resources
        )

    def _resting_units(self) -> dict[int, str]:
        """The units that balance leaves alone, with the reason."""
        cluster, resting = self.model.cluster, {}
        for index, guest in enumerate(cluster.guests):
            if guest.ha and cluster.auto_rebalance and guest.ha.auto_rebalance:
                resting[int(self.model.unit_of[index])] = "it is left to Proxmox's own balancer"
            elif self.goal.is_recent(guest.moved_at, cluster.taken_at):
                resting[int(self.model.unit_of[index])] = (
                    f"it moved within the cooldown of {self.goal.cooldown:g} minutes"
                )
        return resting

    def _scope(self, nodes: np.ndarray) -> Scope:
        units = nodes[self.model.home]
        units[list(self.resting)] = False
        targets = nodes & [not pressures(node, self.goal) for node in self.model.nodes]
        return Scope(units, targets, self.model.cost, self.spending, self._budget - self._spent(self.schedule))

    def _spent(self, schedule: Schedule) -> np.ndarray:
        return self.spending[[step.unit for step in schedule.steps]].sum(axis=0)

    def _affordable(self, schedule: Schedule) -> bool:
        affordable = bool((self._spent(schedule) <= self._budget + 1e-9).all())
        self.over_budget |= not affordable
        return affordable

    def _keeps_failover(self, schedule: Schedule, repair: bool = False) -> bool:
        kept = not self._failover or (self._failover.accept_repair if repair else self._failover.keeps)(schedule)
        self.kept_failover |= not kept
        return kept

    def _search(self, nodes: np.ndarray, budgeted: bool = True) -> Search:
        """A search for more moves, which leaves no rule more broken than it is by now."""
        allowed = {name: breach.size for name, breach in find_breaches(self.model, self.schedule.layout.where).items()}

        def acceptable(schedule: Schedule) -> bool:
            breaches = find_breaches(self.model, schedule.layout.where)
            return (
                all(breach.size <= allowed.get(name, 0) for name, breach in breaches.items())
                and not any(step.parking and step.unit in self.resting for step in schedule.steps)
                and (not budgeted or self._affordable(schedule))
                and self._keeps_failover(schedule)
            )

        scope = self._scope(nodes)
        return Search(self.schedule.layout, scope if budgeted else replace(scope, budget=UNLIMITED), acceptable)

    def allows(self, schedule: Schedule) -> bool:
        return self._affordable(schedule) and self._keeps_failover(schedule)

    def adopt(self, schedule: Schedule | None, reason: str, reasons: dict[int, str] | None = None) -> None:
        """A unit keeps the reason that it first moved for."""
        if schedule:
            known = {**(reasons or {}), **self.reasons}
            self.schedule, self.reasons = schedule, {step.unit: known.get(step.unit, reason) for step in schedule.steps}

    def _repair(self) -> None:
        scope = replace(self._scope(self.model.open), nodes=self.model.open)
        ways = repair_rules(self.model, replace(scope, budget=UNLIMITED), self.breaches)
        if ways and not self._affordable(ways[0]):
            ways = repair_rules(self.model, scope, self.breaches)
        allowed = (way for way in ways if self._affordable(way) and self._keeps_failover(way, repair=True))
        self.adopt(next(allowed, None), "makes room for a repair")
        self._credit_repairs()

    def _credit_repairs(self) -> None:
        for name, breach in self.breaches.items():
            if moved := [unit for unit in breach.units if unit in self.reasons]:
                self.reasons.update(dict.fromkeys(moved, f"repairs {name}"))

    def _relieve(self, overload: Overload) -> None:
        if overload.share_in(self.schedule) <= overload.share:
            return
        search = self._search(next(nodes for nodes in self.groups.values() if nodes[overload.node]))
        search = search.within(units=search.scope.units & (self.model.home == overload.node))

        def attempt(share: float) -> Schedule | None:
            return search.cheapest([overload.band(share)], thorough=False)

        found = attempt(overload.share) or narrow(
            attempt, overload.share_in, overload.share, overload.share_in(self.schedule)
        )
        self.adopt(found, f"relieves {overload.cause} on {self.model.nodes[overload.node].name}")

    def _even_out(self, nodes: np.ndarray) -> None:
        target = self.goal.target_spread
        bands = even_bands(self.resources, [target] * len(self.resources), nodes)
        whole = self._reach(self._search(nodes, budgeted=False), bands)
        found = whole
        if whole is None or not self._affordable(whole):
            found = (whole and self._reach(self._search(nodes), bands)) or self._fall_short(nodes, whole)
        self.adopt(found, f"evens out {' and '.join(self.goal.balance).replace('cpu', 'CPU')}")
        self._credit_repairs()

    def _reach(self, search: Search, bands: list[Band]) -> Schedule | None:
        alone = len(self.groups) == 1 and not self.overloads
        # Waiting for a large guest's cooldown to end is cheaper than a swarm of small moves in its place.
        if any(self.goal.is_recent(guest.moved_at, self.model.cluster.taken_at) for guest in self.model.guests):
            search, alone = without_dust(search, self.resources), False
        searches = [search]
        if alone and self.schedule.steps and len(bands) == 1:
            # Repairs cost less when they are chosen to help the balance too.
            mended = {name: breach for name, breach in self.breaches.items() if self.reasons.keys() & breach.units}
            scope = replace(search.scope, budget=search.scope.budget + self._spent(self.schedule))
            searches.insert(0, search.restarted(with_duties(self.model, scope, mended)))
        for each in searches:
            if found := each.cheapest(bands):
                if alone and each is searches[0] and (each.scope.duties or not self.breaches):
                    self.proven_bound = each.proven_bound
                return found
        return None

    def _fall_short(self, nodes: np.ndarray, whole: Schedule | None) -> Schedule | None:
        search = self._search(nodes)
        rest = nodes & ~stuck_nodes(search, self.resources, nodes)
        # With the stuck nodes aside, the others are only worth moving if they are uneven themselves.
        if (rest != nodes).any() and not self._is_uneven(rest, search.start.where):
            return None
        search = self._search(rest)
        found = come_closer(without_dust(search, self.resources), self.resources, rest, self.goal.target_spread)
        if np.isfinite(self._budget).any():
            unlimited = without_dust(self._search(rest, budgeted=False), self.resources)
            whole = whole or come_closer(unlimited, self.resources, rest, self.goal.target_spread)
            if whole and not self._affordable(whole):
                found = found or first_steps(search, whole, self.resources)
        return found
