"""The pipeline timeline: a few frames, from origin to flip."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from framepace.export.chrome_trace import DISPLAY, ORIGINS, Span, index_of, spans_of, vblanks_us
from framepace.plots.colours import FAINT, INK, PALETTE, LineStyle, miss_markers, tint
from framepace.plots.selection import Floats, Values
from framepace.plots.series import sentences
from framepace.plots.subplots import Panels, Subplots
from framepace.plots.text import SMALL_PT, literal, width_in
from framepace.plots.traces import NO_FRAMES, Traceable, TracedSetting, traced_settings
from framepace.sweeps.base.errors import InputError

EventKind = Literal["Origin", "Flip", "Missed flip", "Torn flip"]

MAX_TIMELINE_FRAMES = 200
_FRAME_COLOURS = [PALETTE[index] for index in (0, 4, 2, 3, 5, 1)]
_HALF_BAR = 0.32
_NEIGHBOURS = 17  # frames on either side whose work may reach into the picture
_MAX_VBLANK_LINES = 240
_EVENT_STYLES: dict[EventKind, LineStyle] = {
    "Origin": LineStyle(marker="v", markersize=5),
    "Flip": LineStyle(marker="D", markersize=3.5),
    "Missed flip": miss_markers(),
    "Torn flip": LineStyle(marker="d", markerfacecolor="white"),
}


@dataclass(frozen=True)
class Bar:
    row: int
    start_ms: float
    end_ms: float
    colour: str
    waiting: bool
    frame: int
    name: str
    detail: str  # to write after the frame's number, where there is room


@dataclass(frozen=True)
class Events:
    kind: EventKind
    row: float
    times_ms: Floats


@dataclass(frozen=True)
class Timeline:
    """The content of `timeline`, which the report's page draws too. Times run from 0 to `length_ms`."""

    title: str
    note: str
    x_label: str
    length_ms: float
    tracks: list[str]
    bars: list[Bar]
    events: list[Events]
    vblanks_ms: Floats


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


def _bar(span: Span, near: xr.Dataset, tracks: list[str], zero_us: int) -> Bar:
    detail = span.name if "command_label" in near.variables and span.track.startswith("GPU") else ""
    if span.track == DISPLAY and "pixel_share" in near.variables:
        detail = f"{100 * near['pixel_share'].values[index_of(near, span.frame)]:.0f} %"
    start_ms, end_ms = (span.start_us - zero_us) / 1000, (span.end_us - zero_us) / 1000
    colour = _FRAME_COLOURS[span.frame % len(_FRAME_COLOURS)]
    return Bar(
        tracks.index(span.track), start_ms, end_ms, colour, span.waiting, span.frame, span.name, detail
    )


def _events(near: xr.Dataset, tracks: list[str], zero_us: int, end_us: float) -> list[Events]:
    missed, torn, flips_us = (near[name].to_numpy() for name in ("missed", "torn", "flip_us"))
    above_display = tracks.index(DISPLAY) - _HALF_BAR - 0.14
    kinds: list[tuple[EventKind, float, Floats]] = [
        ("Origin", tracks.index(ORIGINS), near["origin_us"].to_numpy()),
        ("Flip", above_display, flips_us[~missed & ~torn]),
        ("Missed flip", above_display, flips_us[missed & ~torn]),
        ("Torn flip", above_display, flips_us[torn]),
    ]
    return [
        Events(kind, row, (within_us - zero_us) / 1000)
        for kind, row, times_us in kinds
        if len(within_us := times_us[(zero_us <= times_us) & (times_us <= end_us)])
    ]


def timeline_of(traced: TracedSetting, first_frame: int | None = None, frames: int = 6) -> Timeline:
    """The trace has at least one frame."""
    trace, is_variable = traced.trace, bool(traced.trace.attrs.get("variable_refresh"))
    window = _window(trace, first_frame, frames)
    shown = trace.isel(frame=window)
    near = trace.isel(frame=slice(max(window.start - _NEIGHBOURS, 0), window.stop + _NEIGHBOURS))
    begin_us = min(int(shown["origin_us"][0]), int(shown["start_us"][0]))
    zero_us = begin_us - begin_us % (1000 if is_variable else trace.attrs["refresh_us"])
    end_us = int(shown["flip_us"][-1]) + trace.attrs["interval_us"] / 3
    spans = [span for span in spans_of(near) if span.end_us > zero_us and span.start_us < end_us]
    tracks = list(dict.fromkeys([ORIGINS, *(span.track for span in spans)]))
    vblanks = vblanks_us(near, zero_us, end_us)
    is_at_miss = first_frame is None and bool(shown["missed"].any()) and not traced.hang_note
    first, last = shown["frame"].values[[0, -1]]
    note = sentences(
        traced.place,
        f"Frames {first} to {last}{', around the first miss' * is_at_miss}.",
        "Colours and numbers tell frames apart.",
        "Percentages are each frame's share of the pixels." * ("pixel_share" in trace),
        "With variable refresh, flips keep to no grid of vblanks." * is_variable,
        traced.hang_note,
    )
    return Timeline(
        title=f"Pipeline timeline of {traced.title}",
        note=note,
        x_label=f"Time (ms) from {zero_us / 1e6:.3f} s",
        length_ms=(end_us - zero_us) / 1000,
        tracks=tracks,
        bars=[_bar(span, near, tracks, zero_us) for span in spans],
        events=_events(near, tracks, zero_us, end_us),
        vblanks_ms=(np.array(vblanks if len(vblanks) <= _MAX_VBLANK_LINES else [], float) - zero_us) / 1000,
    )


