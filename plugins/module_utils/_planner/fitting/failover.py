"""Whether the running guests of a failed node, or of a failed rack, could start on the other nodes.

Some guests could not whatever the room: those with a local disk or device, and those that a rule leaves no other
node. They are called stranded, and are judged apart, so that one of them does not hide the answer for the rest.
"""

from __future__ import annotations

from itertools import chain

import numpy as np

from ..._model.cluster import Cluster
from ..._model.policy import Policy
from ..constraints.capacity import GUESTS, MEMORY
from ..constraints.compatibility import Purpose, ties
from ..constraints.layout import Layout
from ..constraints.model import NOWHERE, Model
from .outages import Outage, judge, units_on
from .packing import QUICK, THOROUGH, Effort, lifted


class FailoverCheck:
    """Soft rules and HA's preferences give way in a failure, as they do in Proxmox. Ceilings and other rules hold."""

    def __init__(self, cluster: Cluster, policy: Policy) -> None:
        model = Model(cluster, policy, Purpose.FAILOVER)
        waived = [rule.name for rule in model.rules if rule.soft or not rule.repair]
        self.model = model = model.relaxed(waived) if waived else model
        for index in np.flatnonzero(model.guest_homes == NOWHERE).tolist():
            if model.guests[index].disks and any(ties(model.guests[index], policy, Purpose.FAILOVER)):
                model.allowed[model.unit_of[index]] = False
        self.start = Layout(model)
        self._running = model.by_unit(model.demands.running) > 0
        self._single_nodes = np.eye(len(model.nodes), dtype=bool)[model.open]
        self._stranded = self._find_stranded(self.start, self._single_nodes, self._running)
        self.has_stranded = bool(self._stranded.any())

    def proven(self, guest_nodes: np.ndarray | None = None) -> bool:
        """Whether any one open node may fail, with each guest on the node of that index, or where it is now.

        Guests that are stranded as the cluster stands do not count. One that the given nodes would strand does.
        """
        return self.weak_spot(guest_nodes) is None

    def weak_spot(
        self, guest_nodes: np.ndarray | None = None, effort: Effort | None = None, gone: np.ndarray | None = None
    ) -> Outage | None:
        """A node's failure that is not proven to be absorbed, if there is one. The `gone` nodes take no guests."""
        model, layout, stranded = self.model, self.start, self._stranded
        usable = model.open if gone is None else model.open & ~gone
        if guest_nodes is not None:
            layout = layout.with_guests_on(guest_nodes)
            if self.has_stranded:
                # One more stranded guest is no loss to a cluster that has some already.
                stranded = stranded | self._find_stranded(layout, self._single_nodes, model.home == NOWHERE)
        failures = self._failures(layout, self._single_nodes, stranded, usable)
        if not failures:
            return None
        spare = np.maximum(layout.room[:, MEMORY], 0) * usable
        # The node with the most to restart, and the least room elsewhere, is the likeliest to give a quick no.
        failures.sort(key=lambda each: -model.takes[each.units, MEMORY].sum() - spare[each.dead].sum())
        effort = effort or (THOROUGH if guest_nodes is None else QUICK)
        judged = chain(judge(layout, failures[:1], effort), judge(layout, failures[1:], effort))
        return next((each for each in judged if not each.absorbed), None)

    def failures(self, dead_sets: np.ndarray) -> list[Outage]:
        """Judge each row of nodes. No two rows may share a node."""
        stranded = self._find_stranded(self.start, dead_sets, self._running)
        return list(judge(self.start, self._failures(self.start, dead_sets, stranded, self.model.open), THOROUGH))

    def single_outages(self) -> list[Outage]:
        """The failure of each open node, not yet judged."""
        return self._failures(self.start, self._single_nodes, self._stranded, self.model.open)

    def without(self, dead: np.ndarray) -> Layout:
        """The cluster as it stands, less the guests of some nodes."""
        return lifted(self.start, units_on(self.start, dead))

    def _failures(
        self, layout: Layout, dead_sets: np.ndarray, stranded: np.ndarray, usable: np.ndarray
    ) -> list[Outage]:
        hit = [units[self._running[units]] for units in (units_on(layout, dead) for dead in dead_sets)]
        return [
            Outage(dead, usable & ~dead, units[~stranded[units]], units[stranded[units]])
            for dead, units in zip(dead_sets, hit)
        ]

    def _find_stranded(self, layout: Layout, dead_sets: np.ndarray, among: np.ndarray) -> np.ndarray:
        units = np.flatnonzero(among & np.append(dead_sets.any(axis=0), False)[layout.where])
        rows = (np.arange(len(dead_sets)) @ dead_sets)[layout.where[units]]
        stranded = np.zeros(len(among), bool)
        stranded[units] = ~self._has_a_node(layout, units, dead_sets[rows])
        # Some are held back only by guests that fail with them.
        doubtful = stranded[units] & (self.model.allowed[units] & ~dead_sets[rows]).any(axis=1)
        for row in np.unique(rows[doubtful]).tolist():
            some = units[doubtful & (rows == row)]
            survivors = lifted(layout, units_on(layout, dead_sets[row]))
            stranded[some] = ~self._has_a_node(survivors, some, dead_sets[row])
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
