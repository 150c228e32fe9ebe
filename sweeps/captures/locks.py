"""Tell from the intervals alone whether vsync or a cap set the pace. Drivers override `SyncInterval`."""

from dataclasses import dataclass

import numpy as np

from .capture import Times

_COMMON_RATES_HZ = (20, 24, 25, 30, 40, 45, 48, 50, 60, 72, 75, 90, 100, 120, 144, 165, 170, 180, 240, 360)
_FEWEST_FRAMES = 10
# Frames in a mean, and how close to their median the means must lie. A limiter follows a late frame with
# an early one, so its means settle far faster than those of a load that is merely steady.
_TOLERANCES = {1: 0.005, 16: 0.003, 32: 0.002, 128: 0.001}
_MOST = 0.6
# Wide enough for 59.94 against 60 Hz.
_CLOCK_TOLERANCE = 0.003


@dataclass(frozen=True)
class Lock:
    rate_hz: float
    common: bool
    """At a rate that displays and limiters use. At any other, a very steady load looks the same."""


def find_lock(intervals_ms: Times) -> Lock | None:
    if len(intervals_ms) < _FEWEST_FRAMES:
        return None
    for window, tolerance in _TOLERANCES.items():
        series = intervals_ms[: len(intervals_ms) // window * window].reshape(-1, window).mean(axis=1)
        if len(series) < _FEWEST_FRAMES or (middle := float(np.median(series))) <= 0:
            continue
        rate_hz = 1000 / middle
        common = any(abs(rate_hz / hz - 1) <= _CLOCK_TOLERANCE for hz in _COMMON_RATES_HZ)
        # Landing on a common rate is evidence in itself.
        if np.mean(np.abs(series / middle - 1) <= tolerance * (2 if common else 1)) >= _MOST:
            return Lock(rate_hz, common)
    # Under vsync a frame that misses takes a whole number of refreshes.
    sample = intervals_ms[:: len(intervals_ms) // 50_000 + 1]
    for hz in _COMMON_RATES_HZ:
        refreshes = sample * hz / 1000
        errors = refreshes - np.maximum(np.rint(refreshes), 1)
        near = errors[np.abs(errors) <= 0.03]
        if len(near) >= _MOST * len(sample) and abs(np.median(near)) <= _CLOCK_TOLERANCE:
            return Lock(hz, common=True)
    return None
