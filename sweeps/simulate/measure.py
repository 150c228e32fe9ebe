"""Simulates a grid and turns the kernels' totals into the sweep variables."""

import math

import numpy as np
from numpy.typing import NDArray

from framepace.kernels import launch
from framepace.kernels.tally import Tally

from ..base.variables import Floats
from ..policies.custom import running
from ..study.grid import Grid
from .jobs import jobs_of
from .planning import tally_shape
from .totals import GridTotals

Figures = dict[str, Floats]  # each of its metrics, in the grid's shape


def tally(grid: Grid, devices: range, stop: NDArray[np.bool_]) -> Tally:
    """The totals of some of the grid's devices. Those of the rest can be added in any order."""
    totals = Tally.empty(grid.cells, histogram=bool(grid.percentiles))
    for job in jobs_of(grid):
        with running(job, grid.name, grid.cell):
            launch.simulate(job, devices, totals, stop)
    return totals


def summarise(grid: Grid, whole: Tally) -> Figures:
    """The figures from a tally of all the grid's cells and devices."""
    totals = GridTotals(grid)
    totals.fill((), whole)
    return totals.finished()


def unmeasured(grid: Grid) -> Figures:
    return {name: np.full(grid.shape, math.nan) for name in grid.metrics}


def measure(grid: Grid, stop: NDArray[np.bool_]) -> Figures:
    """The whole grid on all its devices, in this thread."""
    totals = GridTotals(grid)
    for region in grid.regions(tally_shape(grid)):
        totals.fill(region, tally(grid.part(region), range(grid.run.devices), stop))
    return totals.finished()
