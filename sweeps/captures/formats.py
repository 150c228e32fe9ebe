"""The known formats: how each is recognised, and which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .capture import Times
from .roles import LOG_COLUMNS, STAGES, Label, Role

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


def fold(name: str) -> str:
    """A column name without the case, spaces and punctuation that vary between tools and versions."""
    return re.sub(r"[\W_]", "", name.casefold())


def _position(names: Sequence[str], folded_header: Sequence[str]) -> int | None:
    return next((folded_header.index(fold(name)) for name in names if fold(name) in folded_header), None)


@dataclass(frozen=True)
class Format:
    """One tool's columns."""

    name: str
    signature: tuple[str, ...]
    """Columns that a header must have, all of them."""
    columns: Mapping[Role, tuple[str, ...]]
    """For each role, its names in order of preference."""
    labels: Mapping[Label, str] = field(default_factory=dict)
    sums: Mapping[Role, str] = field(default_factory=dict)
    """Roles that add up every column whose name goes on from this prefix."""
    units: Mapping[Role, str] = field(default_factory=dict)
    """The roles that are not in ms."""
    render_thread: bool | None = None
    ragged: bool = False
    """Rows may be longer than the header."""
    unsettled_rows: int = 0
    """How many rows at the start may be junk."""

    def matches(self, header: Sequence[str]) -> bool:
        return {fold(name) for name in self.signature} <= {fold(name) for name in header}

    def in_ms(self, role: Role, values: Times) -> Times:
        return values * MS_PER_UNIT[self.units[role]] if role in self.units else values

    def source(self, role: Role, column: str) -> str:
        return f"{column} [{self.units.get(role, 'ms')}]"

    def without(self, *roles: Role) -> "Format":
        return replace(
            self,
            columns={role: names for role, names in self.columns.items() if role not in roles},
            sums={role: prefix for role, prefix in self.sums.items() if role not in roles},
        )

    def locate(self, header: Sequence[str]) -> dict[Role, list[int]]:
        """The columns of each role that the header has. Of two columns with one name, the first."""
        folded = [fold(name) for name in header]
        found = {
            role: [position]
            for role, names in self.columns.items()
            if (position := _position(names, folded)) is not None
        }
        for role, prefix in self.sums.items():
            if names := {name for name in folded if re.fullmatch(fold(prefix) + ".+", name)}:
                found[role] = sorted(map(folded.index, names))
        return found

    def locate_labels(self, header: Sequence[str]) -> dict[Label, int]:
        folded = [fold(name) for name in header]
        return {
            label: folded.index(fold(name)) for label, name in self.labels.items() if fold(name) in folded
        }


_PRESENTMON_LABELS = {
    Label.APPLICATION: "Application",
    Label.PROCESS: "ProcessID",
    Label.SWAP_CHAIN: "SwapChainAddress",
    Label.FRAME_TYPE: "FrameType",
    Label.PRESENT_MODE: "PresentMode",
}
_PRESENTMON_COLUMNS = {
    Role.INTERVAL: ("MsBetweenAppStart", "FrameTime", "MsBetweenPresents"),
    Role.PRESENT_CLOCK: ("TimeInSeconds", "TimeInMs", "TimeInQPC", "QPCTime"),
    Role.START_CLOCK: (
        "CPUStartTime",
        "CPUStartTimeInMs",
        "CPUStartQPCTime",
        "CPUStartQPCTimeInMs",
        "CPUStartQPC",
    ),
    Role.IN_PRESENT: ("MsCPUWait", "CPUWait", "MsInPresentAPI"),
    Role.CPU_BUSY: ("MsCPUBusy", "CPUBusy", "CpuActive"),
    Role.GRAPHICS: ("MsGPUBusy", "GPUBusy", "msGPUActive", "GpuActive"),
    Role.START_TO_GPU: ("MsGPULatency", "GPULatency"),
    Role.START_TO_DISPLAY: ("MsDisplayLatency", "DisplayLatency"),
    Role.GPU_IDLE: ("MsGPUWait", "GPUWait"),
    Role.PRESENT_TO_GPU: ("msUntilRenderStart",),
    Role.PRESENT_TO_DONE: ("msUntilRenderComplete", "MsRenderPresentLatency"),
    Role.PRESENT_TO_DISPLAY: ("MsUntilDisplayed",),
    Role.DISPLAY_INTERVAL: ("MsBetweenDisplayChange", "DisplayedTime", "MsDisplayedTime"),
    Role.SYNC_INTERVAL: ("SyncInterval",),
    Role.ALLOWS_TEARING: ("AllowsTearing",),
    Role.GPU_PERCENT: ("GPU0Util(%)", "GPUUtilization"),
    Role.MULTIPLIER: ("Frame Gen Multiplier",),
}


