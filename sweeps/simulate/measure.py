"""Simulates a grid and turns the kernels' totals into the sweep variables."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from framepace.kernels import launch
from framepace.kernels.job import PolicyFaultError
from framepace.kernels.tally import Tally

from ..base.variables import Floats, Limits
from ..policies.custom import compile_function, nan_lead_error
from ..study.grid import Grid
from ..study.parameters import value_of
from ..study.timing import timing_of
from .independence import Evidence, evidence_of
from .intervals import batch_mean, latency_limits, rate_limits
from .jobs import jobs_of
from .planning import MAX_TALLY_CELLS, part_shape

Figures = dict[str, Floats]  # each of its metrics, in the grid's shape


def tally(grid: Grid, devices: range, stop: NDArray[np.bool_]) -> Tally:
    """The totals of some of the grid's devices. Those of the rest can be added in any order."""
    totals = Tally.empty(grid.cells)
    for job in jobs_of(grid):
        if job.machine.policy:
            compile_function(job.machine.policy)
        try:
            launch.simulate(job, devices, totals, stop)
        except PolicyFaultError as fault:
            raise nan_lead_error(grid.name, grid.cell(fault.args[0])) from None
    return totals


class _CellTotals:
    """A tally as the metrics read it. What several of them need is worked out once, if any asks."""

    def __init__(self, grid: Grid, tally: Tally) -> None:
        self._grid, self._tally, self._sums = grid, tally, tally.sums()
        self.devices = grid.run.devices
        self.latency_percentile_us = tally.latency_percentile_us

    def __getitem__(self, name: str) -> Floats:
        return self._sums[name]

    def mean(self, name: str) -> Floats:
        return self[name] / self["frames"]

    @cached_property
    def _is_variable_refresh(self) -> bool:
        return value_of(self._grid.parameters, "display", "vrr_min_hz") is not None

    @cached_property
    def _interval_us(self) -> Floats:
        grid = self._grid
        # A panel's slowest rate does not change the interval, so any will do.
        slowest_hz = 1 if self._is_variable_refresh else None
        return grid.by_cell(
            grid.along(lambda fps, hz: timing_of(fps, hz, slowest_hz).interval_us, "fps", "refresh_hz")
        )

    @property
    def vrr_interval_us(self) -> Floats:
        return self._interval_us * self._is_variable_refresh

    @cached_property
    def latency_variance(self) -> Floats:
        return np.maximum(self.mean("frame_latency_squared") - self.mean("latency") ** 2, 0)

    @property
    def latency_max_us(self) -> Floats:
        return np.where(self["frames"] > 0, self._tally.latency_max_us, np.nan)

    @cached_property
    def _evidence(self) -> Evidence:
        return evidence_of(self._grid, self["frames"], self["batches"])

    @cached_property
    def miss_limits(self) -> Limits:
        return rate_limits(batch_mean(self._sums, "missed"), self._evidence)

    @cached_property
    def latency_limits(self) -> Limits:
        spike_us = self._grid.by_cell(1000 * self._grid.along(float, "spike_ms"))
        return latency_limits(
            batch_mean(self._sums, "latency"),
            self._evidence,
            self.latency_variance,
            self.mean("missed"),
            miss_cost_us=np.maximum(self._interval_us, spike_us),
        )


@np.errstate(divide="ignore", invalid="ignore")  # a cell whose devices all hung in warm-up has no frames
def summarise(grid: Grid, totals: Tally) -> Figures:
    cells = _CellTotals(grid, totals)
    return {name: metric.finish(cells).reshape(grid.shape) for name, metric in grid.metrics.items()}


def unmeasured(grid: Grid) -> Figures:
    return {name: np.full(grid.shape, math.nan) for name in grid.metrics}


def measure(grid: Grid, stop: NDArray[np.bool_]) -> Figures:
    """The whole grid on all its devices, in this thread."""
    figures = unmeasured(grid)
    for region in grid.regions(part_shape(grid, MAX_TALLY_CELLS)):
        part = grid.part(region)
        for name, values in summarise(part, tally(part, range(grid.run.devices), stop)).items():
            figures[name][region] = values
    return figures
