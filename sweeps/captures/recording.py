"""A capture as a study replays it."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import count
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.limits import STAGE_KEYS

from . import Capture
from .bounds import is_unexplained

_UPDATE, _RENDER, _KICKOFF = map(STAGE_KEYS.index, ("cpu_update_ms", "cpu_render_ms", "kickoff_ms"))


class CaptureLabels:
    """Labels a study's captures by file name alone, since a folder tells of the user and their machine."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}

    def of(self, path: object) -> str:
        """The file's name, with a number such as " (2)" if an earlier capture has that name."""
        if str(path) not in self._labels:
            name, taken = PureWindowsPath(str(path)).name, set(self._labels.values())  # takes either slash
            labels = (f"{name} ({number})" if number > 1 else name for number in count(1))
            self._labels[str(path)] = next(label for label in labels if label not in taken)
        return self._labels[str(path)]


def _played_us(capture: Capture) -> NDArray[np.int32]:
    """Time that no stage explains counts as rendering, so that the game plays no faster than it ran."""
    if capture.bound_is_safe or capture.intervals_ms is None:
        return capture.loads_us
    loads_us = capture.loads_us.copy()
    thread_us = loads_us[:, _RENDER] + loads_us[:, _UPDATE] * (capture.render_thread is False)
    missing_us = np.maximum(np.rint(1000 * capture.intervals_ms).astype(np.int32) - thread_us, 0)
    missing_us *= is_unexplained(capture.intervals_ms, loads_us.max(axis=1) / 1000)
    loads_us[:, [_RENDER, _KICKOFF]] += missing_us[:, None]
    return loads_us


@dataclass(frozen=True)
class Recording:
    label: str  # its coordinate, where captures are swept
    loads_us: NDArray[np.int32] = field(compare=False, repr=False)  # frame, stage
    render_thread: bool | None = None  # the default for the study's [frame]

    @classmethod
    def of(cls, capture: Capture, label: str | None = None) -> "Recording":
        capture.require_usable()
        return cls(label or Path(capture.path).name, _played_us(capture), capture.render_thread)

    @cached_property
    def digest(self) -> str:
        return sha256(np.ascontiguousarray(self.loads_us, "<i4").data).hexdigest()

    def __str__(self) -> str:
        return self.label
