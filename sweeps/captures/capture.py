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

if TYPE_CHECKING:
    import pandas as pd

Times = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Capture:
    """The frames kept from one stream of a capture file."""

    path: Path
    format: str
    loads_us: NDArray[np.int32] = field(repr=False)
    """Shape (frames, 5), in STAGE_KEYS order: the safe bound, with 0 for an absent stage."""
    sources: Mapping[str, str]
    """For each stage read, the column and unit that it came from."""
    application: str | None = None
    problem: str | None = None
    """Why no recommendation can rest on this capture, and how to capture again."""
    notes: tuple[str, ...] = ()
    best_case_us: NDArray[np.int32] | None = field(default=None, repr=False)
    """The lightest loads that fit the same figures, or None where no stage is merely bounded."""
    missing_measurement: str | None = None
    """What would close the gap between `loads_us` and `best_case_us`."""
    render_thread: bool | None = None
    """What the format implies for `frame.render_thread`, if anything."""
    intervals_ms: Times | None = field(default=None, repr=False)
    """The recorded time from frame to frame, where the file has it."""
    stream: str | None = None
    streams: Mapping[str, int] = field(default_factory=dict)
    """The rows in each stream of the file, under a name that `stream` accepts."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """The number of rows left out, by reason."""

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
        return self.loads_us[:, STAGE_KEYS.index(key)] / 1000.0

    def require_usable(self) -> None:
        if self.problem is not None:
            raise InputError(f"{self.path}: {self.problem}")

    def to_dataframe(self) -> pd.DataFrame:
        """The stages read, in ms, a row a frame. Saved as CSV it is a plain capture."""
        import pandas as pd

        return pd.DataFrame({key: self.stage_ms(key) for key in self.stages_read}).rename_axis("frame")


def stack_loads_us(stages_ms: Mapping[str, Times], frames: int) -> NDArray[np.int32]:
    loads_us = np.zeros((frames, len(STAGE_KEYS)), np.int32)
    for key, times_ms in stages_ms.items():
        loads_us[:, STAGE_KEYS.index(key)] = np.rint(times_ms * 1000.0)
    return loads_us
