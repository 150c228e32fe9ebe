"""The tables of a study: the type, range, default and role of each key, and how it reaches a job."""

from collections.abc import Callable
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from framepace.kernels import limits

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
from .keys import Key, whole_us

MAX_DEVICES = 1_000_000_000
MAX_FRAMES = 1_000_000_000
STAGES = tuple(key.removesuffix("_ms") for key in limits.STAGE_KEYS)
LINES = {"720p": 750, "1080p": 1125, "1440p": 1481, "2160p": 2250}

ResolutionName: TypeAlias = Literal["720p", "1080p", "1440p", "2160p"]
ThrottleName: TypeAlias = Literal["deadline", "in_flight"]
StageName: TypeAlias = Literal["cpu_update", "cpu_render", "kickoff", "gpu_graphics", "gpu_compute"]
EstimatorName: TypeAlias = Literal["mean", "max", "quantile", "ewma"]

# Pairs of keys that say the same thing in two ways.
ALTERNATIVES = (("resolution", "lines"), ("offset_us", "offset_fraction"))
FIXED_REFRESH_KEYS = ("throttle", "tear_percent")
_MAX_HZ = 1e6 / limits.MIN_REFRESH_US
_MAX_FLIP_LEAD_US = 100_000
_NO_EARLY_START_US = 2**30

SHARED_SCENARIO = Key("scenario", "shared")
_SHARED_CHOICE = Key("choice", "shared")
_SEARCHED = Key("searched", "setting")

stage_milliseconds = number(0, limits.MAX_STAGE_US / 1000)
Count = Annotated[int, BeforeValidator(as_integer)]


def _refuse_both_alternatives(table: Table) -> None:
    for pair in ALTERNATIVES:
        if table.model_fields_set.issuperset(pair):
            raise ValueError(f"give {' or '.join(pair)}, not both")


class Display(Table):
    """The `[display]` table of a study. Each key takes one value or several.

    Parameters
    ----------
    refresh_hz
        The refresh rate, or the fastest of a variable one. By default 60, or 120 where the frame rate or
        variable refresh needs it.
    resolution
        "720p", "1080p" (the default), "1440p" or "2160p". It sets the scanlines that an offset is rounded to.
    lines
        The number of scanlines, blanking included, in place of `resolution`.
    vrr_min_hz
        The slowest rate of a variable-refresh panel. Giving it turns variable refresh on.
    flip_lead_us
        How long before a flip the display needs the frame.
    """

    refresh_hz: Annotated[OneOrMany[float] | None, number(1, _MAX_HZ), SHARED_SCENARIO] = None
    resolution: Annotated[OneOrMany[ResolutionName] | None, sweepable(ResolutionName), SHARED_SCENARIO] = None
    lines: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_LINES), SHARED_SCENARIO] = None
    vrr_min_hz: Annotated[
        OneOrMany[float] | None, number(1, _MAX_HZ), Key("scenario", "shared", gives_way=True)
    ] = None
    flip_lead_us: Annotated[
        OneOrMany[int],
        microseconds(_MAX_FLIP_LEAD_US),
        Key("scenario", "setting", "flip_lead_us", gives_way=True),
    ] = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_both_alternatives(self)
        return self


