"""What a setting has to achieve, and the one order of merit among settings."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from framepace.fitting.entries import Verdict
from framepace.fitting.trials import Bools, Columns, Floats, Ints

PIXEL_TOLERANCE = 0.02
_TIED_RATES = 1.02


@dataclass(frozen=True)
class Goal:
    target: float  # as an absolute rate; over several captures, the loosest
    tied_rate: float = 0.0  # where the target is out of reach, so many misses are not worth more latency
    handicap: float = 0.0  # the share of latency that each piece of complexity has to save
    most_pixels: float = math.nan  # that any policy holds the target with, once that is known


@dataclass(frozen=True, eq=False)
class Standings(Columns):
    """Each setting's trials, summed up for ranking."""

    family: Ints
    position: Ints
    rate: Floats  # what the target is set on. Infinite if the GPU hung, and NaN if never measured
    low: Floats  # the limits of that rate
    high: Floats
    latency_us: Floats
    pixel_share: Floats
    complexity: Ints
    too_slow: Bools  # its latency is over a limit
    falls_short: Bools  # of the frame rate

    @property
    def is_allowed(self) -> Bools:
        return ~(self.too_slow | self.falls_short)

    def without_limits(self) -> Self:
        return replace(self, too_slow=np.zeros(len(self), bool), falls_short=np.zeros(len(self), bool))

    def meets(self, goal: Goal) -> Bools:
        return self.is_allowed & (self.high <= goal.target)

    def verdict(self, row: int, goal: Goal) -> Verdict:
        if not math.isfinite(rate := self.rate[row]):
            return "hangs" if rate > 0 else "unfinished"
        if rate > goal.target or not self.is_allowed[row]:
            return "unreachable"
        return "met" if self.high[row] <= goal.target else "unproven"


def _least(values: Floats | Ints, groups: Ints) -> Floats:
    """For each row, the least value in its group."""
    least = np.full(groups.max(initial=0) + 1, math.inf)
    np.fmin.at(least, groups, values)
    return least[groups]


def rank(standings: Standings, goal: Goal, groups: Ints | None = None) -> Ints:
    """The rows from best to worst. Each of the numbered `groups` is judged by what is possible within it.

    The best setting keeps the hard limits and meets the target, or else comes as near to it as any. Among
    those it has about the most pixels, and then the least latency, unless a simpler one is about as good.
    """
    rate, groups = standings.rate, np.zeros(len(standings), np.int64) if groups is None else groups
    fault = np.select(
        [np.isnan(rate), np.isinf(rate)], [5, 4], 2 * standings.too_slow + standings.falls_short
    )
    nearest = _least(np.where(fault == _least(fault, groups), rate, math.inf), groups)
    # Where proof is lacking, a rate far under the target is not worth more latency.
    enough = np.maximum(np.maximum(nearest * _TIED_RATES, nearest + goal.tied_rate), goal.target / 2)
    is_proven = standings.high <= goal.target
    is_far = ~is_proven & (rate > enough)
    tier = 8 * fault + 4 * (rate > goal.target) + 2 * is_far + ~is_proven
    pixels = np.nan_to_num(standings.pixel_share, nan=1)
    own_most = -_least(np.where(tier == _least(tier, groups), -pixels, 0), groups)
    most_pixels = own_most if math.isnan(goal.most_pixels) else goal.most_pixels
    pixels_short = np.maximum((1 - PIXEL_TOLERANCE) * most_pixels - pixels, 0)
    cost_us = standings.latency_us * (1 + goal.handicap * standings.complexity)
    return np.lexsort(
        (-pixels, rate, standings.complexity, cost_us, pixels_short, np.where(is_far, rate, 0), tier)
    )
