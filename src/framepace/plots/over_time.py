"""What single devices did: their offsets over time, and the spread of their latencies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from framepace.plots.chart_drawing import draw_chart
from framepace.plots.colours import INK, LOAD
from framepace.plots.selection import Values
from framepace.plots.series import (
    Chart,
    Panel,
    Series,
    least_share,
    over_frames,
    sentences,
    tail,
    thinning_note,
)
from framepace.plots.subplots import Panels, axes_given
from framepace.plots.traces import NO_FRAMES, Traceable, TracedSetting, traced_settings

_MOST_COLUMNS, _MOST_MISS_MARKERS = 3, 150
_TIME, _REACHED = "Time (s)", "Frames with this latency or more (%)"


def _panels_over_time(traced: TracedSetting) -> list[Panel]:
    """The load, the offset, and where they apply the pixel share and each frame's time on screen."""
    trace, colour = traced.trace, traced.look.colour
    at = {name: values.to_numpy() for name, values in trace.variables.items()}
    seconds, frames, missed = at["origin_us"] / 1e6, len(at["frame"]), np.flatnonzero(at["missed"])
    load_ms, allowed_ms = ((at[name] - at["origin_us"]) / 1000 for name in ("done_us", "deadline_us"))
    # A deadline ends an interval, even where variable refresh has moved the intervals.
    below = {"Origin offset (µs)": (at["origin_us"] - at["deadline_us"]) % trace.attrs["interval_us"]}
    if "pixel_share" in at:
        below["Pixels (% of full resolution)"] = 100 * at["pixel_share"]
    if trace.attrs.get("variable_refresh"):
        before_us = at["flip_us"][:1] - trace.attrs["interval_us"]
        below["Time since the last flip (ms)"] = np.diff(at["flip_us"], prepend=before_us) / 1000
    if not frames:
        return [Panel([], _TIME, label) for label in ("Time from origin (ms)", *below)]
    loads = [
        over_frames("Load, from origin to done", LOAD, seconds, load_ms),
        over_frames(traced.title, colour, seconds, allowed_ms),
    ]
    if step := -(-len(missed) // _MOST_MISS_MARKERS):
        label = "Missed frame" if step == 1 else f"Missed frame (one in {step:,} marked)"
        loads.append(Series(label, INK, seconds[missed[::step]], load_ms[missed[::step]], "misses"))
    title = f"{traced.name}\n{len(missed):,} of {frames:,} missed"
    return [
        Panel(loads, _TIME, "Time from origin (ms)", title),
        *(Panel([over_frames("", colour, seconds, values)], _TIME, label) for label, values in below.items()),
    ]


def _left_out_note(traces: Sequence[TracedSetting]) -> str:
    shown, total = sum(not each.is_baseline for each in traces), len(traces[0].policies)
    return f"The best {shown} of {total} policies." * (1 < shown == len(traces) < total)


def offset_chart(traces: Sequence[TracedSetting]) -> Chart:
    """The content of `offset_over_time`: a column for each setting."""
    traces = traces[:_MOST_COLUMNS]
    note = sentences(
        traces[0].place,
        "A setting's line in the first panel is the time allowed, from origin to deadline.",
        "One device." if len(traces) == 1 else "One device, with the same frames for each setting.",
        _left_out_note(traces),
        thinning_note(traces[0].trace.sizes["frame"]),
        traces[0].hang_note,
    )
    rows = [list(row) for row in zip(*map(_panels_over_time, traces), strict=True)]
    return Chart("Origin offset over time, against the load", note, rows, NO_FRAMES)


def offset_over_time(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """The load against the time allowed for it, above the offset in force, for up to 3 policies.

    Dynamic resolution adds a row for the pixel share, and variable refresh one for the time between flips.

    Parameters
    ----------
    result
        A fit or its folder, a study with one setting, or a trace.
    ax
        Axes to draw in: one for the load, and one for each further row that is wanted.
    policy
        Draw only this policy.
    select
        The scenario of a fit, or the setting of a study, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chart = offset_chart(traced_settings(result, policy, select, _MOST_COLUMNS if ax is None else 1))
    return draw_chart(replace(chart, rows=chart.rows[: axes_given(ax)]), ax)


def latency_chart(traces: Sequence[TracedSetting]) -> Chart:
    """The content of `latency_distribution`: the bulk, then the tail."""
    bulk, tails, bulk_ends_ms, frames, devices = [], [], [], 0, 0
    for traced in (each for each in traces if each.trace.sizes["frame"]):
        by_device, (colour, marker) = traced.latencies_us, traced.look
        latencies_ms = np.concatenate(by_device) / 1000
        frames, devices = max(frames, len(latencies_ms)), max(devices, len(by_device))
        tails.append(steps := tail(traced.title + traced.animation_error_note, colour, latencies_ms))
        median = np.median(latencies_ms, keepdims=True)
        bulk += [
            replace(steps, y=np.append(100 * steps.y[:-1], 0)),
            Series("", colour, median, np.array([50.0]), "points", marker=marker),
        ]
        bulk_ends_ms += [float(steps.x[0]), float(np.quantile(latencies_ms, 0.98))]
    least_ms, most_ms = min(bulk_ends_ms, default=0), max(bulk_ends_ms, default=0)
    pad_ms = max(0.06 * (most_ms - least_ms), 0.5)
    panels = [
        Panel(
            bulk,
            "Latency (ms)",
            _REACHED,
            "The bulk, with medians",
            None,
            (least_ms - pad_ms, most_ms + pad_ms),
        ),
        Panel(tails, "Latency (ms)", _REACHED, "The tail", least_share(frames)),
    ]
    note = sentences(
        traces[0].place,
        f"From {frames:,} frames on {devices} device{'s' * (devices > 1)}.",
        _left_out_note(traces),
        traces[0].hang_note,
    )
    return Chart("Latency distribution", note, [panels], NO_FRAMES)


def latency_distribution(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """How often each latency is reached: the bulk on a linear scale, and the tail on a logarithmic one.

    Parameters
    ----------
    result
        A fit or its folder, whose best 10 policies are drawn; a study with one setting; or a trace.
    ax
        Axes to draw in: one for the tail, or two for the bulk and the tail.
    policy
        Draw only this policy.
    select
        The scenario of a fit, or the setting of a study, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chart = latency_chart(traced_settings(result, policy, select))
    if axes_given(ax) == 1:
        chart = replace(chart, rows=[chart.rows[0][1:]])
    return draw_chart(chart, ax)