class Frame(Table):
    """The `[frame]` table of a study. Each key takes one value or several.

    Parameters
    ----------
    fps
        The frame rate aimed for.
    period
        Frame intervals from a frame's origin slot to its deadline.
    buffers
        Swap buffers. By default, one more than the largest period.
    throttle
        When an origin is withheld: "deadline" or "in_flight". Fixed refresh only.
    tear_percent
        How far into a refresh a late frame may flip at once. Fixed refresh only.
    render_thread
        Whether the next update overlaps this frame's rendering. By default it does, unless the capture
        implies otherwise.
    early_start_ms
        How long the game waits for an origin before it starts without one. By default, for ever.
    tolerance_ms
        How much longer than the interval a picture may stay up without a miss. Variable refresh only.
    """

    fps: Annotated[OneOrMany[float], number(1, _MAX_HZ), SHARED_SCENARIO] = 60.0
    period: Annotated[OneOrMany[int], whole_number(1, limits.MAX_PERIOD), _SHARED_CHOICE] = 1
    buffers: Annotated[OneOrMany[int] | None, whole_number(2, limits.MAX_BUFFERS), _SHARED_CHOICE] = None
    throttle: Annotated[
        OneOrMany[ThrottleName],
        sweepable(ThrottleName),
        Key("scenario", "shared", "in_flight", lambda throttle, _: throttle == "in_flight"),
    ] = "deadline"
    tear_percent: Annotated[
        OneOrMany[float],
        number(0, 100),
        Key(
            "choice",
            "setting",
            "tear_us",
            lambda share, timing: np.floor(share * timing.refresh_us / 100 + 1e-9),
        ),
    ] = 0.0
    render_thread: Annotated[OneOrMany[bool] | None, sweepable(bool), Key("choice", "setting")] = None
    early_start_ms: Annotated[
        OneOrMany[float] | None,
        stage_milliseconds,
        Key(
            "choice",
            "setting",
            "patience_us",
            lambda ms, _: _NO_EARLY_START_US if ms is None else whole_us(ms),
        ),
    ] = None
    tolerance_ms: Annotated[
        OneOrMany[float],
        stage_milliseconds,
        Key(
            "scenario",
            "setting",
            "tolerance_us",
            lambda ms, timing: whole_us(ms) if timing.longest_wait_us else 0,
            gives_way=True,
        ),
    ] = 2.0


class Policy(Table):
    """A pacing policy: one `[policy.NAME]` table of a study.

    Each key but `kind` takes one value or several. Any other parameter of the kind is given by name too.

    Parameters
    ----------
    kind
        A built-in policy, "file.py:function" or a function. By default, the policy's name.
    offset_us
        The fixed offset, or a policy's first one.
    offset_fraction
        The same as a share of the frame interval, in place of `offset_us`.
    margin_us
        What a policy adds to the duration that it expects. It may be negative.
    estimator
        How `tracking` estimates the next duration: "mean", "max", "quantile" or "ewma".
    window
        How many past frames the estimate covers.
    quantile
        Which quantile of them to take, from 0 to 1.
    max_period
        The longest period that a policy which changes the period may ask for.
    target_miss_rate
        The miss rate that `auto` aims for, as 0.001 or "0.1%".
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[OneOrMany[float], number(-1e12, 1e12)]] = Field(init=False)

    kind: Annotated[str | Callable[..., float] | None, _SHARED_CHOICE] = None
    estimator: Annotated[OneOrMany[EstimatorName] | None, sweepable(EstimatorName), _SHARED_CHOICE] = None
    window: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_WINDOW), _SHARED_CHOICE] = None
    quantile: Annotated[OneOrMany[float] | None, number(0, 1), _SHARED_CHOICE] = None
    max_period: Annotated[OneOrMany[int] | None, whole_number(1, limits.MAX_PERIOD), _SHARED_CHOICE] = None
    target_miss_rate: Annotated[
        OneOrMany[float] | None, sweepable(Annotated[float, Field(gt=0, lt=1)], parse_rate), _SEARCHED
    ] = None
    offset_us: Annotated[OneOrMany[int] | None, microseconds(limits.MAX_LEAD_US), _SEARCHED] = None
    offset_fraction: Annotated[OneOrMany[float] | None, number(0, 1, below=True), _SEARCHED] = None
    margin_us: Annotated[
        OneOrMany[int] | None, microseconds(limits.MAX_LEAD_US, -limits.MAX_LEAD_US), _SEARCHED
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_both_alternatives(self)
        return self


class Run(Table):
    """The `[run]` table of a study: how much to simulate in each cell.

    Parameters
    ----------
    devices
        Virtual devices, each with draws of its own.
    frames
        The frames measured on each device.
    warmup
        The frames run before those.
    seed
        Picks the draws.
    """

    devices: Annotated[Count, Field(ge=1, le=MAX_DEVICES)] = 1024
    frames: Annotated[Count, Field(ge=1, le=MAX_FRAMES)] = 3600
    warmup: Annotated[Count, Field(ge=0, le=MAX_FRAMES)] = 120
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
