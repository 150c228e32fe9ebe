"""Gives each miss a cause, groups misses into episodes, and finds the stage behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from framepace.explaining.playing import Played
from framepace.explaining.results import CAUSES, Cause, Episode, Stage
from framepace.explaining.setting import Setting
from framepace.fitting.trials import Bools, Floats, Ints
from framepace.kernels.limits import COMPUTE, GRAPHICS, KICKOFF, RENDER, STAGE_KEYS, UPDATE
from framepace.sweeps.captures import Capture

EPISODE_GAP_S = 0.25  # a longer run of good frames ends an episode
_NOTABLE_US, _GROWN = 200, 0.04
_IS_WORK = np.arange(len(STAGE_KEYS)) != KICKOFF


def counted(causes: Ints) -> dict[Cause, int]:
    return dict(zip(CAUSES, np.bincount(causes, minlength=len(CAUSES)).tolist(), strict=True))


def episode_starts(frames: Ints, fps: float) -> Ints:
    """The places in a rising list of frames where an episode begins."""
    return np.flatnonzero(np.diff(frames, prepend=-np.inf) > max(EPISODE_GAP_S * fps, 1))


@dataclass(frozen=True, eq=False)
class Misses:
    """The missed frames of one play. Arrays have an entry for each."""

    played: Played
    setting: Setting

    @cached_property
    def frames(self) -> Ints:
        return np.flatnonzero(self.played.missed)

    def _is_on_time_from_zero(self) -> Bools:
        """By frame: whether it is on time when the whole capture is played at offset 0 and its period."""
        played, period = self.played, self.played.period
        on_time = np.zeros(played.frames, bool)
        if not (
            played.column("deadline_us") - played.column("origin_us") < period * played.machine.interval_us
        ).any():
            return on_time
        for each in np.unique(period[self.frames]).tolist():
            unpaced = Played.of(self.setting.at_fixed_offset(each), played.recording)
            # Under variable refresh, a frame that is a little late is not seen to be.
            fails = unpaced.missed if played.is_variable_refresh else unpaced.missed | unpaced.late
            on_time |= (period == each) & ~fails
        # A step to a longer period repeats a picture whatever the offset.
        return on_time & (played.late | (np.diff(period, prepend=period[0]) <= 0))

    @cached_property
    def causes(self) -> Ints:
        """Indices into CAUSES."""
        played, interval_us = self.played, self.played.machine.interval_us
        applies = [
            played.cpu_us > interval_us,
            played.gpu_us > interval_us,
            played.unhindered_us > played.period * interval_us,
            self._is_on_time_from_zero(),
            played.missed,
        ]
        first: Ints = np.array(applies)[:, self.frames].argmax(axis=0)
        return first

    @cached_property
    def culprits(self) -> Ints:
        """The frame whose work is behind each miss: itself, or the longest of those in flight with it."""
        in_flight = np.maximum(self.frames[:, None] - np.arange(self.played.machine.max_period + 1), 0)
        longest = self.frames - self.played.unhindered_us[in_flight].argmax(axis=1)
        return np.where(self.causes < CAUSES.index("late_start"), self.frames, longest)

    def episodes(self, name: str, capture: Capture) -> list[Episode]:
        played, rows = self.played, capture.row_numbers

        def time_s(frame: int) -> float | None:
            return None if capture.times_s is None else float(capture.times_s[frame])

        def episode(frames: Ints, causes: Ints, culprits: Ints) -> Episode:
            first, last, counts = int(frames[0]), int(frames[-1]), counted(causes)
            heaviest = int(culprits[played.unhindered_us[culprits].argmax()])
            commonest = max(CAUSES[:-1], key=counts.__getitem__)
            return Episode(
                capture=name,
                first_row=int(rows[first]),
                last_row=int(rows[last]),
                first_frame=first,
                last_frame=last,
                start_s=time_s(first),
                end_s=time_s(last),
                misses=len(frames),
                cause=commonest if counts[commonest] else "knock_on",
                causes={cause: count for cause, count in counts.items() if count},
                lost_us=int(played.lost_us[frames].sum()),
                heaviest_row=int(rows[heaviest]),
                heaviest_frame=heaviest,
                heaviest_s=time_s(heaviest),
                cpu_us=int(played.cpu_us[heaviest]),
                gpu_us=int(played.gpu_us[heaviest]),
            )

        starts = episode_starts(self.frames, played.fps)
        parts = (np.split(each, starts)[1:] for each in (self.frames, self.causes, self.culprits))
        return list(map(episode, *parts))


def stage_names(means_us: Floats) -> dict[int, str]:
    """By index, each stage with any work. One that holds all of its processor's goes by that name."""
    names = {UPDATE: "CPU update", RENDER: "CPU render", GRAPHICS: "GPU graphics", COMPUTE: "GPU compute"}
    busy = {index: name for index, name in names.items() if means_us[index]}
    processors = [name[:3] for name in busy.values()]
    return {index: name if processors.count(name[:3]) > 1 else name[:3] for index, name in busy.items()}


