"""From finished searches, or a sweep's own cells, to the entries of a fit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from framepace.fitting.checks import (
    Checks,
    deciding_capture,
    excess_by_capture,
    frontier_of,
    margin_of,
    neighbours_of,
)
from framepace.fitting.entries import CaptureScore, Recommendation, Score, Verdict
from framepace.fitting.families import Family, named
from framepace.fitting.holdout import holdout_of
from framepace.fitting.notes import frames_needed, notes_on
from framepace.fitting.ranking import Standings, rank
from framepace.fitting.search import Search
from framepace.fitting.trials import MEASURES, Step, Trials
from framepace.fitting.wording import scaling_keys
from framepace.sweeps.study.parameters import Parameters

# The best of many settings owes some of its few misses to luck. This is about the step from 95 % to 99 %.
_SELECTION_WIDENING = 1.4
_LUCK_HANDICAP = 1.25  # on the latency of a policy whose hold-out clearly misses, when policies are ranked
_WITHOUT_SETTING = {
    "hangs": "No setting ran on every device without hanging the GPU. Mend the GPU program.",
    "unfinished": "The sweep has not reached this scenario.",
}


def entry(family: Family, scenario: Parameters, score: Score, verdict: Verdict) -> Recommendation:
    """With none of the checks."""
    kind, machine = family.grid.parameters["kind"], family.machine
    if not isinstance(kind, str):
        file = Path(kind.__code__.co_filename)
        kind = f"{file.name}:{kind.__name__}" if file.suffix == ".py" else f"{kind.__name__}()"
    note = _WITHOUT_SETTING.get(verdict)
    return Recommendation(
        **dict(Score(settings={}, hang_rate=score.hang_rate) if note else score),
        scenario=named(scenario),
        policy=family.grid.name,
        kind=kind,
        feasible=verdict == "met",
        verdict=verdict,
        interval_us=machine.interval_us,
        buffers=None if note else machine.buffers,
        changes_period=family.changes_period,
        variable_refresh=machine.longest_wait_us > 0,
        notes=[note] if note else [],
    )


def _winning_trials(search: Search) -> Trials:
    """On a capture, the upper limit allows for the luck of the choice and for heavier play."""
    trials = search.trials_of(*search.chosen)
    if not search.replays:
        return trials
    expected = np.maximum(search.baseline.held_to + excess_by_capture(search), trials.miss_rate)
    high = expected + _SELECTION_WIDENING * (trials.miss_rate_high - trials.miss_rate)
    return replace(trials, miss_rate_high=np.minimum(high, 1))


def _by_capture(search: Search, trials: Trials, setting: Score) -> list[CaptureScore]:
    baseline = search.baseline
    holds = (trials.miss_rate <= baseline.targets) & (trials.achieved_fps >= baseline.least_fps)
    return [
        CaptureScore(
            **dict(trials[[index]].score(setting)),
            name=str(replay.recording),
            frames=replay.frames,
            target_miss_rate=baseline.targets[index],
            holds_target=bool(holds[index]),
            baseline=baseline.trials[[index]].score(baseline.family.setting(0)),
        )
        for index, replay in enumerate(search.replays)
    ]


def _recommendation(search: Search, checks: Checks | None) -> Recommendation:
    baseline, trials, family = search.baseline, _winning_trials(search), search.families[search.chosen[0]]
    score = trials.score(family.setting(search.chosen[1]), trials.frames)
    verdict = search.winner.verdict(0, search.goal)
    if checks is None:
        return entry(family, baseline.game.scenario, score, verdict)
    holdout, shortfall = holdout_of(search), baseline.least_fps - trials.achieved_fps
    if (shortfall > 0).any() or not baseline.can_hold:
        verdict = "unreachable"
    elif verdict == "met" and search.replays:
        is_short = trials.frames.min() < frames_needed(baseline.limits.miss_rate[0])
        verdict = "unproven" if is_short or (holdout and holdout.clearly_misses) else "met"
    several = len(search.replays) > 1
    deciding = int(shortfall.argmax()) if shortfall.max() > 0 or not several else deciding_capture(search)
    today = baseline.score
    return entry(family, baseline.game.scenario, score, verdict).model_copy(
        update={
            **checks._asdict(),
            "holds_frame_rate": baseline.can_hold and bool(shortfall.max() <= 0),
            "max_latency_us": 1000 * (baseline.game.options.max_latency_ms or 0) or None,
            "confirmed_frames": int(trials.frames.sum()),
            "baseline": today,
            "captures": _by_capture(search, trials, score) if several else [],
            "decided_by": str(search.replays[deciding].recording) if several else None,
            "unavoidable_share": min(today.miss_rate / score.miss_rate, 1)
            if score.miss_rate and not today.hang_rate
            else None,
            "margin": margin_of(search),
            "holdout": holdout,
            "frontier": frontier_of(search),
            "notes": notes_on(search, verdict == "unreachable", deciding),
        }
    )


def ranked_entries(searches: Sequence[Search], checks: dict[Search, Checks]) -> list[Recommendation]:
    """The entries of one game's policies, best first."""
    entries = [_recommendation(each, checks.get(each)) for each in searches]
    winners = Standings.joined([each.winner for each in searches])
    is_lucky = np.array([bool(each.holdout and each.holdout.clearly_misses) for each in entries])
    winners = replace(winners, latency_us=winners.latency_us * np.where(is_lucky, _LUCK_HANDICAP, 1))
    best, *others = (entries[row] for row in rank(winners, searches[0].goal))
    if best.settings and best.holds_frame_rate:
        faster, safer = neighbours_of(best, searches)
        best = best.model_copy(update={"faster": faster, "safer": safer})
    return [best, *others]


def trials_table(searches: Sequence[Search]) -> pd.DataFrame:
    """Every trial, under the study's own keys."""
    tables = []
    for search in searches:
        trials = search.trials
        _, first, which = np.unique(trials.setting, return_index=True, return_inverse=True)
        settings = [search.families[trials.family[row]].setting(trials.position[row]) for row in first]
        keys = {**named(search.baseline.game.scenario), "policy": search.grid.name}
        table = pd.DataFrame([{**keys, **each.settings, **scaling_keys(each)} for each in settings]).iloc[
            which
        ]
        table = table.assign(step=[Step(each).name.lower() for each in trials.step], frames=trials.frames)
        if search.replays:
            table = table.assign(
                capture=np.array([str(each.recording) for each in search.replays])[trials.capture],
                stretch=np.where(trials.stretch < 0, math.nan, trials.stretch),
                load_scale=[
                    search.replays[capture].load_scales(stretch)[shift]
                    for capture, stretch, shift in zip(
                        trials.capture, trials.stretch, trials.shift, strict=True
                    )
                ],
            )
        tables.append(table.assign(**{name: getattr(trials, name) for name in MEASURES}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
