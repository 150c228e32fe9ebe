"""From a source to a Fit: decides what to search, runs it, and gathers the answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from framepace.fitting import capture_checks
from framepace.fitting.advice import about_captures, advice, price_of_proof
from framepace.fitting.checks import checks_of
from framepace.fitting.confirming import decide
from framepace.fitting.contests import Branch, Contest, Outcome, Point
from framepace.fitting.effort import planned_misses
from framepace.fitting.formulas import formulas_of
from framepace.fitting.knobs import (
    choice_axes,
    combinations,
    label_of,
    named,
    scenario_axes,
    settings_of,
)
from framepace.fitting.records import Recommendation, Verdict
from framepace.fitting.result import Fit
from framepace.fitting.sources import Given, Source, source_of
from framepace.fitting.swept import best_cells, thinned, unfinished_cells
from framepace.fitting.wording import rate_text
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.run.sweeping import check_policies
from framepace.sweeps.simulate.execution import Executor, run_on_threads
from framepace.sweeps.store.provenance import provenance
from framepace.sweeps.study.axes import parse_rate
from framepace.sweeps.study.grid import Grid

DEFAULT_TARGET, MIN_TARGET = 0.001, 1e-6
MAX_SEARCHES = 300
MAX_RECOMMENDATIONS = 20_000
_MOST_BRANCHES, _SHORTLIST = 1_000, 3
_MOST_HOLDOUTS = 32


def target_of(miss_rate: float | str) -> float:
    try:
        target = float(parse_rate(miss_rate))
    except (ValueError, TypeError):
        raise InputError(f"the miss rate '{miss_rate}' is not a rate; write it as 0.001 or 0.1%") from None
    if not MIN_TARGET <= target < 1:
        raise InputError(
            f"the miss rate must be at least {rate_text(MIN_TARGET)} and under 100 %, not {miss_rate}; "
            "write one frame in a hundred as 0.01 or 1%"
        )
    return target


def _count(axes: Mapping[str, list[Any]]) -> int:
    return math.prod(map(len, axes.values()))


def _contests(source: Source, grids: Sequence[Grid], target: float, executor: Executor) -> list[Contest]:
    """Where a study lists too many choices to scan, its sweep draws up a shortlist."""
    count = _count(scenario_axes(grids[0])) * len(grids)
    contests = []
    for grid in grids:
        scenarios, choices = scenario_axes(grid), choice_axes(grid)
        shortlists: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        if _count(choices) > max(
            _MOST_BRANCHES / _count(scenarios), _SHORTLIST * len(choices.get("period", [1]))
        ):
            for cell, _ in best_cells(grid, source.tree, target, executor, _SHORTLIST):
                chosen = {key: cell[key] for key in choices}
                shortlists.setdefault(tuple(cell[key] for key in scenarios), []).append(chosen)
        contests += [
            Contest.of(
                grid, each, target, planned_misses(target, count), shortlists.get(tuple(each.values()))
            )
            for each in combinations(scenarios)
        ]
    return contests


def _recommendation(
    point: Point, scenario: Mapping[str, Any], target: float, **fields: Any
) -> Recommendation:
    grid, verdict = point.branch.grid, point.verdict(target)
    kind = grid.parameters["kind"]
    if math.isnan(point.outcome.hang_rate):
        verdict = "unfinished"
        fields = {"settings": {}, "notes": ["The sweep has not reached this scenario."]}
    elif verdict == "hangs":
        note = "No setting ran on every device without hanging the GPU. Mend the GPU program."
        fields = {"settings": {}, "hang_rate": point.outcome.hang_rate, "notes": [note]}
    else:
        fields |= point.outcome.figures()
    return Recommendation(
        scenario=named(scenario),
        policy=grid.name,
        kind=kind if isinstance(kind, str) else f"{kind.__name__}()",
        feasible=verdict == "met",
        verdict=verdict,
        interval_us=point.branch.machine.interval_us,
        **fields,
    )


def _read_off(grid: Grid, cell: dict[str, Any], outcome: Outcome, target: float) -> Recommendation:
    scenario = {key: cell[key] for key in scenario_axes(grid)}
    branch = Branch(grid.with_values(**scenario), {key: cell[key] for key in choice_axes(grid)}, target)
    chosen = {key: value for key, value in cell.items() if key not in scenario}
    settings = settings_of(grid.with_values(**cell), branch.machine, chosen)
    return _recommendation(branch.record(0, grid.run.devices, outcome), scenario, target, settings=settings)


def _searched(
    source: Source, grids: Sequence[Grid], target: float, executor: Executor
) -> list[Recommendation]:
    contests = _contests(source, grids, target, executor)
    decide(contests, executor)
    running = [contest for contest in contests if contest.winner.verdict(target) != "hangs"]
    checks = checks_of(running, executor)
    replayed = [each for each in running if each.grid.parameters["capture"] and each.winner.rate <= target]
    replayed.sort(key=lambda contest: contest.winner.latency_us)
    holdouts = capture_checks.holdouts(replayed[:_MOST_HOLDOUTS], executor)
    lightest_us = source.capture.best_case_us if source.capture else None
    best_cases = {} if lightest_us is None else capture_checks.best_cases(running, lightest_us, executor)
    return [
        _recommendation(
            contest.winner,
            contest.scenario,
            target,
            settings=contest.winner.settings,
            confirmed_frames=contest.winner.devices * contest.grid.run.frames,
            holdout=holdouts.get(contest),
            best_case=best_cases.get(contest),
            notes=advice(contest, holdouts.get(contest)),
            **checks.get(contest, {}),
        )
        for contest in contests
    ]


def _ranked(recommendations: Iterable[Recommendation], grid: Grid) -> list[Recommendation]:
    places = {
        key: {label_of(value): place for place, value in enumerate(values)}
        for key, values in scenario_axes(grid).items()
    }

    def rank(each: Recommendation) -> tuple[Any, ...]:
        rate = 0.0
        if each.verdict == "unreachable":
            rate = float(f"{each.targeted_rate:.2g}")
        standing = (rate, each.latency_mean_us) if each.settings else ()
        return (
            *(places[key][each.scenario[key]] for key in places),
            get_args(Verdict).index(each.verdict),
            *standing,
        )

    return sorted(recommendations, key=rank)


def fit_source(source: Source, target: float, max_searches: int, executor: Executor) -> Fit:
    check_policies(source.study)
    whole = list(source.grids().values())
    grids = [thinned(grid, max(MAX_RECOMMENDATIONS // len(whole), 1)) for grid in whole]
    evidence, notes = about_captures(source, target)
    scenarios, all_scenarios = (_count(scenario_axes(each[0])) for each in (grids, whole))
    if scenarios < all_scenarios:
        notes.append(f"{scenarios:,} of the {all_scenarios:,} scenarios were fitted, evenly spaced.")
    if source.tree is not None and (left := sum(unfinished_cells(grid, source.tree) for grid in grids)):
        notes.append(f"{left:,} of the sweep's cells are unfinished, and none of those was used.")
    if scenarios * len(grids) <= max_searches:
        recommendations = _searched(source, grids, target, executor)
    else:
        recommendations = [
            _read_off(grid, cell, outcome, target)
            for grid in grids
            for cell, outcome in best_cells(grid, source.tree, target, executor)
        ]
        notes.append(
            "These are the sweep's own best cells, neither refined nor confirmed on fresh draws. To search "
            f"every scenario, run fit with --max-searches {scenarios * len(grids)}."
        )
    recommendations = _ranked(recommendations, grids[0])
    if evidence:
        notes = [*price_of_proof(recommendations, target), *notes]
    fitted = Fit(
        target_miss_rate=target,
        recommendations=recommendations,
        formulas=formulas_of(recommendations),
        capture=evidence,
        notes=notes,
        provenance=provenance(source.study),
    )
    fitted._study = source.study
    return fitted


def fit(
    source: Given,
    *,
    miss_rate: float | str = DEFAULT_TARGET,
    fps: float | None = None,
    refresh_hz: float | None = None,
    resolution: str | None = None,
    period: int | Sequence[int] | None = None,
    cpu_scale: float | None = None,
    gpu_scale: float | None = None,
    policies: Sequence[str] | None = None,
    max_searches: int = MAX_SEARCHES,
    executor: Executor = run_on_threads,
) -> Fit:
    """Finds, for each scenario and policy, the setting with the least latency that meets `miss_rate`.

    `source` is a study, a result folder or a sweep's tree, fitted with its own policies and periods, or a
    capture, fitted with every one. `fps` to `gpu_scale` replace the study keys of those names, and `policies`
    keeps only the ones named. With more than `max_searches` scenarios times policies, the answers are the
    sweep's own best cells.
    """
    target = target_of(miss_rate)
    changes = {
        "fps": fps,
        "refresh_hz": refresh_hz,
        "resolution": resolution,
        "period": period,
        "cpu_scale": cpu_scale,
        "gpu_scale": gpu_scale,
    }
    names = [policies] if isinstance(policies, str) else list(policies or ())
    return fit_source(source_of(source, target, changes, names), target, max_searches, executor)
