"""From the frame rate and display that a user names to the model's whole microseconds."""

from functools import lru_cache
from typing import NamedTuple

from framepace.kernels.limits import MAX_INTERVAL_US

from ..base.errors import InputError

_DEFAULT_REFRESH_HZ = (60.0, 120.0)
_DEFAULT_VRR_MAX_HZ = 120.0
_TOLERANCE = 0.002


class Timing(NamedTuple):
    refresh_hz: float
    refresh_us: int
    interval_us: int
    longest_wait_us: int = 0  # how long a variable-refresh panel can hold a picture


@lru_cache(maxsize=1024)
def timing_of(fps: float, refresh_hz: float | None, vrr_min_hz: float | None = None) -> Timing:
    """Refuses a frame rate that the display cannot show."""
    if vrr_min_hz is None:
        return _fixed_timing(fps, refresh_hz)
    timing = _fixed_timing(fps, refresh_hz or _DEFAULT_VRR_MAX_HZ)
    longest_wait_us = round(1e6 / vrr_min_hz)
    if longest_wait_us < timing.refresh_us:
        raise InputError(
            f"display.vrr_min_hz: {vrr_min_hz:g} is above the panel's fastest rate, refresh_hz = "
            f"{timing.refresh_hz:g}; give its slowest rate, such as 48"
        )
    # An interval is a whole number of refreshes, so its scans are then at least a refresh apart.
    return timing._replace(longest_wait_us=longest_wait_us)


def _fixed_timing(fps: float, refresh_hz: float | None) -> Timing:
    for hz in _DEFAULT_REFRESH_HZ if refresh_hz is None else (refresh_hz,):
        refreshes, refresh_us = max(round(hz / fps), 1), round(1e6 / hz)
        if abs(hz / fps - refreshes) <= _TOLERANCE * refreshes:
            if refreshes * refresh_us > MAX_INTERVAL_US:
                raise InputError(f"frame.fps: {fps:g} makes the interval longer than 1 s; raise it")
            return Timing(hz, refresh_us, refreshes * refresh_us)
    shown = refresh_hz or _DEFAULT_REFRESH_HZ[-1]
    display = "60 or 120" if refresh_hz is None else f"{refresh_hz:g}"
    rates = ", ".join(f"{shown / refreshes:.4g}" for refreshes in range(1, 5))
    raise InputError(
        f"frame.fps: a {display} Hz display cannot show {fps:g} fps. "
        f"Use one of {rates} fps, or set display.refresh_hz to a multiple of {fps:g}."
    )
