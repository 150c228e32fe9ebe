"""What is recorded about each frame, and how it is reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from framepace.console.threads import Call
from framepace.sweeps.base.variables import TRACE_VARIABLES, trace_dataset

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Token:
    """Identifies a frame. Frames count from 0."""

    frame: int


class Tick(NamedTuple):
    """An origin signal, with the timing that was in force for its slot."""

    slot: int
    origin_us: int
    deadline_us: int
    interval_us: int
    period: int
    offset_us: int  # as it was requested, before rounding to a line


class Flip(NamedTuple):
    time_us: int
    missed: bool
    torn: bool


@dataclass(frozen=True, kw_only=True)
class FrameStatistics:
    """What is known about a frame that has flipped. It has every variable of the trace, and these.

    Attributes
    ----------
    interval_us
        The frame interval in force for the frame's slot.
    period
        The period in force.
    offset_us
        The offset in force, not rounded to a line.
    present_call_us
        When PresentX was called. `present_us` is when it returned.
    gpu_us
        The time that the two queues spent on the frame's work, added up.
    pixel_share
        `Console.pixel_share` at the frame's present.
    """

    frame: int
    slot: int
    origin_us: int
    start_us: int
    done_us: int
    deadline_us: int
    flip_us: int
    latency_us: int
    request_us: int
    late: bool
    missed: bool
    torn: bool
    update_start_us: int
    update_end_us: int
    render_start_us: int
    render_end_us: int
    present_us: int
    graphics_start_us: int
    graphics_end_us: int
    compute_start_us: int
    compute_end_us: int
    interval_us: int
    period: int
    offset_us: int
    present_call_us: int
    gpu_us: int
    pixel_share: float

    @property
    def duration_us(self) -> int:
        """From the origin until the frame was both rendered and presented."""
        return self.done_us - self.origin_us


@dataclass
class Frame:
    """A frame on its way from token to flip."""

    token: Token
    start_us: int
    tick: Tick | None = None
    request_us: int = 0
    pixel_share: float = 1.0
    gpu_us: int = 0
    present_call_us: int = 0
    blocked_present: Call | None = None
    present_us: int | None = None
    done_us: int | None = None
    stages: dict[str, tuple[int, int]] = field(default_factory=dict)

    def statistics(self, flip: Flip) -> FrameStatistics:
        assert self.tick and self.done_us is not None and self.present_us is not None
        stages = {"update": (self.start_us, self.start_us)} | self.stages
        return FrameStatistics(
            frame=self.token.frame,
            slot=self.tick.slot,
            origin_us=self.tick.origin_us,
            start_us=self.start_us,
            done_us=self.done_us,
            deadline_us=self.tick.deadline_us,
            flip_us=flip.time_us,
            latency_us=flip.time_us - min(self.start_us, self.tick.origin_us),
            request_us=self.request_us,
            late=flip.time_us > self.tick.deadline_us,
            missed=flip.missed,
            torn=flip.torn,
            interval_us=self.tick.interval_us,
            period=self.tick.period,
            offset_us=self.tick.offset_us,
            present_call_us=self.present_call_us,
            gpu_us=self.gpu_us,
            pixel_share=self.pixel_share,
            present_us=self.present_us,
            **{f"{stage}_start_us": span[0] for stage, span in stages.items()},
            **{f"{stage}_end_us": span[1] for stage, span in stages.items()},
        )


def trace_of(flipped: Sequence[FrameStatistics], attrs: Mapping[str, object], scaled: bool) -> "xr.Dataset":
    columns = {name: [getattr(frame, name) for frame in flipped] for name in TRACE_VARIABLES}
    return trace_dataset(columns, attrs, [frame.pixel_share for frame in flipped] if scaled else None)


def log_of(flipped: Sequence[FrameStatistics]) -> "pd.DataFrame":
    import pandas as pd

    from framepace.sweeps.captures.roles import LOG_COLUMNS

    renamed = {"present_us": "present_call_us", "gpu_busy_us": "gpu_us"}
    columns = {
        name: [getattr(frame, renamed.get(name, name)) for frame in flipped] for name in map(str, LOG_COLUMNS)
    }
    return pd.DataFrame(columns, dtype="int64")
