"""The frame log that an exported header writes on the console."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from .capture import Mask
from .csv_rows import CUT_OFF
from .formats import FRAME_LOG
from .layout import Layout
from .logged import FrameLog, LoggedSchedule
from .opening import open_rows
from .roles import LOG_COLUMNS, Role
from .rows import Rows, typical
from .screening import STALL_MS, STALLS, note_if_short

__all__ = ["FrameLog", "derive_stages", "ordered_log", "read_frame_log"]

_CLOCK_WRAP = 2**32
_LARGEST = 2**53  # cells pass through floats, which hold whole numbers exactly up to here
# A counter or clock has wrapped only if it then moves on by no more than this beyond what is due.
_WRAP_SLACK_US = 60_000_000
_CLOCK_NOISE_US = 1_000
_OVERLAP_US = 100
_WRITE_AGAIN = "Write the log again, or remove the row."


def read_frame_log(path: str | os.PathLike[str]) -> FrameLog:
    """Read every column of a frame log.

    Parameters
    ----------
    path
        The log. Its rows may be in any order, and its counter and clock may wrap.

    Returns
    -------
    FrameLog

    Raises
    ------
    InputError
        If the file is not a frame log, or a row cannot be right. The message names the row.
    """
    rows, layout = open_rows(Path(path))
    if layout is None or rows.format is not FRAME_LOG:
        raise InputError(f"{path} is not a frame log, whose header is {','.join(LOG_COLUMNS)}.")
    return ordered_log(rows, layout)


def ordered_log(rows: Rows, layout: Layout) -> FrameLog:
    """Check a log's cells, sort its rows by frame, and unwrap its counter and clock, all in place."""
    if missing := [role for role in LOG_COLUMNS if not rows.has(role)]:
        raise InputError(f"{rows.path}: this frame log has no column '{missing[0]}'. Write the log again.")
    busy = rows[Role.LOG_GPU_BUSY]
    if layout.ends_in_cell and busy[-1] < typical(busy[-100:]) / 5:
        rows.leave_out(np.arange(len(rows)) == len(rows) - 1, CUT_OFF)
    rows.leave_out(np.logical_and.reduce([rows[role] == 0 for role in LOG_COLUMNS]), "never written to")
    if not len(rows):
        raise InputError(f"{rows.path}: this frame log has no frames. Write it after some have been shown.")
    for role in LOG_COLUMNS:
        values = rows[role]
        _refuse(rows, np.isnan(values), f"{role} is empty")
        _refuse(
            rows,
            (values != np.rint(values)) | (np.abs(values) >= _LARGEST),
            f"{role} is not a whole number of up to 15 digits",
        )
    for role, least in ((Role.LOG_INTERVAL, 1), (Role.LOG_PERIOD, 1), (Role.LOG_GPU_BUSY, 0)):
        _refuse(rows, rows[role] < least, f"{role} is less than {least}")

    _unwrap_counter(rows)
    if (np.diff(rows[Role.LOG_FRAME]) <= 0).any():
        rows.keep(np.argsort(rows[Role.LOG_FRAME], kind="stable"))
        _drop_repeats(rows)
    _unwrap_clock(rows)
    if np.mean(still := np.diff(rows[Role.LOG_START], prepend=-np.inf) == 0) > 0.1:
        raise InputError(
            f"{rows.path}, row {rows.numbers[still.argmax()]}: start_us stands still, as when a spreadsheet "
            "rounds long numbers. Use the log as the game wrote it."
        )
    early = rows[Role.LOG_PRESENT] < rows[Role.LOG_START] - _CLOCK_NOISE_US
    _refuse(rows, early, "present_us is before start_us")
    return FrameLog(rows.path, rows.numbers, *(rows[role].astype(np.int64) for role in LOG_COLUMNS))


