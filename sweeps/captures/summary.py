"""A capture's figures, as `framepace inspect` reports them."""

from typing import Any

import numpy as np

from .capture import Capture, Times


def summarise(capture: Capture) -> dict[str, Any]:
    """Plain data, ready for JSON. Times are in ms."""
    stages = {key: capture.stage_ms(key) for key in capture.stages_read if capture.frames}
    cpu = capture.stage_ms("cpu_update_ms") + capture.stage_ms("cpu_render_ms")
    gpu = capture.stage_ms("gpu_graphics_ms") + capture.stage_ms("gpu_compute_ms")
    intervals = capture.intervals_ms
    return {
        "path": str(capture.path),
        "format": capture.format,
        "application": capture.application,
        "stream": capture.stream,
        "frames": capture.frames,
        "usable": capture.usable,
        "problem": capture.problem,
        "notes": list(capture.notes),
        "stages": {key: _figures(times) for key, times in stages.items()},
        "interval_ms": _figures(intervals) if intervals is not None and capture.frames else None,
        "cpu_gpu_correlation": _correlation(cpu, gpu),
        "sources": {key: capture.sources[key] for key in capture.stages_read},
        "missing_measurement": capture.missing_measurement,
        "render_thread": capture.render_thread,
        "left_out": dict(capture.left_out),
        "streams": dict(capture.streams),
    }


def _figures(times_ms: Times) -> dict[str, float | None]:
    p50, p90, p99, longest = np.percentile(times_ms, [50, 90, 99, 100])
    figures = {"mean": times_ms.mean(), "p50": p50, "p90": p90, "p99": p99, "max": longest}
    return {
        **{name: round(float(value), 6) for name, value in figures.items()},
        "lag1_correlation": _correlation(times_ms[:-1], times_ms[1:]),
    }


def _correlation(first: Times, second: Times) -> float | None:
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return round(float(np.corrcoef(first, second)[0, 1]), 4)
