"""Searches a capture again: without each of its parts in turn, and at the best case of bounded stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from framepace.fitting.confirming import decide
from framepace.fitting.contests import Contest, Point, outcomes_of
from framepace.fitting.effort import MOST_FRAMES_IN_ORDER, is_in_order
from framepace.fitting.records import Holdout, Score
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.execution import Executor
from framepace.sweeps.study.grid import Grid

PARTS = 4
_FEWEST_FRAMES_A_PART = 25


def _with_loads(grid: Grid, loads_us: NDArray[np.int32]) -> Grid:
    return grid.with_values(capture=replace(grid.parameters["capture"], loads_us=loads_us))


def _rerun(contest: Contest, loads_us: NDArray[np.int32], misses: float, longest_period: int) -> Contest:
    grid = _with_loads(contest.grid, loads_us)
    grid = grid.with_run(frames=len(loads_us)) if is_in_order(grid) else grid
    choices = [branch.choices for branch in contest.branches if branch.machine.period <= longest_period]
    return Contest.of(grid, {}, contest.target, misses, choices)


def best_cases(
    contests: Sequence[Contest], loads_us: NDArray[np.int32], executor: Executor
) -> dict[Contest, Score]:
    reruns = {
        contest: _rerun(
            contest, loads_us, contest.planned_misses, max(each.machine.period for each in contest.branches)
        )
        for contest in contests
    }
    decide(list(reruns.values()), executor)
    return {contest: rerun.winner.score() for contest, rerun in reruns.items()}


def _parts(recording: Recording) -> Iterator[tuple[range, NDArray[np.int32]]]:
    """The rows of each part, and the loads of all the others."""
    frames = len(recording.loads_us)
    for part in range(PARTS if frames >= PARTS * _FEWEST_FRAMES_A_PART else 0):
        rows = range(part * frames // PARTS, (part + 1) * frames // PARTS)
        yield rows, np.concatenate([recording.loads_us[rows.stop :], recording.loads_us[: rows.start]])


def _scores_on(
    rows: range, recording: Recording, winners: Sequence[Point], executor: Executor
) -> list[Score]:
    """A part is played once, after the frames before it as warm-up. A very long one is sampled."""
    if len(rows) > MOST_FRAMES_IN_ORDER:
        cells = [_with_loads(each.cell, recording.loads_us[rows.start : rows.stop]) for each in winners]
    else:
        warmed = np.arange(rows.start - winners[0].cell.run.warmup, rows.stop)
        loads_us = recording.loads_us.take(warmed, axis=0, mode="wrap")
        cells = [
            _with_loads(each.cell, loads_us)
            .with_values(replay="in_order")
            .with_run(devices=1, frames=len(rows))
            for each in winners
        ]
    return [
        Score(settings=winner.settings, **outcome.figures())
        for winner, [outcome] in zip(winners, outcomes_of(cells, executor), strict=True)
    ]


def holdouts(contests: Sequence[Contest], executor: Executor) -> dict[Contest, Holdout]:
    """Searches again without each part of the capture in turn, and scores that winner on the part."""
    parts: dict[Contest, list[Score]] = {}
    for recording in dict.fromkeys(contest.grid.parameters["capture"] for contest in contests):
        own = [contest for contest in contests if contest.grid.parameters["capture"] == recording]
        for rows, rest_us in _parts(recording):
            reruns = [
                _rerun(each, rest_us, each.planned_misses / PARTS, each.winner.branch.machine.period + 1)
                for each in own
            ]
            decide(reruns, executor)
            scores = _scores_on(rows, recording, [each.winner for each in reruns], executor)
            for contest, score in zip(own, scores, strict=True):
                parts.setdefault(contest, []).append(score)
    return {
        contest: Holdout(
            miss_rate=sum(each.miss_rate for each in scores) / PARTS,
            latency_mean_us=sum(each.latency_mean_us for each in scores) / PARTS,
            parts=scores,
        )
        for contest, scores in parts.items()
    }
