"""Decides whether a build holds a setting's target."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from framepace.checking.comparing import comparisons, joined
from framepace.checking.confidence_intervals import TAIL, Count, mean_change
from framepace.checking.results import Check, CheckedCapture, Rate, Verdict
from framepace.explaining.analysis import as_fitted
from framepace.explaining.causes import Misses, counted, episode_starts, stages_of
from framepace.explaining.playing import Played, most_behind
from framepace.explaining.reading import GivenCaptures, labelled_captures, notes_on_captures
from framepace.explaining.setting import (
    Request,
    Setting,
    shipped_setting,
    spelled_out_setting,
)
from framepace.fitting import Score
from framepace.fitting.notes import frames_needed
from framepace.fitting.options import DEFAULT_TARGET
from framepace.fitting.trials import Floats
from framepace.fitting.wording import rate_text
from framepace.kernels.limits import FULL_SHARE, KICKOFF
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import CaptureOptions
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.run.progress import progress_bar

_NOTABLY_HEAVIER = 0.02
_MOST_DOUBT = 0.5  # of the target: a short fit must not blunt the gate
_LONG_WORK_FRAMES = 1_000_000


@dataclass(frozen=True)
class Bar:
    """The most that a rate may be, and what is known of it from the play that the setting was fitted on."""

    limit: float
    fitted: float = 0.0
    doubt: float = 0.0  # how far the true rate may have been over `fitted`

    def is_exceeded(self, count: Count, tail: float, is_heavier: bool) -> bool:
        """Whether the rate is over the limit, and has risen since the fit, by more than chance explains.

        Where the whole capture is heavier than it was, bursts are no sign of an unlucky scene.
        """
        if count.is_one_stumble:
            return False
        if is_heavier and replace(count, burst=1).low() > self.limit:
            return True
        low = count.low(tail)
        has_risen = count.rate - self.fitted > math.hypot(count.rate - low, self.doubt)
        return low > self.limit and has_risen


@dataclass(frozen=True)
class Bars:
    """`behind` is for the late rate or, under variable refresh, the repeat rate (docs/model.md)."""

    misses: Bar
    behind: Bar

    @classmethod
    def of(cls, setting: Setting, miss_rate: float | None) -> Self:
        fit, entry, machine = setting.fit, setting.fitted, setting.machine
        target = miss_rate or (fit.target_miss_rate if fit else DEFAULT_TARGET)
        allowed = most_behind(machine, target)
        if miss_rate or not (fit and entry):
            return cls(Bar(target), Bar(allowed))
        scores: Sequence[Score] = entry.captures or [entry]
        fitted = float(np.fmin(max(each.miss_rate for each in scores), target))
        highest = max(each.miss_rate_interval[1] for each in scores)
        doubt = float(np.fmin(highest - fitted, _MOST_DOUBT * target))
        behind = max(
            1 - each.achieved_fps * entry.interval_us / 1e6 if machine.longest_wait_us else each.late_rate
            for each in scores
        )
        if fit.options and fit.options.miss_rate is None and (fit.capture or entry.captures):
            allowed = float(
                np.fmax(allowed, behind + DEFAULT_TARGET)
            )  # that target means "no worse than then"
        behind_bar = Bar(allowed, float(np.fmin(behind, allowed)), doubt * allowed / target)
        return cls(Bar(target, fitted, doubt), behind_bar)


def _log_work(played: Played) -> Floats:
    """In logarithms, so that a few hitches hardly move the mean."""
    work: Floats = np.log1p(np.delete(played.column("loads_us"), KICKOFF, axis=1).sum(axis=1))
    return work


def _is_heavier(plays: Sequence[Played], fitted: Sequence[Played], tail: float) -> bool:
    """Whether an ordinary frame has clearly more work than it had in the fit's own captures."""
    if not fitted:
        return False
    low, high = mean_change(joined(fitted, _log_work), joined(plays, _log_work), tail)
    return low > 0 and (low + high) / 2 >= _NOTABLY_HEAVIER


def _fitted_latency_us(name: str, setting: Setting) -> float | None:
    """What the fit found on that level, or else on its slowest. None once options change the setting."""
    if not setting.fitted or not setting.is_as_fitted:
        return None
    levels = setting.fitted.captures or []
    scores: Sequence[Score] = [each for each in levels if each.name == name] or levels or [setting.fitted]
    latency_us = max(each.latency_mean_us for each in scores)
    return None if math.isnan(latency_us) else latency_us


