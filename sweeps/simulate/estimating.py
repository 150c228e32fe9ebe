"""What a sweep would take, found without running it."""

from functools import partial
from timeit import timeit
from typing import NamedTuple

import dask.config
import numpy as np
from dask.system import CPU_COUNT
from rich.filesize import decimal

from ..study.grid import Grid, grids_of
from ..study.study import Study
from .measure import measure
from .planning import chunk_shape, tally_shape, task_device_frames

_SAMPLE_DEVICE_FRAMES = 2**25
_SAMPLE_FRAMES = 4_000


def _duration_in_words(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 1.5 else "a second"


class SweepCost(NamedTuple):
    cells: int
    device_frames: int
    store_bytes: int  # before compression
    thread_seconds: float

    def in_words(self, threads: int | None) -> str:
        """For that many threads, or one a core."""
        threads = threads or dask.config.get("num_workers", None) or CPU_COUNT
        return (
            f"Cells:          {self.cells:,}\n"
            f"Device-frames:  {self.device_frames:,}\n"
            f"Store size:     {decimal(self.store_bytes)} before compression\n"
            f"Estimated time: {_duration_in_words(self.thread_seconds / threads)} with {threads} of this "
            f"machine's cores ({self.thread_seconds / 3600:,.3f} core-hours), before the fit and report"
        )


def _seconds(grid: Grid, task_size: int) -> float:
    """Times the start of the first chunk, and scales that up."""
    chunk = grid.part(next(grid.regions(chunk_shape(grid, task_size))))
    sample = chunk.part(next(chunk.regions(tally_shape(chunk))))
    sample = sample.with_run(
        frames=min(grid.run.frames, _SAMPLE_FRAMES), warmup=min(grid.run.warmup, _SAMPLE_FRAMES)
    )
    devices = _SAMPLE_DEVICE_FRAMES * grid.run.devices // sample.device_frames
    sample = sample.with_run(devices=min(max(devices // 128, 1) * 128, grid.run.devices))
    never, least = np.zeros(1, bool), sample.with_run(devices=1, frames=1, warmup=0)
    measure(least, never)  # compiles
    # A cell has a cost of its own, for its percentiles and limits, which does not grow with its frames.
    cells_s, sample_s = (timeit(partial(measure, each, never), number=1) for each in (least, sample))
    frames_s = max(sample_s - cells_s, 0)
    return cells_s * grid.cells / sample.cells + frames_s * grid.device_frames / sample.device_frames


def estimate_sweep(study: Study) -> SweepCost:
    grids = grids_of(study).values()
    task_size = task_device_frames(grids)
    return SweepCost(
        cells=study.cells(),
        device_frames=sum(grid.device_frames for grid in grids),
        store_bytes=sum(8 * grid.cells * len(grid.metrics) for grid in grids),
        thread_seconds=sum(_seconds(grid, task_size) for grid in grids),
    )
