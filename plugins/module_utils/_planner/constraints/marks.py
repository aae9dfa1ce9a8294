"""The rules that depend on where other guests are, as marks that a guest leaves on its node's failure domain."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from .rules import BoundRule


def _padded(rows: dict[int, list[int]], count: int) -> np.ndarray:
    table = np.zeros((count, max(map(len, rows.values()), default=0)), np.intp)
    for row, values in rows.items():
        table[row, : len(values)] = values
    return table


class Marks:
    """Tables with a row for each unit. Mark 0 pads them, and nothing carries it."""

    def __init__(self, rules: list[BoundRule], unit_of: np.ndarray, units: int, nodes: int) -> None:
        self.rules: list[BoundRule | None] = [None]
        self._unit_of = unit_of
        self._carried: dict[int, Counter[int]] = defaultdict(Counter)
        avoided: dict[int, set[int]] = defaultdict(set)
        sought: dict[int, set[int]] = defaultdict(set)
        # The most guests that a node may hold while it has this unit, or this mark.
        self.crowd_limit = np.full(units, np.inf)
        self.crowd_marks: dict[float, int] = {}
        # Units that an apart rule would have to split, with its name.
        self.torn: dict[int, str] = {}
        for rule in rules:
            members = set(unit_of[rule.guests].tolist())
            if rule.type == "apart":
                self._keep_apart(rule, avoided)
            elif rule.type == "together" and len(members) > 1:
                mark = self._add(rule, rule.guests)
                for unit in members:
                    sought[unit].add(mark)
            elif rule.type == "coschedule":
                limit = rule.limit + 1.0
                self.crowd_limit[list(members)] = np.minimum(self.crowd_limit[list(members)], limit)
                self.crowd_marks[limit] = self._add(rule, rule.guests, self.crowd_marks.get(limit))
        self.carries, self.carried = self._tables({unit: set(marks) for unit, marks in self._carried.items()}, units)
        self.avoids, self.avoided_in_self = self._tables(avoided, units)
        self.seeks, self.sought_in_self = self._tables(sought, units)
        # The last column is for units that are on no node.
        self.domains = np.array([[*((rule and rule.domains) or range(nodes)), -1] for rule in self.rules])

    def _keep_apart(self, rule: BoundRule, avoided: dict[int, set[int]]) -> None:
        first = self._add(rule, rule.guests)
        second = first if rule.from_guests is None else self._add(rule, rule.from_guests)
        for guests, mark in ((rule.guests, second), (rule.from_guests or [], first)):
            for unit in self._unit_of[guests].tolist():
                avoided[unit].add(mark)
                if self._carried[unit][mark] > (first == second):
                    self.torn[unit] = rule.name

    def _add(self, rule: BoundRule, guests: list[int], mark: int | None = None) -> int:
        if mark is None:
            mark = len(self.rules)
            self.rules.append(rule)
        for unit in self._unit_of[guests].tolist():
            self._carried[unit][mark] += 1
        return mark

    def _tables(self, marks: dict[int, set[int]], units: int) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's marks, and how many of its own guests carry each of them."""
        ordered = {unit: sorted(found) for unit, found in marks.items()}
        own = {unit: [self._carried[unit][mark] for mark in found] for unit, found in ordered.items()}
        return _padded(ordered, units), _padded(own, units)
