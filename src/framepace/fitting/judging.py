"""Sums up trials as standings: drawn loads by their limits, and captures by what other play will do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from framepace.fitting.families import Family
from framepace.fitting.options import DEFAULT_TARGET, FPS_TOLERANCE, Options
from framepace.fitting.ranking import Standings
from framepace.fitting.trials import Bools, Floats, Ints, Measures, Step, Trials

VRR_SLIP = 0.005  # the share of its frame rate that a game may lose under variable refresh, over the target
_ROUNDING_US = 1e-3


@dataclass(frozen=True, eq=False)
class Limits:
    """What a setting is held to on each capture. Drawn loads have one entry."""

    miss_rate: Floats  # absolute, or over the reference's
    is_relative: Bools
    latency_us: Floats
    fps: Floats
    today_us: float | Floats = math.inf  # a setting that falls short of `fps` may not be slower than this too

    def broken(
        self, latency_us: Floats, fps: Floats, captures: Ints | slice = slice(None)
    ) -> tuple[Bools, Bools]:
        """Whether each figure is too slow, and whether it falls short of the frame rate."""
        falls_short = fps < self.fps[captures]
        today_us = np.broadcast_to(self.today_us, self.fps.shape)[captures]
        limit_us = np.fmin(self.latency_us[captures], np.where(falls_short, today_us, math.inf))
        return latency_us > limit_us + _ROUNDING_US, falls_short

    @classmethod
    def as_asked(cls, options: Options, fps: Floats, is_relative: bool = False) -> Self:
        """Before anything is known of the baseline."""
        rate = options.miss_rate or DEFAULT_TARGET
        return cls(
            np.full(len(fps), rate),
            np.full(len(fps), is_relative),
            np.full(len(fps), 1000 * (options.max_latency_ms or math.inf)),
            fps * (1 - FPS_TOLERANCE - (0 if is_relative else rate)),
        )


class Reference(NamedTuple):
    """Offset 0 at each period, on the same frames as every other trial: the misses that no offset saves."""

    families: Sequence[Family]  # by rising period
    trials: Trials
    own: int  # the family that a relative target starts from


def lag_rate(measures: Measures, period: Ints, variable_refresh: bool | Bools) -> Floats:
    """A game can fall behind with no miss, so a target binds this rate too (docs/model.md)."""
    return np.where(variable_refresh, measures.repeat_rate - VRR_SLIP, measures.late_rate / period)


def _periods(families: Sequence[Family]) -> Ints:
    return np.array([each.machine.max_period for each in families])


def _lag_rate(families: Sequence[Family], trials: Trials) -> Floats:
    return lag_rate(trials, _periods(families)[trials.family], families[0].machine.longest_wait_us > 0)


def _complexity(families: Sequence[Family], family: Ints, position: Ints) -> Ints:
    """Offset 0 is simplest of all: the game has it already."""
    own: Ints = np.array([each.complexity for each in families])[family]
    return own + ((position > 0) | (own > 0))


def drawn_standings(measures: Measures, lag: Floats, limits: Limits, *keys: Ints) -> Standings:
    """A standing for each row. `keys` are the family, position and complexity."""
    family, position, complexity = keys
    lift = np.maximum(lag - measures.miss_rate, 0)  # it has no interval of its own
    rates = (each + lift for each in (measures.miss_rate, measures.miss_rate_low, measures.miss_rate_high))
    rate, low, high, latency_us = np.where(
        measures.hang_rate > 0, math.inf, [*rates, measures.latency_mean_us]
    )
    too_slow, falls_short = limits.broken(latency_us, measures.achieved_fps)
    pixels = measures.pixel_share_mean
    return Standings(family, position, rate, low, high, latency_us, pixels, complexity, too_slow, falls_short)


def current(trials: Trials) -> Trials:
    """One trial of each setting. A confirmation or a larger run outdates all within its span, but a hang."""
    stands = np.ones(len(trials), bool)
    for request in np.unique(trials.request[trials.step > Step.SCAN]):
        rows = np.flatnonzero(trials.request == request)
        first, last = rows[0], rows[-1]
        within = (trials.setting >= trials.setting[first]) & (trials.setting <= trials.setting[last])
        lesser = (trials.devices < trials.devices[first]) | (trials.step[first] == Step.CONFIRM)
        stands &= ~(within & lesser & (trials.request < request))
    hung = trials.hang_rate > 0
    kept = np.flatnonzero(stands | hung)
    kept = kept[np.lexsort((-kept, ~hung[kept]))]
    return trials[kept[np.unique(trials.setting[kept], return_index=True)[1]]]


def judge_draws(families: Sequence[Family], trials: Trials, limits: Limits) -> Standings:
    rows = current(trials)
    complexity = _complexity(families, rows.family, rows.position)
    return drawn_standings(rows, _lag_rate(families, rows), limits, rows.family, rows.position, complexity)


class Pooled(NamedTuple):
    """Figures by setting, capture and shift, each over all the stretches that it was played on."""

    family: Ints
    position: Ints
    captures: Ints
    rates: Floats  # misses, then lag
    latency_us: Floats
    fps: Floats
    pixel_share: Floats


def pooled(families: Sequence[Family], trials: Trials) -> Pooled:
    _, first, setting = np.unique(trials.setting, return_index=True, return_inverse=True)
    captures, capture = np.unique(trials.capture, return_inverse=True)
    shape = len(first), len(captures), trials.shift.max() + 1
    cell = np.ravel_multi_index((setting, capture, trials.shift), shape)
    weight = trials.frames / np.bincount(cell, trials.frames)[cell]
    missed = np.where(trials.hang_rate > 0, math.inf, trials.miss_rate)
    columns = (
        missed,
        _lag_rate(families, trials),
        np.fmax(trials.latency_mean_us, trials.long_play_latency_us),
        trials.achieved_fps,
        trials.pixel_share_mean,
    )
    missed, lag, *others = (np.bincount(cell, weight * each).astype(float).reshape(shape) for each in columns)
    return Pooled(trials.family[first], trials.position[first], captures, np.stack([missed, lag]), *others)


def targets_of(reference: Reference, limits: Limits) -> Floats:
    """The most misses, then the most lag, on each capture that the reference's trials cover."""
    at_zero = pooled(reference.families, reference.trials)
    own = (
        np.nan_to_num(at_zero.rates[:, reference.own, :, 0], posinf=0) * limits.is_relative[at_zero.captures]
    )
    targets: Floats = np.maximum(own, own[0]) + limits.miss_rate[at_zero.captures]
    return targets


