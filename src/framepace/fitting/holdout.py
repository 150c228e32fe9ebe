"""Chooses again without each part of the play in turn, and reads what that choice did on the part."""

import math
from collections.abc import Callable

import numpy as np

from framepace.fitting.baseline import CAPTURES_TO_HOLD_OUT, held_out_stretches
from framepace.fitting.entries import Holdout
from framepace.fitting.families import spread
from framepace.fitting.judging import targets_of
from framepace.fitting.ranking import rank
from framepace.fitting.replays import STRETCHES
from framepace.fitting.search import Search, is_whole
from framepace.fitting.trials import Bools, Request, Step, Trials

_MOST_SETTINGS = 31  # of a family, besides its winner
_SLOWER_THAN_WINNER = 1.25
_ONE_SIDED_95 = 1.645

Selection = Callable[[Trials], Bools]


def hold_out(search: Search) -> list[Request]:
    """Each stretch, under the settings that a search without it might choose: at this period or a shorter."""
    stretches = held_out_stretches(search.replays)
    if not stretches or search.winner.verdict(0, search.goal) != "met" or not search.baseline.can_hold:
        return []
    standings, (chosen, position) = search.standings, search.chosen
    winner = search.families[chosen]
    plausible = (standings.rate <= search.goal.target + 1 / STRETCHES) & ~(
        standings.meets(search.goal)
        & (standings.latency_us > _SLOWER_THAN_WINNER * search.winner.latency_us[0])
    )
    requests = []
    for index, family in enumerate(search.families):
        is_kin = {**family.choices, "period": 0} == {**winner.choices, "period": 0}
        own = standings.position[plausible & (standings.family == index)]
        if is_kin and family.machine.period <= winner.machine.period and len(own):
            positions = {
                *own[spread(0, len(own) - 1, _MOST_SETTINGS)].tolist(),
                *[position] * (index == chosen),
            }
            requests += [Request(Step.HOLD_OUT, index, sorted(positions), stretch=each) for each in stretches]
    return requests


def _fold(by_capture: bool, part: int) -> tuple[Selection, Selection]:
    """The trials that choose, and those that are held out."""
    if by_capture:
        return (lambda rows: rows.capture != part), (lambda rows: rows.capture == part)
    return (lambda rows: ~is_whole(rows) & (rows.stretch != part)), (lambda rows: rows.stretch == part)


def holdout_of(search: Search) -> Holdout | None:
    by_capture = len(search.replays) >= CAPTURES_TO_HOLD_OUT
    if not (by_capture or (search.trials.step == Step.HOLD_OUT).any()):
        return None
    limits, parts, frames = search.baseline.limits, [], []
    target_misses = allowed_misses = 0.0
    for part in range(len(search.replays) if by_capture else STRETCHES):
        chooses, is_held_out = _fold(by_capture, part)
        standings = search.judge(chooses)
        # The limits are the whole capture's, which a part may break under any setting.
        best = rank(standings if by_capture else standings.without_limits(), search.goal)[0]
        family, position = int(standings.family[best]), int(standings.position[best])
        trials = search.trials[is_held_out(search.trials)].of_setting(family, position)
        parts.append(trials.score(search.families[family].setting(position), trials.frames))
        frames.append(trials.frames.sum())
        target_misses += float(targets_of(search.reference(is_held_out), limits)[0] @ trials.frames)
        allowed_misses += float(limits.miss_rate[trials.capture] @ trials.frames)
    miss_rate = float(np.average([each.miss_rate for each in parts], weights=frames))
    return Holdout(
        miss_rate=miss_rate,
        latency_mean_us=float(np.average([each.latency_mean_us for each in parts], weights=frames)),
        parts=parts,
        frames=int(sum(frames)),
        unit="capture" if by_capture else "stretch",
        target_miss_rate=target_misses / sum(frames),
        clearly_misses=miss_rate * sum(frames) > target_misses + _ONE_SIDED_95 * math.sqrt(allowed_misses),
    )
