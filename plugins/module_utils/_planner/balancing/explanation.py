"""Say what a rebalance achieves, and what stands in its way."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._model.plan import Blocked, Spread
from ..._sizes import count_of
from ..assembly import blocked_by, blocked_guests, describe_moves
from ..constraints.breaches import explain_breach
from ..constraints.capacity import CPU
from ..constraints.layout import name_some
from .review import Review

EXPLAINED_NODES = 3
EXPLAINED_UNITS = 40
EXPLAINED_RULES = 50


def _name(spread: Spread) -> str:
    return spread.resource.replace("cpu", "CPU") + " spread" + (f" in {spread.group}" if spread.group else "")


class Explanation:
    def __init__(self, review: Review) -> None:
        self.review, self.run, self.model, self.goal = review, review.run, review.model, review.goal

    def achievement(self) -> str:
        """Such as "repair 1 rule and take the memory spread from 31.0 to 4.2 points"."""
        mended = self.run.breaches.keys() - self.review.breaches.keys()
        relieved = [
            self.model.nodes[each.node].name
            for each in self.run.overloads
            if each.share_in(self.review.schedule) < each.resource.shares(self.model.home)[each.node]
        ]
        changed = [s for s in self.review.spreads if s.group in self.run.triggered]
        parts = [f"repair {count_of(len(mended), 'rule')}"] * bool(mended) + [f"relieve {name_some(relieved)}"] * bool(
            relieved
        )
        parts += [f"take the {_name(s)} from {s.before:.1f} to {s.after:.1f} points" for s in changed]
        return name_some(parts, 4, " and ") or "mend part of a broken rule"

    def summary(self) -> str:
        if not self.model.cluster.quorate:
            return "Blocked: the cluster has no quorum, so nothing can move."
        if self.review.schedule.steps:
            rest = "" if self.review.complete else f" Still open: {self._open_points()}."
            return f"{describe_moves(self.review.schedule)} to {self.achievement()}.{rest}"
        if not self.review.complete:
            return f"Blocked: {self._open_points()}. {self._main_obstacle()}"
        return self._why_content()

    def blocked(self) -> list[Blocked]:
        model, found = self.model, []
        if not model.cluster.quorate:
            return [Blocked("target", "the cluster has no quorum")]
        for number, breach in enumerate(self.review.breaches.values()):
            reason = (
                explain_breach(self.review.layout, breach)
                if number < EXPLAINED_RULES
                else f"{breach.rule.name} stays broken"
            )
            found.append(blocked_by(model, "rule", reason, breach.units))
        for each in self.review.overloads:
            found.append(Blocked("node", f"{model.nodes[each.node].name} stays under too much {each.cause}"))
        if not self.review.complete:
            if self.run.over_budget:
                found.append(Blocked("budget", "doing more would take more than max_moves or max_bytes allows"))
            if self.run.kept_failover:
                found.append(
                    Blocked("target", "keep_failover refused moves after which a node's failure might not be survived")
                )
        if self.review.missed and not (self.run.over_budget or self.run.kept_failover):
            reason = "found no moves that gain a further point: the free guests are too large, too small or too few"
            found.append(Blocked("target", reason))
        return found + blocked_guests(model, self._why_guests_stay())

    def notes(self) -> Iterator[str]:
        model, run = self.model, self.run
        if model.cluster.auto_rebalance:
            left = sum(bool(guest.ha and guest.ha.auto_rebalance) for guest in model.guests)
            yield f"Proxmox's own balancer is on, so its {count_of(left, 'HA guest')} are left to it."
        yield from (f"The soft {name} gives way to a repair or to an overloaded node." for name in sorted(model.waived))
        sampled = np.array([not node.cpu_from_history for node in model.nodes]) & model.open
        if busy := [
            model.nodes[n].name for n in np.flatnonzero(sampled & (model.load[:, CPU] > model.ceiling[:, CPU]))
        ]:
            yield f"Over the CPU ceiling in one sample, which without history is no reason to move: {name_some(busy)}."
        if "cpu" in self.goal.balance and self.goal.basis == "used" and sampled.any():
            yield "CPU is balanced on a single sample, since the cluster was read without its history."
        if waiting := [n.name for n in model.nodes if 0 < self.goal.pressure_ceiling < n.pressure.get("io", 0)]:
            yield f"Under I/O pressure, which moving guests may not cure: {name_some(waiting)}."
        if self.goal.node_groups and None in run.groups:
            others = [node.name for node in model.nodes if node.name not in run.group_of]
            yield f"In no node group, so balanced among themselves: {name_some(others)}."

    def _open_points(self) -> str:
        points = [
            f"the {_name(s)} stays at {s.after:.1f} points, above the target of {s.target:g}"
            for s in self.review.missed
        ]
        points += [f"{self.model.nodes[each.node].name} stays overloaded" for each in self.review.overloads]
        return name_some(points + [f"{name} stays broken" for name in self.review.breaches], 3, "; ")

    def _main_obstacle(self) -> str:
        if self.run.over_budget:
            return "No move that helps fits in max_moves or max_bytes."
        if self.run.kept_failover:
            return "The moves that would help are refused by keep_failover."
        if tied := blocked_guests(self.model, self._why_guests_stay()):
            return f"{name_some(tied[0].guests, 2)} cannot move: {tied[0].reason}."
        return "No move would help." if self.review.missed else "No move that is allowed would mend that."

    def _why_content(self) -> str:
        model, run, goal = self.model, self.run, self.goal
        if not model.guests:
            return "Nothing to balance: the cluster has no guests."
        if goal.repair_only or not run.resources:
            return "No rule is broken, and balance was not asked for."
        if all(np.count_nonzero(nodes) < 2 for nodes in run.groups.values()):
            scarce = "no group has two nodes" if goal.node_groups else "fewer than two nodes are"
            return f"Nothing to balance: {scarce} in service."
        widest = max(self.review.spreads, key=lambda spread: spread.before)
        trigger = max(goal.trigger_spread, goal.target_spread)
        if widest.before > trigger:
            resource = run.resources[goal.balance.index(widest.resource)]
            cause = "the nodes' own swings in the last hour explain that"
            if run.under_floor(resource, run.groups[widest.group], model.home):
                cause = f"no node reaches the load floor of {goal.load_floor:g}%"
            return f"Left alone: the {_name(widest)} is {widest.before:.1f} points, but {cause}."
        return f"Balanced: the {_name(widest)} is {widest.before:.1f} points, within the trigger of {trigger:g}."

    def _why_guests_stay(self) -> dict[int, str]:
        """For the largest guests of the nodes that stay too full, why they cannot go to the emptiest."""
        run, layout, reasons = self.run, self.review.layout, {}
        sources = [(each.resource, [each.node], self.model.open) for each in self.review.overloads]
        for spread in self.review.missed:
            resource, nodes = run.resources[self.goal.balance.index(spread.resource)], run.groups[spread.group]
            shares = np.where(nodes, resource.shares(layout.where), -np.inf)
            fullest = [
                n for n in np.argsort(-shares, kind="stable")[:EXPLAINED_NODES] if shares[n] > shares[nodes].mean()
            ]
            sources.append((resource, fullest, nodes))
        for resource, fullest, nodes in sources:
            shares = np.where(nodes, resource.shares(layout.where), np.inf)
            emptiest = [
                n
                for n in np.argsort(shares, kind="stable")[:EXPLAINED_NODES].tolist()
                if shares[n] < shares[nodes].mean()
            ]
            units = np.flatnonzero(
                np.isin(layout.where, fullest) & (layout.where == self.model.home) & (resource.weight > 0)
            )
            for unit in units[np.argsort(-resource.weight[units], kind="stable")][:EXPLAINED_UNITS].tolist():
                if unit in run.resting:
                    reasons[unit] = run.resting[unit]
                elif emptiest and not layout.admits(unit, np.array(emptiest)).any():
                    reasons[unit] = layout.why_stuck(unit, emptiest)
        return reasons
