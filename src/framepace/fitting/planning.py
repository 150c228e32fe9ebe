"""Decides which families of settings each policy's search holds."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from framepace.fitting.baseline import Baseline, offset_zero
from framepace.fitting.families import Family, choice_axes, combinations, families_of, parameter_defaults
from framepace.fitting.ranking import PIXEL_TOLERANCE, rank
from framepace.fitting.sampling import check_devices, final_run
from framepace.fitting.search import Search, advanced, with_most_pixels
from framepace.fitting.trials import NO_TRIALS, Request, Step
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid, grids_of
from framepace.sweeps.study.parameters import SCALER, Parameters

_HIGHEST_TARGET = 8  # times the fit's, for a policy that takes one
_SCALER_VALUES = 64
_BUDGETS_IN_INTERVALS = (0.35, 1.4)


def _choices(grid: Grid, baseline: Baseline) -> list[Parameters]:
    """As listed. On a capture, `max_period` takes each period, and for `auto` with each floor."""
    listed = list(combinations(choice_axes(grid)))
    if not baseline.game.is_capture or "max_period" not in parameter_defaults(grid):
        return listed
    periods, has_floor = values_of(grid.parameters["period"]), grid.parameters["kind"] == "auto"
    return [
        {**each, "max_period": longest}
        for each in listed
        for longest in periods
        if longest == each["period"] or (has_floor and longest > each["period"])
    ]


def search_of(
    grid: Grid,
    baseline: Baseline,
    misses: float,
    shortlist: Sequence[Parameters] = (),
    scalers: Search | None = None,
) -> Search:
    """One policy in the baseline's game, before any trial. `scalers` is from `tuned_scalers`."""
    game, goal = baseline.game, scalers.goal if scalers else baseline.goal
    grid = grid.with_values(**game.scenario)
    grid = (
        grid.with_values(capture=game.replays[0].recording)
        if game.replays
        else final_run(grid, goal.target, misses)
    )
    if scalers:
        grid = grid.with_values(**{SCALER: "fixed"})
    # Over long play a policy comes to miss what it is told to, though a short capture may not show that.
    highest_target = goal.target * (1 if game.replays else _HIGHEST_TARGET)
    families = families_of(
        grid, shortlist or _choices(grid, baseline), highest_target, game.options.longest_period
    )
    if scalers:
        tuned = _best_scalers(scalers)
        families = [
            family.with_choices({grid.name_of("scaling", key): value for key, value in scaling.items()})
            for family in families
            for period, scaling in tuned
            if period == family.machine.max_period
        ]
    return Search(families, game.replays, NO_TRIALS, baseline, goal)


def _scaler_families(baseline: Baseline) -> list[Family]:
    game = baseline.game
    grid = offset_zero(game.study, game.scenario, scaled=True).with_values(offset_us=0)
    grid = replace(grid, run=baseline.family.grid.run)
    kinds = [*next(iter(grids_of(game.study).values())).scalers]
    budgets_ms = (
        np.linspace(*_BUDGETS_IN_INTERVALS, _SCALER_VALUES) * baseline.family.machine.interval_us / 1000
    )
    shares = np.linspace(grid.parameters["min_pixel_share"], 1, _SCALER_VALUES)
    shares = np.unique(np.maximum(shares.round(3), shares[0]))
    return [
        Family(grid.with_values(**choices), choices, *searched)
        for choices in combinations({"period": values_of(game.study.frame.period), SCALER: kinds})
        for searched in [
            ("pixel_share", shares) if choices[SCALER] == "fixed" else ("budget_ms", budgets_ms.round(2))
        ]
    ]


def tuned_scalers(baselines: Sequence[Baseline], executor: Executor) -> dict[Baseline, Search]:
    """Scans the budgets that a game leaves open, at offset 0, where there is room for the most pixels."""
    searches = [
        Search(_scaler_families(each), each.game.replays, NO_TRIALS, each, each.goal)
        for each in baselines
        if (scaling := each.game.study.scaling) and scaling.budget_ms is None and scaling.pixel_share is None
    ]

    def scan(search: Search) -> list[Request]:
        devices = 1 if search.replays else check_devices(search.grid.run, search.goal.target)
        return [
            Request(Step.SCAN, index, each.scan_positions(), devices)
            for index, each in enumerate(search.families)
        ]

    return {each.baseline: each for each in with_most_pixels(advanced(searches, scan, executor))}


def _best_scalers(scalers: Search) -> list[tuple[int, Parameters]]:
    """For each period that reaches the pixels wanted: its best scaler, and `auto` with two budgets.

    The lowest budget that is enough leaves misses for a policy to spend. The highest that holds the target
    leaves pixels, which a later start takes from a scaler that watches the clock.
    """
    standings, goal = scalers.standings, scalers.goal
    ranked = standings[rank(standings, goal)]
    enough = ranked.meets(goal) & (ranked.pixel_share >= (1 - PIXEL_TOLERANCE) * goal.most_pixels)
    ranked = ranked[enough] if enough.any() and not math.isnan(goal.most_pixels) else ranked[[0]]
    tuned: list[tuple[int, Parameters]] = []
    for index in dict.fromkeys(ranked.family.tolist()):
        family, own = scalers.families[index], ranked.position[ranked.family == index]
        period, kind = family.machine.period, family.choices[SCALER]
        if kind == "auto" or all(period != other for other, _ in tuned):
            positions = {own.min(), own.max()} if kind == "auto" else {own.min()}
            tuned += [
                (period, {"kind": kind, str(family.key): family.values[each].item()})
                for each in sorted(positions)
            ]
    return tuned
