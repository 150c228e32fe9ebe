"""The tables of a study, each key with its type, range and default (docs/study-file.md)."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo, model_validator

from framepace.kernels import limits

from ..captures import Capture, read_capture
from ..captures.recording import Recording
from .axes import (
    OneOrMany,
    Table,
    as_integer,
    microseconds,
    number,
    parse_rate,
    sweepable,
    whole_number,
)

MAX_DEVICES = 1_000_000_000
MAX_FRAMES = 1_000_000_000
MAX_LEAD_US = limits.MAX_PERIOD * limits.MAX_INTERVAL_US
STAGES = tuple(key.removesuffix("_ms") for key in limits.STAGE_KEYS)
LINES = {"720p": 750, "1080p": 1125, "1440p": 1481, "2160p": 2250}

DistributionName: TypeAlias = Literal["lognormal", "normal", "uniform", "gamma"]
ResolutionName: TypeAlias = Literal["720p", "1080p", "1440p", "2160p"]
ThrottleName: TypeAlias = Literal["deadline", "in_flight"]
ReplayName: TypeAlias = Literal["blocks", "in_order"]
StageName: TypeAlias = Literal["cpu_update", "cpu_render", "kickoff", "gpu_graphics", "gpu_compute"]
EstimatorName: TypeAlias = Literal["mean", "max", "quantile", "ewma"]

Milliseconds = Annotated[OneOrMany[float] | None, number(0, limits.MAX_STAGE_US / 1000)]
Jitter = Annotated[OneOrMany[float] | None, number(0, 3)]
Distribution = Annotated[OneOrMany[DistributionName] | None, sweepable(DistributionName)]
Count = Annotated[int, BeforeValidator(as_integer)]
Scale = Annotated[OneOrMany[float], number(0, 1000)]


def _only_one(table: Table, *keys: str) -> None:
    if all(getattr(table, key) is not None for key in keys):
        raise ValueError(f"give {' or '.join(keys)}, not both")


class Display(Table):
    refresh_hz: Annotated[OneOrMany[float] | None, number(1, 1e6 / limits.MIN_REFRESH_US)] = None
    resolution: Annotated[OneOrMany[ResolutionName] | None, sweepable(ResolutionName)] = None
    lines: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_LINES)] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _only_one(self, "resolution", "lines")
        return self


class Frame(Table):
    fps: Annotated[OneOrMany[float], number(1, 1e6 / limits.MIN_REFRESH_US)] = 60.0
    period: Annotated[OneOrMany[int], whole_number(1, limits.MAX_PERIOD)] = 1
    buffers: Annotated[OneOrMany[int] | None, whole_number(2, limits.MAX_BUFFERS)] = None
    throttle: Annotated[OneOrMany[ThrottleName], sweepable(ThrottleName)] = "deadline"
    tear_percent: Annotated[OneOrMany[float], number(0, 100)] = 0.0
    render_thread: Annotated[OneOrMany[bool] | None, sweepable(bool)] = None
    early_start_ms: Milliseconds = None


def _recordings(given: Any, info: ValidationInfo) -> Any:
    def load(source: Any) -> Any:
        if isinstance(source, Capture):
            return Recording.of(source)
        if not isinstance(source, str | Path):
            return source
        # A study written on Windows has backslashes.
        path = (info.context or {}).get("folder", Path()) / str(source).replace("\\", "/")
        options = {"stream": info.data.get("stream"), "columns": info.data.get("columns")}
        return Recording.of(read_capture(path.expanduser(), **options), str(source))

    def check(source: Any) -> Recording:
        if not isinstance(source, Recording):
            raise ValueError("give the capture's path, in quotes")
        return source

    return sweepable(Annotated[Any, PlainValidator(check)], load).func(given)


class Workload(Table):
    cpu_update_ms: Milliseconds = None
    cpu_render_ms: Milliseconds = None
    kickoff_ms: Milliseconds = None
    gpu_graphics_ms: Milliseconds = None
    gpu_compute_ms: Milliseconds = None
    cpu_scale: Scale = 1.0
    gpu_scale: Scale = 1.0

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
    correlation: Annotated[OneOrMany[float], number(-1, 1)] = 0.0

    spike_rate: Annotated[OneOrMany[float], sweepable(Annotated[float, Field(ge=0, le=1)], parse_rate)] = 0.0
    spike_ms: Milliseconds = 0.0
    spike_stage: Annotated[OneOrMany[StageName], sweepable(StageName)] = "gpu_graphics"
    step_frame: Annotated[OneOrMany[int] | None, whole_number(0, MAX_FRAMES)] = None
    step_every_frames: Annotated[OneOrMany[int] | None, whole_number(1, MAX_FRAMES // 10)] = None
    step_scale: Scale = 1.0
    device_spread: Annotated[OneOrMany[float], number(0, 1)] = 0.0

    stream: str | None = None
    columns: dict[str, str] | None = None
    capture: Annotated[OneOrMany[str | Path | Capture | Recording] | None, PlainValidator(_recordings)] = None
    replay: Annotated[OneOrMany[ReplayName], sweepable(ReplayName)] = "blocks"
    block_frames: Annotated[OneOrMany[int], whole_number(1, MAX_FRAMES)] = 600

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


class Policy(Table):
    """A pacing policy. Any other parameter of its kind is given by name too."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[OneOrMany[float], number(-1e12, 1e12)]] = Field(init=False)

    kind: str | Callable[..., float] | None = None
    estimator: Annotated[OneOrMany[EstimatorName] | None, sweepable(EstimatorName)] = None
    window: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_WINDOW)] = None
    quantile: Annotated[OneOrMany[float] | None, number(0, 1)] = None
    max_period: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_PERIOD)] = None
    target_miss_rate: Annotated[
        OneOrMany[float] | None, sweepable(Annotated[float, Field(gt=0, lt=1)], parse_rate)
    ] = None
    offset_us: Annotated[OneOrMany[int] | None, microseconds(MAX_LEAD_US)] = None
    offset_fraction: Annotated[OneOrMany[float] | None, number(0, 1, below=True)] = None
    margin_us: Annotated[OneOrMany[int] | None, microseconds(MAX_LEAD_US)] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _only_one(self, "offset_us", "offset_fraction")
        return self


class Run(Table):
    devices: Annotated[Count, Field(ge=1, le=MAX_DEVICES)] = 1024
    frames: Annotated[Count, Field(ge=1, le=MAX_FRAMES)] = 3600
    warmup: Annotated[Count, Field(ge=0, le=MAX_FRAMES)] = 120
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
