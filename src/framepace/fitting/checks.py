"""Sets a winner beside offset 0, and beside itself when the model or the game is not as assumed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from framepace.fitting.confirming import fresh_seed
from framepace.fitting.contests import Contest, Point, outcomes_of
from framepace.fitting.effort import check_devices
from framepace.fitting.evidence import lengthened
from framepace.fitting.knobs import FRAME_CHOICES, named
from framepace.fitting.records import Change, Margin, Score, Sensitivity
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import Grid

MORE_LOAD = 1.1
TIMING_ERROR_US = 500
_MOST_TRACED_FRAMES = 20_000
_MOST_FRONTIER_POINTS = 24


def _cell(contest: Contest) -> Grid:
    """The winner, on the draws that confirmed it."""
    cell = contest.winner.cell
    return cell.with_run(seed=fresh_seed(contest), devices=check_devices(cell.run, contest.target))


def _with_timing_error(contest: Contest, cell: Grid) -> tuple[str, Grid]:
    """An error that the policy cannot see, where its parameters can express one."""
    values, branch = cell.parameters, contest.winner.branch
    late = "With the origin 0.5 ms late"
    takes_any_margin = isinstance(values["kind"], str)  # a user's function may not expect a negative one
    if branch.knob.key == "margin_us" and (takes_any_margin or values["margin_us"] >= TIMING_ERROR_US):
        return late, cell.with_values(margin_us=values["margin_us"] - TIMING_ERROR_US)
    if branch.knob.key == "offset_us" and values["offset_us"] + TIMING_ERROR_US < branch.machine.interval_us:
        return late, cell.with_values(offset_us=values["offset_us"] + TIMING_ERROR_US)
    longer, added_us = "With every frame 0.5 ms longer", TIMING_ERROR_US / (values["cpu_scale"] or 1)
    if values["capture"] and values["cpu_update_ms"] is None:
        return longer, cell.with_values(capture=lengthened(values["capture"], 0, added_us))
    return longer, cell.with_values(cpu_update_ms=(values["cpu_update_ms"] or 0) + added_us / 1000)


def _variants(contest: Contest) -> dict[Change, tuple[str, Grid]]:
    cell = _cell(contest)
    values = cell.parameters
    throttle = "in_flight" if values["throttle"] == "deadline" else "deadline"
    heavier = cell.with_values(**{key: values[key] * MORE_LOAD for key in ("cpu_scale", "gpu_scale")})
    return {
        "throttle": (f"Under the other throttle reading, {throttle}", cell.with_values(throttle=throttle)),
        "load": ("With 10 % more load", heavier),
        "timing": _with_timing_error(contest, cell),
    }


def _baseline(contest: Contest) -> Grid:
    """A policy that sets its own period is compared at the one that its latency shows."""
    machine = contest.winner.branch.machine
    period = machine.period
    if machine.max_period > period:
        period = min(max(math.ceil(contest.winner.latency_us / machine.interval_us), 1), machine.max_period)
    return _cell(contest).with_values(kind="fixed", period=period, offset_us=0, offset_fraction=None)


def _baseline_key(contest: Contest, grid: Grid) -> tuple[Any, ...]:
    """Policies in a scenario often have the same baseline."""
    return *contest.scenario.values(), *(grid.parameters[key] for key in FRAME_CHOICES), grid.run


def _margin(contest: Contest) -> Margin | None:
    cell, machine = _cell(contest).with_values(device_spread=0.0), contest.winner.branch.machine
    if cell.parameters["kind"] not in ("fixed", "tracking") or contest.winner.high > contest.target:
        return None
    frames = min(max(cell.run.frames, 1_000), _MOST_TRACED_FRAMES)
    traced = trace_columns(cell.with_run(frames=frames))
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


def _frontier(contest: Contest) -> list[Score]:
    """The points tried that no other beats on both latency and rate. It ends at the first with no miss."""
    kept: list[Point] = []
    least_rate = np.inf
    for point in sorted(contest.points(), key=lambda point: (point.latency_us, point.rate)):
        if point.rate < least_rate and point.high < (kept[-1].high if kept else np.inf):
            kept.append(point)
            least_rate = point.rate
    # Thinned evenly on a plot's log axis, where the search has left a crowd around the target.
    places = -np.log([point.high for point in kept])
    marks = np.linspace(places[0], places[-1], _MOST_FRONTIER_POINTS)
    return [kept[index].score() for index in np.unique(np.abs(places - marks[:, None]).argmin(axis=1))]


def checks_of(contests: Sequence[Contest], executor: Executor) -> dict[Contest, dict[str, Any]]:
    """The fields of each contest's Recommendation that go beyond its winner's own figures."""
    variants = {contest: _variants(contest) for contest in contests}
    own_baselines = {contest: _baseline(contest) for contest in contests}
    grids: dict[Any, Grid] = {_baseline_key(*pair): pair[1] for pair in own_baselines.items()}
    grids |= {
        (contest, change): grid for contest in contests for change, (_, grid) in variants[contest].items()
    }
    outcomes = {
        key: row[0] for key, row in zip(grids, outcomes_of(list(grids.values()), executor), strict=True)
    }
    checks = {}
    for contest, baseline in own_baselines.items():
        at_zero, missed = outcomes[_baseline_key(contest, baseline)], contest.winner.outcome.miss_rate
        chosen = {key: value for key, value in contest.winner.branch.choices.items() if key in FRAME_CHOICES}
        settings = named({**chosen, "period": baseline.parameters["period"], "offset_us": 0})
        checks[contest] = {
            "baseline": Score(settings=settings, **at_zero.figures()),
            "unavoidable_share": min(at_zero.miss_rate / missed, 1)
            if missed and not at_zero.hang_rate
            else None,
            "sensitivity": [
                Sensitivity(
                    change=change,
                    description=description,
                    settings=contest.winner.settings,
                    **outcomes[contest, change].figures(),
                )
                for change, (description, _) in variants[contest].items()
            ],
            "margin": _margin(contest),
            "frontier": _frontier(contest),
        }
    return checks
