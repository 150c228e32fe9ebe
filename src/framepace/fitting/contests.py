"""What a search works on. A contest is one policy in one scenario, and has a branch for each choice."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from framepace.fitting.effort import final_run, scan_devices
from framepace.fitting.evidence import SELECTION_WIDENING, heavier_capture
from framepace.fitting.knobs import (
    choice_axes,
    combinations,
    knob_of,
    listed_positions,
    parameter_defaults,
    settings_of,
)
from framepace.fitting.records import Named, Score, Verdict
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.execution import Executor, evaluate
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.machine import machine_of

_TIED_RATES = 1.02


class Outcome(NamedTuple):
    """The sweep variables of a cell that a fit uses."""

    miss_rate: float
    miss_rate_low: float
    miss_rate_high: float
    late_rate: float
    hang_rate: float
    latency_mean_us: float
    latency_p99_us: float
    achieved_fps: float

    def figures(self) -> dict[str, Any]:
        """The fields of a Score."""
        figures: dict[str, Any] = self._asdict()
        figures["miss_rate_interval"] = figures.pop("miss_rate_low"), figures.pop("miss_rate_high")
        return figures


def outcomes_of(grids: Sequence[Grid], executor: Executor) -> list[list[Outcome]]:
    """Every cell of each grid, in one batch of tasks."""
    if not grids:
        return []
    keyed = {f"{grid.name} #{index}": grid for index, grid in enumerate(grids)}
    try:
        results = evaluate({key: replace(grid, name=key) for key, grid in keyed.items()}, executor)
    except InputError as error:  # it names the policy by its key here
        raise InputError(re.sub(r"\s#\d+", "", str(error), count=1)) from None
    return [
        list(map(Outcome, *(results[key][name].ravel().tolist() for name in Outcome._fields)))
        for key in keyed
    ]


class Point(NamedTuple):
    """A setting that was tried. `rate` is what the target is set on: misses, or late frames over P."""

    branch: "Branch"
    position: int
    devices: int
    outcome: Outcome
    rate: float  # infinite, like its limits, if any device hung
    low: float
    high: float
    latency_us: float

    @property
    def cell(self) -> Grid:
        return self.branch.cells(self.position).with_run(devices=self.devices)

    @property
    def settings(self) -> Named:
        branch = self.branch
        chosen = {**branch.choices, **branch.knob_values(self.position)}
        return settings_of(branch.cells(self.position), branch.machine, chosen)

    def score(self) -> Score:
        return Score(settings=self.settings, **self.outcome.figures())

    def verdict(self, target: float) -> Verdict:
        if math.isinf(self.rate):
            return "hangs"
        return "met" if self.high <= target else "unproven" if self.rate <= target else "unreachable"


class Branch:
    """The settings that differ only in the knob."""

    def __init__(
        self, grid: Grid, choices: Mapping[str, Any], target: float, heavier: Recording | None = None
    ) -> None:
        grid = grid.with_values(**choices)
        self.choices, self.heavier, self.points = choices, heavier, dict[int, Point]()
        self.machine = machine_of({key: values_of(value)[0] for key, value in grid.parameters.items()})
        self.knob = knob_of(grid, self.machine, target)
        self.listed = listed_positions(grid, self.knob, self.machine)
        self.grid = grid.with_values(offset_fraction=None) if self.knob.key == "offset_us" else grid

    def knob_values(self, positions: int | list[int]) -> dict[str, Any]:
        return {self.knob.key: self.knob.values[positions].tolist()} if self.knob.key else {}

    def cells(self, positions: int | list[int]) -> Grid:
        return self.grid.with_values(**self.knob_values(positions))

    def record(self, position: int, devices: int, outcome: Outcome) -> Point:
        rate = max(outcome.miss_rate, outcome.late_rate / self.machine.period)
        # Late frames have no interval of their own, so they take the width of the misses'.
        lift = rate - outcome.miss_rate
        figures = (rate, outcome.miss_rate_low + lift, outcome.miss_rate_high + lift, outcome.latency_mean_us)
        if outcome.hang_rate != 0:
            figures = (math.inf,) * 4
        self.points[position] = Point(self, position, devices, outcome, *figures)
        return self.points[position]


@dataclass(eq=False)
class Contest:
    grid: Grid  # with the scenario's values, and the final run
    scenario: Mapping[str, Any]
    target: float
    planned_misses: float
    branches: list[Branch]
    devices: int  # in the current round
    extended: bool = False  # its final run was lengthened for bursts
    winner: Point = field(init=False)  # as measured when it was confirmed

    @classmethod
    def of(
        cls,
        grid: Grid,
        scenario: Mapping[str, Any],
        target: float,
        misses: float,
        choices: Iterable[Mapping[str, Any]] | None = None,
    ) -> "Contest":
        """With no `choices`, every combination that the grid lists is a branch."""
        grid = grid.with_values(**scenario)
        grid = replace(grid, run=final_run(grid, target, misses))
        heavier = heavier_capture(grid)
        branches = [
            Branch(grid, each, target, heavier) for each in choices or combinations(choice_axes(grid))
        ]
        # A policy that sets the period gains nothing from starting at one that it would never ask for.
        longest = max(
            values_of(
                grid.parameters.get("max_period") or parameter_defaults(grid).get("max_period") or math.inf
            )
        )
        branches = [each for each in branches if each.machine.period <= longest] or branches
        return cls(grid, scenario, target, misses, branches, scan_devices(grid, target))

    def points(self) -> list[Point]:
        return [point for branch in self.branches for point in branch.points.values()]

    def best(self, points: Sequence[Point] = ()) -> Point:
        """The least latency among the points that meet the target, or else among those that come nearest."""
        points = points or self.points()
        good = [point for point in points if point.high <= self.target]
        if not good:
            # Where evidence is short, a rate far under the target is not worth more latency.
            enough = max(min(point.rate for point in points) * _TIED_RATES, self.target / 2)
            good = [point for point in points if point.rate <= enough]
        return min(good, key=lambda point: (point.latency_us, point.rate, point.position))


class Probe(NamedTuple):
    branch: Branch
    positions: list[int]
    devices: int
    seed: int


def _widened(outcome: Outcome, if_heavier: Outcome) -> Outcome:
    """A capture's upper limit (evidence.py)."""
    high = outcome.miss_rate + SELECTION_WIDENING * (outcome.miss_rate_high - outcome.miss_rate)
    return outcome._replace(miss_rate_high=min(max(high, if_heavier.miss_rate_high), 1))


def try_out(wanted: Sequence[Probe], executor: Executor) -> list[list[Point]]:
    """Simulates the probes and records their points in their branches."""
    grids = [
        each.branch.cells(each.positions).with_run(devices=each.devices, seed=each.seed) for each in wanted
    ]
    heavier = {
        index: grids[index].with_values(capture=each.branch.heavier)
        for index, each in enumerate(wanted)
        if each.branch.heavier
    }
    rows = outcomes_of([*grids, *heavier.values()], executor)
    heavier_rows = dict(zip(heavier, rows[len(grids) :], strict=True))
    for index, grid in enumerate(grids):
        if grid.parameters["capture"]:
            rows[index] = list(map(_widened, rows[index], heavier_rows.get(index, rows[index])))
    return [
        [
            each.branch.record(position, each.devices, outcome)
            for position, outcome in zip(each.positions, row, strict=True)
        ]
        for each, row in zip(wanted, rows, strict=False)
    ]
