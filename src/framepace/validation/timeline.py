"""A frame log on the model's clock: slots, deadlines and flips, with the noise taken out where it can be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framepace.kernels.limits import MAX_INTERVAL_US, MAX_PERIOD, MIN_REFRESH_US
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures.logged import FrameLog
from framepace.validation.scores import Flags, Floats, FrameLabels, Ints
from framepace.validation.vblanks import Beat, find_beat, find_vblanks, off_beat, spread

_FASTEST_REFRESH_US = 3_950  # 250 Hz; on a finer grid, torn flips would pass for vblanks
_USUAL_REFRESH_HZ = (60, 120)
_PAUSE_US = 250_000  # with every frame on screen for this long, the game was suspended or loading
_SLIPS_FOR_VARIABLE_REFRESH = 3
_STAMP_ERROR_US = 1_000


def commonest(values: Ints) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def previous(values: Ints) -> Ints:
    """The value in the row before. The first row keeps its own."""
    return np.concatenate([values[:1], values[:-1]])


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The arrays have an entry for each row of the log.

    On a fixed display, vblanks are the multiples of `refresh_us`, and slots and untorn flips lie on them.
    """

    labels: FrameLabels
    beat: Beat  # of the vblanks, on the log's own clock
    refreshes: int  # in the commonest frame interval
    refreshes_seen: bool  # False where no late flip shows the vblanks inside an interval
    variable_refresh: bool
    noise_us: float
    origin_delay_us: float  # how long after its offset an origin is stamped, taken out of `origin_us`
    follows: Flags  # the row before is the frame before, with no pause or change of interval between
    interval_us: Ints
    period: Ints
    offset_us: Ints
    request_us: Ints
    slot_start_us: Ints
    origin_us: Ints
    start_us: Ints
    present_us: Ints
    done_us: Ints
    flip_us: Ints

    @property
    def refresh_us(self) -> int:
        return round(self.beat.period_us)

    @property
    def tolerance_us(self) -> int:
        return round(Beat(self.beat.period_us, self.noise_us).tolerance_us)

    @property
    def guard_us(self) -> int:
        """A frame that is nearer than this to a rule's threshold could fall on either side."""
        return round(4 * self.noise_us) + 2

    @cached_property
    def deadline_us(self) -> Ints:
        return self.slot_start_us + self.period * self.interval_us

    @cached_property
    def rows_before(self) -> Ints:
        """How many of the frames just before each one are in the log, without a break."""
        rows = np.arange(len(self.follows))
        return rows - np.maximum.accumulate(np.where(self.follows, 0, rows))

    def unflipped(self, rows: Ints, times_us: Ints, flips_us: Ints | None = None) -> tuple[Ints, Flags]:
        """How many frames before each row had not flipped at its time, and whether the log can tell."""
        flips_us = self.flip_us if flips_us is None else flips_us
        count = np.maximum(rows - np.searchsorted(flips_us, times_us, "right"), 0)
        return count, count < self.rows_before[rows]


def _usual_refreshes(interval_us: float) -> int:
    """Refreshes in an interval on the likeliest television."""
    for refresh_hz in _USUAL_REFRESH_HZ:
        refreshes = interval_us * refresh_hz / 1e6
        if refreshes > 0.99 and abs(refreshes / round(refreshes) - 1) < 0.01:
            return round(refreshes)
    return 1


def _refreshes_shown(odd_gaps_us: Floats, frames: Beat) -> int | None:
    """The fewest refreshes in an interval that explain the gaps that are not whole intervals."""
    explained = {
        refreshes: int(Beat(frames.period_us / refreshes, frames.noise_us).fits(odd_gaps_us).sum())
        for refreshes in range(2, int(frames.period_us / _FASTEST_REFRESH_US) + 1)
    }
    most = max(explained.values(), default=0)
    if most <= len(odd_gaps_us) / 2:
        return None
    return min(refreshes for refreshes, count in explained.items() if count >= 0.95 * most)


def _check_rows(log: FrameLog) -> None:
    mend = "Leave out the rows of frames that had no statistics."
    problems = {
        f"interval_us must be from {MIN_REFRESH_US:,} to {MAX_INTERVAL_US:,}. Log it in microseconds.": (
            (log.interval_us < MIN_REFRESH_US) | (log.interval_us > MAX_INTERVAL_US)
        ),
        f"period must be from 1 to {MAX_PERIOD}. Log it in intervals.": log.period > MAX_PERIOD,
        f"flip_us is before start_us. {mend}": log.flip_us < log.start_us - _STAMP_ERROR_US,
        f"done_us is before start_us. {mend}": log.done_us < log.start_us - _STAMP_ERROR_US,
    }
    for problem, wrong in problems.items():
        if wrong.any():
            raise InputError(f"{log.path}, row {log.row_numbers[wrong.argmax()]}: {problem}")
    if (backwards := np.diff(log.flip_us) < -_STAMP_ERROR_US).any():
        first, second = log.row_numbers[backwards.argmax() :][:2]
        raise InputError(f"{log.path}, rows {first} and {second}: the later frame flips first. {mend}")


