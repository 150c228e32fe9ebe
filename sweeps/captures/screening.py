"""From one stream's columns to figures for each frame, without the rows that are not gameplay."""

import numpy as np

from framepace.kernels.limits import MAX_STAGE_US

from .clocks import derive_intervals, frame_times_ms
from .formats import CAPTURE_AGAIN
from .generated import declared_generation, drop_marked_frames, merge_unmarked_frames
from .roles import STAGES, Label, Role
from .rows import Rows, previous, typical
from .sampling import sampled_on_a_timer
from .unreal import combine_threads

STALL_MS = MAX_STAGE_US / 1000
STALLS = f"loading stalls of over {STALL_MS / 1000:g} s"
_TIMES = (*STAGES, Role.CPU_BUSY, Role.INTERVAL)
# A start-up row is junk when a figure is this many times above or below its median over so many rows.
_UNSETTLED_RATIO = 5
_SETTLED_ROWS = 100_000
_SHORTEST_FRAME_MS = 0.05
_FEW_FRAMES = 100
_CHECK_UNITS = "Check the unit of each column; --column KEY=NAME:us states one (s, ms, us or ns)."


def screen(rows: Rows) -> str | None:
    """Derive and filter the rows in place. Returns why they are of no use, if they are not."""
    rows.blank_non_numbers()
    derive_intervals(rows)
    problem = sampled_on_a_timer(rows) or declared_generation(rows)
    if len(rows) and (times_ms := frame_times_ms(rows)) is not None:
        rows.put(Role.TIME, times_ms, "the capture's clock")
    rows.forget(Role.PRESENT_CLOCK, Role.START_CLOCK)
    drop_marked_frames(rows)
    combine_threads(rows)
    _drop_unmeasured_columns(rows)
    _derive_cpu(rows)
    merge_unmarked_frames(rows)
    times = list(filter(rows.has, _TIMES))
    if not times:
        return f"no column holds a measured time, as a bare number. {CAPTURE_AGAIN}"

    whole = np.logical_and.reduce([rows[role] >= 0 for role in times])
    whole &= np.logical_or.reduce([rows[role] > 0 for role in times])
    rows.leave_out(~whole, "with a missing or impossible time")
    _drop_unsettled(rows, times)
    rows.leave_out(np.logical_or.reduce([rows[role] > STALL_MS for role in times]), STALLS)

    if rows.left_out[STALLS] > len(rows):
        return problem or f"most frames seem to take over a second. {_CHECK_UNITS}"
    if not len(rows):
        return f"no whole frame is left. {CAPTURE_AGAIN}"
    note_if_short(rows)
    if all(np.mean(rows[role] < _SHORTEST_FRAME_MS) > 0.5 for role in times):
        return f"most frames seem to take under {_SHORTEST_FRAME_MS} ms. {_CHECK_UNITS}"
    return problem


def note_if_short(rows: Rows) -> None:
    if len(rows) < _FEW_FRAMES:
        rows.notes.append(f"Only {len(rows)} frames: too few to show even a miss rate of 1 %.")


def _drop_unmeasured_columns(rows: Rows) -> None:
    """Tools write NA or 0 throughout for what they were not tracking."""
    for role in filter(rows.has, (Role.UPDATE, Role.RENDER, Role.CPU_BUSY, Role.GRAPHICS, Role.INTERVAL)):
        if len(rows) and (not (rows[role] > 0).any() or np.isnan(rows[role]).mean() > 0.5):
            rows.notes.append(f"{rows.sources[role]} is empty, zero or not a number, so it was not measured.")
            rows.forget(role)


def _derive_cpu(rows: Rows) -> None:
    """Restate PresentMon 1's figures, which count from Present, from the start of the frame."""
    sources = rows.sources
    has_cpu = any(map(rows.has, (Role.CPU_BUSY, Role.UPDATE, Role.RENDER)))
    if not has_cpu and rows.has(Role.INTERVAL, Role.IN_PRESENT) and not np.isnan(rows[Role.IN_PRESENT]).all():
        in_last_present = previous(rows[Role.IN_PRESENT])
        if Label.RUN in rows.labels:
            in_last_present[np.flatnonzero(np.diff(rows.labels[Label.RUN].codes)) + 1] = np.nan
        busy = np.maximum(rows[Role.INTERVAL] - in_last_present, 0)
        # A first frame has no Present before it, so it takes the usual CPU time.
        ordinary = busy[busy <= STALL_MS]
        busy = np.where(np.isnan(busy), ordinary.mean() if len(ordinary) else rows[Role.INTERVAL], busy)
        rows.put(
            Role.CPU_BUSY, busy, f"{sources[Role.INTERVAL]} less the previous {sources[Role.IN_PRESENT]}"
        )
    if rows.has(Role.CPU_BUSY, Role.PRESENT_TO_GPU, Role.PRESENT_TO_DONE, Role.GRAPHICS):
        start, done = rows[Role.PRESENT_TO_GPU], rows[Role.PRESENT_TO_DONE]
        rows.put(Role.START_TO_GPU, rows[Role.CPU_BUSY] + start, sources[Role.PRESENT_TO_GPU])
        rows.put(Role.GPU_IDLE, done - start - rows[Role.GRAPHICS], sources[Role.PRESENT_TO_DONE])
    rows.forget(Role.IN_PRESENT, Role.PRESENT_TO_GPU, Role.PRESENT_TO_DONE)


def _drop_unsettled(rows: Rows, times: list[Role]) -> None:
    if not rows.format.unsettled_rows:
        return
    last_junk = -1
    for role in times:
        first, usual = rows[role][: rows.format.unsettled_rows], typical(rows[role][:_SETTLED_ROWS])
        junk = (first > usual * _UNSETTLED_RATIO) | (first < usual / _UNSETTLED_RATIO)
        last_junk = int(np.flatnonzero(junk).max(initial=last_junk))
    rows.leave_out(np.arange(len(rows)) <= last_junk, "before the profiler settled")
