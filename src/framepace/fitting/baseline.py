"""What the game does without framepace, and the target and limits that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from framepace.fitting.entries import Score
from framepace.fitting.families import Family, choice_axes
from framepace.fitting.judging import Limits, Reference, targets_of
from framepace.fitting.options import DEFAULT_MAX_PERIOD, DEFAULT_TARGET, Options
from framepace.fitting.ranking import Goal
from framepace.fitting.replays import STRETCHES, WHOLE, Replay
from framepace.fitting.sampling import CHECK_MISSES, check_devices, final_run, fresh_seed
from framepace.fitting.trials import NO_TRIALS, Experiment, Floats, Request, Step, Trials, try_out
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.parameters import SCALER, Parameters
from framepace.sweeps.study.study import Study
from framepace.sweeps.study.tables import Policy

CAPTURES_TO_HOLD_OUT = 4  # with fewer, stretches are held out
_SAME_MISS_RATE = 0.01
_HANDICAP, _HANDICAP_IF_OVERLOADED = 0.01, 0.03
_FPS_KEPT = 0.995  # of the baseline's, where that falls short already
_DRAWN_NOISE = 1.02  # between two runs' latencies
_FEWEST_FRAMES_A_STRETCH = 25


def baseline_period(periods: Sequence[int], miss_rates: Floats) -> int:
    """The shortest of the rising `periods` that misses within a percentage point of the longest.

    `miss_rates` are those of offset 0, by period and capture. Captures share the longest of their own.
    """
    return periods[int(np.argmax(miss_rates <= miss_rates[-1] + _SAME_MISS_RATE, axis=0).max())]


def offset_zero(study: Study, scenario: Parameters, scaled: bool) -> Grid:
    """The study's game with no pacing, at the first of each of its choices but the period."""
    bare = {"policy": {"fixed": Policy(kind="fixed")}, "scaling": study.scaling if scaled else None}
    grid = grids_of(study.model_copy(update=bare))["fixed"]
    grid = grid.with_values(**{key: value for key, value in scenario.items() if key in grid.parameters})
    return grid.with_values(
        **{key: values[0] for key, values in choice_axes(grid).items() if key != "period"}
    )


def held_out_stretches(replays: Sequence[Replay]) -> range:
    fewest_frames = min((each.frames for each in replays), default=0)
    are_held_out = (
        len(replays) < CAPTURES_TO_HOLD_OUT and fewest_frames >= STRETCHES * _FEWEST_FRAMES_A_STRETCH
    )
    return range(STRETCHES if are_held_out else 0)


class Game(NamedTuple):
    """One scenario of a study, as a fit is asked to treat it."""

    study: Study
    scenario: Parameters
    replays: Sequence[Replay]
    options: Options
    is_capture: bool  # the study was made from captures, so its default target is relative


@dataclass(frozen=True, eq=False)
class Baseline:
    """The baseline of one game, and what every setting is held to there."""

    game: Game
    family: Family  # its position 0
    trials: Trials  # as recorded, by capture
    reference: Reference
    limits: Limits
    goal: Goal
    targets: Floats  # by capture, as stated
    held_to: Floats  # in the search, where the baseline falls short of the frame rate
    least_fps: float  # that counts as holding the frame rate
    can_hold: bool  # the frame rate, on every capture

    @property
    def period(self) -> int:
        return self.family.machine.period

    @property
    def score(self) -> Score:
        return self.trials.score(self.family.setting(0), self.trials.frames)


def _rule_periods(game: Game) -> list[int]:
    own = range(1, DEFAULT_MAX_PERIOD + 1) if game.is_capture else values_of(game.study.frame.period)
    return sorted(game.options.period or own)


