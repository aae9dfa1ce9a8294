"""Balance several resources at once: solve the relaxation in which guests can be split, then make them whole.

A beam search cannot weigh one resource against another, but a linear program can. The largest split guest is
settled first and the program solved again, so that ever smaller guests make up for the rounding.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..constraints.layout import Layout
from .band import Band
from .beam import Beam, Effort
from .exact import as_program
from .scope import Scope

WHOLE = 1e-8
MOST_CHOICES = 16_000
# A unit that is split and costs this part of the whole is a giant, and is tried on every node.
GIANT = 0.1
# For each descent: a unit's likeliest choice is taken without trying others if it adds no more than this.
ALLOWANCES = (0.5, 2.0)
# A descent ends once a plan is this near to its relaxation, and the dive once it is this near to the first.
NEAR = 1.01
GOOD = 1.02
# For every eight nodes: the work to do, and the choices and steps of one core.
WORK = 3e5
CORE_CHOICES = 400
CORE_STEPS = 16
# For every eight nodes: the units to settle after a finish that failed, since another would fail too.
FINISH_STEPS = 12
# A step that adds more than this says that the core lacks a choice.
LEAP = 4.0
# A finish is given up once it costs this much more than the relaxation.
HOPELESS = 1.1
MOSTLY = 0.7
FINISH = Effort(width=12, units=16, cells=128)


class Solution(NamedTuple):
    cost: float
    # For each choice: how much of the unit takes it, and what taking more would add to the cost.
    values: np.ndarray
    regrets: np.ndarray


class Relaxation:
    """A program in which units may be split, and some choices have been fixed."""

    def __init__(self, layout: Layout, bands: list[Band], scope: Scope, units: np.ndarray, choices: np.ndarray) -> None:
        self.program = as_program(layout, bands, scope, units, choices)
        self._solver = self.program.solver(solve_relaxation=True, presolve="off", primal_feasibility_tolerance=1e-9)
        widths = [np.median(band.above[np.isfinite(band.above)]) for band in bands]
        bulk = np.max([band.resource.weight / width for band, width in zip(bands, widths)], axis=0)
        self._bulk = bulk[self.program.unit]
        self.fixed: list[int] = []
        # Columns times solves, which goes with time but is the same on every machine.
        self.work = 0
        self.solution = self._solve([])

    def split(self) -> np.ndarray:
        """The choices that are partly taken: the bulkiest unit's first, and of those the likeliest."""
        values = self.solution.values if self.solution else np.zeros(0)
        found = np.flatnonzero((values > WHOLE) & (values < 1 - WHOLE))
        return found[np.lexsort((-values[found], self.program.unit[found], -self._bulk[found]))]

    def settle(self, split: np.ndarray, allowance: float, everywhere: bool = False) -> bool:
        """Make the first split unit whole. False where none of its choices is left."""
        program, unit = self.program, self.program.unit[split[0]]
        columns = program.of_unit[unit]
        likely = [
            *split[program.unit[split] == unit],
            *columns[~program.away[columns]],
            *columns[: everywhere * len(columns)],
        ]
        fair, tried = (self.solution.cost if self.solution else 0) + allowance, []
        for column in dict.fromkeys(map(int, likely)):
            if solution := self._solve([column]):
                tried.append((solution, column))
                if solution.cost <= fair:
                    break
        if tried:
            self.solution, column = min(tried, key=lambda entry: entry[0].cost)
            self._bound([column], 1)
            self.fixed.append(column)
        return bool(tried)

    def refix(self, columns: list[int]) -> None:
        self._bound(self.fixed, 0)
        self._bound(columns, 1)
        self.fixed, self.solution = list(columns), self._solve([])

    def _bound(self, columns: list[int], low: float) -> None:
        for column in columns:
            self._solver.changeColBounds(column, low, 1)

    def _solve(self, columns: list[int]) -> Solution | None:
        import highspy

        self.work += len(self._bulk)
        self._bound(columns, 1)
        self._solver.run()
        found = None
        if self._solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            solution, count = self._solver.getSolution(), len(self._bulk)
            values, regrets = np.array(solution.col_value[:count]), np.array(solution.col_dual[:count])
            found = Solution(self._solver.getObjectiveValue(), values, regrets)
        self._bound(columns, 0)
        return found