def stage_key(index: int) -> str:
    return STAGE_KEYS[index].removesuffix("_ms")


class _Work(NamedTuple):
    """Figures by stage, over some plays."""

    mean_us: Floats
    median_us: Floats
    missed_mean_us: Floats  # in the frames behind the misses; the mean where there are none
    blame_rate: Floats  # the share of all frames that missed with this stage furthest over its median
    misses: int

    @classmethod
    def of(cls, misses: Sequence[Misses]) -> Self:
        by_play_us = [each.played.loads_us * _IS_WORK for each in misses]
        behind_us = [loads_us[each.culprits] for loads_us, each in zip(by_play_us, misses, strict=True)]
        over_us = np.concatenate(
            [own - np.median(usual, axis=0) for own, usual in zip(behind_us, by_play_us, strict=True)]
        )
        blamed = over_us[over_us.max(axis=1) > _NOTABLE_US].argmax(axis=1)
        loads_us, culprits_us = np.concatenate(by_play_us), np.concatenate(behind_us)
        return cls(
            loads_us.mean(axis=0),
            np.median(loads_us, axis=0),
            (culprits_us if len(culprits_us) else loads_us).mean(axis=0),
            np.bincount(blamed, minlength=len(STAGE_KEYS)) / len(loads_us),
            len(culprits_us),
        )


def _blamed(now: _Work, then: _Work | None, stages: Sequence[int]) -> list[int]:
    """Each stage that has grown since the fit, most first, and then the one that stands out in the misses."""
    if not now.misses:
        return []
    growth_us = now.median_us - (then or now).median_us
    grown = [each for each in stages if growth_us[each] > max(_GROWN * now.median_us[each], _NOTABLE_US)]
    grown.sort(key=lambda each: -growth_us[each])
    new_blame_rate = now.blame_rate - (then.blame_rate if then else 0)  # old hitches are no news
    standing_out = [each for each in stages if now.blame_rate[each]]
    worst = sorted(standing_out, key=lambda each: -new_blame_rate[each])[:1]
    return list(dict.fromkeys(grown + worst)) or sorted(stages, key=lambda each: -now.mean_us[each])[:1]


def stages_of(misses: Sequence[Misses], as_fitted: Sequence[Played]) -> tuple[list[Stage], list[Stage]]:
    """Each stage with any work, and those to look at, best first.

    `as_fitted` are plays of the captures that the setting was fitted on, if those are at hand.
    """
    now = _Work.of(misses)
    names = stage_names(now.mean_us)
    then = _Work.of([Misses(each, misses[0].setting) for each in as_fitted]) if as_fitted else None
    if then and stage_names(then.mean_us) != names:  # another tool divided the work in another way
        then = None
    stages = {
        index: Stage(
            key=stage_key(index),
            name=name,
            mean_us=now.mean_us[index],
            missed_mean_us=now.missed_mean_us[index] if now.misses else None,
            fitted_mean_us=then.mean_us[index] if then else None,
        )
        for index, name in names.items()
    }
    return list(stages.values()), [stages[each] for each in _blamed(now, then, list(names))]
