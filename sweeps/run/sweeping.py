"""A study, swept into a labelled tree in memory or in a result folder."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..base.errors import InputError
from ..base.variables import SWEEP_VARIABLES, parameter_variable
from ..policies.custom import compile_function
from ..simulate.execution import Executor, OnOutcome, Outcome, evaluate, run_on_threads
from ..simulate.planning import Task, block_shape, task_device_frames
from ..store import open_result
from ..store.inputs import keep_inputs
from ..store.provenance import inputs_of, provenance
from ..study.grid import Grid, grids_of
from ..study.study import Study, load_study
from .progress import progress_bar

if TYPE_CHECKING:
    from distributed import Client

MAX_CELLS_IN_MEMORY = 20_000_000  # 2.4 GB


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
        name: (tuple(grid.axes), figures[name], variable.attrs) for name, variable in grid.metrics.items()
    }
    kind = grid.parameters["kind"]
    return xr.Dataset(data, coordinates, {"kind": kind if isinstance(kind, str) else kind.__name__})


def _tree(study: Study, figures: Mapping[str, Mapping[str, Any]], attributes: dict[str, Any]) -> xr.DataTree:
    tree = xr.DataTree.from_dict(
        {name: labelled(grid, figures[name]) for name, grid in grids_of(study).items()}
    )
    tree.attrs = attributes
    return tree


def _with_progress(executor: Executor, grids: Iterable[Grid], finished: int, shown: bool) -> Executor:
    def run(tasks: Iterable[Task], on_outcome: OnOutcome) -> None:
        with progress_bar(sum(grid.device_frames for grid in grids), finished, shown) as advance:

            def counted(task: Task, outcome: Outcome) -> None:
                on_outcome(task, outcome)
                advance(task.device_frames)

            executor(tasks, counted)

    return run


def check_policies(study: Study) -> None:
    """Compiles users' policies, so that a mistake in one is found before anything is written or sent."""
    for item in inputs_of(study):
        if isinstance(item, FunctionType):
            compile_function(item)
    for name, grid in grids_of(study).items():
        if taken := grid.axes.keys() & {*SWEEP_VARIABLES, "policy", "finished"}:
            raise InputError(f"policy.{name}.{min(taken)}: results use this name; rename the parameter")


def sweep_into(
    study: Study, folder: Path, executor: Executor, overwrite: bool, progress: bool
) -> xr.DataTree:
    """Runs whatever the folder's store lacks. The caller has claimed the folder."""
    from ..store.folder import clear, prepare
    from ..store.writing import StoreWriter

    grids = grids_of(study)
    size = task_device_frames(grids.values())
    blank = {
        name: dict.fromkeys(grid.metrics, np.broadcast_to(np.nan, grid.shape)) for name, grid in grids.items()
    }
    empty = _tree(study, blank, provenance(study))
    is_new = prepare(
        folder, empty, {name: block_shape(grid, size) for name, grid in grids.items()}, overwrite
    )
    keep_inputs(study, folder)
    writer = StoreWriter(folder, grids, empty.attrs["study_digest"], size)
    try:
        with writer.saving():
            _with_progress(executor, grids.values(), writer.finished_device_frames, progress)(
                writer.tasks(), writer
            )
    except InputError as error:
        if writer.finished_device_frames:
            raise InputError(
                f"{error}\n  Finished work is kept in {folder}; the same sweep resumes it."
            ) from None
        if is_new:  # an empty store would only stand in the way of the mended study
            clear(folder)
        raise
    return open_result(folder)


def sweep(
    study: Study | str | PathLike[str],
    client: "Client | None" = None,
    *,
    folder: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = False,
    wait_s: float = 30,
) -> xr.DataTree:
    """Simulates every cell of a study. The tree has a node for each policy.

    Work runs on this machine's threads, or on `client`'s cluster, which may be without workers for `wait_s`.
    With a `folder`, results stream into it, a stopped sweep resumes, and the tree is read lazily from there;
    `overwrite` replaces the result that it holds. `progress` shows a bar on stderr.
    """
    study = load_study(study)
    executor: Executor = run_on_threads
    if client is not None:
        from .clusters import ClusterExecutor

        executor = ClusterExecutor(client, wait_s)
    check_policies(study)
    if folder is not None:
        from ..store.folder import claimed

        with claimed(Path(folder)):
            return sweep_into(study, Path(folder), executor, overwrite, progress)
    if (cells := study.cells()) > MAX_CELLS_IN_MEMORY:
        raise InputError(
            f"the study has {cells:,} cells, and a sweep in memory takes {MAX_CELLS_IN_MEMORY:,}; "
            "sweep it into a folder, with folder= or `framepace sweep`"
        )
    grids, attributes = grids_of(study), provenance(study)
    return _tree(study, evaluate(grids, _with_progress(executor, grids.values(), 0, progress)), attributes)
