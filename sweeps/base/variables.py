"""Every result variable: its name, unit, label and meaning, and for a sweep how it is worked out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from framepace.kernels.limits import FULL_SHARE

if TYPE_CHECKING:
    import xarray as xr

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Variable:
    units: str
    label: str
    description: str

    @property
    def attrs(self) -> dict[str, str]:
        return {"units": self.units, "long_name": self.label, "description": self.description}


class ConfidenceLimits(NamedTuple):
    """95 % confidence limits."""

    low: Floats
    high: Floats


class Totals(Protocol):
    """What metrics are finished from. Each array has an entry for each cell."""

    def __getitem__(self, name: str) -> Floats:
        """One of the kernels' sums."""

    def mean(self, name: str) -> Floats:
        """A sum for each frame."""

    def latency_percentile_us(self, percent: int) -> Floats: ...
    @property
    def devices(self) -> int: ...
    @property
    def vrr_interval_us(self) -> Floats:
        """The frame interval under variable refresh, and 0 under fixed."""

    @property
    def latency_variance(self) -> Floats: ...
    @property
    def latency_max_us(self) -> Floats: ...
    @property
    def miss_limits(self) -> ConfidenceLimits: ...
    @property
    def latency_limits(self) -> ConfidenceLimits: ...


@dataclass(frozen=True)
class Metric(Variable):
    """A figure of each cell of a sweep, with the sums that it is made from."""

    finish: Callable[[Totals], Floats]
    needs_scaling: bool = False  # only a study with [scaling] has it
    percentile: int | None = None  # of latency, which takes a histogram


def _latency_percentile(percent: int, label: str) -> Metric:
    return Metric(
        "us",
        label,
        f"{percent}th percentile of latency, to within 1 %",
        lambda totals: totals.latency_percentile_us(percent),
        percentile=percent,
    )


def _repeat_rate(totals: Totals) -> Floats:
    # Under variable refresh no interval is skipped: the slots slip instead.
    slipped = 1 - totals["frames"] * totals.vrr_interval_us / totals["elapsed_us"]
    return np.where(totals.vrr_interval_us > 0, slipped, 1 - totals["fresh_intervals"] / totals["intervals"])


SWEEP_VARIABLES = {
    "miss_rate": Metric(
        "1",
        "Miss rate",
        "Share of frames that left the last picture up too long",
        lambda totals: totals.mean("missed"),
    ),
    "miss_rate_low": Metric(
        "1",
        "Miss rate, lower limit",
        "Lower 95 % confidence limit on miss_rate",
        lambda totals: totals.miss_limits.low,
    ),
    "miss_rate_high": Metric(
        "1",
        "Miss rate, upper limit",
        "Upper 95 % confidence limit on miss_rate",
        lambda totals: totals.miss_limits.high,
    ),
    "late_rate": Metric(
        "1",
        "Late rate",
        "Share of frames that flipped after their deadline",
        lambda totals: totals.mean("late"),
    ),
    "tear_rate": Metric(
        "1", "Tear rate", "Share of frames that flipped between vblanks", lambda totals: totals.mean("torn")
    ),
    "hang_rate": Metric(
        "1", "Hang rate", "Share of devices whose GPU hung", lambda totals: totals["hung"] / totals.devices
    ),
    "repeat_rate": Metric(
        "1", "Repeat rate", "Share of frame intervals that brought no new frame", _repeat_rate
    ),
    "achieved_fps": Metric(
        "Hz",
        "Achieved frame rate",
        "Frames flipped a second",
        lambda totals: 1e6 * totals["frames"] / totals["elapsed_us"],
    ),
    "latency_mean_us": Metric(
        "us", "Mean latency", "Mean time from input sample to flip", lambda totals: totals.mean("latency")
    ),
    "latency_mean_low_us": Metric(
        "us",
        "Mean latency, lower limit",
        "Lower 95 % limit on the mean",
        lambda totals: totals.latency_limits.low,
    ),
    "latency_mean_high_us": Metric(
        "us",
        "Mean latency, upper limit",
        "Upper 95 % limit on the mean",
        lambda totals: totals.latency_limits.high,
    ),
    "latency_std_us": Metric(
        "us",
        "Latency deviation",
        "Standard deviation of latency over frames",
        lambda totals: np.sqrt(totals.latency_variance),
    ),
    "latency_p50_us": _latency_percentile(50, "Median latency"),
    "latency_p99_us": _latency_percentile(99, "99th percentile latency"),
    "latency_max_us": Metric(
        "us", "Worst latency", "Largest latency of any frame", lambda totals: totals.latency_max_us
    ),
    "animation_error_us": Metric(
        "us",
        "Animation error",
        "Mean absolute change of latency from frame to frame",
        lambda totals: totals.mean("animation_error"),
    ),
    "pixel_share_mean": Metric(
        "1",
        "Mean pixel share",
        "Mean share of full resolution's pixels",
        lambda totals: totals.mean("pixel_share") / FULL_SHARE,
        needs_scaling=True,
    ),
    "pixel_share_step": Metric(
        "1",
        "Pixel share step",
        "Mean absolute change of the pixel share from frame to frame",
        lambda totals: totals.mean("pixel_share_step") / FULL_SHARE,
        needs_scaling=True,
    ),
}

