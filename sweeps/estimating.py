"""What a sweep would take, found without running it."""

import time
from typing import NamedTuple

import numpy as np

from framepace.sweeps.grid import Grid, grids_of
from framepace.sweeps.measure import measure
from framepace.sweeps.planning import MAX_TALLY_CELLS, chunk_shape, part_shape, task_device_frames
from framepace.sweeps.study import Study
from framepace.sweeps.variables import SWEEP_VARIABLES

_SAMPLE_DEVICE_FRAMES = 2**25
_SAMPLE_FRAMES = 4_000


class Estimate(NamedTuple):
    cells: int
    device_frames: int
    store_bytes: int  # before compression
    thread_seconds: float


def _seconds(grid: Grid, task_size: int) -> float:
    """Times the start of the first chunk, and scales that up."""
    chunk = grid.part(next(grid.regions(chunk_shape(grid, task_size))))
    sample = chunk.part(next(chunk.regions(part_shape(chunk, MAX_TALLY_CELLS))))
    sample = sample.with_run(
        frames=min(grid.run.frames, _SAMPLE_FRAMES), warmup=min(grid.run.warmup, _SAMPLE_FRAMES)
    )
    devices = _SAMPLE_DEVICE_FRAMES * grid.run.devices // sample.device_frames
    sample = sample.with_run(devices=min(max(devices // 128, 1) * 128, grid.run.devices))
    never = np.zeros(1, bool)
    measure(sample.with_run(devices=1, frames=1, warmup=0), never)  # compiles
    began = time.perf_counter()
    measure(sample, never)
    return (time.perf_counter() - began) * grid.device_frames / sample.device_frames


def estimate_sweep(study: Study) -> Estimate:
    grids = grids_of(study).values()
    task_size = task_device_frames(grids)
    return Estimate(
        cells=study.cells(),
        device_frames=sum(grid.device_frames for grid in grids),
        store_bytes=study.cells() * len(SWEEP_VARIABLES) * 8,
        thread_seconds=sum(_seconds(grid, task_size) for grid in grids),
    )
