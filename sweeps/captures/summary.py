"""A capture's figures, as `framepace inspect` reports them."""

from dataclasses import dataclass

import numpy as np

from framepace.kernels.limits import STAGE_KEYS

from .capture import Capture, Times
from .logged import LoggedSchedule


@dataclass(frozen=True)
class TimeSummary:
    """How one time is spread over the frames, in ms."""

    mean: float
    p50: float
    p90: float
    p99: float
    max: float
    lag1_correlation: float | None

    @classmethod
    def of(cls, times_ms: Times) -> "TimeSummary":
        figures = (times_ms.mean(), *np.percentile(times_ms, [50, 90, 99, 100]))
        mean, p50, p90, p99, longest = (round(float(value), 6) for value in figures)
        return cls(mean, p50, p90, p99, longest, _correlation(times_ms[:-1], times_ms[1:]))


@dataclass(frozen=True)
class CaptureSummary:
    """The fields of `inspect --json`. Most are those of `Capture`."""

    path: str
    format: str
    application: str | None
    stream: str | None
    frames: int
    usable: bool
    problem: str | None
    notes: tuple[str, ...]
    stages: dict[str, TimeSummary]
    best_case: dict[str, TimeSummary] | None
    bound_is_safe: bool
    interval_ms: TimeSummary | None
    cpu_gpu_correlation: float | None
    sources: dict[str, str]
    missing_measurement: str | None
    render_thread: bool | None
    schedule: LoggedSchedule | None
    left_out: dict[str, int]
    streams: dict[str, int]


def summarise(capture: Capture) -> CaptureSummary:
    cpu = capture.stage_ms("cpu_update_ms") + capture.stage_ms("cpu_render_ms")
    gpu = capture.stage_ms("gpu_graphics_ms") + capture.stage_ms("gpu_compute_ms")
    intervals = capture.intervals_ms
    best_case = None
    if capture.best_case_us is not None:
        best_case = {
            key: TimeSummary.of(times_us / 1000)
            for key, times_us in zip(STAGE_KEYS, capture.best_case_us.T, strict=True)
            if key in capture.sources or times_us.any()
        }
    return CaptureSummary(
        path=str(capture.path),
        format=capture.format,
        application=capture.application,
        stream=capture.stream,
        frames=capture.frames,
        usable=capture.usable,
        problem=capture.problem,
        notes=capture.notes,
        stages={key: TimeSummary.of(capture.stage_ms(key)) for key in capture.stages_read if capture.frames},
        best_case=best_case,
        bound_is_safe=capture.bound_is_safe,
        interval_ms=TimeSummary.of(intervals) if intervals is not None and capture.frames else None,
        cpu_gpu_correlation=_correlation(cpu, gpu),
        sources={key: capture.sources[key] for key in capture.stages_read},
        missing_measurement=capture.missing_measurement,
        render_thread=capture.render_thread,
        schedule=capture.schedule,
        left_out=dict(capture.left_out),
        streams=dict(capture.streams),
    )


def _correlation(first: Times, second: Times) -> float | None:
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return round(float(np.corrcoef(first, second)[0, 1]), 4)
