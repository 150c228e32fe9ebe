"""A study, swept into a labelled tree in memory or in a result folder."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import InputError
from ..base.variables import SWEEP_VARIABLES, parameter_variable
from ..policies.custom import compile_function
from ..simulate.execution import Executor, OnTaskResult, TaskResult, evaluate, run_on_threads
from ..simulate.planning import Task, block_shape, task_device_frames
from ..store.provenance import Provenance, provenance
from ..study.grid import Grid, grids_of
from ..study.study import Study
from .progress import progress_bar
from .sources import StudySource, study_at

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

MAX_CELLS_IN_MEMORY = 20_000_000  # 2.4 GB


def labelled(grid: Grid, figures: Mapping[str, ArrayLike]) -> xr.Dataset:
    """A policy's node of the tree."""
    import xarray as xr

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


def _tree(
    study: Study, figures: Mapping[str, Mapping[str, ArrayLike]], attributes: Provenance
) -> xr.DataTree:
    import xarray as xr

    tree = xr.DataTree.from_dict(
        {name: labelled(grid, figures[name]) for name, grid in grids_of(study).items()}
    )
    tree.attrs = dict(attributes.items())
    return tree


def _with_progress(executor: Executor, total: int, finished: int, shown: bool) -> Executor:
    def run(tasks: Iterable[Task], on_result: OnTaskResult) -> None:
        with progress_bar(total, finished, shown) as advance:

            def counted(task: Task, result: TaskResult) -> None:
                on_result(task, result)
                advance(task.device_frames)

            executor(tasks, counted)

    return run


def check_policies(study: Study) -> None:
    """Compiles users' policies, so that a mistake in one is found before anything is written or sent."""
    for function in study.functions:
        compile_function(function)
    for name, grid in grids_of(study).items():
        if taken := grid.axes.keys() & {*SWEEP_VARIABLES, "policy", "finished"}:
            raise InputError(f"policy.{name}.{min(taken)}: results use this name; rename the parameter")


def sweep_into(
    study: Study,
    folder: Path,
    executor: Executor,
    overwrite: bool,
    progress: bool,
    warn: Callable[[str], None] = warnings.warn,
) -> xr.DataTree:
    """Runs whatever the folder's store lacks. The caller has claimed the folder.

    `warn` is told of each policy that is left unfinished, because its rule has changed.
    """
    from ..store.folder import clear, reopen_store, start_store
    from ..store.inputs import drop_inputs, keep_inputs
    from ..store.layout import STORE
    from ..store.writing import StoreWriter

    grids = grids_of(study)
    size = task_device_frames(grids.values())
    blank = {
        name: dict.fromkeys(grid.metrics, np.broadcast_to(np.nan, grid.shape)) for name, grid in grids.items()
    }
    empty = _tree(study, blank, provenance(study))
    is_new = not (folder / STORE).exists()
    if is_new or overwrite:
        stored = start_store(folder, empty, {name: block_shape(grid, size) for name, grid in grids.items()})
    else:
        stored = reopen_store(folder, empty)
    keep_inputs(study, folder)
    if overwrite:
        drop_inputs(folder, keeping=study)
    writer = StoreWriter(folder, stored, grids, size)
    for policy, change in writer.blocked.items():
        warn(
            f"policy.{policy} gets no more cells in {folder}, because {change}. Its finished cells are kept. "
            "For today's rule, sweep into a new folder."
        )
    run = _with_progress(executor, writer.total_device_frames, writer.finished_device_frames, progress)
    try:
        with writer.saving():
            run(writer.tasks(), writer)
    except InputError as error:
        if writer.finished_device_frames:
            raise InputError(
                f"{error}\n  Finished work is kept in {folder}; the same sweep resumes it."
            ) from None
        if is_new:  # an empty store would only stand in the way of the mended study
            clear(folder)
            drop_inputs(folder)
        raise
    return stored  # it is lazy, so it shows the new cells


def sweep(
    study: StudySource,
    client: Client | None = None,
    *,
    folder: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = False,
    wait_s: float = 30,
) -> xr.DataTree:
    """Simulates every cell of a study.

    Parameters
    ----------
    study
        A study, its file, or the folder of a sweep or a fit.
    client
        A Dask cluster to run on. By default, this machine's threads.
    folder
        Where to store the result as it comes. A stopped sweep there resumes, and the tree is read lazily.
    overwrite
        Replace the result that `folder` holds.
    progress
        Show a bar on stderr.
    wait_s
        How long the cluster may be without workers.

    Returns
    -------
    xarray.DataTree
        A node for each policy, with a dimension for each key that takes several values.

    Warns
    -----
    UserWarning
        If a policy in `folder` is left unfinished, because its rule has changed since the sweep began.
    """
    study = study_at(study)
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
    total = sum(grid.device_frames for grid in grids.values())
    return _tree(study, evaluate(grids, _with_progress(executor, total, 0, progress)), attributes)
