"""A grid's totals as its metrics read them."""

import math
from functools import cached_property

import numpy as np

from framepace.kernels.tally import SUMS, Tally

from ..base.variables import ConfidenceLimits, Floats
from ..study.grid import Grid, Region
from ..study.parameters import value_of
from ..study.timing import timing_of
from .independence import EffectiveSample, effective_sample
from .intervals import batch_mean, latency_limits, rate_limits

_USUAL_MEMORY_FRAMES = 32


class GridTotals:
    """Filled from tallies, one part of the grid at a time, and then read.

    It keeps no histograms, so it can span far more cells than a tally. What several metrics need is worked
    out once, when the first asks.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid, self.devices = grid, grid.run.devices
        self._percents = grid.percentiles
        self._rows = np.full((len(SUMS) + 1 + len(self._percents), *grid.shape), math.nan)
        by_cell = self._rows.reshape(len(self._rows), grid.cells)
        self._sums = dict(zip(SUMS, by_cell, strict=False))
        self._latency_max_us, *self._percentiles_us = by_cell[len(SUMS) :]

    def fill(self, region: Region, tally: Tally) -> None:
        sums, part = tally.sums(), self._rows[:, *region]
        percentiles_us = map(tally.latency_percentile_us, self._percents)
        part[:] = np.reshape(
            [*(sums[name] for name in SUMS), tally.latency_max_us, *percentiles_us], part.shape
        )

    def latency_percentile_us(self, percent: int) -> Floats:
        percentile_us: Floats = self._percentiles_us[self._percents.index(percent)]
        return percentile_us

    def finished(self) -> dict[str, Floats]:
        """Each of the grid's metrics, in its shape."""
        # A cell whose devices all hung in warm-up has no frames.
        with np.errstate(divide="ignore", invalid="ignore"):
            metrics = self._grid.metrics.items()
            return {name: np.array(metric.finish(self)).reshape(self._grid.shape) for name, metric in metrics}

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
        return np.where(self["frames"] > 0, self._latency_max_us, np.nan)

    @cached_property
    def _sample(self) -> EffectiveSample:
        return effective_sample(self._grid, self["frames"], self["batches"])

    @cached_property
    def miss_limits(self) -> ConfidenceLimits:
        return rate_limits(batch_mean(self._sums, "missed"), self._sample)

    def _miss_cost_us(self) -> Floats:
        """An interval, or a spike and the earlier starts that a policy makes while it remembers one."""
        grid = self._grid
        if "window" in grid.parameters:
            memory_frames = grid.along(float, "window")
        else:
            memory_frames = np.array(0.0 if grid.parameters["kind"] == "fixed" else _USUAL_MEMORY_FRAMES)
        spike_us = grid.by_cell(1000 * grid.along(float, "spike_ms"))
        earlier_us = np.minimum(spike_us, self._interval_us) * grid.by_cell(memory_frames)
        return np.maximum(self._interval_us, spike_us + earlier_us)

    @cached_property
    def latency_limits(self) -> ConfidenceLimits:
        return latency_limits(
            batch_mean(self._sums, "latency"),
            self._sample,
            self.latency_variance,
            self.mean("missed"),
            miss_cost_us=self._miss_cost_us(),
        )