def _experiments(game: Game) -> list[tuple[Experiment, list[Request]]]:
    """Offset 0 at each period. With scaling, a capture is played with all its pixels and with the fewest."""
    target, current = game.options.miss_rate or DEFAULT_TARGET, game.options.current_period
    periods = sorted(
        {*_rule_periods(game), *values_of(game.study.frame.period), *([current] if current else [])}
    )
    grid = offset_zero(game.study, game.scenario, scaled=not game.replays)
    grids = [grid if game.replays else final_run(grid, target, CHECK_MISSES)]
    if game.replays and game.study.scaling:
        fewest = min(values_of(game.study.scaling.min_pixel_share))
        scaled = offset_zero(game.study, game.scenario, scaled=True)
        grids.append(scaled.with_values(**{SCALER: "fixed"}, pixel_share=fewest, min_pixel_share=fewest))
    run = grids[0].run
    requests = [
        Request(Step.BASELINE, family, [0], check_devices(run, target), fresh_seed(run), stretch)
        for family in range(len(periods))
        for stretch in (WHOLE, *held_out_stretches(game.replays))
    ]
    return [
        (
            Experiment([Family.of(each, {"period": period}) for period in periods], game.replays, NO_TRIALS),
            requests,
        )
        for each in grids
    ]


def _as_recorded(experiment: Experiment, family: int) -> Trials:
    """By capture."""
    trials = experiment.trials.of_setting(family, 0)
    return trials[trials.stretch == WHOLE]


def _by_rule(game: Game, experiment: Experiment) -> int:
    periods, rule = [each.machine.period for each in experiment.families], _rule_periods(game)
    played = [_as_recorded(experiment, periods.index(period)) for period in rule]
    missed = np.array([np.where(each.hang_rate > 0, math.inf, each.miss_rate) for each in played])
    return periods.index(baseline_period(rule, missed))


def _baseline(game: Game, plain: Experiment, fewest_pixels: Experiment) -> Baseline:
    options, tried = game.options, values_of(game.study.frame.period)
    periods = [each.machine.period for each in plain.families]
    own = periods.index(options.current_period) if options.current_period else _by_rule(game, plain)
    today, is_default = _as_recorded(plain, own), game.is_capture and options.miss_rate is None
    asked = Limits.as_asked(
        options, np.full(len(today), 1e6 / plain.families[0].machine.interval_us), is_default
    )

    # Settings are measured from the first of these that holds the frame rate, or else from the last: today's
    # game, its natural period, and its fewest pixels. A target that is given may use any period.
    natural = [(plain, _by_rule(game, plain)), (fewest_pixels, _by_rule(game, fewest_pixels))]
    others = [] if is_default else [(fewest_pixels, periods.index(each)) for each in tried]
    starts = [(plain, own), *natural, *others]
    holds = np.array([_as_recorded(*each).achieved_fps >= asked.fps for each in starts])
    can_hold = bool(holds.all(axis=1).any()) or not game.is_capture  # a study may list other choices that do
    start = starts[int(holds.all(axis=1).argmax())] if can_hold or plain is fewest_pixels else natural[1]
    reference = Reference(start[0].families, start[0].trials, start[1])

    limits = replace(asked, today_us=today.latency_mean_us * _DRAWN_NOISE)
    if (is_default or not can_hold) and periods[own] >= min(tried):
        limits = replace(limits, latency_us=np.fmin(asked.latency_us, today.latency_mean_us))
    if not can_hold:  # then it is enough to be no worse than now
        limits = replace(
            limits,
            is_relative=asked.is_relative | ~holds[0],
            fps=np.minimum(asked.fps, _FPS_KEPT * _as_recorded(*start).achieved_fps),
        )
    whole = reference._replace(trials=reference.trials[reference.trials.stretch == WHOLE])
    held_to = targets_of(whole, limits)[0]
    goal = Goal(float(held_to.max()))
    if game.replays:
        handicap = _HANDICAP if can_hold else _HANDICAP_IF_OVERLOADED
        goal = replace(goal, tied_rate=min(asked.miss_rate[0], DEFAULT_TARGET), handicap=handicap)
    stated = (
        held_to
        if is_default and start[0] is not plain
        else np.where(is_default, today.miss_rate, 0) + asked.miss_rate
    )
    return Baseline(
        game,
        plain.families[own],
        today,
        reference,
        limits,
        goal,
        np.fmin(stated, 1),
        held_to,
        asked.fps[0],
        can_hold,
    )


def baselines_of(games: Sequence[Game], executor: Executor) -> list[Baseline]:
    """Plays offset 0 in each game, all in one batch, and finds its baseline."""
    planned = [_experiments(game) for game in games]
    tables = iter(try_out([each for experiments in planned for each in experiments], executor))
    played = [[replace(each, trials=next(tables)) for each, _ in experiments] for experiments in planned]
    return [_baseline(game, each[0], each[-1]) for game, each in zip(games, played, strict=True)]