def timeline_of(log: FrameLog) -> Timeline:
    """Fit the display's grid to a log, and move the log onto it."""
    _check_rows(log)
    zero_us = log.origin_us[0]
    origin, start, present, done, flip = (
        (times_us - zero_us).astype(float)
        for times_us in (log.origin_us, log.start_us, log.present_us, log.done_us, log.flip_us)
    )
    nominal_us = commonest(log.interval_us)
    steady = (np.diff(log.interval_us) == 0) & (origin[1:] - flip[:-1] < _PAUSE_US)
    short = steady & (np.diff(log.frame) <= 4)
    flip_gaps_us, slot_gaps_us = np.diff(flip)[short], np.diff(origin - log.offset_us)[short]
    usual = log.interval_us[1:][short] == nominal_us
    frames = (
        find_beat(flip_gaps_us[usual], nominal_us)
        or find_beat(slot_gaps_us[usual], nominal_us)
        or Beat(nominal_us, 0)
    )

    odd_gaps_us = flip_gaps_us[~frames.fits(flip_gaps_us)]
    shown = _refreshes_shown(odd_gaps_us, frames)
    refreshes = shown or _usual_refreshes(frames.period_us)
    beat = Beat(max(frames.period_us / refreshes, MIN_REFRESH_US), frames.noise_us)
    # Tearing moves flips off the grid and leaves the slots on it. Variable refresh moves both.
    slips = min(np.sum(~beat.fits(slot_gaps_us)), np.sum(~beat.fits(flip_gaps_us)))
    variable_refresh = bool(slips >= max(_SLIPS_FOR_VARIABLE_REFRESH, np.sum(~beat.fits(flip_gaps_us)) / 4))
    vblanks = None if variable_refresh else find_vblanks(flip, beat)

    refresh_us = round(beat.period_us)
    follows = np.insert(steady & (np.diff(log.frame) == 1), 0, False)
    if vblanks:
        follows[1:] &= np.diff(vblanks.stretch) == 0
        origin_us, start_us, present_us, done_us, flip_us = map(
            vblanks.on_model_clock, (origin, start, present, done, flip)
        )
        errors_us = off_beat((origin_us - log.offset_us).astype(float), refresh_us)
        delay_us, noise_us = float(np.median(errors_us)), beat.noise_us
        if spread(errors_us) > refresh_us / 16:  # the offsets are not where the log says: `origin` will tell
            delay_us = 0.0
        else:
            alike = follows[1:] & (np.diff(log.offset_us) == 0)  # rounding to a line is not noise
            noise_us = max(noise_us, spread(np.diff(errors_us)[alike]) / 2**0.5)
        origin_us, start_us = origin_us - round(delay_us), start_us - round(delay_us)
        tolerance_us = round(Beat(beat.period_us, noise_us).tolerance_us)
        flip_us = _snapped(flip_us, refresh_us, tolerance_us)
        slot_start_us = _slot_starts(origin_us, log.offset_us, refresh_us, tolerance_us)
    else:
        origin_us, start_us, present_us, done_us, flip_us = (
            times.astype(np.int64) for times in (origin, start, present, done, flip)
        )
        slot_start_us, delay_us, noise_us = origin_us - log.offset_us, 0.0, beat.noise_us

    return Timeline(
        labels=FrameLabels(log.frame, log.row_numbers),
        beat=beat,
        refreshes=refreshes,
        refreshes_seen=shown is not None
        or (refreshes == 1 and bool(np.any(flip_gaps_us > 1.5 * refresh_us))),
        variable_refresh=variable_refresh,
        noise_us=noise_us,
        origin_delay_us=delay_us,
        follows=follows & (variable_refresh or vblanks is not None),
        interval_us=np.maximum(np.rint(log.interval_us * refreshes / nominal_us), 1).astype(int) * refresh_us,
        period=log.period,
        offset_us=log.offset_us,
        request_us=log.request_us,
        slot_start_us=slot_start_us,
        origin_us=origin_us,
        start_us=start_us,
        present_us=present_us,
        done_us=done_us,
        flip_us=np.maximum.accumulate(flip_us),
    )


def _snapped(times_us: Ints, refresh_us: int, tolerance_us: int) -> Ints:
    """Times within the tolerance of a vblank are moved onto it."""
    nearest_us = (times_us + refresh_us // 2) // refresh_us * refresh_us
    return np.where(np.abs(times_us - nearest_us) <= tolerance_us, nearest_us, times_us)


def _slot_starts(origin_us: Ints, offset_us: Ints, refresh_us: int, tolerance_us: int) -> Ints:
    """The vblank that each origin's offset counts from; failing that, the one whose refresh it is in."""
    by_offset_us = _snapped(origin_us - offset_us, refresh_us, tolerance_us)
    by_origin_us = ((origin_us + tolerance_us) // refresh_us - offset_us // refresh_us) * refresh_us
    return np.where(by_offset_us % refresh_us == 0, by_offset_us, by_origin_us)
