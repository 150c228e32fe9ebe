"""When a requested offset takes effect, and where in its slot the origin then falls."""

from typing import NamedTuple

import numpy as np

from framepace.validation.scores import (
    BUSY_RUN,
    Flags,
    Floats,
    Ints,
    Rule,
    RuleScore,
    Verdict,
    earlier_or_later,
    not_tested,
    score,
)
from framepace.validation.timeline import Timeline, previous
from framepace.validation.vblanks import spread

USUAL_LINES = (750, 1125, 1481, 2250)
_FEWEST_LINES, _MOST_LINES = 400, 4500
_OFFSETS_FOR_LINES = 30
_SLOPE_ERROR = 0.12  # the most at which a sawtooth's height of 1 is safely told from 0

LATCH = Rule(
    "latch",
    "A requested offset is in force once its frame has flipped",
    "the offset never changes",
    BUSY_RUN,
)
LATCH_NOT_EARLY = Rule(
    "latch_not_early",
    "A requested offset is not in force before its frame has flipped",
    "it applies to the very next frame",
    BUSY_RUN,
)
ORIGIN = Rule(
    "origin",
    "The origin falls at the offset in force",
    "it falls at the start of the interval",
    BUSY_RUN,
)
SCANLINE = Rule(
    "scanline",
    "An offset is rounded down to a scanline",
    "it is not rounded",
    BUSY_RUN,
)


def _same_offset(requested_us: Ints, in_force_us: Ints, timeline: Timeline) -> Flags:
    """A console may report the offset in force either as it was asked for or rounded to a line."""
    same: Flags = np.abs(requested_us - in_force_us) <= timeline.refresh_us / _FEWEST_LINES
    return same


def _latched(timeline: Timeline, blurred_flips: Flags) -> tuple[Ints, Flags]:
    """The request of the newest frame that had flipped when each slot began, and whether it is logged."""
    rows = np.arange(len(timeline.follows))
    # A slot of a variable display often begins at a flip, and there both stamps keep their noise.
    tie_us = timeline.tolerance_us if timeline.variable_refresh else 0
    unflipped, known = timeline.unflipped(rows, timeline.slot_start_us + tie_us)
    newest = np.maximum(rows - 1 - unflipped, 0)
    may_be_after = blurred_flips[newest] & (timeline.flip_us[newest] == timeline.slot_start_us)
    return timeline.request_us[newest], known & ~may_be_after


def latch_scores(timeline: Timeline, blurred_flips: Flags) -> list[RuleScore]:
    offset_us, newest_us = timeline.offset_us, previous(timeline.request_us)
    latched_us, known = _latched(timeline, blurred_flips)
    agrees, at_once = (_same_offset(each, offset_us, timeline) for each in (latched_us, newest_us))

    def describe(row: int) -> str:
        return f"had offset {offset_us[row]:,} us, not {latched_us[row]:,}"

    return [
        score(
            LATCH,
            timeline.labels,
            tested=known,
            agrees=agrees,
            guess_agrees=_same_offset(previous(offset_us), offset_us, timeline),
            describe=describe,
        ),
        score(
            LATCH_NOT_EARLY,
            timeline.labels,
            tested=known & ~_same_offset(latched_us, newest_us, timeline),
            agrees=agrees,
            guess_agrees=at_once,
            describe=describe,
        ),
    ]


def origin_score(timeline: Timeline) -> RuleScore:
    measured_us = timeline.origin_us - timeline.slot_start_us
    error_us = measured_us - timeline.offset_us
    return score(
        ORIGIN,
        timeline.labels,
        tested=np.ones(len(error_us), bool) & timeline.follows.any(),
        agrees=np.abs(error_us) <= timeline.tolerance_us,
        guess_agrees=np.abs(measured_us) <= timeline.tolerance_us,
        describe=lambda n: f"had its origin {earlier_or_later(error_us[n])} than its offset",
    )


class _Sawtooth(NamedTuple):
    """Rounding to one number of lines, fitted to the origins. A true one has a height of 1."""

    lines: int
    rounding_us: Floats
    height: float
    height_error: float


