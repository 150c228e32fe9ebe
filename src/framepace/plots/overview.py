"""A capture at a glance."""

from dataclasses import replace
from os import PathLike
from pathlib import PurePath

import numpy as np
from matplotlib.figure import Figure

from framepace.kernels.limits import STAGE_KEYS
from framepace.plots.chart_drawing import draw_chart
from framepace.plots.colours import LOAD, PALETTE
from framepace.plots.labels import name_of, shorten
from framepace.plots.selection import Floats
from framepace.plots.series import Chart, Panel, least_share, over_frames, sentences, tail, thinning_note
from framepace.plots.subplots import Panels, axes_given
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


def _series_ms(capture: Capture | Recording) -> dict[str, tuple[Floats, str]]:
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


def capture_chart(capture: Capture | Recording) -> Chart:
    """The content of `capture_overview`."""
    frames, over_time, tails = len(capture.loads_us), [], []
    for label, (times_ms, colour) in _series_ms(capture).items():
        width = 2.8 if colour == LOAD else 1.0  # intervals often lie right behind the slowest stage
        over_time.append(over_frames(label, colour, np.arange(len(times_ms)), times_ms, width))
        tails.append(tail(label, colour, times_ms, width))
    panels = [
        Panel(over_time, "Frame number", "Time (ms)", x_range=(0, max(frames - 1, 1))),
        Panel(tails, "Time (ms)", "Frames this long or longer (%)", least_share=least_share(frames)),
    ]
    if isinstance(capture, Capture):
        name, read = capture.path.name, _how_it_was_read(capture)
    else:
        name, read = PurePath(capture.label).name, [f"The {frames:,} frames that are replayed."]
    note = sentences(*read, thinning_note(frames))
    return Chart(f"Capture: {shorten(name, 60)}", note, [panels], "No stage times were read.")


def draw_capture(chart: Chart, ax: Panels = None) -> Figure:
    panels = chart.rows[0][: axes_given(ax)]
    return draw_chart(replace(chart, rows=[panels]), ax, (1.6, 1)[: len(panels)])


def capture_overview(result: Capture | Recording | str | PathLike[str], ax: Panels = None) -> Figure:
    """Each stage's time frame by frame, and beside it how often that time is exceeded.

    Parameters
    ----------
    result
        A capture, or its path.
    ax
        Axes to draw in: one for the times by frame, or two for those and their tails.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(result, Capture | Recording | str | PathLike):
        raise InputError(f"this figure needs a capture or its path, not a {type(result).__name__}")
    capture = result if isinstance(result, Capture | Recording) else read_capture(result)
    return draw_capture(capture_chart(capture), ax)
