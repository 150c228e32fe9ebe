"""A capture at a glance."""

from os import PathLike
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from framepace.kernels.limits import STAGE_KEYS
from framepace.plots.colours import LOAD, PALETTE
from framepace.plots.labels import name_of, shorten
from framepace.plots.scales import log_rate_axis
from framepace.plots.series import draw_series, draw_tail, thinning_note
from framepace.plots.subplots import Panels, Subplots
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import Capture, read_capture
from framepace.sweeps.captures.recording import Recording

_COLOURS = {
    "cpu_update_ms": PALETTE[5],
    "cpu_render_ms": PALETTE[6],
    "kickoff_ms": PALETTE[8],
    "gpu_graphics_ms": PALETTE[4],
    "gpu_compute_ms": PALETTE[7],
}


def _series_ms(capture: Capture | Recording) -> dict[str, tuple[NDArray[Any], str]]:
    """Each stage that takes any time, and the recorded intervals, with their colours."""
    stages = zip(STAGE_KEYS, capture.loads_us.T / 1000, strict=True)
    series = {name_of(key): (times, _COLOURS[key]) for key, times in stages}
    if isinstance(capture, Capture) and capture.intervals_ms is not None:
        series = {"Recorded frame interval": (np.nan_to_num(capture.intervals_ms), LOAD), **series}
    return {name: (times, colour) for name, (times, colour) in series.items() if times.any()}


def _how_it_was_read(capture: Capture) -> list[str]:
    left_out = sum(capture.left_out.values())
    return [
        f"{capture.format}{f', {shorten(capture.application)}' if capture.application else ''}:",
        f"{capture.frames:,} frames kept{f' and {left_out:,} rows left out' if left_out else ''}.",
        "Stages that the file only bounds are drawn at the safe bound." * (capture.best_case_us is not None),
        f"Not usable for a fit: {capture.problem}" if capture.problem else "",
    ]


def capture_overview(result: Capture | Recording | str | PathLike[str], ax: Panels = None) -> Figure:
    """Each stage's time frame by frame, and beside it how often that time is exceeded."""
    if not isinstance(result, Capture | Recording | str | PathLike):
        raise InputError(f"this figure needs a capture or its path, not a {type(result).__name__}")
    capture = result if isinstance(result, Capture | Recording) else read_capture(result)
    series, frames = _series_ms(capture), len(capture.loads_us)
    subplots = Subplots(ax, 1, [1] if isinstance(ax, Axes) else [1.6, 1], row_in=2.4)
    over_time, *tails = subplots.panels
    for name, (times, colour) in series.items():
        width = 2.8 if colour == LOAD else 1.0  # intervals often lie right behind the slowest stage
        draw_series(over_time, np.arange(len(times)), times, colour, width)
        subplots.add_to_legend(name, color=colour)
        for panel in tails:
            draw_tail(panel, times, colour, width)
    subplots.label(over_time, "Frame number", "Time (ms)")
    over_time.set(xlim=(0, max(frames - 1, 1)), ylim=(0, None))
    over_time.locator_params(axis="x", nbins=5, integer=True)
    over_time.xaxis.set_major_formatter("{x:,.0f}")
    for panel in tails:
        subplots.label(panel, "Time (ms)", "Frames this long or longer (%)")
        log_rate_axis(panel, 0.5 / max(frames, 5))
        panel.set_xlim(left=0)
    for panel in [] if series else subplots.panels:
        subplots.say_empty(panel, "No stage times were read.")
    if isinstance(capture, Capture):
        name, read = capture.path.name, _how_it_was_read(capture)
    else:
        name, read = PurePath(capture.label).name, [f"The {frames:,} frames that are replayed."]
    return subplots.finish(f"Capture: {shorten(name, 60)}", *read, thinning_note(frames))
