"""What a frame log holds. `frame_log` reads one."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class LoggedSchedule:
    """How the game was paced while a frame log was recorded: the commonest value of each column."""

    interval_us: int
    period: int
    offset_us: int


@dataclass(frozen=True, eq=False)
class FrameLog:
    """A frame log's columns, each of shape (frames,), in frame order with the counter and clock unwrapped.

    Absent rows show as gaps in `frame`. Times are whole microseconds from the log's own zero.

    Attributes
    ----------
    row_numbers
        Each frame's line in the file, counted from 1.
    request_us, offset_us
        The offset that the frame asked for, and the one in force for it.
    origin_us, start_us, present_us, done_us, flip_us
        When the origin was signalled, the wait for it returned, the present was called, the GPU finished
        and the frame reached the display.
    """

    path: Path
    row_numbers: Integers
    frame: Integers
    interval_us: Integers
    period: Integers
    offset_us: Integers
    request_us: Integers
    origin_us: Integers
    start_us: Integers
    present_us: Integers
    done_us: Integers
    flip_us: Integers
    gpu_busy_us: Integers

    def __len__(self) -> int:
        return len(self.frame)
