"""Reads the best cells off a sweep that is too large to search in full, a block at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from framepace.fitting.contests import Outcome
from framepace.fitting.knobs import choice_axes, label_of, scenario_axes
from framepace.sweeps.simulate.execution import Executor, evaluate
from framepace.sweeps.simulate.measure import Figures
from framepace.sweeps.simulate.planning import part_shape
from framepace.sweeps.store.reading import MARKER
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid

_BLOCK_CELLS = 2**19
_TIER = 1e10  # more than any latency in microseconds


def _read(part: Grid, tree: xr.DataTree, names: Sequence[str]) -> Figures:
    node = (tree.children[part.name] if tree.is_root else tree).to_dataset()[list(names)]
    picks: dict[str, Any] = {}
    for key in set(part.axes) & set(node.dims):
        found = node.indexes[key].get_indexer(pd.Index([label_of(value) for value in part.axes[key]]))
        picks[key] = slice(found[0], found[-1] + 1) if (np.diff(found) == 1).all() else found
    block = node.isel(picks).transpose(*(key for key in part.axes if key in picks))
    return {name: block[name].to_numpy().reshape(part.shape) for name in names}


def unfinished_cells(grid: Grid, tree: xr.DataTree) -> int:
    parts = map(grid.part, grid.regions(part_shape(grid, _BLOCK_CELLS)))
    return sum(int(np.isnan(_read(part, tree, [MARKER])[MARKER]).sum()) for part in parts)


def _standing(part: Grid, figures: Figures, target: float) -> Any:
    """Orders cells as a contest orders points, then those that hung, then those that are unfinished."""
    period = np.reshape(
        values_of(part.parameters["period"]),
        [-1 if key == "period" else 1 for key in part.axes],
    )
    missed, latency_us = figures["miss_rate"], figures["latency_mean_us"]
    rate = np.maximum(missed, figures["late_rate"] / period)
    return np.select(
        [
            np.isnan(figures["hang_rate"]),
            figures["hang_rate"] > 0,
            figures["miss_rate_high"] + rate - missed <= target,
            rate <= target / 2,
        ],
        [5 * _TIER, 4 * _TIER, latency_us, _TIER + latency_us],
        (2 + rate) * _TIER + latency_us / 1e3,
    )


def best_cells(
    grid: Grid, tree: xr.DataTree | None, target: float, executor: Executor, branches: int | None = None
) -> list[tuple[dict[str, Any], Outcome]]:
    """The best cell in each scenario, or in each of the best `branches` of each scenario and period."""
    scenario = list(scenario_axes(grid))
    group = scenario + ["period"] * (branches is not None and "period" in grid.axes)
    distinct = scenario + list(choice_axes(grid)) * (branches is not None)
    kept = pd.DataFrame()
    for region in grid.regions(part_shape(grid, _BLOCK_CELLS)):
        part = grid.part(region)
        figures = (
            evaluate({part.name: part}, executor)[part.name]
            if tree is None
            else _read(part, tree, Outcome._fields)
        )
        # Prefixed, since a user's parameter may have any name.
        columns = {
            f"at {key}": index.ravel() + span.start
            for key, index, span in zip(grid.axes, np.indices(part.shape, np.int32), region, strict=True)
        }
        columns |= {name: figures[name].ravel() for name in Outcome._fields}
        block = pd.DataFrame({**columns, "standing": _standing(part, figures, target).ravel(), "all": 0})
        kept = pd.concat([kept, block]) if len(kept) else block
        kept = kept.sort_values("standing", kind="stable").drop_duplicates(
            ["all", *(f"at {key}" for key in distinct)]
        )
        kept = kept.groupby(["all", *(f"at {key}" for key in group)]).head(branches or 1)
    return [
        (
            {key: values[row[f"at {key}"]] for key, values in grid.axes.items()},
            Outcome(*(row[name] for name in Outcome._fields)),
        )
        for row in kept.to_dict("records")
    ]


def thinned(grid: Grid, most_scenarios: int) -> Grid:
    """Takes every other value of the longest scenario dimension until few enough scenarios are left."""
    while math.prod(map(len, (axes := scenario_axes(grid)).values())) > most_scenarios:
        key = max(axes, key=lambda key: len(axes[key]))
        grid = grid.with_values(**{key: axes[key][::2]})
    return grid
