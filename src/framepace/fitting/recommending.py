"""From a source to a Fit: decides what to search, runs it, and gathers the answers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from framepace.fitting.answers import entry, ranked_entries, trials_table
from framepace.fitting.baseline import Baseline, Game, baselines_of
from framepace.fitting.checks import checks_of
from framepace.fitting.entries import Recommendation, Score
from framepace.fitting.families import Family, choice_axes, combinations, count_of, scenario_axes
from framepace.fitting.formulas import formulas_of
from framepace.fitting.holdout import hold_out
from framepace.fitting.notes import about_captures
from framepace.fitting.options import CHANGED_KEYS, DEFAULT_TARGET, Options, target_of
from framepace.fitting.planning import search_of, tuned_scalers
from framepace.fitting.ranking import Goal, Standings, rank
from framepace.fitting.replays import Replay, is_replayed
from framepace.fitting.result import Fit
from framepace.fitting.sampling import planned_misses
from framepace.fitting.search import Search, advanced, decided
from framepace.fitting.sources import Given, Reader, Source, opened, source_of
from framepace.fitting.swept import best_cells, thinned, unfinished_cells
from framepace.fitting.wording import bound_text
from framepace.kernels.policies.policy import PolicyFunction
from framepace.sweeps.captures import read_capture
from framepace.sweeps.run.progress import progress_bar
from framepace.sweeps.run.sweeping import check_policies
from framepace.sweeps.simulate.execution import Executor, OnOutcome, Outcome, run_on_threads
from framepace.sweeps.simulate.planning import Task
from framepace.sweeps.store.provenance import provenance
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.parameters import Parameters

MAX_RECOMMENDATIONS = 20_000
_MOST_FAMILIES, _SHORTLIST = 1_000, 3
_FEWER_PIXELS = (0.6, 0.7, 0.8, 0.9)  # of the most, for the trade of latency against pixels
_PLAYS_A_FAMILY, _RUNS_A_SEARCH, _LONG_DEVICE_FRAMES = 150, 25, 5e8  # roughly, for the progress bar


def _games(source: Source, grid: Grid, options: Options) -> Iterator[Game]:
    axes = {
        key: values
        for key, values in scenario_axes(grid).items()
        if key != "capture" or not source.is_capture
    }
    for scenario in combinations(axes):
        own = grid.with_values(**scenario)
        replays = (
            [Replay.of(each) for each in values_of(own.parameters["capture"])] if is_replayed(own) else []
        )
        yield Game(source.study, scenario, replays, options, source.is_capture)


def _shortlists(
    source: Source, grid: Grid, options: Options, executor: Executor
) -> dict[str, list[Parameters]]:
    """Where a study lists too many choices to scan, its sweep picks a few for each scenario."""
    scenarios, choices = scenario_axes(grid), choice_axes(grid)
    shortlists: dict[str, list[Parameters]] = {}
    most = max(_MOST_FAMILIES / count_of(scenarios), _SHORTLIST * len(choices.get("period", [1])))
    if count_of(choices) > most and not source.is_capture:
        for cell, *_ in best_cells(grid, source.cells_of(grid.name), options, executor, _SHORTLIST):
            scenario = repr([cell[key] for key in scenarios])
            shortlists.setdefault(scenario, []).append({key: cell[key] for key in choices})
    return shortlists


@contextmanager
def _with_progress(searches: Sequence[Search], executor: Executor, shown: bool) -> Iterator[Executor]:
    expected = sum(
        _PLAYS_A_FAMILY * len(each.families) * sum(replay.frames for replay in each.replays)
        or _RUNS_A_SEARCH * each.grid.run.devices * each.grid.run.frames
        for each in searches
    )
    done = 0

    def counting(tasks: Iterable[Task], on_outcome: OnOutcome) -> None:
        def count(task: Task, outcome: Outcome) -> None:
            nonlocal done
            on_outcome(task, outcome)
            share = min(task.device_frames, (expected - done) // 50)  # so that it never claims to be finished
            done += share
            advance(share)

        executor(tasks, count)

    with progress_bar(expected, 0, shown and expected > _LONG_DEVICE_FRAMES, "Fitting") as advance:
        yield counting
        advance(expected - done)


def _like(search: Search, grid: Grid, baseline: Baseline, scalers: Search | None) -> Search:
    """A search in another game, among the settings that differ from the winner in period and margin alone."""
    chosen = search.families[search.chosen[0]].choices
    own = {
        key: chosen[key] for key in choice_axes(grid) if grid.key(key).table != "scaling" and key != "period"
    }
    return search_of(
        grid.with_values(**own), baseline, planned_misses(baseline.goal.target, 100), scalers=scalers
    )


def _best_cases(source: Source, searches: Sequence[Search], executor: Executor) -> dict[str, Score]:
    """By policy, where a capture only bounds a stage: the answer for the lightest loads that fit it."""
    if all(each.best_case_us is None for each in source.captures):
        return {}
    game, grids = searches[0].baseline.game, source.grids()
    replays = [
        replay
        if each.best_case_us is None
        else Replay.of(replace(replay.recording, loads_us=each.best_case_us))
        for replay, each in zip(game.replays, source.captures, strict=True)
    ]
    [baseline] = baselines_of([game._replace(replays=replays)], executor)
    scalers = tuned_scalers([baseline], executor).get(baseline)
    again = [_like(each, grids[each.grid.name], baseline, scalers) for each in searches]
    return {each.grid.name: each.score(*each.chosen) for each in decided(again, executor)}


def _pixel_frontier(search: Search, grid: Grid, scalers: Search, executor: Executor) -> list[Score]:
    """The winning policy's least latency on target, as it gives up pixels."""
    goals = [replace(search.goal, most_pixels=share * search.goal.most_pixels) for share in _FEWER_PIXELS]
    again = decided(
        [_like(search, grid, search.baseline, replace(scalers, goal=each)) for each in goals], executor
    )
    scores = [each.score(*each.chosen) for each in (search, *again) if each.winner.meets(each.goal)[0]]
    scores.sort(key=lambda each: each.pixel_share_mean)
    latencies_us = [each.latency_mean_us for each in scores]
    return [
        each
        for at, each in enumerate(scores)
        if latencies_us[at] < min(latencies_us[at + 1 :], default=math.inf)
    ]


