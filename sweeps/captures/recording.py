"""A capture as a study replays it."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import Capture


@dataclass(frozen=True)
class Recording:
    label: str  # its coordinate, where captures are swept
    loads_us: NDArray[np.int32] = field(compare=False, repr=False)  # frame, stage
    render_thread: bool | None = None  # the default for the study's [frame]

    @classmethod
    def of(cls, capture: Capture, label: str | None = None) -> "Recording":
        capture.require_usable()
        return cls(label or Path(capture.path).name, capture.loads_us, capture.render_thread)

    @cached_property
    def digest(self) -> str:
        return sha256(np.ascontiguousarray(self.loads_us, "<i4").data).hexdigest()

    def __str__(self) -> str:
        return self.label
