"""Plays a capture: whole, a stretch at a time, and at the lighter and heavier loads of play that it lacks."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.grid import Grid

STRETCHES, WHOLE = 4, -1
_MOST_FRAMES_IN_ORDER = 100_000  # in a search, which samples a longer capture
_SAMPLED_STRETCHES, _SAMPLED_STRETCH_FRAMES = 64, 3_600
_LEARNING_FRAMES = 1_200  # before a stretch, so that a policy meets it as it does in the whole capture
_LONG_PLAY_FRAMES = 108_000  # an hour at 30 fps
_SETTLING_FRAMES = 120  # before a sampled stretch
_RANDOM_DEVICES = 8

# benchmarks/held_out.py chose these.
_SCENES, _HEAVY_QUANTILE = 8, 0.95
_SHIFT_IN_DEVIATIONS, _MOST_SHIFT = 2.0, 0.3
_SPARE_STEP_FRAMES, _MOST_SPARE_STEPS = 300, 3
_WORK = [index for index, key in enumerate(STAGE_KEYS) if key != "kickoff_ms"]


def is_replayed(grid: Grid) -> bool:
    """Whether a scenario plays a capture in order, which leaves no fresh frames to draw."""
    return bool(grid.parameters["capture"]) and grid.parameters["replay"] == "in_order"


def replayed(grid: Grid, recording: Recording) -> Grid:
    """The grid's settings on each frame of a capture, once, after any warm-up that the study has."""
    values = grid.parameters
    is_random = "gpu_program" in values or any(
        value for key, value in values.items() if key.endswith(("jitter", "device_spread", "spike_rate"))
    )
    return grid.with_values(capture=recording, replay="in_order").with_run(
        devices=min(grid.run.devices, _RANDOM_DEVICES) if is_random else 1, frames=len(recording.loads_us)
    )


def _shift(levels: NDArray[np.float64]) -> float:
    return round(min(_SHIFT_IN_DEVIATIONS * float(levels.std()), _MOST_SHIFT), 4) if len(levels) else 0.0


@dataclass(frozen=True)
class Replay:
    """A capture, and how far the load of other play is likely to lie from it."""

    recording: Recording
    shift: float  # as a share of the load, from how its heavy frames differ between scenes
    least_shift: float  # without any one stretch, so that a held-out scene cannot protect itself
    spare_us: float  # the best margin for some frames is only just enough for them, the more so for few

    @classmethod
    def of(cls, recording: Recording) -> Self:
        work_us = recording.loads_us[:, _WORK].sum(axis=1) + 1
        scenes = np.array_split(work_us, min(_SCENES, len(work_us)))
        levels = np.log([np.quantile(each, _HEAVY_QUANTILE) for each in scenes])
        stretch = np.arange(len(levels)) * STRETCHES // len(levels)
        least_shift = min(_shift(levels[stretch != each]) for each in range(STRETCHES))
        step_us = float(np.abs(np.diff(work_us, prepend=work_us[0])).mean())
        return cls(
            recording,
            _shift(levels),
            least_shift,
            step_us * min(_SPARE_STEP_FRAMES / len(work_us), _MOST_SPARE_STEPS),
        )

    @property
    def frames(self) -> int:
        return len(self.recording.loads_us)

    def load_scales(self, stretch: int) -> list[float]:
        """As recorded, lighter and heavier."""
        heavier = 1 + (self.shift if stretch == WHOLE else self.least_shift)
        return [1.0, 1 / heavier, heavier]

    def rows(self, stretch: int) -> range:
        if stretch == WHOLE:
            return range(self.frames)
        return range(stretch * self.frames // STRETCHES, (stretch + 1) * self.frames // STRETCHES)

    def played(self, grid: Grid, stretch: int = WHOLE) -> Grid:
        """The grid on the whole capture or on one stretch of it."""
        rows, recording = self.rows(stretch), self.recording
        if len(rows) > _MOST_FRAMES_IN_ORDER:
            grid = grid.with_run(
                devices=_SAMPLED_STRETCHES, frames=_SAMPLED_STRETCH_FRAMES, warmup=_SETTLING_FRAMES
            )
            part = replace(recording, loads_us=recording.loads_us[rows.start : rows.stop])
            return grid.with_values(
                capture=part, replay="blocks", block_frames=grid.run.warmup + grid.run.frames
            )
        if stretch == WHOLE:
            return replayed(grid, recording)
        warmup = min(rows.start, len(rows), _LEARNING_FRAMES)
        loads_us = recording.loads_us[rows.start - warmup : rows.stop]
        return replayed(grid, replace(recording, loads_us=loads_us)).with_run(warmup=warmup, frames=len(rows))

    def played_at_length(self, grid: Grid, stretch: int = WHOLE) -> Grid:
        """The grid on those rows over and over, as in long play. A longer capture is sampled evenly."""
        rows = self.rows(stretch)
        loads_us = self.recording.loads_us[rows.start : rows.stop]
        if len(rows) > _LONG_PLAY_FRAMES:
            parts = np.array_split(loads_us, _LONG_PLAY_FRAMES // _SAMPLED_STRETCH_FRAMES)
            loads_us = np.concatenate([each[:_SAMPLED_STRETCH_FRAMES] for each in parts])
        frames = len(loads_us) * math.ceil(_LONG_PLAY_FRAMES / len(loads_us))
        return replayed(grid, replace(self.recording, loads_us=loads_us)).with_run(frames=frames)

    def shifted(self, grid: Grid, stretch: int) -> Grid:
        """The grid with a dimension for `load_scales`. A study's own load steps leave no room for a shift."""
        values, scales = grid.parameters, self.load_scales(stretch)
        if values["step_frame"] is None and values["step_every_frames"] is None:
            return grid.with_values(step_frame=0, step_scale=scales)
        return grid.with_values(step_scale=[values["step_scale"]] * len(scales))
