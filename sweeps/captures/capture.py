"""What a capture says about a game's frames, whatever tool wrote it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.limits import STAGE_KEYS

from ..base.errors import InputError
from .logged import FrameLog, LoggedSchedule

if TYPE_CHECKING:
    import pandas as pd

Times = NDArray[np.float64]
Mask = NDArray[np.bool_]
RowNumbers = NDArray[np.int64]


@dataclass(frozen=True)
class CaptureReading:
    """The options of `read_capture`, in a form that can be saved.

    `cpu_from` is a file's name, without its folder. `application` is the one that `stream` picked.
    """

    stream: str | None = None
    application: str | None = None
    columns: dict[str, str] | None = None
    cpu_ms: float | None = None
    gpu_ms: float | None = None
    cpu_from: str | None = None

    @property
    def words(self) -> list[str]:
        """As the command line takes them."""
        pairs = [
            ("--stream", self.stream),
            *(("--column", f"{key}={name}") for key, name in (self.columns or {}).items()),
            ("--cpu-ms", self.cpu_ms),
            ("--gpu-ms", self.gpu_ms),
            ("--cpu-from", self.cpu_from),
        ]
        return [word for flag, value in pairs if value is not None for word in (flag, str(value))]


@dataclass(frozen=True, eq=False)
class Capture:
    """The frames kept from one stream of a capture file. `read_capture` makes one.

    Attributes
    ----------
    path
        The file as it was named, for messages. Whatever is stored takes `name` instead.
    format
        The format's name, such as ``"presentmon-2.3"``.
    loads_us
        Shape (frames, 5), in the order of the stage keys: the safe bound, with 0 for an absent stage.
    sources
        For each stage read, the column and unit that it came from.
    row_numbers
        Shape (frames,): each frame's line in the file, counted from 1 as an editor does. In CapFrameX
        JSON and FramePacing files, which have no line for a frame, its place among the file's frames.
    application
        The game's name, where the file has it.
    problem
        Why no recommendation can rest on this capture, and how to capture again.
    notes
        What a reader of the results should know about how the file was read.
    best_case_us
        The lightest loads that fit the same figures, or None where no stage is merely bounded.
    missing_measurement
        What would close the gap between `loads_us` and `best_case_us`, and how to record it.
    bound_is_safe
        False where frames took far longer than any stage explains, so that `loads_us` may be too light.
    render_thread
        What the format implies for `frame.render_thread`, if anything.
    intervals_ms
        Shape (frames,): the recorded time from frame to frame, where the file has it.
    times_s
        Shape (frames,): the file's own clock, or else the running sum of its intervals, or else None.
    schedule
        For a frame log, the interval, period and offset that it was recorded under.
    log
        For a frame log, all of its columns and rows.
    stream
        The stream that was read.
    streams
        The rows in each stream of the file, under a name that `stream` accepts.
    left_out
        The number of rows left out, by reason.
    read_with
        The options that it was read with.
    """

    path: Path
    format: str
    loads_us: NDArray[np.int32] = field(repr=False)
    sources: Mapping[str, str]
    application: str | None = None
    problem: str | None = None
    notes: tuple[str, ...] = ()
    best_case_us: NDArray[np.int32] | None = field(default=None, repr=False)
    missing_measurement: str | None = None
    bound_is_safe: bool = True
    render_thread: bool | None = None
    intervals_ms: Times | None = field(default=None, repr=False)
    row_numbers: RowNumbers = field(default_factory=lambda: np.zeros(0, np.int64), repr=False)
    times_s: Times | None = field(default=None, repr=False)
    schedule: LoggedSchedule | None = None
    log: FrameLog | None = field(default=None, repr=False)
    stream: str | None = None
    streams: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    read_with: CaptureReading = field(default_factory=CaptureReading, repr=False)

    def __post_init__(self) -> None:
        if not len(self.row_numbers):  # loads that were made in code are numbered in order
            object.__setattr__(self, "row_numbers", np.arange(self.frames) + 1)

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return self.path.name

    @property
    def frames(self) -> int:
        return len(self.loads_us)

    @property
    def usable(self) -> bool:
        return self.problem is None

    @property
    def stages_read(self) -> tuple[str, ...]:
        return tuple(key for key in STAGE_KEYS if key in self.sources)

    def stage_ms(self, key: str) -> Times:
        """One stage's load in each frame.

        Parameters
        ----------
        key
            The stage, such as "gpu_graphics_ms".

        Returns
        -------
        ndarray
            Milliseconds, with shape (frames,).
        """
        return self.loads_us[:, STAGE_KEYS.index(key)] / 1000.0

    def require_usable(self) -> None:
        """Raise InputError with `problem`, if there is one."""
        if self.problem is not None:
            raise InputError(f"{self.path}: {self.problem}")

    def to_dataframe(self) -> pd.DataFrame:
        """The stages read, in ms, a row a frame. Saved as CSV it is a plain capture."""
        import pandas as pd

        return pd.DataFrame({key: self.stage_ms(key) for key in self.stages_read}).rename_axis("frame")
