"""The one way that everything here is timed."""

from collections.abc import Callable
from time import perf_counter

import framepace
from framepace.sweeps.study.grid import grids_of

REPEATS = 3


def seconds(action: Callable[[], object], repeats: int = REPEATS) -> float:
    """The best of a few runs."""
    taken_s = []
    for _ in range(repeats):
        start_s = perf_counter()
        action()
        taken_s.append(perf_counter() - start_s)
    return min(taken_s)


def sweep_rate(study: framepace.Study) -> float:
    """Device-frames a second through framepace.sweep, warm."""
    device_frames = sum(grid.device_frames for grid in grids_of(study).values())
    return device_frames / seconds(lambda: framepace.sweep(study), REPEATS + 1)
