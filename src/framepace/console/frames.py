"""What is recorded about each frame, and how it is reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from framepace.console.threads import Call
from framepace.sweeps.base.variables import TRACE_VARIABLES, trace_dataset

if TYPE_CHECKING:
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


@dataclass(frozen=True, kw_only=True)
class FrameStatistics:
    """The times of a frame that has flipped. Each field is a variable of the trace."""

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
    blocked_present: Call | None = None
    present_us: int | None = None
    done_us: int | None = None
    stages: dict[str, tuple[int, int]] = field(default_factory=dict)

    def statistics(self, flip_us: int, previous_flip_us: int | None, torn: bool) -> FrameStatistics:
        assert self.tick and self.done_us is not None and self.present_us is not None
        late = flip_us > self.tick.deadline_us
        stages = {"update": (self.start_us, self.start_us)} | self.stages
        return FrameStatistics(
            frame=self.token.frame,
            slot=self.tick.slot,
            origin_us=self.tick.origin_us,
            start_us=self.start_us,
            done_us=self.done_us,
            deadline_us=self.tick.deadline_us,
            flip_us=flip_us,
            latency_us=flip_us - min(self.start_us, self.tick.origin_us),
            request_us=self.request_us,
            late=late,
            missed=late if previous_flip_us is None else flip_us - previous_flip_us > self.tick.interval_us,
            torn=torn,
            present_us=self.present_us,
            **{f"{stage}_start_us": span[0] for stage, span in stages.items()},
            **{f"{stage}_end_us": span[1] for stage, span in stages.items()},
        )


def trace_of(flipped: Sequence[FrameStatistics], attrs: Mapping[str, object]) -> "xr.Dataset":
    columns = {name: [getattr(frame, name) for frame in flipped] for name in TRACE_VARIABLES}
    return trace_dataset(columns, attrs)