def _judged(name: str, plays: Sequence[Played], setting: Setting, bars: Bars, tail: float) -> CheckedCapture:
    """The verdict on one capture, or on several together. `tail` is its share of the false alarms."""
    first, missed = plays[0], joined(plays, lambda each: each.missed)
    misses = Count.of(missed, first.fps, bars.misses.limit)
    behind = Count.of(joined(plays, lambda each: each.behind), first.fps, bars.behind.limit)
    tests: dict[Rate, tuple[Count, Bar]] = {"miss_rate": (misses, bars.misses)}
    tests["repeat_rate" if first.is_variable_refresh else "late_rate"] = behind, bars.behind
    over = [rate for rate, (count, bar) in tests.items() if count.rate > bar.limit]
    fitted = as_fitted(setting, plays) if over else []
    is_heavier = _is_heavier(plays, fitted, tail)
    failed = [rate for rate, (count, bar) in tests.items() if bar.is_exceeded(count, tail, is_heavier)]
    explained = [Misses(each, setting) for each in plays if failed]
    needed, deciding = frames_needed(bars.misses.limit), [*failed, *over, *tests][0]
    verdict: Verdict = (
        "failed" if failed else "too_short" if len(missed) < needed else "within_chance" if over else "passed"
    )
    fps = 1e6 / (first.machine.interval_us + joined(plays, lambda each: each.lost_us).mean())
    pixel_share = joined(plays, lambda each: each.column("pixel_share")).mean() / FULL_SHARE
    return CheckedCapture(
        name=name,
        passed=not failed,
        verdict=verdict,
        too_short=verdict == "too_short",
        deciding_rate=deciding,
        limit=tests[deciding][1].limit,
        frames=len(missed),
        frames_needed=needed,
        misses=round(misses.total),
        episodes=sum(len(episode_starts(np.flatnonzero(each.missed), first.fps)) for each in plays),
        miss_rate=misses.rate,
        miss_rate_interval=(misses.low(), misses.high()),
        late_rate=joined(plays, lambda each: each.late).mean(),
        repeat_rate=max(1 - fps / first.fps, 0),
        achieved_fps=fps,
        latency_mean_us=joined(plays, lambda each: each.column("latency_us")).mean(),
        fitted_latency_mean_us=_fitted_latency_us(name, setting) if len(plays) == 1 else None,
        pixel_share_mean=pixel_share if first.grid.scalers else None,
        causes=counted(np.concatenate([each.causes for each in explained])) if failed else None,
        blamed_stages=stages_of(explained, fitted)[1] if failed else None,
    )


def _notes_on_target(setting: Setting, request: Request) -> list[str]:
    if not (setting.fit and setting.fitted) or request.miss_rate:
        return []
    if not setting.fitted.holds_frame_rate:
        return [
            f"The game could not hold {setting.fps:.4g} fps when it was fitted, so a pass does not say "
            "that it does now. To demand that, give --miss-rate 0.1%."
        ]
    if setting.fitted.verdict == "unreachable":
        return [f"The fit itself did not meet this target: it missed {rate_text(setting.fitted.miss_rate)}."]
    return []


def check_request(
    given: GivenCaptures,
    against: GivenCaptures | None,
    request: Request,
    reading: CaptureOptions,
    progress: bool,
) -> Check:
    """`check`, with its options gathered."""
    if request.fit is None and request.policy is None and not request.changes:
        raise InputError(
            "there is no setting to check; give --setting FIT, the folder that `framepace fit -o FIT` "
            "writes, or spell one out, as in --fps 60 --period 2 --set offset_us=4000"
        )
    shipped = shipped_setting(request)
    new = labelled_captures(given, reading, shipped)
    old = labelled_captures(against, reading, shipped) if against else {}
    setting = shipped or spelled_out_setting(request, list(new.values()))
    frames = sum(each.frames for each in (*new.values(), *old.values()))
    plays: list[dict[str, Played]] = [{}, {}]
    with progress_bar(frames, 0, progress and frames >= _LONG_WORK_FRAMES, "Checking") as advance:
        for captures, played in zip((new, old), plays, strict=True):
            for name, capture in captures.items():
                played[name] = Played.of(setting.grid, Recording.of(capture, name))
                advance(capture.frames)
    notes = [*setting.notes, *_notes_on_target(setting, request), *notes_on_captures(new, setting)]
    return _verdict(plays[0], plays[1], setting, Bars.of(setting, request.miss_rate), notes)


def _verdict(
    new: Mapping[str, Played], old: Mapping[str, Played], setting: Setting, bars: Bars, notes: list[str]
) -> Check:
    are_several = len(new) > 1
    tail = TAIL / (len(new) + are_several)
    rows = [_judged(name, [each], setting, bars, tail) for name, each in new.items()]
    together = _judged("All together", list(new.values()), setting, bars, tail) if are_several else None
    compared, unpaired = comparisons(old, new, bars.misses.limit) if old else ([], [])
    return Check(
        passed=all(each.passed for each in (*rows, together) if each),
        target_miss_rate=bars.misses.limit,
        setting=setting.text,
        policy=setting.grid.name,
        settings=setting.keys.settings,
        scaling=setting.keys.scaling,
        interval_us=setting.machine.interval_us,
        captures=rows,
        together=together,
        against=compared,
        notes=[*notes, *unpaired],
    )
