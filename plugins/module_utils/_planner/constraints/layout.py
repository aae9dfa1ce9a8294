"""Where every unit is at one step of a plan, and whether a node admits another.

Units and targets are numbers or arrays that broadcast together. A search keeps many layouts in one, stacked on a
first axis, and passes `rows` to say which of them each unit belongs to.
"""

from __future__ import annotations

from collections import defaultdict
from copy import copy
from typing import Any, Union

import numpy as np

from .capacity import GUESTS, describe_shortfall
from .model import NOWHERE, Model

Index = Union[int, np.ndarray]
Rows = tuple[np.ndarray, ...]

# Well under one byte, in GiB.
ROUNDING = 1e-10


class Layout:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.where = model.home.astype(np.int16)
        # `load` and `seen` have one more entry than there are nodes, which NOWHERE indexes.
        self.load = np.vstack([model.load, np.zeros(len(model.dimensions))])
        # How many guests with each mark are in each node's failure domain.
        self.seen = np.zeros((len(model.marks.rules), len(model.nodes) + 1), np.int32)
        # False for a unit whose marks are not in `seen`, so that rules overlook it until it is placed.
        self.marked = model.home != NOWHERE
        self._stamp(np.flatnonzero(self.marked), model.home[self.marked], 1)
        for unit, node in model.inbound:
            self._stamp(unit, node, 1)

    def copy(self) -> Layout:
        return self.select(...)

    def with_guests_on(self, guest_nodes: np.ndarray) -> Layout:
        """A copy with each guest on the node of that index. A unit goes where its last guest is."""
        where = np.empty_like(self.where)
        where[self.model.unit_of] = guest_nodes
        layout, moved = self.copy(), np.flatnonzero(where != self.where)
        layout.move(moved, where[moved])
        return layout

    def select(self, rows: object) -> Layout:
        """Copy some rows of a stack. None stacks a single layout, and a number unstacks one."""
        chosen = copy(self)
        for name in ("where", "load", "seen"):
            setattr(chosen, name, getattr(self, name)[rows].copy())
        chosen.marked = self.marked.copy()
        return chosen

    @property
    def room(self) -> np.ndarray:
        """What each node has left in each dimension."""
        return self.model.ceiling - self.load[..., :-1, :]

    def crowd_limits(self) -> np.ndarray:
        """The most guests that each node may hold, by the coschedule rules of those that it has."""
        limits = np.full(self.load[..., :-1, GUESTS].shape, np.inf)
        for most, mark in self.model.marks.crowd_marks.items():
            limits[(self.seen[..., mark, :-1] > 0) & (limits > most)] = most
        return limits

    def room_for(self, unit: int) -> np.ndarray:
        """As `room`, with the number of guests that coschedule rules would leave room for, the unit's own too."""
        room, most = self.room, np.minimum(self.crowd_limits(), self.model.marks.crowd_limit[unit])
        room[..., GUESTS] = most - self.load[..., :-1, GUESTS]
        return room

    def moved(self) -> np.ndarray:
        return np.flatnonzero(self.where != self.model.home)

    def targets(self, unit: int) -> np.ndarray:
        """Whether each node admits a unit."""
        return self.admits(unit, np.arange(len(self.model.nodes)))

    def admits(self, units: Index, targets: Index, rows: Rows = (), gathering: bool = True) -> np.ndarray:
        """A unit may always stay or go home as far as its own needs go; other guests' rules still count.

        With `gathering`, a unit may only join those that it must be together with.
        """
        model = self.model
        admitted = model.allowed[units, targets] | (model.home[units] == targets)
        admitted = admitted & ~(self._shortfalls(units, targets, rows) > ROUNDING).any(axis=-1)
        if len(model.marks.rules) > 1:
            admitted = (
                admitted & ~self._clashes(units, targets, rows).any(axis=-1) & ~self._crowds(units, targets, rows)
            )
            if gathering:
                admitted = admitted & ~self._splits(units, targets, rows).any(axis=-1)
        return admitted

    def move(self, units: Index, targets: Index, rows: Rows = ()) -> None:
        """Move distinct units, or one unit in each row. A target of NOWHERE lifts the unit off its node."""
        self.release(units, self.where[(*rows, units)], rows)
        self.occupy(units, targets, rows)
        self.where[(*rows, units)] = targets

    def occupy(self, units: Index, targets: Index, rows: Rows = ()) -> None:
        """The start of a move: the unit now counts at both ends."""
        self._add_load((*rows, targets), self._weight(units, targets))
        self._stamp(units, targets, 1, rows)
        self.marked[units] = np.not_equal(targets, NOWHERE)

    def release(self, units: Index, sources: Index, rows: Rows = ()) -> None:
        self._add_load((*rows, sources), -self._weight(units, sources))
        self._stamp(units, sources, -1 * self.marked[units], rows)

    def unmark(self, units: np.ndarray) -> None:
        """Have rules overlook units until their next move. They keep their room."""
        self._stamp(units, self.where[units], -1 * self.marked[units])
        self.marked[units] = False

    def why_not(self, unit: int, node: int, gathering: bool = True) -> list[str]:
        """Why a node does not admit a unit that is free to leave, said of the node."""
        model, marks = self.model, self.model.marks
        if node != model.home[unit] and (unfit := model.why_unfit(unit, node)):
            return unfit
        short = zip(model.dimensions, self._shortfalls(unit, node, ()).tolist())
        reasons = [describe_shortfall(name, amount) for name, amount in short if amount > ROUNDING]
        broken = marks.avoids[unit][self._clashes(unit, node, ())].tolist()
        if gathering:
            broken += marks.seeks[unit][self._splits(unit, node, ())].tolist()
        reasons += [f"is ruled out by {rule.name}" for mark in broken if (rule := marks.rules[mark])]
        if self._crowds(unit, node, ()):
            reasons.append("would hold more guests than a coschedule rule allows")
        return reasons

    def why_stuck(self, unit: int, targets: list[int] | None = None) -> str:
        """Why a unit can go to no node, or none of `targets`, in one line that groups the nodes by reason."""
        if tied := self.model.why_tied(unit):
            return "; ".join(tied)
        nodes: dict[str, list[str]] = defaultdict(list)
        for index, node in enumerate(self.model.nodes):
            wanted = index != self.model.home[unit] and (targets is None or index in targets)
            if wanted and (reasons := self.why_not(unit, index)):
                nodes[" and ".join(reasons)].append(node.name)
        phrases = [f"{name_some(names)} {'each ' * (len(names) > 1)}{reason}" for reason, names in nodes.items()]
        return name_some(phrases, 8, "; ") or "no other node can take it"

    def _add_load(self, index: Any, weight: np.ndarray) -> None:
        # Unlike +=, this counts every unit where several share a node.
        np.add.at(self.load, index, weight)

    def _weight(self, units: Index, nodes: Index) -> np.ndarray:
        model = self.model
        return np.where(np.equal(model.home[units], nodes)[..., None], model.frees[units], model.takes[units])

    def _shortfalls(self, units: Index, targets: Index, rows: Rows) -> np.ndarray:
        needed = self._weight(units, targets) * np.not_equal(self.where[(*rows, units)], targets)[..., None]
        return np.where(needed > 0, self.load[(*rows, targets)] + needed - self.model.ceiling[targets], 0.0)

    def _others(self, table: np.ndarray, own: np.ndarray, units: Index, nodes: Index, rows: Rows) -> np.ndarray:
        """For each of a unit's marks in a table, how many guests outside the unit carry it near a node."""
        marks, domains = table[units], self.model.marks.domains
        here, there = self.where[(*rows, units)][..., None], np.asarray(nodes)[..., None]
        mine = own[units] * self.marked[units][..., None] * (domains[marks, here] == domains[marks, there])
        return self.seen[(*(row[..., None] for row in rows), marks, there)] - mine

    def _clashes(self, units: Index, targets: Index, rows: Rows) -> np.ndarray:
        marks = self.model.marks
        return self._others(marks.avoids, marks.avoided_in_self, units, targets, rows) > 0

    def _splits(self, units: Index, targets: Index, rows: Rows) -> np.ndarray:
        marks = self.model.marks
        placed = self.seen[(*(row[..., None] for row in rows), marks.seeks[units], slice(-1))].sum(axis=-1)
        partners = placed - marks.sought_in_self[units] * self.marked[units][..., None]
        return (partners > 0) & (self._others(marks.seeks, marks.sought_in_self, units, targets, rows) == 0)

    def _crowds(self, units: Index, targets: Index, rows: Rows) -> np.ndarray:
        marks = self.model.marks
        if not marks.crowd_marks:
            return np.zeros((), bool)
        limit = marks.crowd_limit[units]
        for most, mark in marks.crowd_marks.items():
            limit = np.where(self.seen[(*rows, mark, targets)] > 0, np.minimum(limit, most), limit)
        arriving = self.model.takes[units, GUESTS] * (self.where[(*rows, units)] != targets)
        return (self.model.takes[units, GUESTS] > 0) & (self.load[(*rows, targets, GUESTS)] + arriving > limit)

    def _stamp(self, units: Index, nodes: Index, sign: Index, rows: Rows = ()) -> None:
        marks = self.model.marks
        if not marks.carries.size:
            return
        units, nodes, sign, *spread_rows = (np.ravel(a) for a in np.broadcast_arrays(units, nodes, sign, *rows))
        entry, slot = np.nonzero(marks.carries[units])
        if entry.size:
            mark = marks.carries[units[entry], slot]
            near = marks.domains[mark] == marks.domains[mark, nodes[entry]][:, None]
            change = (near * (marks.carried[units[entry], slot] * sign[entry])[:, None]).astype(np.int32)
            np.add.at(self.seen, (*(row[entry] for row in spread_rows), mark), change)


def name_some(names: list[str], most: int = 4, separator: str = ", ") -> str:
    rest = len(names) - most
    return separator.join(names[:most]) + (f" and {rest} more" if rest > 0 else "")