def derive_stages(rows: Rows) -> LoggedSchedule:
    """Give an ordered log the figures of a capture. Its times hold no wait, so vsync does them no harm."""
    schedule = LoggedSchedule(
        *(_commonest(rows, role) for role in (Role.LOG_INTERVAL, Role.LOG_PERIOD, Role.LOG_OFFSET))
    )
    start_us = rows[Role.LOG_START]
    steps_us = np.append(rows[Role.LOG_INTERVAL][0], np.diff(start_us) / np.diff(rows[Role.LOG_FRAME]))
    cpu_us = np.maximum(rows[Role.LOG_PRESENT] - start_us, 0)
    # The latest that the GPU can have started. Where that is before the present, the two overlap.
    kickoff_us = rows[Role.LOG_DONE] - rows[Role.LOG_GPU_BUSY] - start_us
    overlaps = np.mean(kickoff_us < cpu_us - _OVERLAP_US) > 0.5
    rows.put(Role.RENDER if overlaps else Role.UPDATE, cpu_us / 1000, "present_us less start_us [us]")
    if overlaps:
        rows.put(
            Role.KICKOFF, np.clip(kickoff_us, 0, cpu_us) / 1000, "done_us less gpu_busy_us and start_us [us]"
        )
    rows.put(Role.GRAPHICS, rows[Role.LOG_GPU_BUSY] / 1000, "gpu_busy_us [us]")
    rows.put(Role.INTERVAL, steps_us / 1000, "steps of start_us [us]")
    rows.put(Role.TIME, start_us / 1000, "start_us [us]")
    if absent := int(np.ptp(rows[Role.LOG_FRAME])) + 1 - len(rows):
        rows.notes.append(f"Frames absent from the log: {absent:,}. The others are replayed back to back.")
    rows.forget(*LOG_COLUMNS)
    rows.leave_out(np.maximum(cpu_us / 1000, rows[Role.GRAPHICS]) > STALL_MS, STALLS)
    note_if_short(rows)
    return schedule


def _commonest(rows: Rows, role: Role) -> int:
    values, counts = np.unique(rows[role], return_counts=True)
    if len(values) > 1:
        rows.notes.append(f"The log's {role} varies, from {values[0]:.0f} to {values[-1]:.0f}.")
    return int(values[counts.argmax()])


def _refuse(rows: Rows, wrong: Mask, what: str) -> None:
    if wrong.any():
        raise InputError(f"{rows.path}, row {rows.numbers[wrong.argmax()]}: {what}. {_WRITE_AGAIN}")


def _nearest(steps: NDArray[np.float64], modulus: int) -> NDArray[np.float64]:
    """Each step as the smallest that a counter of this modulus could have taken."""
    turns: NDArray[np.float64] = np.rint(steps / modulus)
    return steps - modulus * turns


def _unwrap_counter(rows: Rows) -> None:
    frame = rows[Role.LOG_FRAME]
    if 2**31 < np.ptp(frame) < 2**32:
        unwrapped = frame[0] + _nearest(frame - frame[0], 2**32)
        rows.figures[Role.LOG_FRAME] = unwrapped + 2**32 * (unwrapped.min() < frame.min())
    elif 2**15 < np.ptp(frame) < 2**16:
        # A 16-bit counter can go round many times, so the clock has to say how many frames each step is.
        steps = np.diff(frame)
        due = _nearest(np.diff(rows[Role.LOG_START]), _CLOCK_WRAP) / rows[Role.LOG_INTERVAL][1:]
        turns = np.rint((due - steps) / 2**16)
        turns[np.abs(due - steps - turns * 2**16) > 0.05 * np.abs(due) + 600] = 0
        laps = np.append(0, np.cumsum(turns))
        rows.figures[Role.LOG_FRAME] = frame + 2**16 * (laps - laps.min())


def _drop_repeats(rows: Rows) -> None:
    """Two dumps of one ring may overlap, and then their rows agree."""
    repeated = np.diff(rows[Role.LOG_FRAME]) == 0
    differs = repeated & np.logical_or.reduce([np.diff(rows[role]) != 0 for role in LOG_COLUMNS])
    if differs.any():
        first = int(differs.argmax())
        raise InputError(
            f"{rows.path}, row {rows.numbers[first + 1]}: frame {rows[Role.LOG_FRAME][first]:.0f} is also in "
            f"row {rows.numbers[first]}, with other times. Keep each run of the game in a file of its own."
        )
    rows.leave_out(np.append(False, repeated), "written twice")


def _unwrap_clock(rows: Rows) -> None:
    times = (Role.LOG_ORIGIN, Role.LOG_START, Role.LOG_PRESENT, Role.LOG_DONE, Role.LOG_FLIP)
    start = rows[Role.LOG_START]
    steps = np.diff(start)
    if all(rows[role].min() >= -(2**31) and rows[role].max() < _CLOCK_WRAP for role in times):
        due = np.diff(rows[Role.LOG_FRAME]) * rows[Role.LOG_INTERVAL][1:]
        wrapped = (steps < 0) & (steps + _CLOCK_WRAP <= 2 * due + _WRAP_SLACK_US)
        steps = steps + _CLOCK_WRAP * wrapped
        unwrapped = start[0] + np.append(0, np.cumsum(steps))
        for role in times:
            rows.figures[role] = unwrapped + _nearest(rows[role] - start, _CLOCK_WRAP)
    _refuse(rows, np.append(False, steps < -_CLOCK_NOISE_US), "start_us is earlier than in the frame before")