@np.errstate(invalid="ignore")  # infinite rates stand for hangs
def excess_rates(families: Sequence[Family], played: Pooled, reference: Reference, limits: Limits) -> Floats:
    """By setting and capture, how far over its target a setting is likely to be on play that it has not seen.

    That is the rate of offset 0, plus what the setting adds to it on average over the shifted loads. It is
    never less than the rate as recorded.
    """
    periods = _periods(reference.families)
    beside = np.searchsorted(periods, _periods(families)[played.family]).clip(reference.own, len(periods) - 1)
    at_zero = pooled(reference.families, reference.trials).rates[:, beside]
    expected = np.fmax(played.rates[..., 0], at_zero[..., 0] + (played.rates - at_zero).mean(axis=-1))
    excess: Floats = np.fmax.reduce(expected - targets_of(reference, limits)[:, None])
    return excess


def _with_time_to_spare(families: Sequence[Family], played: Pooled, rate: Floats, spare_us: float) -> Floats:
    """Judges each offset or margin by the latest start within `spare_us` of it. The safest stands as is."""
    judged = rate.copy()
    for index in np.unique(played.family):
        family, rows = families[index], np.flatnonzero(played.family == index)
        if family.key in ("offset_us", "margin_us"):
            side = -1 if family.key == "offset_us" else 1
            rows = rows[::side]  # by rising lead
            leads_us = side * family.values[played.position[rows]]
            later = rows[np.searchsorted(leads_us, leads_us - spare_us)]
            is_safest = leads_us == (side * family.values).max()
            judged[rows] = np.where(is_safest, rate[rows], np.maximum(rate[rows], rate[later]))
    return judged


def judge_replays(
    families: Sequence[Family],
    trials: Trials,
    reference: Reference,
    limits: Limits,
    target: float,
    spare_us: float,
) -> Standings:
    """A setting stands by its worst capture. The reference's trials must cover the same stretches."""
    played = pooled(families, trials)
    rate = target + excess_rates(families, played, reference, limits).max(axis=1)
    rate = _with_time_to_spare(families, played, rate, spare_us)
    latency_us, fps, pixels = (each[..., 0] for each in (played.latency_us, played.fps, played.pixel_share))
    too_slow, falls_short = limits.broken(latency_us, fps, played.captures)
    return Standings(
        *(played.family, played.position, rate, rate, rate, latency_us.mean(axis=1), pixels.mean(axis=1)),
        complexity=_complexity(families, played.family, played.position),
        too_slow=np.logical_or.reduce(too_slow, axis=1),
        falls_short=np.logical_or.reduce(falls_short, axis=1),
    )
