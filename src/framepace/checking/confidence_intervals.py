"""Confidence intervals of a rate, and of a change, from frames that depend on each other."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from framepace.explaining.causes import episode_starts
from framepace.fitting.trials import Floats

TAIL = 0.025  # on each side of a 95 % interval
_WINDOW_S, _FEWEST_WINDOWS = 10, 8
_LONGEST_LUCK_S = 1
_NEXT_TO_NO_EVENTS = 0.01
_PARTS, _MOST_CORRELATION = 10, 0.6


def _variance_of_total(values: Floats, window: int) -> float:
    """From the totals of all windows, so that a burst counts whole wherever it falls."""
    centred = values - values.mean()
    running = np.cumsum(np.concatenate([[0], centred, centred[: window - 1]]))
    return float(
        np.square(running[window:] - running[:-window]).sum() / window / max(1 - window / len(values), 0.5)
    )


@dataclass(frozen=True)
class Count:
    """Events among some frames, taken as a Poisson number of independent bursts of one size."""

    total: float
    frames: int
    burst: float  # 1 where events are independent
    is_one_stumble: bool  # they all lie in one short episode

    @classmethod
    def of(cls, events: Floats, fps: float, target: float) -> Self:
        """`events` has each frame's, and `target` is the rate that they will be held against."""
        frames, total = len(events), float(events.sum())
        window = max(min(round(_WINDOW_S * fps), frames // _FEWEST_WINDOWS), 1)
        burst = _variance_of_total(events, window) / total if total else 1
        # A long stretch of bad frames is one burst, yet it is too bad to be put down to luck.
        largest = max(_LONGEST_LUCK_S * fps, target * frames)
        hit = np.flatnonzero(events)
        is_one_stumble = len(episode_starts(hit, fps)) == 1 and len(hit) < min(
            _LONGEST_LUCK_S * fps, frames / 2
        )
        return cls(total, frames, min(max(burst, 1), largest), is_one_stumble)

    @property
    def rate(self) -> float:
        return self.total / self.frames

    def _quantile(self, bursts: float, probability: float) -> float:
        return min(float(special.gammaincinv(bursts, probability)) * self.burst / self.frames, 1)

    def low(self, tail: float = TAIL) -> float:
        """The rate's lower confidence limit. Few bursts tell little of their size, hence Student's t."""
        bursts = self.total / self.burst
        if bursts <= 1:
            return 0
        low = self._quantile(bursts, float(special.ndtr(special.stdtrit(bursts, tail))))
        return low if low * self.frames >= _NEXT_TO_NO_EVENTS else 0

    def high(self, tail: float = TAIL) -> float:
        """The upper confidence limit of the rate, which allows for one burst more."""
        return self._quantile(self.total / self.burst + 1, 1 - tail)


def rate_change(old: Count, new: Count) -> tuple[float, float]:
    """The 95 % interval of the rise in a rate, from each rate's own limits (Zou and Donner's method)."""
    rise = new.rate - old.rate
    return (
        rise - math.hypot(new.rate - new.low(), old.high() - old.rate),
        rise + math.hypot(new.high() - new.rate, old.rate - old.low()),
    )


def mean_change(old: Floats, new: Floats, tail: float = TAIL) -> tuple[float, float]:
    """The confidence interval of the rise in a mean.

    Each tenth of one capture is set against the same tenth of the other. Scenes that both passed through
    cancel, and where the routes differ the differences are merely wider.
    """
    if (parts := min(_PARTS, len(old), len(new))) < 3:
        return math.nan, math.nan
    old_means, new_means = (
        np.array([part.mean() for part in np.array_split(each, parts)]) for each in (old, new)
    )
    scatter = new_means - old_means - (new_means - old_means).mean()
    squares = float(scatter @ scatter)
    # Neighbouring parts that are alike count as fewer.
    correlation = (
        min(max(float(scatter[1:] @ scatter[:-1]) / squares, 0), _MOST_CORRELATION) if squares else 0
    )
    variance = squares / (parts - 1) / parts * (1 + correlation) / (1 - correlation)
    rise, half_width = (
        float(new.mean() - old.mean()),
        float(special.stdtrit(parts - 1, 1 - tail)) * math.sqrt(variance),
    )
    return rise - half_width, rise + half_width
