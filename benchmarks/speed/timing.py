"""The one way that everything here is timed."""

from collections.abc import Callable
from functools import partial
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


def sweep_rates(*studies: framepace.Study, repeats: int = REPEATS) -> list[float]:
    """Device-frames a second through framepace.sweep: the best of a few runs of each study, taken in turn."""
    rounds_s = [[seconds(partial(framepace.sweep, study), 1) for study in studies] for _ in range(repeats)]
    return [
        sum(grid.device_frames for grid in grids_of(study).values()) / min(taken_s)
        for study, *taken_s in zip(studies, *rounds_s, strict=True)
    ]


def sweep_rate(study: framepace.Study) -> float:
    return sweep_rates(study, repeats=REPEATS + 1)[0]
