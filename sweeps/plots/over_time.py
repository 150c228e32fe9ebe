"""What single devices did: their offsets over time, and the spread of their latencies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framepace.sweeps.plots.colours import LOAD, MISS_MARK, Look, policy_looks
from framepace.sweeps.plots.labels import percent, shorten
from framepace.sweeps.plots.runs import NO_FRAMES, Run, Traceable, runs_of
from framepace.sweeps.plots.scales import log_rate_axis
from framepace.sweeps.plots.selection import Values
from framepace.sweeps.plots.series import draw_series, draw_tail, tail, thinning_note
from framepace.sweeps.plots.sheet import Panels, Sheet

_MOST_COLUMNS, _MOST_MISS_MARKS = 3, 150


def _look(run: Run) -> Look:
    return policy_looks([*run.policies, run.policy])[run.policy]


def _draw_run(sheet: Sheet, run: Run, load_panel: Axes, offset_panel: Axes | None) -> None:
    at = {name: values.to_numpy() for name, values in run.trace.data_vars.items()}
    seconds, colour = at["origin_us"] / 1e6, _look(run).colour
    load_ms, allowed_ms = ((at[name] - at["origin_us"]) / 1000 for name in ("done_us", "deadline_us"))
    offsets_us = at["origin_us"] % run.trace.attrs["interval_us"]
    draw_series(load_panel, seconds, load_ms, LOAD)
    draw_series(load_panel, seconds, allowed_ms, colour)
    sheet.explain("Load: origin to done", color=LOAD)
    sheet.explain(
        f"{shorten(run.policy)}: origin to deadline" + ", and offset" * bool(offset_panel), color=colour
    )
    if len(missed := np.flatnonzero(at["missed"])):
        step = -(-len(missed) // _MOST_MISS_MARKS)
        shown, size = missed[::step], 6 if len(missed) < 40 else 3.5
        [marks] = load_panel.plot(seconds[shown], load_ms[shown], **{**MISS_MARK, "markersize": size})
        sheet.explain("Missed frame" if step == 1 else f"Missed frame (one in {step:,} marked)", marks)
    if offset_panel:
        draw_series(offset_panel, seconds, offsets_us, colour)


def offset_over_time(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """The load against the time allowed for it, above the offset in force. A column for each policy."""
    alone = isinstance(ax, Axes)
    runs = runs_of(result, policy, select, _MOST_COLUMNS if ax is None else 1)
    sheet = Sheet(ax, 1 if alone else 2, [1] * len(runs), row_in=1.55, sharex=True, sharey="row")
    for column, run in enumerate(runs):
        load_panel, *below = sheet.panels[column :: len(runs)]
        frames, title = run.trace.sizes["frame"], ""
        if frames:
            _draw_run(sheet, run, load_panel, below[0] if below else None)
            missed = int(run.trace["missed"].sum())
            title = f"{shorten(run.title, 90)}; {missed:,} of {frames:,} frames missed"
        for panel in [] if frames else [load_panel, *below]:
            sheet.say_empty(panel, NO_FRAMES)
        sheet.label(load_panel, "Time (s)" * alone, "Time from origin (ms)" * (column == 0), title)
        for panel in below:
            sheet.label(panel, "Time (s)", "Origin offset (µs)" * (column == 0))
            interval_us = run.trace.attrs["interval_us"]
            panel.set_ylim(-0.04 * interval_us, 1.04 * interval_us)
    for panel in sheet.panels:
        panel.locator_params(nbins=5)
        panel.ticklabel_format(style="plain", useOffset=False)
    sheet.panels[0].set_ylim(bottom=0)
    return sheet.finish(
        "Origin offset over time, against the load",
        runs[0].place,
        "One device." if len(runs) == 1 else "One device, with the same frames for each policy.",
        _ranked_note(runs),
        thinning_note(runs[0].trace.sizes["frame"]),
        runs[0].hang_note,
    )


def _ranked_note(runs: list[Run]) -> str:
    total = len(runs[0].policies)
    return f"The best {len(runs)} of {total} policies." * (1 < len(runs) < total)


def latency_distribution(
    result: Traceable, ax: Panels = None, *, policy: str | None = None, select: Values | None = None
) -> Figure:
    """How often each latency is reached: on a linear scale for the bulk, and a logarithmic one for the tail."""
    runs = runs_of(result, policy, select)
    sheet = Sheet(ax, 1, [1] if isinstance(ax, Axes) else [1, 1], row_in=2.3)
    *bulk, tails = sheet.panels
    flipped = [run for run in runs if run.trace.sizes["frame"]]
    for run in flipped:
        latencies_ms, look = run.trace["latency_us"].to_numpy() / 1000, _look(run)
        draw_tail(tails, latencies_ms, look.colour)
        ordered, shares = tail(latencies_ms)
        for panel in bulk:
            panel.step(
                [*ordered, ordered[-1]], [*100 * shares, 0], where="pre", color=look.colour, linewidth=1.2
            )
            panel.plot(np.median(latencies_ms), 50, marker=look.marker, color=look.colour, markersize=4.5)
        label = f"{shorten(run.title, 90)} (mean {latencies_ms.mean():.2f} ms)"
        sheet.explain(label, color=look.colour, marker=look.marker, markersize=4.5)
    frames = max(run.trace.sizes["frame"] for run in runs)
    log_rate_axis(tails, 0.5 / max(frames, 5))
    for panel in sheet.panels:
        sheet.label(panel, "Latency (ms)", "Frames with this latency or more (%)")
        panel.ticklabel_format(axis="x", style="plain", useOffset=False)
        if not flipped:
            sheet.say_empty(panel, NO_FRAMES)
    if flipped:
        pooled_ms = np.concatenate([run.trace["latency_us"].to_numpy() for run in flipped]) / 1000
        for panel in bulk:
            low, high = (
                pooled_ms.min(),
                max(np.quantile(run.trace["latency_us"], 0.98) / 1000 for run in flipped),
            )
            pad = max(0.06 * (high - low), 0.5)
            panel.set_xlim(low - pad, high + pad)
    return sheet.finish(
        "Latency distribution",
        runs[0].place,
        f"{frames:,} frames on one device, so the tail ends at {percent(1 / frames)}." if frames else "",
        "Left: the bulk, with medians marked. Right: the tail." * bool(bulk),
        _ranked_note(runs),
        runs[0].hang_note,
    )
