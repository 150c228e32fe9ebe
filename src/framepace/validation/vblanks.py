"""Finds the display's vblanks from noisy flip times."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from framepace.validation.scores import Flags, Floats, Ints

_MIN_TOLERANCE_US = 100
_LONGEST_STEP = 8  # in beats; a longer gap multiplies the error of the first estimate
_SMOOTHED_FLIPS = 64  # on either side
_SHORTEST_STRETCH = 8


def spread(errors: Floats) -> float:
    """A standard deviation that outliers do not move."""
    return 1.4826 * float(np.median(np.abs(errors - np.median(errors)))) if len(errors) else 0.0


def off_beat(times_us: Floats, period_us: float) -> Floats:
    """The signed distance from the nearest multiple of a period."""
    return times_us - np.rint(times_us / period_us) * period_us


class Beat(NamedTuple):
    """A steady period, and the standard deviation of one time stamp about it."""

    period_us: float
    noise_us: float

    @property
    def tolerance_us(self) -> float:
        """How far apart two stamps of one moment can be."""
        return min(max(8 * self.noise_us, _MIN_TOLERANCE_US), self.period_us / 8)

    def fits(self, gaps_us: Floats) -> Flags:
        """Which gaps are a whole number of periods."""
        return np.abs(off_beat(gaps_us, self.period_us)) <= self.tolerance_us


def find_beat(gaps_us: Floats, about_us: float) -> Beat | None:
    """The period, within 5 % of `about_us`, of which the gaps are multiples. None if no gap is near one."""
    steps = np.rint(gaps_us / about_us)
    near = (steps >= 1) & (steps <= _LONGEST_STEP) & (np.abs(gaps_us - steps * about_us) < about_us / 20)
    if not near.any():
        return None
    gaps_us, steps = gaps_us[near], steps[near]
    period_us = float(np.quantile(gaps_us / steps, 0.5, method="lower"))
    rough = Beat(period_us, spread(gaps_us - steps * period_us) / 2**0.5)
    # In a sum of neighbouring gaps the noise of every stamp but two cancels.
    on_beat = rough.fits(gaps_us)
    return Beat(float(gaps_us[on_beat].sum() / steps[on_beat].sum()), rough.noise_us)


@dataclass(frozen=True)
class Vblanks:
    """A vblank near each flip, with the noise averaged out.

    The grid is fitted locally, so it follows a clock that drifts and a display that was restarted.
    """

    beat: Beat
    time_us: Floats
    number: Ints
    stretch: Ints  # goes up where the grid's phase jumps

    @property
    def refresh_us(self) -> int:
        return round(self.beat.period_us)

    def on_model_clock(self, times_us: Floats) -> Ints:
        """One time for each flip's frame, on a clock whose vblanks are the multiples of `refresh_us`."""
        since_us = (times_us - self.time_us) * self.refresh_us / self.beat.period_us
        return self.number * self.refresh_us + np.rint(since_us).astype(np.int64)


def _stretches(flips_us: Floats, beat: Beat) -> Ints:
    return np.concatenate([[0], np.cumsum(~beat.fits(np.diff(flips_us)))])


def find_vblanks(flips_us: Floats, beat: Beat) -> Vblanks | None:
    """The grid that the flips lie on, or None if no two do. Torn flips take it from their neighbours."""
    on_beat = beat.fits(np.diff(flips_us))
    if not on_beat.any():
        return None
    anchors = np.flatnonzero(np.append(on_beat, False) | np.insert(on_beat, 0, False))
    # A few torn flips can be a refresh apart by chance.
    stretch = _stretches(flips_us[anchors], beat)
    sizes = np.bincount(stretch)
    anchors = anchors[sizes[stretch] >= min(_SHORTEST_STRETCH, sizes.max())]

    times_us = flips_us[anchors]
    stretch = _stretches(times_us, beat)
    number = np.concatenate([[0], np.cumsum(np.rint(np.diff(times_us) / beat.period_us))]).astype(np.int64)
    phase_us = times_us - times_us[0] - number * beat.period_us
    place = np.arange(len(anchors))
    first = np.maximum(place - _SMOOTHED_FLIPS, np.searchsorted(stretch, stretch, "left"))
    end = np.minimum(place + _SMOOTHED_FLIPS + 1, np.searchsorted(stretch, stretch, "right"))
    sums_us = np.concatenate([[0], np.cumsum(phase_us)])
    smooth_us = times_us - phase_us + (sums_us[end] - sums_us[first]) / (end - first)

    latest = np.maximum(np.searchsorted(anchors, np.arange(len(flips_us)), "right") - 1, 0)
    return Vblanks(beat, smooth_us[latest], number[latest], stretch[latest])
