"""A trace as spans of time on tracks, and as Chrome trace JSON, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind

if TYPE_CHECKING:
    import xarray as xr

CHROME_TRACE = FileKind("a Chrome trace", rb'\{"traceEvents":.{0,80}"name":"framepace ')
MAX_EXPORTED_FRAMES = 10_000
_MAX_VBLANKS = 100_000
ORIGINS, UPDATE, RENDER, DISPLAY, VBLANKS = "Origin", "CPU update", "CPU render", "Display", "Vblank"
_QUEUES = {"direct": "GPU direct", "compute": "GPU compute"}
_FLIP_QUEUE = "Awaiting flip"
_ALL = slice(None)

_Times = NDArray[np.int64]
_Frames = slice | NDArray[np.bool_]


class Span(NamedTuple):
    track: str
    name: str
    frame: int
    start_us: int
    end_us: int
    waiting: bool


def spans_of(trace: "xr.Dataset") -> list[Span]:
    """What each thread and queue did, in the pipeline's order. No two spans on a track overlap."""
    at = {name: values.to_numpy() for name, values in trace.variables.items()}
    frames, flips = at["frame"], at["flip_us"]
    spans: list[Span] = []

    def add(
        track: str, name: str, starts: _Times, ends: _Times, waiting: bool, which: _Frames = _ALL
    ) -> None:
        for frame, start, end in zip(frames[which].tolist(), starts.tolist(), ends.tolist(), strict=True):
            if end > start:
                spans.append(Span(track, name, frame, int(start), int(end), waiting))

    add(UPDATE, "Wait to start", at["update_end_us"][:-1], at["update_start_us"][1:], True, slice(1, None))
    add(UPDATE, "Update", at["update_start_us"], at["update_end_us"], False)
    add(RENDER, "Render", at["render_start_us"], at["render_end_us"], False)
    add(RENDER, "Present blocked", at["render_end_us"], at["present_us"], True)
    if "command_start_us" in at:
        starts, ends = (
            trace[f"command_{edge}_us"].transpose("command", "frame") for edge in ("start", "end")
        )
        for queue, track in _QUEUES.items():
            for index in np.flatnonzero(at["command_queue"] == queue):
                op, label = str(at["command_op"][index]), str(at["command_label"][index])
                add(track, label or op, starts.values[index], ends.values[index], op.startswith("wait"))
    else:
        add(_QUEUES["direct"], "Graphics", at["graphics_start_us"], at["graphics_end_us"], False)
        add(_QUEUES["compute"], "Compute", at["compute_start_us"], at["compute_end_us"], False)
    # Several frames can await their flip at once, so they take rows in turn.
    rows = int((np.arange(len(frames)) + 1 - np.searchsorted(flips, at["done_us"], "right")).max(initial=1))
    for row in range(rows):
        turn = frames % rows == row
        track = _FLIP_QUEUE + f" {row + 1}" * (rows > 1)
        add(track, "Wait for flip", at["done_us"][turn], flips[turn], True, turn)
    add(DISPLAY, "On screen", flips, np.append(flips[1:], flips[-1:] + trace.attrs["interval_us"]), False)
    return spans


def vblanks_us(trace: "xr.Dataset", start_us: float, end_us: float) -> range:
    """A display with variable refresh has no grid of them."""
    if trace.attrs.get("variable_refresh"):
        return range(0)
    refresh_us = int(trace.attrs["refresh_us"])
    return range(-(-int(start_us) // refresh_us) * refresh_us, int(end_us) + 1, refresh_us)


def _events(trace: "xr.Dataset") -> Iterator[dict[str, object]]:
    spans = spans_of(trace)
    waiting = sorted({span.track for span in spans if span.track.startswith(_FLIP_QUEUE)})
    tracks = [ORIGINS, UPDATE, RENDER, *_QUEUES.values(), *waiting, DISPLAY]
    tracks += [] if trace.attrs.get("variable_refresh") else [VBLANKS]
    threads = {track: number for number, track in enumerate(tracks, 2)}
    yield {"ph": "M", "name": "process_name", "args": {"name": f"framepace {trace.attrs.get('policy', '')}"}}
    for track, tid in threads.items():
        yield {"ph": "M", "tid": tid, "name": "thread_name", "args": {"name": track}}
        yield {"ph": "M", "tid": tid, "name": "thread_sort_index", "args": {"sort_index": tid}}
    for span in spans:
        yield {
            "ph": "X",
            "tid": threads[span.track],
            "name": span.name,
            "cat": "wait" if span.waiting else "work",
            "ts": span.start_us,
            "dur": span.end_us - span.start_us,
            "args": {"frame": span.frame},
        }

    def instant(track: str, name: str, at_us: int, **args: object) -> dict[str, object]:
        return {"ph": "i", "s": "t", "tid": threads[track], "name": name, "ts": at_us, "args": args}

    keys = (
        "frame",
        "origin_us",
        "deadline_us",
        "flip_us",
        "latency_us",
        "request_us",
        "late",
        "missed",
        "torn",
    )
    for row in zip(*(trace[key].to_numpy().tolist() for key in keys), strict=True):
        frame = dict(zip(keys, row, strict=True))
        yield instant(ORIGINS, "Origin", frame["origin_us"], frame=frame["frame"])
        yield instant(DISPLAY, "Missed flip" if frame["missed"] else "Flip", frame["flip_us"], **frame)
        for name, key in (("Latency", "latency_us"), ("Requested offset", "request_us")):
            yield {"ph": "C", "name": name, "ts": frame["flip_us"], "args": {"us": frame[key]}}
    if "pixel_share" in trace:
        for at_us, share in zip(
            trace["flip_us"].values.tolist(), trace["pixel_share"].values.tolist(), strict=True
        ):
            yield {"ph": "C", "name": "Pixel share", "ts": at_us, "args": {"share": share}}
    if "command_start_us" in trace:  # signals, writes and waits that pass at once have no span
        starts, ends = (
            trace[f"command_{edge}_us"].transpose("frame", "command").values for edge in ("start", "end")
        )
        numbers, queues, labels = (
            trace[key].values.tolist() for key in ("frame", "command_queue", "command_label")
        )
        for place, command in np.argwhere(starts == ends):
            yield instant(
                _QUEUES[queues[command]], labels[command], int(starts[place, command]), frame=numbers[place]
            )
    if spans:
        first_us, last_us = min(span.start_us for span in spans), max(span.end_us for span in spans)
        for at_us in vblanks_us(trace, first_us, last_us)[:_MAX_VBLANKS]:
            yield instant(VBLANKS, "Vblank", at_us)


def index_of(trace: "xr.Dataset", frame: int) -> int:
    numbers = trace["frame"].to_numpy()
    if frame not in numbers:
        held = f"frames {numbers[0]} to {numbers[-1]}" if len(numbers) else "no frames"
        raise InputError(f"frame {frame}: the trace holds {held}")
    return int(np.searchsorted(numbers, frame))


def chrome_trace(trace: "xr.Dataset", first_frame: int | None = None) -> str:
    """A trace in the Chrome trace format, which Perfetto reads.

    Parameters
    ----------
    trace
        What `framepace.trace` returns.
    first_frame
        The first of up to 10,000 frames to include. By default, the trace's first.

    Returns
    -------
    str
        The JSON.
    """
    first = 0 if first_frame is None else index_of(trace, first_frame)
    events = [
        {"pid": 1, **each} for each in _events(trace.isel(frame=slice(first, first + MAX_EXPORTED_FRAMES)))
    ]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}, separators=(",", ":"))
