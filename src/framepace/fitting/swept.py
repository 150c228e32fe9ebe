"""Reads the best cells off a sweep that is too large to search in full, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from framepace.fitting.families import choice_axes, count_of, label_of, scenario_axes
from framepace.fitting.judging import Limits, drawn_standings, lag_rate
from framepace.fitting.options import DEFAULT_TARGET, Options
from framepace.fitting.ranking import Goal, Standings, rank
from framepace.fitting.trials import MEASURES, Floats, Ints, Measures, measure
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.simulate.planning import part_shape
from framepace.sweeps.store.layout import MARKER
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.parameters import Parameters, value_of

_BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Cells(Measures):
    number: Ints  # in the grid


def _read(part: Grid, tree: xr.DataTree, names: Sequence[str]) -> dict[str, Floats]:
    node = (tree.children[part.name] if tree.is_root else tree).to_dataset()
    picks: dict[str, slice | Ints] = {}
    for key in set(part.axes) & set(node.dims):
        found = node.indexes[key].get_indexer(pd.Index([label_of(value) for value in part.axes[key]]))
        picks[key] = slice(found[0], found[-1] + 1) if (np.diff(found) == 1).all() else found
    block = node.isel(picks).transpose(*(key for key in part.axes if key in picks))
    return {name: block[name].to_numpy() for name in names if name in block}


def unfinished_cells(grid: Grid, tree: xr.DataTree) -> int:
    parts = map(grid.part, grid.regions(part_shape(grid, _BLOCK_CELLS)))
    return sum(int(np.isnan(_read(part, tree, [MARKER])[MARKER]).sum()) for part in parts)


def _indices(grid: Grid, cells: Cells) -> dict[str, Ints]:
    return dict(zip(grid.axes, np.unravel_index(cells.number, grid.shape) if grid.axes else (), strict=True))


def _standings(grid: Grid, cells: Cells, options: Options) -> Standings:
    zeros = np.zeros(len(cells), np.int64)
    period, fps = (
        np.array(values_of(grid.parameters[key]))[_indices(grid, cells).get(key, zeros)]
        for key in ("period", "fps")
    )
    lag = lag_rate(cells, period, value_of(grid.parameters, "display", "vrr_min_hz") is not None)
    return drawn_standings(cells, lag, Limits.as_asked(options, fps), zeros, zeros, zeros)


def _groups(grid: Grid, cells: Cells, keys: Sequence[str]) -> Ints:
    indices, group = _indices(grid, cells), np.zeros(len(cells), np.int64)
    for key in keys:
        group = group * len(grid.axes[key]) + indices[key]
    return np.unique(group, return_inverse=True)[1]


def best_cells(
    grid: Grid, tree: xr.DataTree | None, options: Options, executor: Executor, choices: int | None = None
) -> Iterator[tuple[Parameters, Measures, Standings]]:
    """The best cell in each scenario, or in each of the best few `choices` of each scenario and period."""
    scenario, goal = list(scenario_axes(grid)), Goal(options.miss_rate or DEFAULT_TARGET)
    group = scenario + ["period"] * (choices is not None and "period" in grid.axes)
    distinct = scenario + list(choice_axes(grid)) * (choices is not None)
    kept = Cells.joined([])
    for region in grid.regions(part_shape(grid, _BLOCK_CELLS)):
        part = grid.part(region)
        measured = measure([part], executor)[0] if tree is None else Measures.of(_read(part, tree, MEASURES))
        numbers = np.ravel_multi_index(np.mgrid[region], grid.shape) if region else 0
        kept = Cells.joined([kept, Cells(**vars(measured), number=np.ravel(numbers))])
        kept = kept[rank(_standings(grid, kept, options), goal, _groups(grid, kept, group))]
        kept = kept[np.sort(np.unique(_groups(grid, kept, distinct), return_index=True)[1])]
        groups = _groups(grid, kept, group)
        kept = kept[pd.Series(groups).groupby(groups).cumcount().to_numpy() < (choices or 1)]
    standings = _standings(grid, kept, options)
    return ((grid.cell(number), kept[[row]], standings[[row]]) for row, number in enumerate(kept.number))


def thinned(grid: Grid, most_scenarios: int) -> Grid:
    """Takes every other value of the longest scenario dimension until few enough scenarios are left."""
    while count_of(axes := scenario_axes(grid)) > most_scenarios:
        key = max(axes, key=lambda key: len(axes[key]))
        grid = grid.with_values(**{key: axes[key][::2]})
    return grid