def _without_trend(values: Floats, offset_us: Floats) -> Floats:
    """Takes out a constant delay, and the slope that a nominal 60 Hz leaves on a 59.94 Hz clock."""
    centred_us = offset_us - offset_us.mean()
    slope = float(centred_us @ values / (centred_us @ centred_us))
    rest: Floats = values - values.mean() - slope * centred_us
    return rest


def _sawtooth(lines: int, refresh_us: float, offset_us: Floats, error_us: Floats) -> _Sawtooth:
    line_us = refresh_us / lines
    rounding_us = _without_trend(np.floor(offset_us / line_us + 1e-9) * line_us - offset_us, offset_us)
    power = float(rounding_us @ rounding_us)
    if power < 0.1 * len(offset_us) * line_us**2 / 12:  # the offsets all lie alike within their lines
        return _Sawtooth(lines, rounding_us, 0, np.inf)
    height = float(rounding_us @ error_us) / power
    return _Sawtooth(lines, rounding_us, height, float(np.std(error_us - height * rounding_us)) / power**0.5)


def _strongest_lines(refresh_us: int, offset_us: Floats, error_us: Floats) -> int:
    """The number of times in a refresh that the error repeats most strongly."""
    spectrum = np.abs(np.fft.rfft(np.bincount(offset_us.astype(int) % refresh_us, error_us, refresh_us)))
    searched = spectrum[_FEWEST_LINES : _MOST_LINES + 1]
    return _FEWEST_LINES + int(searched.argmax()) if len(searched) else _FEWEST_LINES


def scanline_score(
    timeline: Timeline, blurred_flips: Flags, nominal_refresh_us: float
) -> tuple[RuleScore, int | None]:
    """The score, and the number of lines if rounding shows.

    A line lasts about 15 us, which is often less than the clock's noise. The verdict therefore comes from
    the height of the sawtooth that rounding leaves in the origins of all frames together.
    """
    latched_us, known = _latched(timeline, blurred_flips)
    asked_us = np.where(
        _same_offset(latched_us, timeline.offset_us, timeline), latched_us, timeline.offset_us
    )
    raw_error_us = timeline.origin_us - timeline.slot_start_us - asked_us
    tested = known & (asked_us > 0) & (np.abs(raw_error_us) <= timeline.tolerance_us)
    offset_us = asked_us[tested].astype(float)
    if len(np.unique(offset_us)) < _OFFSETS_FOR_LINES:
        return not_tested(SCANLINE), None
    error_us = _without_trend(raw_error_us[tested].astype(float), offset_us)

    fits = [
        _sawtooth(lines, refresh_us, offset_us, error_us)
        for refresh_us in (timeline.refresh_us, timeline.beat.period_us, round(nominal_refresh_us))
        for lines in (*USUAL_LINES, _strongest_lines(round(refresh_us), offset_us, error_us))
    ]
    found = [fit for fit in fits if fit.height_error < _SLOPE_ERROR and abs(fit.height - 1) < 0.4]
    usual = [fit for fit in fits if fit.lines in USUAL_LINES]
    if not found and any(fit.height_error >= _SLOPE_ERROR for fit in usual):
        return not_tested(SCANLINE), None
    best = min(
        found or usual, key=lambda fit: (np.std(error_us - fit.rounding_us), fit.lines not in USUAL_LINES)
    )

    residual_us, unrounded_us = np.zeros((2, len(tested)))
    residual_us[tested], unrounded_us[tested] = error_us - best.rounding_us, error_us
    limit_us = 5 * min(spread(residual_us[tested]), spread(error_us)) + 1.5
    scored = score(
        SCANLINE,
        timeline.labels,
        tested=tested,
        agrees=np.abs(residual_us) <= limit_us,
        guess_agrees=np.abs(unrounded_us) <= limit_us,
        describe=lambda n: f"had its origin {residual_us[n]:+.0f} us from the start of its line",
        verdict=Verdict.HOLDS if found else Verdict.DISAGREES,
    )
    return scored, best.lines if found else None
