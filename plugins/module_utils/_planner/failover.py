"""Whether the running guests of a failed node, or of a failed rack, could start on the other nodes.

Some guests could not whatever the room: those with a local disk or device, and those that a rule leaves no other
node. They are called stranded, and are judged apart, so that one of them does not hide the answer for the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._model.cluster import Cluster
from .._model.policy import Policy
from .capacity import GUESTS, MEMORY
from .compatibility import Purpose, ties
from .layout import Layout
from .model import NOWHERE, Model
from .packing import QUICK, THOROUGH, Effort, Packing, exceeds_room, lifted, pack

# Bounds the memory of the layouts that are stacked to try many failures at once.
_MOST_STACKED_CELLS = 4_000_000


@dataclass
class Failure:
    """What follows when the `dead` nodes fail together."""

    dead: np.ndarray
    stranded: np.ndarray
    # The other running units of those nodes, and where they would start.
    units: np.ndarray
    packing: Packing | None = None

    @property
    def absorbed(self) -> bool:
        return self.packing is None or not self.packing.left_out


class FailoverCheck:
    """Soft rules and HA's preferences give way in a failure, as they do in Proxmox. Ceilings and other rules hold."""

    def __init__(self, cluster: Cluster, policy: Policy) -> None:
        model = Model(cluster, policy, Purpose.FAILOVER)
        waived = [rule.name for rule in model.rules if rule.soft or not rule.repair]
        self.model = model = model.relaxed(waived) if waived else model
        for index in np.flatnonzero(model.guest_homes == NOWHERE).tolist():
            if model.guests[index].disks and any(ties(model.guests[index], policy, Purpose.FAILOVER)):
                model.allowed[model.unit_of[index]] = False
        self._start = Layout(model)
        self._running = model.by_unit(model.demands.running) > 0
        self._single_nodes = np.eye(len(model.nodes), dtype=bool)[model.open]
        self._stranded = self._find_stranded(self._start, self._single_nodes, self._running)

    def proven(self, guest_nodes: np.ndarray | None = None) -> bool:
        """Whether any one open node may fail, with each guest on the node of that index, or where it is now.

        Guests that are stranded as the cluster stands do not count. One that the given nodes would strand does.
        """
        return self.weak_node(guest_nodes) is None

    def weak_node(self, guest_nodes: np.ndarray | None = None) -> str | None:
        """A node whose failure is not proven to be absorbed, if there is one."""
        layout, stranded = self._start, self._stranded
        if guest_nodes is not None:
            layout = self.layout_of(guest_nodes)
            new = self._running & (self.model.home == NOWHERE)
            stranded = stranded | self._find_stranded(layout, self._single_nodes, new)
        failures = self._failures(layout, self._single_nodes, stranded)
        spare = np.maximum(layout.room[:, MEMORY], 0) * self.model.open
        # The node with the most to restart, and the least room elsewhere, is the likeliest to give a quick no.
        failures.sort(key=lambda each: -self.model.takes[each.units, MEMORY].sum() - spare[each.dead].sum())
        judged = self._judge(layout, failures, THOROUGH if guest_nodes is None else QUICK, screen=True)
        return next((self.model.nodes[each.dead.argmax()].name for each in judged if not each.absorbed), None)

    def failures(self, dead_sets: np.ndarray, effort: Effort = THOROUGH) -> list[Failure]:
        """Judge each row of nodes; no two rows share one. `packing` is set only where the quick pass failed."""
        failures = self._failures(self._start, dead_sets, self._find_stranded(self._start, dead_sets, self._running))
        return list(self._judge(self._start, failures, effort))

    def layout_of(self, guest_nodes: np.ndarray) -> Layout:
        where = np.empty_like(self._start.where)
        where[self.model.unit_of] = guest_nodes
        layout, moved = self._start.copy(), np.flatnonzero(where != self._start.where)
        layout.move(moved, where[moved])
        return layout

    def without(self, dead: np.ndarray, layout: Layout | None = None) -> Layout:
        """A layout in which some nodes' guests are gone."""
        layout = layout or self._start
        return lifted(layout, np.flatnonzero(np.append(dead, False)[layout.where]))

    def _failures(self, layout: Layout, dead_sets: np.ndarray, stranded: np.ndarray) -> list[Failure]:
        hit = [np.flatnonzero(np.append(dead, False)[layout.where] & self._running) for dead in dead_sets]
        return [Failure(dead, units[stranded[units]], units[~stranded[units]]) for dead, units in zip(dead_sets, hit)]

    def _find_stranded(self, layout: Layout, dead_sets: np.ndarray, among: np.ndarray) -> np.ndarray:
        units = np.flatnonzero(among & np.append(dead_sets.any(axis=0), False)[layout.where])
        rows = dead_sets.argmax(axis=0)[layout.where[units]]
        stranded = np.zeros(len(among), bool)
        stranded[units] = ~self._has_a_node(layout, units, dead_sets[rows])
        # Some are held back only by guests that fail with them.
        doubtful = stranded[units] & (self.model.allowed[units] & ~dead_sets[rows]).any(axis=1)
        for row in np.unique(rows[doubtful]).tolist():
            some = units[doubtful & (rows == row)]
            stranded[some] = ~self._has_a_node(self.without(dead_sets[row], layout), some, dead_sets[row])
        return stranded

    def _has_a_node(self, layout: Layout, units: np.ndarray, dead: np.ndarray) -> np.ndarray:
        """Whether some living node would admit each unit, given room."""
        model = self.model
        possible = model.allowed[units] & ~dead
        ruled = model.marks.carries[units].any(axis=1) | bool(model.marks.crowd_marks)
        if ruled.any():
            roomy = layout.copy()
            roomy.load[:, np.arange(len(model.dimensions)) != GUESTS] = -np.inf
            possible[ruled] &= roomy.admits(units[ruled, None], np.arange(len(model.nodes)))
        return possible.any(axis=1)

    def _judge(
        self, layout: Layout, failures: list[Failure], effort: Effort, screen: bool = False
    ) -> Iterator[Failure]:
        if screen and failures:
            first, base = failures[0], self.without(failures[0].dead, layout)
            if exceeds_room(base, first.units, self.model.open & ~first.dead):
                yield Failure(first.dead, first.stranded, first.units, Packing(base, first.units.tolist(), True))
        height = max(1, _MOST_STACKED_CELLS // (layout.seen.size + layout.where.size + layout.load.size))
        for start in range(0, len(failures), height):
            some = failures[start : start + height]
            for failure, easy in zip(some, _place_side_by_side(layout, some)):
                if not easy:
                    base = self.without(failure.dead, layout)
                    failure.packing = pack(base, failure.units, effort=effort, usable=~failure.dead)
                yield failure


def _place_side_by_side(layout: Layout, failures: list[Failure]) -> np.ndarray:
    """Whether each failure's units fit, largest first, on the node with the most memory left. One row for each."""
    model = layout.model
    dead = np.array([failure.dead for failure in failures])
    usable, nodes = model.open & ~dead, np.arange(len(model.nodes))
    stack = layout.select(None).select(np.zeros(len(failures), np.intp))
    gone = np.flatnonzero(np.append(dead.any(axis=0), False)[layout.where])
    stack.move(gone, np.full(len(gone), NOWHERE), (dead.argmax(axis=0)[layout.where[gone]],))
    queues = np.full((max(len(failure.units) for failure in failures), len(failures)), NOWHERE)
    for row, failure in enumerate(failures):
        queues[: len(failure.units), row] = failure.units[
            np.argsort(-model.takes[failure.units, MEMORY], kind="stable")
        ]
    fits = np.ones(len(failures), bool)
    for queue in queues:
        rows = np.flatnonzero(fits & (queue != NOWHERE))
        if not rows.size:
            break
        units = queue[rows]
        spare = model.ceiling[:, MEMORY] - stack.load[rows, :-1, MEMORY]
        spare[~(usable[rows] & model.allowed[units])] = -np.inf
        targets = spare.argmax(axis=1)
        # Asking about every node is slow, and the first choice is seldom refused.
        refused = np.flatnonzero(~stack.admits(units, targets, (rows,)))
        if refused.size:
            admitted = stack.admits(units[refused, None], nodes, (rows[refused, None],))
            spare[refused] = np.where(admitted, spare[refused], -np.inf)
            targets = spare.argmax(axis=1)
        fits[rows] = spare.max(axis=1) > -np.inf
        stack.move(units, targets, (rows,))
    return fits
