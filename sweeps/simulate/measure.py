"""Simulates a grid and turns the kernels' totals into the sweep variables."""

import math

import numpy as np
from numpy.typing import NDArray

from framepace.kernels import launch
from framepace.kernels.job import PolicyFaultError
from framepace.kernels.tally import Tally

from ..base.variables import SWEEP_VARIABLES
from ..policies.custom import compile_function, nan_lead_error
from ..study.grid import Grid
from .intervals import Floats, estimate, mean_limits, rate_limits
from .jobs import jobs_of
from .planning import MAX_TALLY_CELLS, part_shape

Figures = dict[str, Floats]  # each sweep variable, in the grid's shape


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


def _evidence_frames(grid: Grid, frames: Floats) -> Floats:
    """Replaying a capture again and again adds nothing to what its own frames tell."""
    evidence = frames.copy()
    for job in jobs_of(grid) if grid.parameters["capture"] else ():
        cells, recorded = np.add.outer(job.workloads.cells, job.settings.cells), len(job.workloads.capture_us)
        if job.workloads.block_frames:
            evidence[cells] = 1 / (1 / frames[cells] + 1 / recorded)
        else:
            evidence[cells] = np.minimum(frames[cells] / grid.run.devices, recorded)
    return evidence


@np.errstate(divide="ignore", invalid="ignore")  # a cell whose devices all hung in warm-up has no frames
def summarise(grid: Grid, totals: Tally) -> Figures:
    sums = totals.sums()
    frames = sums["frames"]
    evidence_frames = _evidence_frames(grid, frames)
    missed, latency = estimate(sums, "missed", evidence_frames), estimate(sums, "latency", evidence_frames)
    latency_variance = np.maximum(sums["frame_latency_squared"] / frames - latency.mean**2, 0)
    miss_low, miss_high = rate_limits(missed)
    latency_low, latency_high = mean_limits(latency, latency_variance)
    figures = {
        "miss_rate": missed.mean,
        "miss_rate_low": miss_low,
        "miss_rate_high": miss_high,
        "late_rate": sums["late"] / frames,
        "tear_rate": sums["torn"] / frames,
        "hang_rate": sums["hung"] / grid.run.devices,
        "repeat_rate": 1 - sums["fresh_intervals"] / sums["intervals"],
        "achieved_fps": 1e6 * frames / sums["elapsed_us"],
        "latency_mean_us": latency.mean,
        "latency_mean_low_us": latency_low,
        "latency_mean_high_us": latency_high,
        "latency_std_us": np.sqrt(latency_variance),
        "latency_p50_us": totals.latency_percentile_us(50),
        "latency_p99_us": totals.latency_percentile_us(99),
        "latency_max_us": np.where(frames > 0, totals.latency_max_us, np.nan),
    }
    return {name: values.reshape(grid.shape) for name, values in figures.items()}


def unmeasured(shape: tuple[int, ...]) -> Figures:
    return {name: np.full(shape, math.nan) for name in SWEEP_VARIABLES}


def measure(grid: Grid, stop: NDArray[np.bool_]) -> Figures:
    """The whole grid on all its devices, in this thread."""
    figures = unmeasured(grid.shape)
    for region in grid.regions(part_shape(grid, MAX_TALLY_CELLS)):
        part = grid.part(region)
        for name, values in summarise(part, tally(part, range(grid.run.devices), stop)).items():
            figures[name][region] = values
    return figures
