"""Stage loads as they are put together, and the times that a user supplies in place of a file's."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .capture import Capture, Times
from .roles import CPU_STAGES, GPU_STAGES, STAGES, Role
from .rows import Rows

StageTimes = dict[Role, Times]

_RUN_FRAMES = 16
_HITCH_RATIO = 3


@dataclass(frozen=True)
class Supplied:
    """What the user gives in place of a file's own figures."""

    cpu_ms: float | None = None
    gpu_ms: float | None = None
    cpu_from: Capture | None = None

    @property
    def cpu(self) -> bool:
        return self.cpu_ms is not None or self.cpu_from is not None

    @property
    def gpu(self) -> bool:
        return self.gpu_ms is not None


@dataclass
class Loads:
    """The stages of each frame in ms, with what is known of their worth. See `Capture` for the fields."""

    frames: int
    stages_ms: StageTimes = field(default_factory=dict)
    sources: dict[Role, str] = field(default_factory=dict)
    best_case_ms: StageTimes | None = None
    missing_measurement: str | None = None
    bound_is_safe: bool = True
    problem: str | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Rows, supplied: Supplied) -> "Loads":
        """The stages that the rows state, or that the user does."""
        loads = cls(len(rows))
        for stage in filter(rows.has, STAGES):
            loads.put(stage, rows[stage], rows.sources[stage])
        if rows.has(Role.CPU_BUSY):
            loads.put(Role.UPDATE, rows[Role.CPU_BUSY], rows.sources[Role.CPU_BUSY])
        if supplied.gpu_ms is not None:
            loads._put_constant(GPU_STAGES, supplied.gpu_ms, "--gpu-ms")
        if supplied.cpu_ms is not None:
            loads._put_constant(CPU_STAGES, supplied.cpu_ms, "--cpu-ms")
        if supplied.cpu_from is not None and len(rows):
            loads._borrow_cpu(supplied.cpu_from)
        return loads

    def put(self, stage: Role, times_ms: Times, source: str) -> None:
        self.stages_ms[stage], self.sources[stage] = times_ms, source

    def remove(self, *stages: Role) -> None:
        for stage in set(stages) & set(self.sources):
            del self.stages_ms[stage], self.sources[stage]

    def in_us(self, stages_ms: StageTimes) -> NDArray[np.int32]:
        """Shape (frames, 5), with 0 for an absent stage."""
        loads_us = np.zeros((self.frames, len(STAGES)), np.int32)
        for stage, times_ms in stages_ms.items():
            loads_us[:, STAGES.index(stage)] = np.rint(times_ms * 1000.0)
        return loads_us

    def _put_constant(self, stages: tuple[Role, ...], time_ms: float, option: str) -> None:
        self.remove(*stages)
        self.put(stages[0], np.full(self.frames, time_ms), f"supplied by {option}")
        self.notes.append(f"{option} puts {time_ms:g} ms in every frame, so give a slow frame's time.")

    def _borrow_cpu(self, other: Capture) -> None:
        self.remove(*CPU_STAGES)
        matches = _matching_frames(other, self.frames)
        for stage in CPU_STAGES:
            if stage in other.sources:
                self.put(stage, other.stage_ms(stage)[matches], f"{other.sources[stage]} in {other.name}")
        self.notes.append(
            f"CPU times come from {other.name} ({other.frames:,} frames), matched by place in the scene."
        )
        if other.best_case_us is not None:
            lightest = {
                stage: other.best_case_us[matches, STAGES.index(stage)] / 1000 for stage in CPU_STAGES
            }
            self.best_case_ms = self.stages_ms | lightest
            self.missing_measurement = other.missing_measurement
            self.notes.append(f"The CPU times in {other.name} are themselves only a bound.")
        if not other.bound_is_safe:
            self.bound_is_safe = False
            self.notes.append(
                f"Frames in {other.name} took far longer than its CPU times, which may be too light."
            )


def _matching_frames(other: Capture, frames: int) -> NDArray[np.int64]:
    """For each of so many frames, the frame of `other` that is as far through the scene.

    Frames are taken in runs, which keeps their patterns. A faster capture has frames to spare, but the
    scene has as many hitches at any frame rate, so none of those is skipped.
    """
    within = np.arange(frames) % _RUN_FRAMES
    matches: NDArray[np.int64] = (
        (np.arange(frames) - within) * other.frames // frames + within
    ) % other.frames
    if other.frames > frames:
        cpu_us = other.loads_us[:, :2].sum(axis=1)
        hitches = np.flatnonzero(cpu_us > _HITCH_RATIO * np.quantile(cpu_us, 0.9))
        skipped = np.setdiff1d(hitches, matches)
        skipped = skipped[np.argsort(cpu_us[skipped])]  # where two share a frame, the longer is put last
        places = skipped * frames // other.frames
        longer = cpu_us[skipped] > cpu_us[matches[places]]
        matches[places[longer]] = skipped[longer]
    return matches
