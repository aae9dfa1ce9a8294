"""The constraint model as an integer program for HiGHS, over some of the units. Callers add their own goal."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from .capacity import GUESTS
from .layout import ROUNDING, Layout
from .model import NOWHERE

Numbers = Union[float, np.ndarray, list]

# HiGHS accepts rows that are off by up to 1e-6, which must not pass a ceiling.
TOLERANCE = 1e-9


@dataclass
class Outcome:
    # Every unit's node, or None where no answer was found.
    where: np.ndarray | None
    # Whether the answer is the best, or there is none, among the choices given.
    proven: bool
    bound: float
    values: np.ndarray


class Program:
    """One binary column for each choice of a node for one of `units`. All other units stay as in the layout.

    `choices[i, node]` narrows the nodes for units[i]. With `optional` a unit may end NOWHERE. With `penalty`, a
    rule that is broken in the layout may stay so, at that price for each breach.
    """

    def __init__(
        self,
        layout: Layout,
        units: np.ndarray,
        choices: np.ndarray | None = None,
        optional: bool = False,
        penalty: float | None = None,
    ) -> None:
        self.model = model = layout.model
        self._layout, self._penalty = layout, penalty
        self.rest = layout.copy()
        self.rest.move(units, np.full(len(units), NOWHERE))
        self._units = units
        nodes = np.arange(len(model.nodes))
        possible = self.rest.admits(units[:, None], nodes, gathering=False)
        # Staying put is always possible as far as room goes; the rows below judge it by the rules.
        possible |= layout.where[units, None] == nodes
        self._row, self.node = np.nonzero(possible if choices is None else possible & choices)
        self.unit = units[self._row]
        self.away = self.node != model.home[self.unit]
        # The price of each choice, for the caller to add to.
        self.price = np.zeros(len(self.unit))
        self._extra: list[tuple[float, float, float, bool]] = []
        self._rows: list[tuple[np.ndarray, np.ndarray, float, float]] = []
        self.at_node = [np.flatnonzero(self.node == node) for node in nodes]
        starts = np.searchsorted(self._row, np.arange(len(units) + 1))
        self.of_unit = {unit: np.arange(starts[i], starts[i + 1]) for i, unit in enumerate(units.tolist())}
        for columns in self.of_unit.values():
            self.require(columns, 1, 0 if optional else 1, 1)
        self._keep_capacity()
        self._keep_marks()

    def variable(self, price: float = 0, low: float = 0, high: float = np.inf, integer: bool = False) -> int:
        self._extra.append((price, low, high, integer))
        return len(self.unit) + len(self._extra) - 1

    def require(self, columns: Numbers, factors: Numbers, low: float = -np.inf, high: float = np.inf) -> None:
        indexes = np.asarray(columns, np.int32)
        self._rows.append((indexes, np.broadcast_to(np.asarray(factors, float), indexes.shape), low, high))

    def solve(self, node_limit: int, gap: float = 0.0, cutoff: float = np.inf, **options: object) -> Outcome:
        """The limit counts search nodes, not seconds, so the same input gives the same answer."""
        import highspy

        solver = self.solver(mip_max_nodes=node_limit, mip_rel_gap=gap, objective_bound=cutoff, **options)
        solver.run()
        status, info = solver.getModelStatus(), solver.getInfo()
        kinds = highspy.HighsModelStatus
        values = np.array(solver.getSolution().col_value)
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            proven = status in (kinds.kInfeasible, kinds.kObjectiveBound)
            return Outcome(None, proven, cutoff if proven else min(cutoff, info.mip_dual_bound), values)
        where = self.rest.where.copy()
        chosen = values[: len(self.unit)] > 0.5
        where[self.unit[chosen]] = self.node[chosen]
        bound = min(cutoff, info.mip_dual_bound)
        return Outcome(where, status == kinds.kOptimal, bound, values)

    def solver(self, **options: object) -> Any:
        """HiGHS, loaded with the program."""
        import highspy

        solver, count = highspy.Highs(), len(self.unit)
        settings = {"output_flag": False, "threads": 1, "mip_feasibility_tolerance": TOLERANCE, **options}
        for name, value in settings.items():
            solver.setOptionValue(name, value)
        # The last column is fixed and idle: HiGHS does not judge a program that has none.
        extra = np.array([*self._extra, (0, 0, 0, True)], float)
        price, low, high, integer = (
            np.concatenate([np.full(count, first), rest]) for first, rest in zip((self.price, 0, 1, 1), extra.T)
        )
        rows = self._rows or [(np.zeros(0, np.int32), np.zeros(0), 0, 0)]
        columns, factors, row_low, row_high = zip(*rows)
        starts = np.cumsum([0, *map(len, columns)])
        sizes = len(price), len(rows), starts[-1]
        rowwise, minimise = 2, 1
        solver.passModel(
            *sizes, rowwise, minimise, 0.0, price, low, high, np.array(row_low, float), np.array(row_high, float),
            starts.astype(np.int32), np.concatenate(columns), np.concatenate(factors), integer.astype(np.int32),
        )  # fmt: skip
        return solver

    def _keep_capacity(self) -> None:
        model = self.model
        weights = np.where(self.away[:, None], model.takes[self.unit], model.frees[self.unit])
        for node, (columns, rooms) in enumerate(zip(self.at_node, self.rest.room)):
            for dimension in np.flatnonzero(weights[columns].sum(axis=0) > rooms).tolist():
                weight, room = weights[columns, dimension], rooms[dimension] + ROUNDING
                over = -self._layout.room[node, dimension]
                if over <= 0:
                    self.require(columns, weight, high=room)
                    continue
                # A node that is already too full may stay so, as long as nothing arrives.
                arrivals = columns[(self._layout.where[self.unit[columns]] != node) & (weight > 0)]
                if arrivals.size:
                    receives = self.variable(high=1, integer=True)
                    self.require([*columns, receives], [*weight, over], high=room + over)
                    self.require([*arrivals, receives], [*np.ones(arrivals.size), -arrivals.size], high=0)

    def _keep_marks(self) -> None:
        marks = self.model.marks
        carriers: dict[int, list[int]] = defaultdict(list)
        for unit in self.of_unit:
            for mark in marks.carries[unit].tolist():
                carriers[mark].append(unit)
        for mark, units in carriers.items():
            rule = marks.rules[mark]
            if rule and rule.type == "together":
                self._keep_together(mark, units)
            elif rule and rule.type == "apart":
                rival = next(m for m in marks.avoids[units[0]].tolist() if marks.rules[m] is rule)
                self._keep_apart(mark, rival, units, carriers.get(rival, []), rule.repair)
        self._keep_crowds()

    def _breach(self, broken: bool) -> list[int]:
        """A column that excuses a rule which is broken already, or none."""
        return [self.variable(self._penalty)] if broken and self._penalty is not None else []

    def _keep_apart(self, mark: int, rival: int, units: list[int], rivals: list[int], repair: bool) -> None:
        domains = self.model.marks.domains[mark]
        mine, theirs = (np.flatnonzero(np.isin(self.unit, found)) for found in (units, rivals))
        for domain in np.unique(domains[self.node[mine]]).tolist():
            ours, others = (columns[domains[self.node[columns]] == domain] for columns in (mine, theirs))
            fixed = int(self.rest.seen[rival, domains == domain][0] > 0)
            there = domains[self._layout.where[self.unit]] == domain
            for column in ours.tolist():
                clashing = others[self.unit[others] != self.unit[column]]
                # Guests that share the domain already may both stay, for a price if the rule wants repair.
                old = clashing[there[clashing]] if there[column] else clashing[:0]
                new = np.setdiff1d(clashing, old)
                if new.size:
                    self._exclude(column, new, several=mark != rival, excuse=[])
                if repair and there[column] and (old.size or fixed):
                    self._exclude(column, old, several=True, excuse=self._breach(True), fixed=fixed)

    def _exclude(self, column: int, others: np.ndarray, several: bool, excuse: list[int], fixed: int = 0) -> None:
        """Rule out one choice together with any of some others."""
        size = max(1, others.size) if several or self._may_share(others) else 1
        factors = [size + fixed, *np.ones(others.size), *[-size - fixed] * len(excuse)]
        self.require([column, *others, *excuse], factors, high=size)

    def _may_share(self, columns: np.ndarray) -> bool:
        return int((self._layout.where[self.unit[columns]] == self.node[columns]).sum()) > 1

    def _keep_together(self, mark: int, units: list[int]) -> None:
        broken = np.flatnonzero(self._layout.seen[mark, :-1]).size > 1
        anchors = np.flatnonzero(self.rest.seen[mark, :-1])
        excuse = self._breach(broken)
        # Without an excuse, a group that is split among guests that stay may remain so.
        sites = 1 if excuse else max(1, len(anchors))
        # One column for each node, of which only the group's own may be set.
        site = [self.variable(low=float(node in anchors), high=1) for node in range(len(self.at_node))]
        self.require([*site, *excuse], [*np.ones(len(site)), *[-1] * len(excuse)], high=sites)
        for unit in units:
            for column in self.of_unit[unit].tolist():
                self.require([column, site[self.node[column]]], [1, -1], high=0)

    def _keep_crowds(self) -> None:
        marks = self.model.marks
        if not marks.crowd_marks:
            return
        heads, limits = self.model.takes[self.unit, GUESTS], marks.crowd_limit[self.unit]
        for node, columns in enumerate(self.at_node):
            fixed, now = self.rest.load[node, GUESTS], self._layout.load[node, GUESTS]
            most = fixed + heads[columns].sum()
            for limit, mark in marks.crowd_marks.items():
                if limit >= most or (not columns.size and self._penalty is None):
                    continue
                excuse = self._breach(now > limit and self._layout.seen[mark, node] > 0)
                applies = self.variable(low=float(self.rest.seen[mark, node] > 0), high=1)
                factors = [*heads[columns], most - limit, *[-1] * len(excuse)]
                self.require([*columns, applies, *excuse], factors, high=most - fixed)
                for column in columns[limits[columns] == limit].tolist():
                    self.require([column, applies], [1, -1], high=0)
