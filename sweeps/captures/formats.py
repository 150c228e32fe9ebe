"""The table of formats: how each is recognised, and which column plays which role.

A role is a stage key, or one of:

    interval_ms     time since the previous frame        time_ms         a running clock
    cpu_busy_ms     CPU wall time outside Present        present_ms      time inside Present
    gpu_latency_ms  frame start to GPU start             gpu_wait_ms     GPU idle within the frame
    gpu_start_ms    Present to GPU start                 gpu_done_ms     Present to GPU end
    fps             frames a second                      multiplier      frames shown for each one rendered

or a label, which is read as text.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from framepace.kernels.limits import STAGE_KEYS

from .capture import Times

STREAM_LABELS = ("application", "process", "swap_chain")
LABELS = (*STREAM_LABELS, "frame_type", "run")
MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


def fold(name: str) -> str:
    """A column name without the case, spaces and punctuation that vary between tools and versions."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Format:
    name: str
    signature: tuple[str, ...]
    """Columns that a header must have, all of them."""
    columns: Mapping[str, tuple[str, ...]]
    """For each role, its names in order of preference."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The roles that are not in ms."""
    render_thread: bool | None = None
    ragged: bool = False
    """Rows may be longer than the header."""
    unsettled_rows: int = 0
    """How many rows at the start may be junk."""

    def matches(self, header: Sequence[str]) -> bool:
        return {fold(name) for name in self.signature} <= {fold(name) for name in header}

    def in_ms(self, role: str, values: Times) -> Times:
        return values * MS_PER_UNIT[self.units.get(role, "ms")]

    def source(self, role: str, column: str) -> str:
        return f"{column} [{self.units.get(role, 'ms')}]"

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each role that the header has. Of two columns with one name, the first."""
        folded = [fold(name) for name in header]
        return {
            role: folded.index(fold(name))
            for role, names in self.columns.items()
            for name in reversed(names)
            if fold(name) in folded
        }


_PRESENTMON_COLUMNS = {
    "application": ("Application",),
    "process": ("ProcessID",),
    "swap_chain": ("SwapChainAddress",),
    "frame_type": ("FrameType",),
    "multiplier": ("Frame Gen Multiplier",),
    "interval_ms": ("MsBetweenAppStart", "FrameTime", "MsBetweenPresents"),
    "present_ms": ("MsCPUWait", "CPUWait", "MsInPresentAPI"),
    "cpu_busy_ms": ("MsCPUBusy", "CPUBusy", "CpuActive"),
    "gpu_graphics_ms": ("MsGPUBusy", "GPUBusy", "msGPUActive", "GpuActive"),
    "gpu_latency_ms": ("MsGPULatency", "GPULatency"),
    "gpu_wait_ms": ("MsGPUWait", "GPUWait"),
    "gpu_start_ms": ("msUntilRenderStart",),
    "gpu_done_ms": ("msUntilRenderComplete",),
}


def _presentmon(name: str, *signature: str) -> Format:
    return Format(name, signature, _PRESENTMON_COLUMNS, render_thread=False, ragged=True)


PLAIN = Format("plain", (), {key: (key,) for key in STAGE_KEYS})
MAPPED = Format("mapped", (), {})
CAPFRAMEX_JSON = _presentmon("capframex-json")

# The first entry that matches wins.
CSV_FORMATS = (
    _presentmon("frameview", "MsBetweenPresents", "GPU", "CPU", "Resolution"),
    _presentmon("presentmon-2.3", "MsCPUBusy"),
    _presentmon("presentmon-2.0", "CPUBusy", "CPUWait"),
    _presentmon("ocat", "MsBetweenPresents", "Motherboard"),
    _presentmon("presentmon-1", "MsBetweenPresents"),
    Format(
        "unreal",
        ("EVENTS",),
        {
            "interval_ms": ("FrameTime",),
            "cpu_update_ms": ("GameThreadTime",),
            "cpu_render_ms": ("RenderThreadTime",),
            "gpu_graphics_ms": ("GPUTime",),
        },
        render_thread=True,
        ragged=True,
        unsettled_rows=10,
    ),
    Format(
        "mangohud",
        ("fps", "frametime"),
        {"interval_ms": ("frametime",), "fps": ("fps",), "time_ms": ("elapsed",)},
        units={"time_ms": "ns"},
        render_thread=False,
    ),
    Format("fraps", ("Frame", "Time (ms)"), {"time_ms": ("Time (ms)",)}, render_thread=False),
)

# Files that people mistake for captures, by a pattern in their first lines.
NOT_PER_FRAME = {
    "an MSI Afterburner log": r'^"?00"?[,;\t].*\n(.*\n)*?"?02"?[,;\t]',
    "an NVIDIA app log": r"timestamp \(elapsed time",
    "a summary": r"(avg|average|min|max)\.? ?fps|\bmin\W+max\W+avg\b|\A\W*fps\W*$",
}

CAPTURE_AGAIN = "Capture every frame with PresentMon 2, or log the engine's own CPU and GPU timers."
