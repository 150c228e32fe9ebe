"""Runs tasks on Dask's threads and hands over each chunk as it is finished."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..study.grid import Grid
from .measure import Figures, measure, summarise, tally, unmeasured
from .partials import ChunkKey, Partial, SparseTally, chunk_key
from .planning import Task, chunk_shape, task_device_frames, tasks_of

TaskResult = Figures | SparseTally
OnTaskResult = Callable[[Task, TaskResult], None]
Executor = Callable[[Iterable[Task], OnTaskResult], None]

_TASKS_IN_A_GRAPH = 1024
_BRIEF_DEVICE_FRAMES = 2**22  # not worth a graph, and over before Ctrl-C would be missed


def perform(task: Task, stop: NDArray[np.bool_]) -> TaskResult:
    if task.is_whole_chunk:
        return measure(task.grid, stop)
    return SparseTally.of(tally(task.grid, task.devices, stop))


def run_on_threads(tasks: Iterable[Task], on_result: OnTaskResult) -> None:
    """Calls `on_result` in this thread. Dask's `num_workers` setting chooses the number of threads."""
    import dask.threaded

    stop = np.zeros(1, bool)

    def boxed(task: Task) -> list[tuple[Task, TaskResult]]:
        return [(task, perform(task, stop))]

    def unbox(key: object, box: list[tuple[Task, TaskResult]], *_: object) -> None:
        on_result(*box.pop())  # Dask keeps the box until the graph ends

    waiting = iter(tasks)
    try:
        while wave := list(islice(waiting, _TASKS_IN_A_GRAPH)):
            if len(wave) == 1 and wave[0].device_frames <= _BRIEF_DEVICE_FRAMES:
                on_result(wave[0], perform(wave[0], stop))
                continue
            # Dask starts with the highest key.
            graph = {
                f"task-{len(wave) - index:06}": (partial(boxed, task),) for index, task in enumerate(wave)
            }
            dask.threaded.get(graph, list(graph), callbacks=[(None, None, None, unbox, None)])
    finally:
        stop[0] = True


class ChunkGatherer:
    """Adds up the tasks of each chunk, and passes on its figures when the last one is in."""

    def __init__(self, on_chunk: Callable[[Task, Figures], None]) -> None:
        self._on_chunk = on_chunk
        self.partials: dict[ChunkKey, Partial] = {}

    def __call__(self, task: Task, result: TaskResult) -> None:
        if isinstance(result, SparseTally):
            key = chunk_key(task.grid.name, task.region)
            # Taken out while it changes, so that Ctrl-C cannot leave half a sum to be saved.
            so_far = self.partials.pop(key, None) or Partial.empty(
                task.grid.cells, bool(task.grid.percentiles)
            )
            so_far.add(task.devices, result)
            if so_far.devices < task.grid.run.devices:
                self.partials[key] = so_far
                return
            result = summarise(task.grid, so_far.totals)
        self._on_chunk(task, result)


def evaluate(
    grids: Mapping[str, Grid], executor: Executor = run_on_threads, device_frames: int | None = None
) -> dict[str, Figures]:
    """Every cell of every grid, in memory. Grids are keyed by their names; `device_frames` sizes a task."""
    size = device_frames or task_device_frames(grids.values())
    results = {name: unmeasured(grid) for name, grid in grids.items()}

    def keep(task: Task, figures: Figures) -> None:
        for name, values in figures.items():
            results[task.grid.name][name][task.region] = values

    tasks = (
        task
        for grid in grids.values()
        for region in grid.regions(chunk_shape(grid, size))
        for task in tasks_of(grid, region, size)
    )
    executor(tasks, ChunkGatherer(keep))
    return results