def _searched(
    source: Source, grids: Sequence[Grid], games: Sequence[Game], executor: Executor, progress: bool
) -> tuple[list[Recommendation], list[Search]]:
    baselines = baselines_of(games, executor)
    scalers = tuned_scalers(baselines, executor)
    shortlists = {grid.name: _shortlists(source, grid, games[0].options, executor) for grid in grids}
    searches = [
        search_of(
            grid,
            baseline,
            planned_misses(baseline.goal.target, len(games) * len(grids)),
            shortlists[grid.name].get(repr(list(baseline.game.scenario.values())), ()),
            scalers.get(baseline),
        )
        for baseline in baselines
        for grid in grids
    ]
    entries = []
    with _with_progress(searches, executor, progress) as counting:
        searches = advanced(decided(searches, counting), hold_out, counting)
        checks = checks_of([each for each in searches if math.isfinite(each.winner.rate[0])], counting)
        best_cases = _best_cases(source, searches, counting)
        for baseline in baselines:
            own = {each.grid.name: each for each in searches if each.baseline is baseline}
            ranked = ranked_entries(list(own.values()), checks)
            if baseline in scalers and len(games) == 1 and ranked[0].verdict in ("met", "unproven"):
                name = ranked[0].policy
                traded = _pixel_frontier(own[name], source.grids()[name], scalers[baseline], counting)
                ranked[0] = ranked[0].model_copy(update={"pixel_frontier": traded})
            entries += [each.model_copy(update={"best_case": best_cases.get(each.policy)}) for each in ranked]
    return entries, searches


def _read_off(
    source: Source, grids: Sequence[Grid], options: Options, executor: Executor
) -> list[Recommendation]:
    """The sweep's own best cells, by scenario and then merit."""
    goal, entries, standings, places = Goal(options.miss_rate or DEFAULT_TARGET), [], [], []
    for grid in grids:
        scenarios = scenario_axes(grid)
        numbers = {repr(each): number for number, each in enumerate(combinations(scenarios))}
        for cell, measured, standing in best_cells(grid, source.cells_of(grid.name), options, executor):
            scenario = {key: cell[key] for key in scenarios}
            choices = {key: value for key, value in cell.items() if key not in scenario}
            family = Family(grid.with_values(**cell), choices, None, np.zeros(1))
            entries.append(
                entry(family, scenario, measured.score(family.setting(0)), standing.verdict(0, goal))
            )
            standings.append(standing)
            places.append(numbers[repr(scenario)])
    return [
        entries[row]
        for row in sorted(rank(Standings.joined(standings), goal, np.array(places)), key=places.__getitem__)
    ]


