"""Tell whether vsync or a cap set the pace, or the load itself is merely steady.

No one sign decides. A GPU-bound scene can be steadier than a limiter, drivers override `SyncInterval`,
and a window on the desktop is shown on the refresh grid however fast it runs.
"""

from dataclasses import dataclass

import numpy as np

from .capture import Times
from .formats import fold
from .roles import Label, Role
from .rows import Rows, typical

_COMMON_RATES_HZ = (20, 24, 25, 30, 40, 45, 48, 50, 60, 72, 75, 90, 100, 120, 144, 165, 170, 180, 240, 360)
_FEWEST_FRAMES = 10
_MOST_FRAMES = 50_000
# Frames in a mean, and how close to their median most means of a settled pace lie.
_TOLERANCES = {1: 0.005, 16: 0.003, 32: 0.002, 128: 0.001}
_MOST = 0.6
# How far a display's clock is from its nominal rate, and a limiter's from what was typed.
_DISPLAY_TOLERANCE, _LIMITER_TOLERANCE = 0.003, 0.0006
# A limiter that sleeps wakes late, by up to this share of a frame.
_OVERSLEEP = 0.03
# Spreads of single intervals: steadier than any load, and steadier than nearly any.
_FLAT, _TIGHT = 0.0035, 0.01
# Shares of the time that the GPU is at work.
_SATURATED, _IDLING = 0.95, 0.85
# How far from a whole number of refreshes an interval may be, in refreshes.
_OFF_GRID = 0.03


@dataclass(frozen=True)
class Lock:
    """A pace that something other than the load has set."""

    rate_hz: float
    common: bool
    """At a rate that displays and limiters use. At any other, a very steady load looks much the same."""


def find_lock(rows: Rows) -> Lock | None:
    """The lock on screened rows that have an interval, if there is one."""
    if len(rows) < _FEWEST_FRAMES:
        return None
    intervals = _excerpts(rows[Role.INTERVAL])
    gpu_load = _gpu_load(rows)
    saturated = gpu_load >= _SATURATED
    return (
        _displayed_under_vsync(rows, saturated)
        or _held_at_one_rate(intervals, gpu_load)
        or (None if saturated else _on_a_refresh_grid(intervals))
    )


