"""A PresentMon stream as a timeline, whatever its schema and whether or not it can be used as loads."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from .capture import RowNumbers, Times
from .clocks import clock_ms, derive_intervals, has_clock
from .opening import open_rows
from .roles import Label, Role
from .rows import Rows, previous
from .streams import choose_stream


@dataclass(frozen=True, eq=False)
class Presents:
    """Every row of one stream. Arrays have shape (rows,), and are NaN where the file does not say.

    Attributes
    ----------
    row_numbers
        Each present's line in the file, counted from 1.
    cpu_start_ms, present_ms, present_end_ms, gpu_start_ms, gpu_done_ms, display_ms
        When each thing happened, on the file's own clock. A frame that was never shown has no `display_ms`.
    gpu_busy_ms
        How long the GPU worked on the frame.
    sync_interval, allows_tearing, present_mode
        As the file has them. The mode is "" where it has none.
    """

    path: Path
    format: str
    stream: str | None
    application: str | None
    row_numbers: RowNumbers
    cpu_start_ms: Times
    present_ms: Times
    present_end_ms: Times
    gpu_start_ms: Times
    gpu_done_ms: Times
    display_ms: Times
    gpu_busy_ms: Times
    sync_interval: Times
    allows_tearing: Times
    present_mode: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.row_numbers)


def read_presents(path: str | os.PathLike[str], stream: str | None = None) -> Presents:
    """Read when each frame of a stream started, was presented, was rendered and was shown.

    Parameters
    ----------
    path
        A capture from PresentMon, or from a tool built on it.
    stream
        As for `read_capture`. The default is the game.

    Returns
    -------
    Presents
    """
    rows, _ = open_rows(Path(path), timeline=True)
    if Label.SWAP_CHAIN not in rows.format.labels:
        raise InputError(
            f"{path}: a {rows.format.name} capture has no display times. Record with PresentMon."
        )
    choice = choose_stream(rows, stream)
    rows.blank_non_numbers()
    derive_intervals(rows)

    def figure(role: Role) -> Times:
        return rows[role] if rows.has(role) else np.full(len(rows), np.nan)

    def measured(role: Role) -> Times:
        """Tools write 0 for a frame that they did not follow this far."""
        return np.where(figure(role) != 0, figure(role), np.nan)

    present = _present_ms(rows)
    present_end = present + figure(Role.IN_PRESENT)
    start = _either(present - figure(Role.CPU_BUSY), previous(present_end))
    tracked = rows.has(Role.GRAPHICS) and (rows[Role.GRAPHICS] > 0).any()
    gpu_busy = figure(Role.GRAPHICS) + (0 if tracked else np.nan)
    gpu_start = _either(present + measured(Role.PRESENT_TO_GPU), start + figure(Role.START_TO_GPU))
    gpu_start[np.isnan(gpu_busy)] = np.nan
    modes = rows.labels.get(Label.PRESENT_MODE)
    return Presents(
        path=rows.path,
        format=rows.format.name,
        stream=choice.name,
        application=choice.application,
        row_numbers=rows.numbers,
        cpu_start_ms=start,
        present_ms=present,
        present_end_ms=present_end,
        gpu_start_ms=gpu_start,
        gpu_done_ms=_either(
            present + measured(Role.PRESENT_TO_DONE), gpu_start + gpu_busy + figure(Role.GPU_IDLE)
        ),
        display_ms=_either(
            present + measured(Role.PRESENT_TO_DISPLAY), start + measured(Role.START_TO_DISPLAY)
        ),
        gpu_busy_ms=gpu_busy,
        sync_interval=figure(Role.SYNC_INTERVAL),
        allows_tearing=figure(Role.ALLOWS_TEARING),
        present_mode=np.full(len(rows), "", object)
        if modes is None
        else np.array([*modes.categories, ""], object)[modes.codes],
    )


def _either(first: Times, second: Times) -> Times:
    return np.where(np.isnan(first), second, first)


def _present_ms(rows: Rows) -> Times:
    if has_clock(rows, Role.PRESENT_CLOCK):
        return clock_ms(rows, Role.PRESENT_CLOCK)
    if has_clock(rows, Role.START_CLOCK) and rows.has(Role.CPU_BUSY):
        return clock_ms(rows, Role.START_CLOCK) + rows[Role.CPU_BUSY]
    if rows.has(Role.CPU_BUSY, Role.IN_PRESENT):
        return np.nancumsum(previous(rows[Role.CPU_BUSY] + rows[Role.IN_PRESENT])) + rows[Role.CPU_BUSY]
    if rows.has(Role.INTERVAL):
        return np.nancumsum(rows[Role.INTERVAL])
    raise InputError(f"{rows.path}: no column says when frames were presented. Record with PresentMon.")