class Dive:
    def __init__(self, layout: Layout, bands: list[Band], scope: Scope, units: np.ndarray) -> None:
        self._layout, self._bands, self._scope = layout, bands, scope
        self._nodes, self._scale = len(scope.nodes), max(1, len(scope.nodes) // 8)
        # A cluster too large for one program offers each unit a few nodes, drawn the same way every time.
        offered = (
            np.random.default_rng(0).random((len(units), self._nodes)) < max(MOST_CHOICES / len(units), 2) / self._nodes
        )
        self._whole = Relaxation(layout, bands, scope, units, offered)
        # No plan costs less than the relaxation, as long as that leaves out no choice.
        self.bound = self._whole.solution.cost - 1e-5 if self._whole.solution and offered.all() else 0.0
        self._found: list[tuple[float, np.ndarray]] = []
        self._good = GOOD * self._whole.solution.cost if self._whole.solution else 0.0
        self._work = WORK * self._scale

    def layouts(self) -> list[np.ndarray]:
        """The layouts found, cheapest first. Each descent rounds more or less eagerly."""
        whole = self._whole
        price = self._scope.price[whole.program.unit]
        while whole.solution and (giants := (split := whole.split())[price[split] > GIANT * whole.solution.cost]).size:
            if not whole.settle(giants, 0, everywhere=True) or whole.work > self._work:
                return []
        settled = list(whole.fixed)
        for allowance in ALLOWANCES:
            whole.refix(settled)
            self._descend(allowance)
            if self._best <= self._good:
                break
        return [where for _, where in sorted(self._found, key=lambda entry: entry[0])]

    @property
    def _best(self) -> float:
        return min((cost for cost, _ in self._found), default=np.inf)

    def _descend(self, allowance: float) -> None:
        whole, finish_due = self._whole, 0
        while whole.solution and whole.work < self._work * (1 if self._found else 3):
            split = whole.split()
            if len(whole.fixed) >= finish_due or not split.size:
                self._finish(whole.solution)
                finish_due = 0 if self._found else len(whole.fixed) + FINISH_STEPS * self._scale
            if not split.size or self._best <= max(whole.solution.cost * NEAR, self._good):
                return
            if decided := self._settle_in_core(whole.solution, allowance):
                whole.refix(whole.fixed + decided)
            elif not whole.settle(split, allowance, everywhere=True):
                return

    def _finish(self, solution: Solution) -> None:
        """Keep the moves that are mostly made, and leave the remainder to a beam search."""
        program, start = self._whole.program, self._layout.copy()
        chosen = program.away & (solution.values > MOSTLY)
        start.move(program.unit[chosen], program.node[chosen])
        scope = self._scope.after_moving(program.unit[chosen])
        best = min(HOPELESS * (solution.cost + 20), self._best) - program.price[chosen].sum()
        for where in Beam(start, self._bands, scope, FINISH).run(best)[:1]:
            self._found.append((scope.price[where != program.model.home].sum(), where))

    def _settle_in_core(self, solution: Solution, allowance: float) -> list[int]:
        """Settle some units in a program of only the likeliest choices, which is several times quicker to solve."""
        whole, program = self._whole, self._whole.program
        open_choices = np.flatnonzero(program.away & ~np.isin(program.unit, program.unit[whole.fixed]))
        regrets = np.where(solution.values > WHOLE, -np.inf, solution.regrets)[open_choices]
        likeliest = open_choices[np.argsort(regrets, kind="stable")[: CORE_CHOICES * self._scale]]
        units, rows = np.unique(program.unit[likeliest], return_inverse=True)
        offered = np.zeros((len(units), self._nodes), bool)
        offered[rows, program.node[likeliest]] = True
        start = self._layout.copy()
        start.move(program.unit[whole.fixed], program.node[whole.fixed])
        core = Relaxation(
            start,
            self._bands,
            self._scope.after_moving(program.unit[whole.fixed][program.away[whole.fixed]]),
            units,
            offered,
        )
        for _ in range(CORE_STEPS * self._scale):
            before = core.solution
            if not (split := core.split()).size or not core.settle(split, allowance):
                break
            if before and core.solution and core.solution.cost > before.cost + LEAP:
                core.fixed.pop()
                break
        whole.work += core.work
        decided = zip(core.program.unit[core.fixed].tolist(), core.program.node[core.fixed].tolist())
        return [
            int(column) for unit, node in decided for column in program.of_unit[unit] if program.node[column] == node
        ]