def _draw_bars(panel: Axes, bars: list[Bar], waiting: bool) -> None:
    half = _HALF_BAR / 2 if waiting else _HALF_BAR
    corners = [
        [
            (at_ms, bar.row + side * half)
            for at_ms, side in ((bar.start_ms, -1), (bar.start_ms, 1), (bar.end_ms, 1), (bar.end_ms, -1))
        ]
        for bar in bars
    ]
    panel.add_collection(
        PolyCollection(
            corners,
            facecolors="white" if waiting else [tint(bar.colour, 0.5) for bar in bars],
            edgecolors=[bar.colour for bar in bars],
            linewidths=0.6,
            hatch="//////" if waiting else None,
        )
    )


def _label_bar(panel: Axes, bar: Bar, length_ms: float, panel_in: float) -> None:
    start_ms, end_ms = max(bar.start_ms, 0), min(bar.end_ms, length_ms)
    room_in = (end_ms - start_ms) / length_ms * panel_in
    choices = [f"{bar.frame}: {bar.detail}"] * bool(bar.detail) + [str(bar.frame)]
    if text := next((text for text in choices if width_in(text, SMALL_PT - 1) < room_in), None):
        middle_ms = (start_ms + end_ms) / 2
        panel.text(middle_ms, bar.row, literal(text), ha="center", va="center_baseline", size=SMALL_PT - 1)


def draw_timeline(content: Timeline, ax: Panels = None) -> Figure:
    rows = len(content.tracks)
    subplots = Subplots(ax, row_in=0.33 * rows)
    [panel] = subplots.panels
    panel.set(xlim=(-0.01 * content.length_ms, content.length_ms), ylim=(rows - 0.5, -0.5))
    panel.set_yticks(range(rows), content.tracks)
    panel.grid(False)
    subplots.label(panel, content.x_label)
    subplots.add_to_legend("Work", Patch(facecolor=tint(FAINT, 0.6), edgecolor=FAINT, linewidth=0.6))
    subplots.add_to_legend("Wait", Patch(facecolor="white", edgecolor=FAINT, hatch="//////", linewidth=0.6))
    for waiting in (True, False):
        _draw_bars(panel, [bar for bar in content.bars if bar.waiting == waiting], waiting)
    for bar in (bar for bar in content.bars if not bar.waiting):
        _label_bar(panel, bar, content.length_ms, subplots.room_in(panel)[0] - 0.4)
    for events in content.events:
        style = LineStyle(color=INK, linestyle="") | _EVENT_STYLES[events.kind]
        [markers] = panel.plot(events.times_ms, np.full(len(events.times_ms), events.row), **style)
        subplots.add_to_legend(events.kind, markers)
    if len(content.vblanks_ms):
        panel.vlines(
            content.vblanks_ms, -0.5, rows - 0.5, colors=FAINT, linewidths=0.6, linestyles=":", zorder=0.8
        )
        subplots.add_to_legend("Vblank", color=FAINT, linewidth=0.8, linestyle=":")
    return subplots.finish(content.title, content.note)


def timeline(
    result: Traceable,
    ax: Panels = None,
    *,
    first_frame: int | None = None,
    frames: int = 6,
    policy: str | None = None,
    select: Values | None = None,
) -> Figure:
    """What each CPU thread and GPU queue did over a few frames, with origins, vblanks and flips.

    Parameters
    ----------
    result
        A fit or its folder, a study with one setting, or a trace.
    ax
        The axes to draw in.
    first_frame
        Where it starts. By default it is centred on the first miss, or ends at a hang.
    frames
        How many to show, up to 200.
    policy
        By default, a fit's best.
    select
        The scenario of a fit, or the setting of a study, as values by key.

    Returns
    -------
    matplotlib.figure.Figure
    """
    [traced] = traced_settings(result, policy, select, 1)
    if traced.trace.sizes["frame"]:
        return draw_timeline(timeline_of(traced, first_frame, frames), ax)
    subplots = Subplots(ax, row_in=0.8)
    subplots.panels[0].set_axis_off()
    subplots.say_empty(subplots.panels[0], NO_FRAMES)
    return subplots.finish(f"Pipeline timeline of {traced.title}", traced.place)
