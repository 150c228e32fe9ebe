"""The `[workload]` table of a study."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from ..captures import Capture, read_capture
from ..captures.recording import CaptureLabels, Recording
from .axes import (
    OneOrMany,
    Table,
    folder_of,
    number,
    parse_rate,
    sweepable,
    whole_number,
)
from .keys import Key
from .tables import MAX_FRAMES, SHARED_SCENARIO, StageName, stage_milliseconds

DistributionName: TypeAlias = Literal["lognormal", "normal", "uniform", "gamma"]
ReplayName: TypeAlias = Literal["blocks", "in_order"]
_LOAD = Key("scenario", "workload")
Milliseconds = Annotated[OneOrMany[float] | None, stage_milliseconds, _LOAD]
Jitter = Annotated[OneOrMany[float] | None, number(0, 3), _LOAD]
Distribution = Annotated[OneOrMany[DistributionName] | None, sweepable(DistributionName), SHARED_SCENARIO]
Scale = Annotated[OneOrMany[float], number(0, 1000)]


def _recordings(given: object, info: ValidationInfo) -> object:
    labels = CaptureLabels()

    def load(source: object) -> object:
        if isinstance(source, Capture):
            return Recording.of(source, labels.of(source.path))
        if not isinstance(source, str | Path):
            return source
        # A study written on Windows has backslashes.
        path = folder_of(info) / str(source).replace("\\", "/")
        options = {"stream": info.data.get("stream"), "columns": info.data.get("columns")}
        return Recording.of(read_capture(path.expanduser(), **options), labels.of(source))

    def check(source: object) -> Recording:
        if not isinstance(source, Recording):
            raise ValueError("give the capture's path, in quotes")
        return source

    return sweepable(Annotated[object, PlainValidator(check)], load).func(given)


class Workload(Table):
    """The `[workload]` table of a study: each frame's loads, drawn at random or replayed from a capture.

    Each key but `stream` and `columns` takes one value or several.

    Parameters
    ----------
    cpu_update_ms
        The mean time of the CPU's update. With a capture, this and the next four replace their stage.
    cpu_render_ms
        The mean time of the CPU's rendering.
    kickoff_ms
        How far into rendering the GPU gets its first work.
    gpu_graphics_ms
        The mean time of the GPU's graphics work.
    gpu_compute_ms
        The mean time of the compute work that follows it.
    cpu_scale
        Multiplies the CPU's loads.
    gpu_scale
        Multiplies the GPU's loads.
    jitter
        Each load's standard deviation over its mean. `STAGE_jitter` sets it for one stage.
    distribution
        "lognormal", "gamma", "uniform" or "normal". `STAGE_distribution` sets it for one stage.
    correlation
        From frame to frame, of the normal variable behind each draw.
    spike_rate
        The chance that a frame has a spike.
    spike_ms
        The time that a spike adds.
    spike_stage
        The stage that it is added to.
    step_scale
        Multiplies every load during a step.
    step_frame
        The frame from which the step lasts.
    step_every_frames
        Switches the step on and off at this spacing instead.
    device_spread
        The coefficient of variation of a slowness that each device keeps.
    capture
        A capture to replay: its path, or a `Capture`.
    stream
        As for `read_capture`.
    columns
        As for `read_capture`.
    replay
        "blocks" joins runs of frames from random places; "in_order" starts at the first frame.
    block_frames
        The length of those runs.
    """

    cpu_update_ms: Milliseconds = None
    cpu_render_ms: Milliseconds = None
    kickoff_ms: Milliseconds = None
    gpu_graphics_ms: Milliseconds = None
    gpu_compute_ms: Milliseconds = None
    cpu_scale: Annotated[Scale, _LOAD] = 1.0
    gpu_scale: Annotated[Scale, _LOAD] = 1.0

    jitter: Jitter = 0.0
    cpu_update_jitter: Jitter = None
    cpu_render_jitter: Jitter = None
    kickoff_jitter: Jitter = None
    gpu_graphics_jitter: Jitter = None
    gpu_compute_jitter: Jitter = None
    distribution: Distribution = "lognormal"
    cpu_update_distribution: Distribution = None
    cpu_render_distribution: Distribution = None
    kickoff_distribution: Distribution = None
    gpu_graphics_distribution: Distribution = None
    gpu_compute_distribution: Distribution = None
    correlation: Annotated[OneOrMany[float], number(-1, 1), Key("scenario", "workload", "correlation")] = 0.0

    spike_rate: Annotated[
        OneOrMany[float],
        sweepable(Annotated[float, Field(ge=0, le=1)], parse_rate),
        Key("scenario", "workload", "spike_rate"),
    ] = 0.0
    spike_ms: Milliseconds = 0.0
    spike_stage: Annotated[OneOrMany[StageName], sweepable(StageName), SHARED_SCENARIO] = "gpu_graphics"
    step_frame: Annotated[OneOrMany[int] | None, whole_number(0, MAX_FRAMES), _LOAD] = None
    step_every_frames: Annotated[OneOrMany[int] | None, whole_number(1, MAX_FRAMES // 10), _LOAD] = None
    step_scale: Annotated[Scale, Key("scenario", "workload", "step_scale")] = 1.0
    device_spread: Annotated[OneOrMany[float], number(0, 1), Key("scenario", "workload", "device_spread")] = (
        0.0
    )

    stream: str | None = None
    columns: dict[str, str] | None = None
    capture: Annotated[
        OneOrMany[str | Path | Capture | Recording] | None, PlainValidator(_recordings), SHARED_SCENARIO
    ] = None
    replay: Annotated[OneOrMany[ReplayName], sweepable(ReplayName), SHARED_SCENARIO] = "blocks"
    block_frames: Annotated[OneOrMany[int], whole_number(1, MAX_FRAMES), SHARED_SCENARIO] = 600

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.spike_rate == 0) != (self.spike_ms == 0) and not {
            "spike_rate",
            "spike_ms",
        } <= self.model_fields_set:
            raise ValueError("spikes need both spike_rate and spike_ms")
        timed = self.step_frame is not None or self.step_every_frames is not None
        if timed != ("step_scale" in self.model_fields_set) and (timed or self.step_scale != 1):
            raise ValueError("a load step needs step_scale, and step_frame or step_every_frames")
        return self
