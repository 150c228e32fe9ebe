"""Sets a winner beside its neighbours, and beside itself when the model or the game is not as assumed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from framepace.fitting.entries import Alternative, Change, Margin, Recommendation, Score, Sensitivity
from framepace.fitting.families import spread
from framepace.fitting.judging import excess_rates, pooled
from framepace.fitting.ranking import Goal, Standings, rank
from framepace.fitting.sampling import check_devices, fresh_seed
from framepace.fitting.search import Search, is_whole
from framepace.fitting.trials import Floats, measure
from framepace.kernels.limits import MAX_STAGE_US
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import Grid

_MORE_LOAD, _TIMING_ERROR_US = 1.1, 500
_MOST_TRACED_FRAMES = 20_000
_MOST_FRONTIER_POINTS = 24
_FASTER_ALLOWANCES, _SAFER_ALLOWANCES = 3, -0.75  # added to the target
_NOTABLY_FASTER = 0.97
_OTHER_POLICY_HANDICAP = 1.05  # on latency: another value is a smaller step than another policy


def _excess_around_winner(search: Search) -> Floats:
    """By setting of its family, nearest first, and by capture: how far over the target it is likely to be."""
    (family, position), trials = search.chosen, search.trials
    played = pooled(search.families, trials[is_whole(trials) & (trials.family == family)])
    excess = excess_rates(search.families, played, search.reference(is_whole), search.baseline.limits)
    return excess[np.argsort(np.abs(played.position - position), kind="stable")]


def excess_by_capture(search: Search) -> Floats:
    """How far over each capture's target the winner is likely to be."""
    excess: Floats = _excess_around_winner(search)[0]
    return excess


def deciding_capture(search: Search) -> int:
    """The capture that fails first as the setting moves from the winner's."""
    excess = _excess_around_winner(search)
    return int(excess[(excess.max(axis=1) > 0).argmax()].argmax())


def _played(search: Search, cell: Grid) -> Grid:
    """On the capture that decided the winner, or the draws that confirmed it."""
    if search.replays:
        return search.replays[deciding_capture(search)].played(cell)
    return cell.with_run(seed=fresh_seed(cell.run), devices=check_devices(cell.run, search.goal.target))


def _winning_cell(search: Search) -> Grid:
    family, position = search.chosen
    return _played(search, search.families[family].cells(position))


def _with_timing_error(search: Search, cell: Grid) -> tuple[str, Grid]:
    """An error that the policy cannot see, where its parameters can express one."""
    values, family = cell.parameters, search.families[search.chosen[0]]
    late = "With the origin 0.5 ms late"
    if family.key == "margin_us":
        return late, cell.with_values(margin_us=values["margin_us"] - _TIMING_ERROR_US)
    if family.key == "offset_us" and values["offset_us"] + _TIMING_ERROR_US < family.machine.interval_us:
        return late, cell.with_values(offset_us=values["offset_us"] + _TIMING_ERROR_US)
    longer, added_us = "With every frame 0.5 ms longer", _TIMING_ERROR_US / (values["cpu_scale"] or 1)
    if values["capture"] and values["cpu_update_ms"] is None:
        loads_us = values["capture"].loads_us.copy()
        loads_us[:, 0] = np.minimum(loads_us[:, 0] + added_us, MAX_STAGE_US)
        return longer, cell.with_values(capture=replace(values["capture"], loads_us=loads_us))
    return longer, cell.with_values(cpu_update_ms=(values["cpu_update_ms"] or 0) + added_us / 1000)


def _variants(search: Search) -> dict[Change, tuple[str, Grid]]:
    cell = _winning_cell(search)
    values, variants = cell.parameters, dict[Change, tuple[str, Grid]]()
    if search.families[0].machine.longest_wait_us:
        fixed_display = cell.with_values(**{cell.name_of("display", "vrr_min_hz"): None})
        variants["fixed_display"] = "On a display with fixed refresh", fixed_display
    else:
        throttle = "in_flight" if values["throttle"] == "deadline" else "deadline"
        variants["throttle"] = (
            f"Under the other throttle reading, {throttle}",
            cell.with_values(throttle=throttle),
        )
    heavier = cell.with_values(**{key: values[key] * _MORE_LOAD for key in ("cpu_scale", "gpu_scale")})
    return variants | {"load": ("With 10 % more load", heavier), "timing": _with_timing_error(search, cell)}