def _presentmon(name: str, *signature: str) -> Format:
    return Format(name, signature, _PRESENTMON_COLUMNS, _PRESENTMON_LABELS, render_thread=False, ragged=True)


PLAIN = Format("plain", (), {stage: (stage.value,) for stage in STAGES})
MAPPED = Format("mapped", (), {})
CAPFRAMEX_JSON = _presentmon("capframex-json")
FRAME_LOG = Format(
    "frame-log", ("start_us", "present_us", "gpu_busy_us"), {role: (role.value,) for role in LOG_COLUMNS}
)

# The first entry that matches wins.
CSV_FORMATS = (
    FRAME_LOG,
    _presentmon("frameview", "MsBetweenPresents", "GPU", "CPU", "Resolution"),
    _presentmon("presentmon-2.3", "MsCPUBusy"),
    _presentmon("presentmon-2.0", "CPUBusy", "CPUWait"),
    _presentmon("ocat", "MsBetweenPresents", "Motherboard"),
    _presentmon("presentmon-1", "MsBetweenPresents"),
    Format(
        "unreal",
        ("EVENTS",),
        {
            Role.INTERVAL: ("FrameTime",),
            Role.UPDATE: ("GameThreadTime",),
            Role.RENDER: ("RenderThreadTime",),
            Role.RHI: ("RHIThreadTime",),
            Role.GRAPHICS: ("GPUTime",),
            Role.UPDATE_PATH: ("GameThreadTime_CriticalPath",),
            Role.RENDER_PATH: ("RenderThreadTime_CriticalPath",),
            Role.RENDER_IDLE: ("Exclusive/RenderThread/EventWait",),
        },
        sums={Role.RENDER_WAITS: "Exclusive/RenderThread/EventWait/"},
        render_thread=True,
        ragged=True,
        unsettled_rows=10,
    ),
    Format(
        "unreal-fps-chart",
        ("Frame (ms)", "GT (ms)", "RT (ms)"),
        {
            Role.TIME: ("Time (sec)",),
            Role.INTERVAL: ("Frame (ms)",),
            Role.UPDATE: ("GT (ms)",),
            Role.RENDER: ("RT (ms)",),
            Role.GRAPHICS: ("GPU (ms)",),
        },
        units={Role.TIME: "s"},
        render_thread=True,
    ),
    Format(
        "mangohud",
        ("fps", "frametime"),
        {
            Role.INTERVAL: ("frametime",),
            Role.FPS: ("fps",),
            Role.TIME: ("elapsed",),
            Role.GPU_PERCENT: ("gpu_load",),
        },
        units={Role.TIME: "ns"},
        render_thread=False,
    ),
    Format("fraps", ("Frame", "Time (ms)"), {Role.TIME: ("Time (ms)",)}, render_thread=False),
)

# Logs that people mistake for captures, by a pattern in their first lines. No mapping makes frames of them.
SAMPLED_LOGS = {
    "an MSI Afterburner log": r'hardware monitoring log|^"?00"?[,;\t].*\n(.*\n)*?"?02"?[,;\t].*[a-z]{4}',
    "an NVIDIA app log": r"timestamp \(elapsed time",
}
SUMMARY = r"(avg|average|min|max)\.? ?fps|\bmin\W+max\W+avg\b|\A\W*fps\W*$|^\W*percentile\b"

CAPTURE_AGAIN = "Capture every frame with PresentMon 2, or log the engine's own CPU and GPU timers."
