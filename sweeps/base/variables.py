"""Every result variable: its name, unit, label and meaning. Outputs, attributes and plots read this."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import xarray as xr


class Variable(NamedTuple):
    units: str
    label: str
    description: str

    @property
    def attrs(self) -> dict[str, str]:
        return {"units": self.units, "long_name": self.label, "description": self.description}


SWEEP_VARIABLES = {
    "miss_rate": Variable("1", "Miss rate", "Share of frames that left the last picture up too long"),
    "miss_rate_low": Variable("1", "Miss rate, lower limit", "Lower 95 % confidence limit on miss_rate"),
    "miss_rate_high": Variable("1", "Miss rate, upper limit", "Upper 95 % confidence limit on miss_rate"),
    "late_rate": Variable("1", "Late rate", "Share of frames that flipped after their deadline"),
    "tear_rate": Variable("1", "Tear rate", "Share of frames that flipped between vblanks"),
    "hang_rate": Variable("1", "Hang rate", "Share of devices whose GPU hung"),
    "repeat_rate": Variable("1", "Repeat rate", "Share of frame intervals that brought no new frame"),
    "achieved_fps": Variable("Hz", "Achieved frame rate", "Frames flipped a second"),
    "latency_mean_us": Variable("us", "Mean latency", "Mean time from input sample to flip"),
    "latency_mean_low_us": Variable("us", "Mean latency, lower limit", "Lower 95 % limit on the mean"),
    "latency_mean_high_us": Variable("us", "Mean latency, upper limit", "Upper 95 % limit on the mean"),
    "latency_std_us": Variable("us", "Latency deviation", "Standard deviation of latency over frames"),
    "latency_p50_us": Variable("us", "Median latency", "Median latency, to within 1 %"),
    "latency_p99_us": Variable("us", "99th percentile latency", "99th percentile of latency, to within 1 %"),
    "latency_max_us": Variable("us", "Worst latency", "Largest latency of any frame"),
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


_ACRONYMS = {"cpu": "CPU", "gpu": "GPU", "pfp": "PFP", "ce": "CE", "l2": "L2", "fps": "frame rate"}
_SUFFIX_UNITS = {"us": "us", "ms": "ms", "hz": "Hz", "percent": "%", "frames": "frames"}
_KEY_UNITS = {"fps": "Hz", "period": "intervals", "max_period": "intervals", "window": "frames"}


def parameter_variable(key: str) -> Variable:
    """The unit and label of a study parameter, which its key carries."""
    *words, suffix = key.split("_")
    units = _SUFFIX_UNITS.get(suffix) if words else None
    label = " ".join(_ACRONYMS.get(word, word) for word in (words if units else [*words, suffix]))
    return Variable(units or _KEY_UNITS.get(key, "1"), label[:1].upper() + label[1:], f"The study's {key}")


def trace_dataset(columns: Mapping[str, ArrayLike], attrs: Mapping[str, object]) -> "xr.Dataset":
    """The Dataset of a run: one row for each frame that flipped, numbered from 0."""
    import xarray as xr

    data = {
        name: ("frame", np.asarray(columns[name], bool if name in TRACE_FLAGS else np.int64), variable.attrs)
        for name, variable in TRACE_VARIABLES.items()
    }
    return xr.Dataset(data, coords={"frame": np.arange(len(data["slot"][1]))}, attrs=dict(attrs))