class Checks(NamedTuple):
    sensitivity: list[Sensitivity]
    as_listed: Score | None


def checks_of(searches: Sequence[Search], executor: Executor) -> dict[Search, Checks]:
    """The figures of each winner that need trials of their own, all in one batch."""
    variants, listed = {each: _variants(each) for each in searches}, {}
    for search in searches:
        family = search.families[search.chosen[0]]
        if family.key in ("offset_us", "margin_us") and len(family.listed) == 1:
            listed[search] = replace(family, values=np.array(family.listed))
    grids = [grid for each in searches for _, grid in variants[each].values()]
    measured = iter(
        measure([*(_played(each, own.cells(0)) for each, own in listed.items()), *grids], executor)
    )
    as_listed = {search: next(measured).score(family.setting(0)) for search, family in listed.items()}
    checks = {}
    for search in searches:
        setting = search.score(*search.chosen)
        sensitivity = [
            Sensitivity(change=change, description=description, **dict(next(measured).score(setting)))
            for change, (description, _) in variants[search].items()
        ]
        checks[search] = Checks(sensitivity, as_listed.get(search))
    return checks


def margin_of(search: Search) -> Margin | None:
    cell, machine = (
        _winning_cell(search).with_values(device_spread=0.0),
        search.families[search.chosen[0]].machine,
    )
    if cell.parameters["kind"] not in ("fixed", "tracking") or not search.winner.meets(search.goal)[0]:
        return None
    traced = trace_columns(cell.with_run(frames=min(max(cell.run.frames, 1_000), _MOST_TRACED_FRAMES)))
    durations_us = (traced["done_us"] - traced["origin_us"])[cell.run.warmup :]
    if not len(durations_us):
        return None
    mean_us = float(durations_us.mean())
    lead_us = machine.period * machine.interval_us - cell.parameters.get("offset_us", 0)
    return Margin(
        margin_for_variance_us=cell.parameters.get("margin_us", round(lead_us - mean_us)),
        duration_mean_us=mean_us,
        duration_std_us=float(durations_us.std()),
    )


def frontier_of(search: Search) -> list[Score]:
    """The settings tried that no other beats on both latency and misses, at about the winner's pixels."""
    standings = search.standings
    missed = (
        pooled(search.families, search.trials[is_whole(search.trials)]).rates[0, ..., 0].mean(axis=1)
        if search.replays
        else standings.rate
    )
    comparable = np.isfinite(missed) & ~(np.abs(standings.pixel_share / search.winner.pixel_share - 1) > 0.02)
    rows = np.lexsort((missed, standings.latency_us))
    rows = rows[comparable[rows]]
    rows = rows[missed[rows] < np.minimum.accumulate([math.inf, *missed[rows]])[:-1]]
    rows = rows[spread(0, len(rows) - 1, _MOST_FRONTIER_POINTS)] if len(rows) else rows
    return [search.score(standings.family[row], standings.position[row]) for row in rows]


def neighbours_of(
    best: Recommendation, searches: Sequence[Search]
) -> tuple[Alternative | None, Alternative | None]:
    """Among all of a game's policies, the best settings for a looser target and for a tighter one."""
    standings = Standings.joined([each.standings for each in searches])
    owners = np.repeat(np.arange(len(searches)), [len(each.standings) for each in searches])
    handicaps = np.where([each.grid.name == best.policy for each in searches], 1, _OTHER_POLICY_HANDICAP)
    standings = replace(standings, latency_us=standings.latency_us * handicaps[owners])
    goal, allowance = searches[0].goal, searches[0].baseline.limits.miss_rate[0]

    def best_of(judged: Standings, goal: Goal) -> Alternative:
        row = rank(judged, goal)[0]
        search = searches[owners[row]]
        return Alternative(
            policy=search.grid.name, **dict(search.score(judged.family[row], judged.position[row]))
        )

    faster = best_of(standings, replace(goal, target=goal.target + _FASTER_ALLOWANCES * allowance))
    tighter = Goal(
        goal.target + _SAFER_ALLOWANCES * allowance, goal.tied_rate / 4, goal.handicap, goal.most_pixels
    )
    safer = best_of(standings.without_limits(), tighter)
    is_faster = faster.latency_mean_us < _NOTABLY_FASTER * best.latency_mean_us
    return (
        faster if is_faster and faster.miss_rate > best.miss_rate else None,
        safer if safer.miss_rate < best.miss_rate - allowance / 10 else None,
    )
