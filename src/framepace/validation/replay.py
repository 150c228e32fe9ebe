"""Plays the measured loads with nothing else taken from the measurements, and compares the outcome."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from framepace.kernels.limits import MAX_STAGE_US
from framepace.sweeps.captures import Capture
from framepace.validation.hardware import FittedLog
from framepace.validation.scores import Flags, Floats, Ints
from framepace.validation.timeline import Timeline, commonest, previous

if TYPE_CHECKING:
    import xarray as xr

_RUNS, _RUN_FRAMES = 4, 1_000  # the console plays a few thousand frames a second


@dataclass(frozen=True)
class Comparison:
    """One figure as it was measured, as the replay gives it, and as a plain guess does.

    `as_capture` is what a frame log's replay gives with the loads that `fit` reads from it.
    """

    measured: float
    replayed: float
    guessed: float
    as_capture: float | None = None


@dataclass(frozen=True, kw_only=True)
class Replay:
    """The loads, played through the model.

    Attributes
    ----------
    frames
        How many frames are compared.
    guess
        What the plain guess is.
    latency_mean_us
        From input, or on a PC from the start of the CPU's work, to the flip.
    miss_rate
        For a frame log.
    interval_error_us
        For an uncapped PC capture: the mean absolute error of the time between flips, for the "replay" and
        for the guesses "cpu_time", "gpu_time" and "last_interval".
    """

    frames: int
    guess: str
    latency_mean_us: Comparison
    miss_rate: Comparison | None = None
    interval_error_us: dict[str, float] | None = None


def _sampled_rows(timeline: Timeline) -> Ints:
    """The rows at the commonest interval; of a long log, runs that are spread evenly over it."""
    rows = np.flatnonzero(timeline.interval_us == commonest(timeline.interval_us))
    if len(rows) <= _RUNS * _RUN_FRAMES:
        return rows
    firsts = np.linspace(0, len(rows) - _RUN_FRAMES, _RUNS).astype(int)
    return np.concatenate([rows[first : first + _RUN_FRAMES] for first in firsts])


def _loads_us(timeline: Timeline, gpu_us: Ints, render_thread: bool) -> Ints:
    """The log holds no stage times, so these are the latest that its times allow."""
    start_us, present_us = timeline.start_us, timeline.present_us
    render_start_us = start_us
    if render_thread:
        render_start_us = np.where(timeline.follows, np.maximum(start_us, previous(present_us)), start_us)
    render_us = present_us - render_start_us
    kickoff_us = np.minimum(timeline.done_us - gpu_us - render_start_us, render_us)
    # A GPU that went straight on from the frame before does not show how early it could have begun.
    waited = timeline.done_us - gpu_us <= previous(timeline.done_us) + timeline.tolerance_us
    if not waited.all():
        kickoff_us = np.where(waited, np.minimum(kickoff_us, int(np.median(kickoff_us[~waited]))), kickoff_us)
    nothing = np.zeros_like(gpu_us)
    return np.clip(np.stack([nothing, render_us, kickoff_us, gpu_us, nothing], axis=1), 0, MAX_STAGE_US)


def _play(fitted: FittedLog, rows: Ints, loads_us: Ints, render_thread: bool) -> "xr.Dataset":
    """Play some rows on the virtual console, with the requests that they made and the fitted values."""
    from framepace.console import Display, run_standard_game

    timeline, hardware = fitted.timeline, fitted.hardware
    interval_us = int(timeline.interval_us[rows[0]])
    periods = timeline.period[rows]
    # A period is logged where it is in force, about a period after the frame that asked for it.
    asked_periods = periods[np.minimum(np.arange(len(rows)) + periods, len(rows) - 1)]
    offsets_us = np.clip(timeline.request_us[rows], 0, interval_us - 1)
    requests = zip(offsets_us.tolist(), asked_periods.tolist(), strict=True)

    early = timeline.follows & (timeline.start_us < timeline.origin_us - timeline.tolerance_us)
    freed_us = np.maximum(previous(timeline.present_us), previous(timeline.origin_us))
    patience_us = np.maximum(timeline.start_us - freed_us, 0)[early]
    return run_standard_game(
        loads_us[rows],
        display=Display(
            refresh_hz=1e6 / timeline.refresh_us,
            throttle=hardware.throttle or "deadline",
            tear_percent=hardware.tear_percent,
            flip_lead_us=min(hardware.lead.working_us, MAX_STAGE_US),
        ),
        interval_us=interval_us,
        offset_us=int(np.clip(timeline.offset_us[rows[0]], 0, interval_us - 1)),
        period=int(periods[0]),
        largest_period=int(periods.max()),
        pacer=lambda _: next(requests),
        render_thread=render_thread,
        early_start_us=int(np.median(patience_us)) if early.mean() > 0.01 else None,
    )


def replay_log(capture: Capture, fitted: FittedLog) -> Replay | None:
    """Replay a log from a fixed-refresh display: with the loads that its times show, and as a capture."""
    timeline, log = fitted.timeline, capture.log
    assert log
    rows = _sampled_rows(timeline)
    compared = timeline.follows[rows] & np.insert(np.diff(rows) == 1, 0, False)
    if timeline.variable_refresh or not compared.any():
        return None
    overlaps = timeline.follows & (timeline.start_us < previous(timeline.present_us) - timeline.tolerance_us)
    loads_us = _loads_us(timeline, log.gpu_busy_us, bool(overlaps.any()))
    replayed = _play(fitted, rows, loads_us, bool(overlaps.any()))
    loads_us[np.isin(log.row_numbers, capture.row_numbers)] = capture.loads_us
    as_capture = _play(fitted, rows, loads_us, capture.render_thread is not False)

    def comparison(measured: Ints | Flags, guessed: Ints, variable: str) -> Comparison:
        series = (
            measured[rows],
            replayed[variable].to_numpy(),
            guessed[rows],
            as_capture[variable].to_numpy(),
        )
        return Comparison(*(float(np.mean(values[compared])) for values in series))

    missed = timeline.flip_us - previous(timeline.flip_us) > timeline.interval_us + timeline.guard_us
    latency_us = timeline.flip_us - np.minimum(timeline.start_us, timeline.origin_us)
    return Replay(
        frames=int(compared.sum()),
        guess="every frame is on time",
        miss_rate=comparison(missed, np.zeros_like(latency_us), "missed"),
        latency_mean_us=comparison(latency_us, timeline.deadline_us - timeline.origin_us, "latency_us"),
    )


def replay_uncapped(cpu_us: Floats, gpu_us: Floats, start_us: Floats, flip_us: Floats) -> Replay:
    """Play an uncapped PC game's loads in the kernels, and compare every interval.

    A display that flips at once is a fast one that may always tear. The swap chain holds one frame in
    flight, and the game starts the next without waiting.
    """
    from framepace.sweeps.captures.recording import Recording
    from framepace.sweeps.simulate.tracing import trace
    from framepace.sweeps.study.study import validate_study

    loads_us = np.zeros((len(cpu_us), 5), np.int32)
    loads_us[:, 0], loads_us[:, 3] = np.clip(np.rint([cpu_us, gpu_us]), 0, MAX_STAGE_US)
    swap_chain = {"tear_percent": 100, "period": 1, "throttle": "in_flight", "buffers": 8}
    tables = {
        "display": {"refresh_hz": 1000},
        "frame": {"fps": 1000, "early_start_ms": 0, "render_thread": False, **swap_chain},
        "workload": {"capture": Recording("measured", loads_us), "replay": "in_order"},
        "policy": {"fixed": {"offset_us": 0}},
        "run": {"devices": 1, "frames": len(loads_us), "warmup": 0},
    }
    traced = trace(validate_study(tables))
    intervals_us = np.diff(flip_us)
    predictions_us = {
        "replay": np.diff(traced["flip_us"].to_numpy()),
        "cpu_time": cpu_us[1:],
        "gpu_time": gpu_us[1:],
        "last_interval": np.concatenate([intervals_us[:1], intervals_us[:-1]]),
    }
    return Replay(
        frames=len(loads_us),
        guess="CPU time plus GPU time",
        latency_mean_us=Comparison(
            float(np.nanmean(flip_us - start_us)),
            float(traced["latency_us"].to_numpy()[~np.isnan(flip_us)].mean()),
            float(np.mean((cpu_us + gpu_us)[~np.isnan(flip_us)])),
        ),
        interval_error_us={
            name: float(np.nanmean(np.abs(predicted_us - intervals_us)))
            for name, predicted_us in predictions_us.items()
        },
    )
