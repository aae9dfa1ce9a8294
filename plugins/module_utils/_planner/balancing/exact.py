"""A search's job as an integer program: exact on small clusters, and on the part of a large one that matters."""

from __future__ import annotations

import numpy as np

from ..constraints.layout import Layout
from ..constraints.program import Program
from .band import Band
from .scope import BREACH_PRICE, Scope


def as_program(
    layout: Layout, bands: list[Band], scope: Scope, units: np.ndarray, offered: np.ndarray | bool = True
) -> Program:
    """The objective is the price of all of `units` that end away from home, and of every breach that is left."""
    nodes = np.arange(len(scope.nodes))
    choices = (scope.nodes & offered) | (layout.model.home[units, None] == nodes) | (layout.where[units, None] == nodes)
    program = Program(layout, units, choices, penalty=BREACH_PRICE)
    program.price += scope.price[program.unit] * program.away
    if scope.misplaced is not None:
        program.price += BREACH_PRICE * (scope.misplaced[program.unit] & ~program.away)
    away = np.flatnonzero(program.away)
    moved_already = units[layout.where[units] != layout.model.home[units]]
    for spending, left in zip(scope.spending.T, scope.budget):
        if np.isfinite(left):
            program.require(away, spending[program.unit[away]], high=left + spending[moved_already].sum())
    for band in bands:
        _require_band(program, band)
    return program


def _require_band(program: Program, band: Band) -> None:
    level = program.variable(low=-np.inf)
    loads = band.resource.loads(program.rest.where)
    for node, columns in enumerate(program.at_node):
        if np.isfinite([band.below[node], band.above[node]]).any():
            factors = [*band.resource.weight[program.unit[columns]], -band.size[node]]
            program.require([*columns, level], factors, -band.below[node] - loads[node], band.above[node] - loads[node])