def _excerpts(values: Times) -> Times:
    """Evenly spaced runs of frames, which say as much as the whole of a very long capture."""
    run = 8 * max(_TOLERANCES)
    if len(values) <= _MOST_FRAMES:
        return values
    return values[: len(values) // run * run].reshape(-1, run)[:: len(values) // _MOST_FRAMES + 1].ravel()


def _gpu_load(rows: Rows) -> float:
    """The share of the time that the GPU was at work, or NaN. An engine's GPU timer may count waits."""
    if rows.has(Role.GRAPHICS, Role.CPU_BUSY):
        busy, intervals = (_means(_excerpts(rows[role]), 8) for role in (Role.GRAPHICS, Role.INTERVAL))
        return typical(busy / np.maximum(intervals, 1e-6))
    if rows.has(Role.GPU_PERCENT) and (percent := typical(_excerpts(rows[Role.GPU_PERCENT]))) > 0:
        return percent / 100
    return np.nan


def _means(values: Times, window: int) -> Times:
    means: Times = values[: len(values) // window * window].reshape(-1, window).mean(axis=1)
    return means


def _spread(values: Times) -> float:
    """How far from their median most of the values lie, as a share of it."""
    middle = typical(values)
    return float(np.quantile(np.abs(values / middle - 1), _MOST)) if middle > 0 else np.inf


def _near_common_rate(rate_hz: float, below: float, above: float) -> bool:
    return any(-below <= rate_hz / hz - 1 <= above for hz in _COMMON_RATES_HZ)


def _held_at_one_rate(intervals: Times, gpu_load: float) -> Lock | None:
    means = {window: _means(intervals, window) for window in _TOLERANCES}
    spreads = {window: _spread(each) for window, each in means.items() if len(each) >= _FEWEST_FRAMES}
    # The means of a load drift as the scene changes. Those of a limiter do not.
    window = min(spreads, key=lambda each: spreads[each] / _TOLERANCES[each])
    drift = spreads[window] / _TOLERANCES[window]
    if drift > 2:
        return None
    rate_hz = 1000 / typical(means[min(spreads, key=spreads.__getitem__)])
    common = _near_common_rate(rate_hz, _DISPLAY_TOLERANCE, _DISPLAY_TOLERANCE)
    flat, tight = spreads[1] <= _FLAT, spreads[1] <= _TIGHT
    # A limiter follows a late frame with an early one, so its errors cancel faster than chance has them do.
    catches_up = spreads[window] < 0.5 * spreads[1] / np.sqrt(window)

    if gpu_load >= _SATURATED:
        # A full GPU explains a steady pace, unless that is a cap to the digit (60 or 59.94) and kept as one.
        exact = _near_common_rate(rate_hz, 0.001 + _LIMITER_TOLERANCE, _LIMITER_TOLERANCE)
        locked = exact and (flat or catches_up)
    elif common:
        locked = True
    else:
        whole = min(abs(round(each) / each - 1) for each in (rate_hz, 1000 / rate_hz)) <= _LIMITER_TOLERANCE
        plausible = gpu_load < _IDLING or _near_common_rate(rate_hz, _OVERSLEEP, 0)
        locked = drift <= 1 and (
            flat or (catches_up and (whole or drift <= 0.5)) or (tight and (whole or plausible))
        )
    return Lock(rate_hz, common) if locked else None


def _grid_errors(intervals: Times, hz: float) -> tuple[Times, Times]:
    """For the intervals that are close to a whole number of refreshes: that number, and the error."""
    refreshes = intervals * hz / 1000
    whole = np.maximum(np.rint(refreshes), 1)
    near = np.abs(refreshes - whole) <= _OFF_GRID
    return whole[near], (refreshes / whole - 1)[near]


def _on_a_refresh_grid(intervals: Times) -> Lock | None:
    """Under vsync a frame that misses takes a whole number of refreshes."""
    for hz in _COMMON_RATES_HZ:
        refreshes, errors = _grid_errors(intervals, hz)
        if len(errors) < _MOST * len(intervals) or typical(refreshes) > 4:
            continue
        drifts = len(errors) >= 320 and _spread(_means(1 + errors, 32)) > 2 * _TOLERANCES[32]
        if abs(typical(errors)) <= _DISPLAY_TOLERANCE and not drifts:
            return Lock(hz, common=True)
    return None


def _displayed_under_vsync(rows: Rows, saturated: bool) -> Lock | None:
    """Presents may be uneven under vsync, but then every frame is shown, and on the refresh grid."""
    if not rows.has(Role.DISPLAY_INTERVAL):
        return None
    displayed = _excerpts(rows[Role.DISPLAY_INTERVAL])
    shown = displayed[displayed > 0]
    if len(shown) < 0.95 * len(displayed):
        return None
    usual_ms = typical(shown)
    if _excerpts(rows[Role.INTERVAL]).mean() < 0.9 * usual_ms:
        return None  # the game outran the display, and the file leaves out the frames that were dropped
    # A display's clock is far steadier than any load, which tearing or variable refresh would show instead.
    if np.quantile(np.abs(shown - usual_ms), 0.4) > max(_DISPLAY_TOLERANCE * usual_ms, 0.04):
        return None
    refreshes_ms = [usual_ms / refreshes for refreshes in (1, 2, 3)]
    grids_ms = [ms for ms in refreshes_ms if np.mean(np.abs(shown / ms - np.rint(shown / ms)) <= 0.1) >= 0.9]
    common = any(_near_common_rate(1000 / ms, _DISPLAY_TOLERANCE, _DISPLAY_TOLERANCE) for ms in grids_ms)
    on_time = np.mean(np.abs(shown / usual_ms - 1) <= 0.1)

    if rows.has(Role.SYNC_INTERVAL) and np.mean(rows[Role.SYNC_INTERVAL] >= 1) > 0.5:
        locked = on_time >= 0.5 and (common or (bool(grids_ms) and not saturated))
    else:
        # The driver may force vsync. The compositor keeps to the grid either way, and only a pace that
        # matches it frame for frame shows that the game was made to wait.
        needed = 0.5 if _owns_display(rows) else 0.98
        locked = common and not saturated and on_time >= needed and len(shown) >= 0.99 * len(displayed)
    return Lock(1000 / usual_ms, common=True) if locked else None


def _owns_display(rows: Rows) -> bool:
    if (modes := rows.labels.get(Label.PRESENT_MODE)) is None:
        return False
    return bool(
        modes.isin([mode for mode in modes.categories if fold(mode).startswith("hardware")]).mean() > 0.5
    )
