"""How much a capture tells. Its own misses understate the doubt in two ways, and both widen the interval."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from framepace.kernels.limits import MAX_STAGE_US, STAGE_KEYS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.grid import Grid

# The best of many settings owes some of its few misses to luck. This is about the step from 95 % to 99 %.
SELECTION_WIDENING = 1.4
# In standard errors of the mean load: twice 3, as a far quantile is about 3 times less certain than the mean.
_QUANTILE_ERRORS = 6
_MOST_DEVIATIONS = 0.8
_UPPER_MISSES_IF_NONE_SEEN = 4.0  # 3.69 for independent frames, and Student's t on 32 batches
_TAIL = (0.9, 0.99)
_OUTLIER_QUANTILE = 0.995
_MOST_LEVEL_POINTS = 2**16
_WORK = [index for index, key in enumerate(STAGE_KEYS) if key != "kickoff_ms"]


def finest_rate(frames: int) -> float:
    """The upper limit for a capture with no miss in it."""
    return min(SELECTION_WIDENING * _UPPER_MISSES_IF_NONE_SEEN / frames, 1)


def frames_needed(target: float) -> int:
    return math.ceil(round(SELECTION_WIDENING * _UPPER_MISSES_IF_NONE_SEEN / target, 6))


class Drift(NamedTuple):
    """Slow swings in load leave a capture with few independent scenes."""

    scenes: float
    doubt_us: float  # how much heavier the game's slow frames may be than the capture's
    is_capped: bool  # too few scenes to speak for other play


def drift_of(loads_us: NDArray[np.int32]) -> Drift:
    run = math.ceil(len(loads_us) / _MOST_LEVEL_POINTS)
    work_us = loads_us[: len(loads_us) // run * run, _WORK].sum(axis=1, dtype=float)
    # The deviation of a normal with the same upper tail; light scenes say nothing about slow frames.
    tail_deviation_us = float(np.ptp(np.quantile(work_us, _TAIL)) / np.ptp(special.ndtri(_TAIL)))
    work_us = np.minimum(work_us, np.quantile(work_us, _OUTLIER_QUANTILE)).reshape(-1, run).mean(axis=1)
    count = len(work_us)
    covariance = np.fft.irfft(np.abs(np.fft.rfft(work_us - work_us.mean(), 2 * count)) ** 2)[:count] / count
    # Geyer's rule: add up lags in pairs for as long as the pairs are positive.
    pairs = covariance[: count // 2 * 2].reshape(-1, 2).sum(axis=1)
    long_run_variance = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - covariance[0]
    if long_run_variance < 1:
        return Drift(len(loads_us), 0, False)
    scenes = count * covariance[0] / long_run_variance
    deviations = _QUANTILE_ERRORS / math.sqrt(scenes)
    doubt_us = min(deviations, _MOST_DEVIATIONS) * tail_deviation_us
    return Drift(scenes, doubt_us, deviations > _MOST_DEVIATIONS)


def lengthened(recording: Recording, stage: int, added_us: float) -> Recording:
    loads_us = recording.loads_us.copy()
    loads_us[:, stage] = np.minimum(loads_us[:, stage] + added_us, MAX_STAGE_US)
    return replace(recording, loads_us=loads_us)


def heavier_capture(grid: Grid) -> Recording | None:
    """The capture with its doubt added to the most varied stage. A policy that adapts would follow that."""
    if not (recording := grid.parameters["capture"]) or grid.parameters["kind"] != "fixed":
        return None
    loads_us = recording.loads_us * np.array([grid.parameters[key] is None for key in STAGE_KEYS])
    return lengthened(recording, _WORK[loads_us[:, _WORK].std(axis=0).argmax()], drift_of(loads_us).doubt_us)
