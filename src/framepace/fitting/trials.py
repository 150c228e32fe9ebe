"""The table of trials. A row is one setting, played once on some frames, and what was measured."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from framepace.fitting.entries import Score
from framepace.fitting.families import Family
from framepace.fitting.replays import WHOLE, Replay
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.simulate.execution import Executor, evaluate, run_on_threads
from framepace.sweeps.study.grid import Grid

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
_POSITIONS = 2**24  # more than any family has
_TOLERATED_DRIFT = 1.02  # of latency, from one play of a capture to long play


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays of one length, selected and joined together."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Ints | Bools | list[int]) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        empty = [np.zeros(0, np.int64)]
        return cls(
            **{f.name: np.concatenate([vars(each)[f.name] for each in tables] or empty) for f in fields(cls)}
        )


@dataclass(frozen=True, eq=False)
class Measures(Columns):
    """The sweep variables that a fit uses, for some cells."""

    miss_rate: Floats
    miss_rate_low: Floats
    miss_rate_high: Floats
    late_rate: Floats
    repeat_rate: Floats
    hang_rate: Floats
    latency_mean_us: Floats
    latency_p99_us: Floats
    long_play_latency_us: Floats  # see Experiment.long_play; no sweep has it
    animation_error_us: Floats
    achieved_fps: Floats
    pixel_share_mean: Floats
    pixel_share_step: Floats

    @staticmethod
    def of(figures: Mapping[str, ArrayLike]) -> "Measures":
        """A variable that is absent, as from an old store or with no scaling, is NaN."""
        absent = np.full(np.size(figures["miss_rate"]), math.nan)
        return Measures(*(np.ravel(figures.get(name, absent)) for name in MEASURES))

    def score(self, setting: Score, weights: Ints | None = None) -> Score:
        """The setting, with the figures of these rows together."""
        mean = {name: float(np.average(getattr(self, name), weights=weights)) for name in MEASURES}
        if len(self) == 1:  # exactly
            mean = {name: float(getattr(self, name)[0]) for name in MEASURES}
        figures = {name: value for name, value in mean.items() if name in Score.model_fields}
        interval = mean["miss_rate_low"], mean["miss_rate_high"]
        worst = {"latency_p99_us": float(self.latency_p99_us.max()), "miss_rate_interval": interval}
        return setting.model_copy(update=figures | worst)


MEASURES = [each.name for each in fields(Measures)]


def measure(grids: Sequence[Grid], executor: Executor = run_on_threads) -> list[Measures]:
    """Every cell of each grid, in one batch of tasks."""
    keyed = {f"{grid.name} #{index}": grid for index, grid in enumerate(grids)}
    try:
        results = (
            evaluate({key: replace(grid, name=key) for key, grid in keyed.items()}, executor) if keyed else {}
        )
    except InputError as error:  # it names the policy by its key here
        raise InputError(re.sub(r"\s#\d+", "", str(error), count=1)) from None
    return [Measures.of(results[key]) for key in keyed]


class Step(IntEnum):
    BASELINE = 0
    SCAN = 1
    REFINE = 2
    CONFIRM = 3
    HOLD_OUT = 4


@dataclass(frozen=True, eq=False)
class Trials(Measures):
    """The table. With drawn loads `capture` is 0, `stretch` is WHOLE and `shift` is 0."""

    step: Ints
    request: Ints  # in the order made
    family: Ints
    position: Ints
    devices: Ints
    frames: Ints  # on all the devices; of a capture, those that the trial stands for
    capture: Ints
    stretch: Ints
    shift: Ints  # an index into the capture's load scales; 0 is as recorded

    @property
    def setting(self) -> Ints:
        """A number for each setting, in order of family and position."""
        return self.family * _POSITIONS + self.position

    def of_setting(self, family: int, position: int) -> Self:
        return self[(self.family == family) & (self.position == position) & (self.shift == 0)]


class Request(NamedTuple):
    """Settings of one family to try: on each capture and shift, or else on so many devices' draws."""

    step: Step
    family: int
    positions: list[int]
    devices: int = 1
    seed: int | None = None  # None for the study's
    stretch: int = WHOLE


def _with_drift(once: Measures, at_length: Measures, as_recorded: Bools) -> Measures:
    """The latency of long play is that of one pass, unless it climbs."""
    climbs = as_recorded & (at_length.latency_mean_us > _TOLERATED_DRIFT * once.latency_mean_us)
    latency_us = np.where(climbs, at_length.latency_mean_us, once.latency_mean_us)
    return replace(once, long_play_latency_us=latency_us)


@dataclass(frozen=True, eq=False)
class Experiment:
    """Some families of settings, what they are played on, and their trials so far."""

    families: Sequence[Family]
    replays: Sequence[Replay]  # none where loads are drawn
    trials: Trials

    def grids(self, request: Request) -> list[Grid]:
        cells = self.families[request.family].cells(request.positions)
        if self.replays:
            return [
                each.shifted(each.played(cells, request.stretch), request.stretch) for each in self.replays
            ]
        return [
            cells.with_run(
                devices=request.devices, seed=cells.run.seed if request.seed is None else request.seed
            )
        ]

    def long_play(self, request: Request, capture: int) -> Grid | None:
        """For a policy that steers by its own misses, which can take far longer than a capture to settle."""
        family = self.families[request.family]
        if not self.replays or family.key != "target_miss_rate":
            return None
        return self.replays[capture].played_at_length(family.cells(request.positions), request.stretch)

    def rows(
        self,
        request: Request,
        number: int,
        capture: int,
        grid: Grid,
        measured: Measures,
        at_length: Measures | None,
    ) -> Trials:
        """`at_length` is from `long_play`, with a row for each position."""
        index = dict(zip(grid.axes, np.indices(grid.shape).reshape(-1, grid.cells), strict=True))
        place = np.full(grid.cells, index.get(self.families[request.family].key or "", 0))
        if at_length is not None:
            measured = _with_drift(measured, at_length[place], np.equal(index.get("step_scale", 0), 0))
        frames = (
            len(self.replays[capture].rows(request.stretch))
            if self.replays
            else request.devices * grid.run.frames
        )
        keys = (
            request.step,
            number,
            request.family,
            np.array(request.positions)[place],
            request.devices,
            frames,
            capture,
            request.stretch,
        )
        columns = (np.full(grid.cells, each) for each in (*keys, index.get("step_scale", 0)))
        return Trials(*vars(measured).values(), *columns)


NO_TRIALS = Trials.joined([])


def try_out(wanted: Sequence[tuple[Experiment, Sequence[Request]]], executor: Executor) -> list[Trials]:
    """Each experiment's table, with rows added for its requests. All are simulated in one batch."""
    plays = [
        (place, request, number, capture, grid)
        for place, (experiment, requests) in enumerate(wanted)
        for number, request in enumerate(requests, int(experiment.trials.request.max(initial=-1)) + 1)
        for capture, grid in enumerate(experiment.grids(request))
    ]
    tables = [[experiment.trials] for experiment, _ in wanted]
    long_plays = {
        at: grid
        for at, (place, request, _, capture, _) in enumerate(plays)
        if (grid := wanted[place][0].long_play(request, capture)) is not None
    }
    results = measure([*(play[-1] for play in plays), *long_plays.values()], executor)
    at_length = dict(zip(long_plays, results[len(plays) :], strict=True))
    for at, (place, request, number, capture, grid) in enumerate(plays):
        tables[place].append(
            wanted[place][0].rows(request, number, capture, grid, results[at], at_length.get(at))
        )
    return [Trials.joined(each) for each in tables]
