"""Searches a capture again: without each of its parts in turn, and at the best case of bounded stages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from framepace.sweeps.execution import Executor
from framepace.sweeps.fitting.confirming import decide
from framepace.sweeps.fitting.contests import Contest, outcomes_of
from framepace.sweeps.fitting.effort import is_in_order
from framepace.sweeps.fitting.records import Holdout, Score
from framepace.sweeps.grid import Grid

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


def holdouts(contests: Sequence[Contest], executor: Executor) -> dict[Contest, Holdout]:
    """Searches again without each part of the capture in turn, and scores that winner on the part."""
    folds: list[tuple[Contest, Contest, range]] = []
    for contest in contests:
        loads_us = contest.grid.parameters["capture"].loads_us
        if len(loads_us) >= PARTS * _FEWEST_FRAMES_A_PART:
            for part in range(PARTS):
                rows = range(part * len(loads_us) // PARTS, (part + 1) * len(loads_us) // PARTS)
                rest_us = np.roll(loads_us, -rows.stop, axis=0)[: -len(rows)]
                longest_period = contest.winner.branch.machine.period + 1
                folds.append(
                    (contest, _rerun(contest, rest_us, contest.planned_misses / PARTS, longest_period), rows)
                )
    decide([fold for _, fold, _ in folds], executor)

    def on_part(contest: Contest, fold: Contest, rows: range) -> Grid:
        """The frames before the part warm the policy up."""
        warmed = np.arange(rows.start - fold.grid.run.warmup, rows.stop)
        loads_us = contest.grid.parameters["capture"].loads_us.take(warmed, axis=0, mode="wrap")
        cell = _with_loads(fold.winner.cell, loads_us).with_values(replay="in_order")
        return cell.with_run(devices=1, frames=len(rows))

    parts: dict[Contest, list[Score]] = {}
    for (contest, fold, _), [outcome] in zip(
        folds, outcomes_of([on_part(*each) for each in folds], executor), strict=True
    ):
        parts.setdefault(contest, []).append(Score(settings=fold.winner.settings, **outcome.figures()))
    return {
        contest: Holdout(
            miss_rate=sum(each.miss_rate for each in scores) / PARTS,
            latency_mean_us=sum(each.latency_mean_us for each in scores) / PARTS,
            parts=scores,
        )
        for contest, scores in parts.items()
    }
