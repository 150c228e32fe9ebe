"""What single devices did: their offsets over time, and the spread of their latencies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framepace.plots.colours import LOAD, MISS_MARK, Look, policy_looks
from framepace.plots.labels import shorten
from framepace.plots.scales import log_rate_axis
from framepace.plots.selection import Values
from framepace.plots.series import draw_series, draw_tail, tail, thinning_note
from framepace.plots.subplots import Panels, Subplots
from framepace.plots.traces import NO_FRAMES, Traceable, TracedSetting, traced_settings

_MOST_COLUMNS, _MOST_MISS_MARKS = 3, 150


def _look(run: TracedSetting) -> Look:
    return policy_looks([*run.policies, run.policy])[run.policy]


def _draw_run(subplots: Subplots, run: TracedSetting, load_panel: Axes, offset_panel: Axes | None) -> None:
    at = {name: values.to_numpy() for name, values in run.trace.data_vars.items()}
    seconds, colour = at["origin_us"] / 1e6, _look(run).colour
    load_ms, allowed_ms = ((at[name] - at["origin_us"]) / 1000 for name in ("done_us", "deadline_us"))
    offsets_us = at["origin_us"] % run.trace.attrs["interval_us"]
    draw_series(load_panel, seconds, load_ms, LOAD)
    draw_series(load_panel, seconds, allowed_ms, colour)
    subplots.add_to_legend("Load, from origin to done", color=LOAD)
    subplots.add_to_legend(run.title, color=colour, wide=bool(run.setting))
    if len(missed := np.flatnonzero(at["missed"])):
        step = -(-len(missed) // _MOST_MISS_MARKS)
        shown, size = missed[::step], 6 if len(missed) < 40 else 3.5
        [marks] = load_panel.plot(
            seconds[shown], load_ms[shown], **{**MISS_MARK, "markersize": size, "markeredgewidth": size / 20}
        )
        subplots.add_to_legend(
            "Missed frame" if step == 1 else f"Missed frame (one in {step:,} marked)", marks
        )
    if offset_panel:
        draw_series(offset_panel, seconds, offsets_us, colour)


def offset_over_time(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """The load against the time allowed for it, above the offset in force. A column for each policy."""
    alone = isinstance(ax, Axes)
    runs = traced_settings(result, policy, select, _MOST_COLUMNS if ax is None else 1)
    subplots = Subplots(ax, 1 if alone else 2, [1] * len(runs), row_in=1.55, sharex=True, sharey="row")
    for column, run in enumerate(runs):
        load_panel, *below = subplots.panels[column :: len(runs)]
        frames, title = run.trace.sizes["frame"], ""
        if frames:
            _draw_run(subplots, run, load_panel, below[0] if below else None)
            missed = int(run.trace["missed"].sum())
            title = f"{shorten(run.policy, 24)}\n{missed:,} of {frames:,} missed"
        for panel in [] if frames else [load_panel, *below]:
            subplots.say_empty(panel, NO_FRAMES)
        subplots.label(load_panel, "Time (s)" * alone, "Time from origin (ms)" * (column == 0), title)
        for panel in below:
            subplots.label(panel, "Time (s)", "Origin offset (µs)" * (column == 0))
    for panel in subplots.panels[:: len(runs)]:
        panel.set_ylim(-0.03 * (top := max(panel.get_ylim()[1], 1)), 1.06 * top)
    return subplots.finish(
        "Origin offset over time, against the load",
        runs[0].place,
        "A policy's line is the time allowed, from origin to deadline"
        + ", and below, its offset" * (not alone)
        + ".",
        "One device." if len(runs) == 1 else "One device, with the same frames for each policy.",
        _ranked_note(runs),
        thinning_note(runs[0].trace.sizes["frame"]),
        runs[0].hang_note,
    )


def _ranked_note(runs: list[TracedSetting]) -> str:
    total = len(runs[0].policies)
    return f"The best {len(runs)} of {total} policies." * (1 < len(runs) < total)


def latency_distribution(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """How often each latency is reached: the bulk on a linear scale, and the tail on a logarithmic one."""
    runs = traced_settings(result, policy, select)
    subplots = Subplots(ax, 1, [1] if isinstance(ax, Axes) else [1, 1], row_in=2.3)
    *bulk, tails = subplots.panels
    frames, devices, bulk_ends_ms = 0, 0, []
    for run in (run for run in runs if run.trace.sizes["frame"]):
        by_device, (colour, marker) = run.latencies_us(), _look(run)
        latencies_ms = np.concatenate(by_device) / 1000
        frames, devices = max(frames, len(latencies_ms)), max(devices, len(by_device))
        draw_tail(tails, latencies_ms, colour)
        ordered, shares = tail(latencies_ms)
        bulk_ends_ms += [ordered[0], np.quantile(latencies_ms, 0.98)]
        for panel in bulk:
            panel.step([*ordered, ordered[-1]], [*100 * shares, 0], where="pre", color=colour, linewidth=1.2)
            panel.plot(np.median(latencies_ms), 50, marker=marker, color=colour, markersize=4.5)
        subplots.add_to_legend(run.title, color=colour, marker=marker, markersize=4.5)
    log_rate_axis(tails, 0.5 / max(frames, 5))
    for panel in subplots.panels:
        subplots.label(panel, "Latency (ms)", "Frames with this latency or more (%)")
        if not frames:
            subplots.say_empty(panel, NO_FRAMES)
    for panel in bulk if frames else []:
        pad_ms = max(0.06 * np.ptp(bulk_ends_ms), 0.5)
        panel.set_xlim(min(bulk_ends_ms) - pad_ms, max(bulk_ends_ms) + pad_ms)
    return subplots.finish(
        "Latency distribution",
        runs[0].place,
        f"From {frames:,} frames on {devices} device{'s' * (devices > 1)}.",
        "Left: the bulk, with medians marked. Right: the tail." * bool(bulk),
        _ranked_note(runs),
        runs[0].hang_note,
    )
