"""Put the moves that lead to a layout into waves, each safe all at once with memory held at both ends."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .constraints.capacity import MEMORY
from .constraints.layout import Layout
from .constraints.model import NOWHERE, Model

# Each trial copies the layout, so a deadlock that few guests could break is not worth a long search.
MOST_PARKING_TRIALS = 60


class Step(NamedTuple):
    unit: int
    source: int
    target: int
    wave: int
    parking: bool = False


@dataclass
class Schedule:
    steps: list[Step]
    # Where the steps lead. That is the layout asked for, unless some units are stuck.
    layout: Layout
    stuck: list[int]

    @property
    def cost(self) -> float:
        return float(self.layout.model.cost[[step.unit for step in self.steps]].sum())


def order_moves(model: Model, where: np.ndarray) -> Schedule:
    """Every step is checked against the model here, so no search's mistake reaches a plan. New guests stay out."""
    layout = Layout(model)
    moving = np.flatnonzero((where != model.home) & (model.home != NOWHERE) & (where != NOWHERE))
    # The longest moves start first, which shortens the whole.
    pending = {unit: int(where[unit]) for unit in sorted(moving.tolist(), key=lambda unit: -model.cost[unit])}
    steps: list[Step] = []
    parked: set[int] = set()
    while pending:
        wave = steps[-1].wave + 1 if steps else 1
        started = _start_wave(layout, pending, wave) or _park(layout, pending, parked, wave)
        if not started:
            break
        units, sources, targets = np.array([step[:3] for step in started]).T
        layout.release(units, sources)
        layout.where[units] = targets
        steps += started
    return Schedule(steps, layout, sorted(pending))


def _start_wave(layout: Layout, pending: dict[int, int], wave: int) -> list[Step]:
    model = layout.model
    units, targets = np.array(list(pending.items())).T
    restarts = model.by_unit(model.demands.container * model.demands.running) > 0
    ready = _may_start(layout, units, targets)
    # Checking one move at a time is slow, and needless where no rule links them and all fit at once.
    plain = ready & ~model.marks.carries[units].any(axis=1) & (not model.marks.crowd_marks)
    arriving = np.zeros_like(model.load)
    np.add.at(arriving, targets[ready], model.takes[units[ready]])
    plain &= ((arriving <= layout.room) | (arriving == 0)).all(axis=1)[targets]
    layout.occupy(units[plain], targets[plain])
    started = []
    down: set[int] = set()
    for unit, target, unchecked in zip(units[ready].tolist(), targets[ready].tolist(), plain[ready].tolist()):
        if not unchecked:
            # Containers that are kept apart back each other up, so they are never down together.
            if (restarts[unit] and down & set(model.marks.avoids[unit])) or not _may_start(layout, unit, target):
                continue
            if restarts[unit]:
                down |= set(model.marks.carries[unit]) - {0}
            layout.occupy(unit, target)
        started.append(Step(unit, int(layout.where[unit]), pending.pop(unit), wave))
    return started


def _may_start(layout: Layout, units: int | np.ndarray, targets: int | np.ndarray) -> np.ndarray:
    # Unlike a search undoing a move, a parked guest that goes home really arrives there.
    return layout.admits(units, targets, gathering=False) & layout.model.allowed[units, targets]


def _park(layout: Layout, pending: dict[int, int], parked: set[int], wave: int) -> list[Step]:
    """Break a deadlock by taking the cheapest guest that is in the way to a third node."""
    units, targets = np.array(list(pending.items())).T
    fallback = None
    for _, (unit, spot) in zip(range(MOST_PARKING_TRIALS), _parking_options(layout, pending, parked)):
        trial = layout.copy()
        trial.move(unit, spot)
        if (_may_start(trial, units, targets) & (units != unit)).any():
            break
        # It may take several guests out of the way to free enough room.
        fallback = fallback or ((unit, spot) if unit in pending else None)
    else:
        if fallback is None:
            return []
        unit, spot = fallback
    source = int(layout.where[unit])
    pending.setdefault(unit, source)
    parked.add(unit)
    layout.occupy(unit, spot)
    return [Step(unit, source, spot, wave, parking=True)]


def _parking_options(layout: Layout, pending: dict[int, int], parked: set[int]) -> Iterator[tuple[int, int]]:
    model = layout.model
    wanted = np.isin(layout.where, list(pending.values())) & (layout.where == model.home)
    # A guest that would not otherwise move pays for the way back too.
    extra = model.cost * 2
    extra[list(pending)] /= 2
    candidates = np.flatnonzero(wanted & model.movable)
    for unit in candidates[np.argsort(extra[candidates], kind="stable")].tolist():
        if unit in parked or not _parkable(model, unit) or (unit not in pending and not _may_step_aside(model, unit)):
            continue
        home, final = model.home[unit], pending.get(unit, model.home[unit])
        # The second leg is only known to work from a node like one of the ends.
        spots = _may_start(layout, unit, np.arange(len(model.nodes))) & np.isin(
            model.platform, model.platform[[home, final]]
        )
        spots[[home, final]] = False
        if spots.any():
            yield unit, int(np.where(spots, layout.room[:, MEMORY], -np.inf).argmax())


def _parkable(model: Model, unit: int) -> bool:
    """A second move must mean neither a second restart nor a second copy of a disk."""
    return all(guest.type == "qemu" and all(disk.shared for disk in guest.disks) for guest in model.guests_of(unit))


def _may_step_aside(model: Model, unit: int) -> bool:
    """Only a guest that is sure to be let back in."""
    exact = (model.takes[unit] == model.frees[unit]).all() and model.takes[unit, MEMORY] > 0
    return bool(exact and model.allowed[unit, model.home[unit]] and not model.marks.carries[unit].any())