def fit_source(
    source: Source, options: Options, executor: Executor = run_on_threads, progress: bool = False
) -> Fit:
    """`fit`, for a source that is ready."""
    check_policies(source.study)
    whole, rate = list(source.grids().values()), options.miss_rate or DEFAULT_TARGET
    grids = [thinned(grid, max(MAX_RECOMMENDATIONS // len(whole), 1)) for grid in whole]
    capture, notes = about_captures(source, rate)
    scenarios, all_scenarios = (count_of(scenario_axes(each[0])) for each in (grids, whole))
    if scenarios < all_scenarios:
        notes.append(f"{scenarios:,} of the {all_scenarios:,} scenarios were fitted, evenly spaced.")
    if left := sum(
        unfinished_cells(each, tree) for each in grids if (tree := source.cells_of(each.name)) is not None
    ):
        notes.append(f"{left:,} of the sweep's cells are unfinished, and none of those was used.")
    notes += [
        f"Since this was saved, {each}. These figures are of today's."
        for each in source.changed_rules.values()
    ]
    searches: list[Search] = []
    if source.is_capture or scenarios * len(grids) <= options.max_searches:
        entries, searches = _searched(
            source, grids, list(_games(source, grids[0], options)), executor, progress
        )
    else:
        entries = _read_off(source, grids, options, executor)
        notes.append(
            "These are the sweep's own best cells, neither refined nor confirmed on fresh draws. To search "
            f"every scenario, run fit with --max-searches {scenarios * len(grids)}."
        )
    recipe = next((each.missing_measurement for each in source.captures if each.missing_measurement), None)
    fitted = Fit(
        target_miss_rate=max((each.baseline.targets.max() for each in searches), default=rate),
        recommendations=entries,
        formulas=formulas_of(entries),
        capture=capture,
        notes=[*filter(None, [bound_text(entries[0], recipe)]), *notes],
        options=options,
        provenance=provenance(source.study),
    )
    fitted._study, fitted._trials = source.study, partial(trials_table, searches)
    return fitted


def prepared(
    given: Given,
    arguments: Parameters,
    policies: Sequence[str | PolicyFunction],
    read: Reader = read_capture,
) -> tuple[Source, Options]:
    """Checks the options among `arguments`, then reads the source. An earlier fit lends its own options."""
    asked, changes = ({key: arguments[key] for key in keys} for keys in (Options.model_fields, CHANGED_KEYS))
    rate, periods = asked["miss_rate"], asked["period"]
    asked["miss_rate"] = None if rate is None else target_of(rate)
    asked["period"] = None if periods is None else sorted(set(np.ravel(periods).tolist()))
    options = Options().changed(**asked)
    if isinstance(given := opened(given), Fit):
        options = (given.options or Options(miss_rate=given.target_miss_rate)).changed(**asked)
    return source_of(given, options, changes, policies, read), options


def fit(
    source: Given,
    *,
    miss_rate: float | str | None = None,
    fps: float | None = None,
    refresh_hz: float | None = None,
    resolution: str | None = None,
    vrr_min_hz: float | None = None,
    flip_lead_us: int | None = None,
    min_pixel_share: float | None = None,
    period: int | Sequence[int] | None = None,
    current_period: int | None = None,
    max_period: int | None = None,
    max_latency_ms: float | None = None,
    cpu_scale: float | None = None,
    gpu_scale: float | None = None,
    policies: Sequence[str | PolicyFunction] | str | None = None,
    max_searches: int | None = None,
    executor: Executor = run_on_threads,
    progress: bool = False,
) -> Fit:
    """Finds, for each scenario and policy, the setting with the least latency that holds a miss-rate target.

    Parameters
    ----------
    source
        A capture, or a list, folder or pattern of captures that are to share one setting. Or a study, a
        result folder or a sweep's tree, fitted with its own policies and periods. Or a `Fit`, to make again.
    miss_rate
        The target, as 0.001 or "0.1%". By default the baseline's plus 0.1 points, or 0.1 % for a study.
    fps, refresh_hz, resolution, vrr_min_hz, flip_lead_us, cpu_scale, gpu_scale
        Replace the study keys of those names.
    min_pixel_share
        Turns dynamic resolution on, down to this share of the pixels.
    period, max_period
        The periods to try, or the longest. On a capture that is 3 by default.
    current_period
        The baseline's period. By default, the shortest that misses about as few frames as period 3.
    max_latency_ms
        No setting with a higher mean latency meets the target.
    policies
        Fit only these. On a capture, "file.py:name" or a function adds your own.
    max_searches
        With more scenarios times policies (300), the answers are the sweep's own best cells.
    executor, progress
        What runs the simulations, and whether long work shows a bar on stderr.

    Returns
    -------
    Fit
    """
    names = [policies] if isinstance(policies, str) else list(policies or ())
    return fit_source(*prepared(source, locals(), names), executor, progress)
