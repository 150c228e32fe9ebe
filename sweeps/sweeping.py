"""A study, swept into a labelled tree."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from framepace.sweeps.execution import evaluate
from framepace.sweeps.grid import Grid, grids_of
from framepace.sweeps.store.provenance import provenance
from framepace.sweeps.study import Study, load_study
from framepace.sweeps.variables import SWEEP_VARIABLES, parameter_variable


def labelled(grid: Grid, figures: Mapping[str, Any]) -> xr.Dataset:
    """A policy's node of the tree."""
    coordinates = {}
    for key, values in grid.axes.items():
        labels = (
            np.array(values)
            if isinstance(values[0], int | float)
            else np.array(list(map(str, values)), object)
        )
        coordinates[key] = (key, labels, parameter_variable(key).attrs)
    data = {
        name: (tuple(grid.axes), figures[name], variable.attrs) for name, variable in SWEEP_VARIABLES.items()
    }
    kind = grid.parameters["kind"]
    return xr.Dataset(data, coordinates, {"kind": kind if isinstance(kind, str) else kind.__name__})


def sweep(study: Study | str | PathLike[str]) -> xr.DataTree:
    """Simulates every cell of a study. The tree has a node for each policy."""
    study = load_study(study)
    grids = grids_of(study)
    tree = xr.DataTree.from_dict(
        {name: labelled(grids[name], figures) for name, figures in evaluate(grids).items()}
    )
    tree.attrs = provenance(study)
    return tree
