"""Races the policies: from each scenario's baseline, through the searches, to checked entries."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from framepace.fitting.answers import ranked_entries
from framepace.fitting.baseline import Baseline, Game, baselines_of
from framepace.fitting.checks import checks_of
from framepace.fitting.entries import Recommendation, Score
from framepace.fitting.families import choice_axes, combinations, count_of, scenario_axes
from framepace.fitting.holdout import hold_out
from framepace.fitting.options import Options
from framepace.fitting.planning import search_of, tuned_scalers
from framepace.fitting.replays import Replay, is_replayed
from framepace.fitting.sampling import planned_misses
from framepace.fitting.search import Search, advanced, decided
from framepace.fitting.sources import Source
from framepace.fitting.swept import best_cells
from framepace.sweeps.run.progress import progress_bar
from framepace.sweeps.simulate.execution import Executor, OnTaskResult, TaskResult
from framepace.sweeps.simulate.planning import Task
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.grid import Grid
from framepace.sweeps.study.parameters import Parameters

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

    def counting(tasks: Iterable[Task], on_result: OnTaskResult) -> None:
        def count(task: Task, result: TaskResult) -> None:
            nonlocal done
            on_result(task, result)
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
    lightest = [each.best_case_us if each.bound_is_safe else None for each in source.captures]
    if all(each is None for each in lightest):
        return {}
    game, grids = searches[0].baseline.game, source.grids()
    replays = [
        replay if loads_us is None else Replay.of(replace(replay.recording, loads_us=loads_us))
        for replay, loads_us in zip(game.replays, lightest, strict=True)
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


def raced(
    source: Source, grids: Sequence[Grid], options: Options, executor: Executor, progress: bool
) -> tuple[list[Recommendation], list[Search]]:
    """Searches each policy in each scenario. The entries come by scenario and then merit."""
    games = list(_games(source, grids[0], options))
    baselines = baselines_of(games, executor)
    scalers = tuned_scalers(baselines, executor)
    shortlists = {grid.name: _shortlists(source, grid, options, executor) for grid in grids}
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
