"""The pipeline timeline: a few frames, from origin to flip."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from framepace.export.chrome_trace import DISPLAY, ORIGINS, Span, index_of, spans_of, vblanks_us
from framepace.plots.colours import FAINT, INK, MISS_MARK, PALETTE, tint
from framepace.plots.selection import Values
from framepace.plots.subplots import Panels, Subplots
from framepace.plots.text import SMALL_PT, literal, width_in
from framepace.plots.traces import NO_FRAMES, Traceable, traced_settings
from framepace.sweeps.base.errors import InputError

MAX_TIMELINE_FRAMES = 200
_FRAME_COLOURS = [PALETTE[index] for index in (0, 4, 2, 3, 5, 1)]
_HALF_BAR = 0.32
_NEIGHBOURS = 17  # frames on either side whose work may reach into the picture
_MAX_VBLANK_LINES = 240


def _window(trace: xr.Dataset, first_frame: int | None, frames: int) -> slice:
    numbers = trace["frame"].to_numpy()
    if not 1 <= frames <= MAX_TIMELINE_FRAMES:
        raise InputError(f"a timeline shows 1 to {MAX_TIMELINE_FRAMES} frames, not {frames}")
    if first_frame is None and trace.attrs.get("hung"):
        first = max(len(numbers) - frames, 0)
    elif first_frame is None:
        first = max(min(int(trace["missed"].to_numpy().argmax()) - frames // 2, len(numbers) - frames), 0)
    else:
        first = index_of(trace, first_frame)
    return slice(first, first + frames)


def _draw_bars(panel: Axes, spans: Sequence[Span], rows: dict[str, int], zero_us: float) -> None:
    for waiting in (True, False):
        bars = [span for span in spans if span.waiting == waiting]
        colours = [_FRAME_COLOURS[span.frame % len(_FRAME_COLOURS)] for span in bars]
        half = _HALF_BAR / 2 if waiting else _HALF_BAR
        corners = [
            [
                ((at_us - zero_us) / 1000, rows[span.track] + side * half)
                for at_us, side in (
                    (span.start_us, -1),
                    (span.start_us, 1),
                    (span.end_us, 1),
                    (span.end_us, -1),
                )
            ]
            for span in bars
        ]
        panel.add_collection(
            PolyCollection(
                corners,
                facecolors="white" if waiting else [tint(colour, 0.5) for colour in colours],
                edgecolors=colours,
                linewidths=0.6,
                hatch="//////" if waiting else None,
            )
        )


def _label_bars(
    subplots: Subplots, spans: Sequence[Span], rows: dict[str, int], zero_us: float, named: bool
) -> None:
    [panel] = subplots.panels
    left, right = panel.get_xlim()
    for span in spans:
        start, end = max((span.start_us - zero_us) / 1000, left), min((span.end_us - zero_us) / 1000, right)
        room_in = (end - start) / (right - left) * (subplots.room_in(panel)[0] - 0.3)
        command = named and span.track.startswith("GPU")
        choices = [f"{span.frame}: {span.name}"] * command + [str(span.frame)]
        fitting = [text for text in choices if width_in(text, SMALL_PT - 1) < room_in]
        if fitting and not span.waiting:
            place = ((start + end) / 2, rows[span.track])
            panel.text(
                *place,
                literal(fitting[0]),
                ha="center",
                va="center_baseline",
                fontsize=SMALL_PT - 1,
                in_layout=False,
            )


def _mark_events(subplots: Subplots, near: xr.Dataset, rows: dict[str, int], zero_us: float) -> None:
    [panel] = subplots.panels
    left, right = panel.get_xlim()
    missed, torn = near["missed"].to_numpy(), near["torn"].to_numpy()
    above = rows[DISPLAY] - _HALF_BAR - 0.14
    for label, times_us, height, look in (
        ("Origin", near["origin_us"].to_numpy(), rows[ORIGINS], {"marker": "v", "markersize": 5}),
        ("Flip", near["flip_us"].to_numpy()[~missed & ~torn], above, {"marker": "D", "markersize": 3.5}),
        ("Missed flip", near["flip_us"].to_numpy()[missed & ~torn], above, MISS_MARK),
        ("Torn flip", near["flip_us"].to_numpy()[torn], above, {"marker": "d", "markerfacecolor": "white"}),
    ):
        times = (times_us - zero_us) / 1000
        if len(times := times[(left <= times) & (times <= right)]):
            [marks] = panel.plot(
                times, np.full(len(times), height), **{"color": INK, "linestyle": "", **look}
            )
            subplots.add_to_legend(label, marks)
    vblanks = vblanks_us(near, zero_us + 1000 * left, zero_us + 1000 * right)
    if len(vblanks) <= _MAX_VBLANK_LINES:
        times = (np.array(vblanks) - zero_us) / 1000
        panel.vlines(times, -0.5, len(rows) - 0.5, colors=FAINT, linewidths=0.6, linestyles=":", zorder=0.8)
        subplots.add_to_legend("Vblank", color=FAINT, linewidth=0.8, linestyle=":")


def timeline(
    result: Traceable,
    ax: Panels = None,
    *,
    first_frame: int | None = None,
    frames: int = 6,
    policy: str | None = None,
    select: Values | None = None,
) -> Figure:
    """Each thread and queue over a few frames: by default those around the first miss, or before a hang."""
    [run] = traced_settings(result, policy, select, 1)
    trace, title = run.trace, f"Pipeline timeline of {run.title}"
    if not trace.sizes["frame"]:
        subplots = Subplots(ax, row_in=0.8)
        subplots.panels[0].set_axis_off()
        subplots.say_empty(subplots.panels[0], NO_FRAMES)
        return subplots.finish(title, run.place)
    window = _window(trace, first_frame, frames)
    shown = trace.isel(frame=window)
    near = trace.isel(frame=slice(max(window.start - _NEIGHBOURS, 0), window.stop + _NEIGHBOURS))
    begin_us = min(int(shown["origin_us"][0]), int(shown["start_us"][0]))
    zero_us = begin_us - begin_us % trace.attrs["refresh_us"]
    end_us = int(shown["flip_us"][-1]) + trace.attrs["interval_us"] / 3
    spans = [span for span in spans_of(near) if span.end_us > zero_us and span.start_us < end_us]
    rows = {track: row for row, track in enumerate(dict.fromkeys([ORIGINS, *(s.track for s in spans)]))}

    subplots = Subplots(ax, row_in=0.33 * len(rows))
    [panel] = subplots.panels
    length = (end_us - zero_us) / 1000
    panel.set(xlim=(-0.01 * length, length), ylim=(len(rows) - 0.5, -0.5))
    panel.set_yticks(range(len(rows)), rows)
    panel.grid(False)
    subplots.label(panel, f"Time (ms) from the vblank at {zero_us / 1e6:.3f} s")
    subplots.add_to_legend("Work", Patch(facecolor=tint(FAINT, 0.6), edgecolor=FAINT, linewidth=0.6))
    subplots.add_to_legend("Wait", Patch(facecolor="white", edgecolor=FAINT, hatch="//////", linewidth=0.6))
    _draw_bars(panel, spans, rows, zero_us)
    _label_bars(subplots, spans, rows, zero_us, "command_label" in trace.variables)
    _mark_events(subplots, near, rows, zero_us)
    around = (
        ", around the first miss"
        if first_frame is None and shown["missed"].any() and not run.hang_note
        else ""
    )
    numbers = f"Frames {int(shown['frame'][0])} to {int(shown['frame'][-1])}{around}."
    return subplots.finish(title, run.place, numbers, "Colours and numbers tell frames apart.", run.hang_note)