TRACE_VARIABLES = {
    "slot": Variable("1", "Slot", "Frame interval that holds the origin"),
    "origin_us": Variable("us", "Origin", "Tick that the frame took"),
    "start_us": Variable("us", "Start", "When the game began the frame"),
    "done_us": Variable("us", "Done", "When the frame was both rendered and presented"),
    "deadline_us": Variable("us", "Deadline", "Vblank that the frame aimed for"),
    "flip_us": Variable("us", "Flip", "When the frame reached the display"),
    "latency_us": Variable("us", "Latency", "Flip minus input sample time"),
    "request_us": Variable("us", "Requested offset", "Origin offset that travelled with the frame"),
    "late": Variable("1", "Late", "The frame flipped after its deadline"),
    "missed": Variable("1", "Missed", "The previous picture stayed up for more than an interval"),
    "torn": Variable("1", "Torn", "The frame flipped between vblanks"),
    "update_start_us": Variable("us", "Update start", "CPU update began"),
    "update_end_us": Variable("us", "Update end", "CPU update ended"),
    "render_start_us": Variable("us", "Render start", "CPU rendering began"),
    "render_end_us": Variable("us", "Render end", "CPU rendering ended"),
    "present_us": Variable("us", "Present", "PresentX returned"),
    "graphics_start_us": Variable("us", "Graphics start", "The direct queue took up the frame"),
    "graphics_end_us": Variable("us", "Graphics end", "The direct queue finished the frame"),
    "compute_start_us": Variable("us", "Compute start", "The compute queue took up the frame"),
    "compute_end_us": Variable("us", "Compute end", "The compute queue finished the frame"),
}
TRACE_FLAGS = ("late", "missed", "torn")
PIXEL_SHARE = Variable("1", "Pixel share", "Share of full resolution's pixels that the frame was drawn with")


_ACRONYMS = {
    "cpu": "CPU",
    "gpu": "GPU",
    "pfp": "PFP",
    "ce": "CE",
    "l2": "L2",
    "vrr": "VRR",
    "fps": "frame rate",
}
_SUFFIX_UNITS = {"us": "us", "ms": "ms", "hz": "Hz", "percent": "%", "frames": "frames"}
_KEY_UNITS = {"fps": "Hz", "period": "intervals", "max_period": "intervals", "window": "frames"}


def parameter_variable(key: str) -> Variable:
    """The unit and label of a study parameter, which its key carries."""
    *words, suffix = key.split("_")
    units = _SUFFIX_UNITS.get(suffix) if words else None
    label = " ".join(_ACRONYMS.get(word, word) for word in (words if units else [*words, suffix]))
    return Variable(units or _KEY_UNITS.get(key, "1"), label[:1].upper() + label[1:], f"The study's {key}")


def trace_dataset(
    columns: Mapping[str, ArrayLike], attrs: Mapping[str, object], pixel_share: ArrayLike | None = None
) -> "xr.Dataset":
    """The Dataset of a run: one row for each frame that flipped, numbered from 0.

    Only a run with dynamic resolution has a `pixel_share`.
    """
    import xarray as xr

    data = {
        name: ("frame", np.asarray(columns[name], bool if name in TRACE_FLAGS else np.int64), variable.attrs)
        for name, variable in TRACE_VARIABLES.items()
    }
    if pixel_share is not None:
        data["pixel_share"] = ("frame", np.asarray(pixel_share, float), PIXEL_SHARE.attrs)
    return xr.Dataset(data, coords={"frame": np.arange(len(data["slot"][1]))}, attrs=dict(attrs))
