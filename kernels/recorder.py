"""Writes down lane 0's frames for a trace."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiler.jit import routine
from .compiler.lanes import Lane, Records, lane
from .compiler.whole import as_index, whole
from .model.gpu_program import mark
from .model.pipeline import latency_of

TRACE_COLUMNS = (
    *("origin_us", "start_us", "done_us", "deadline_us", "flip_us", "update_start_us", "update_end_us"),
    *("render_start_us", "render_end_us", "present_us", "graphics_start_us", "graphics_end_us"),
    *("compute_start_us", "compute_end_us", "slot", "latency_us", "request_us", "late", "missed", "torn"),
)


@routine
def record_frame(
    setup: Lane,
    device: Lane,
    now: Lane,
    at: Lane,
    loads: Records,
    gpu: Any,
    frame: int,
    rows: NDArray[np.int64],
) -> None:
    """A row holds TRACE_COLUMNS, the loads, then the GPU program's marks. After a hang, only loads."""
    for channel in range(len(loads)):
        rows[frame, len(TRACE_COLUMNS) + channel] = as_index(lane(loads[channel], 0).load_us)
    if device.hung != 0:
        return
    program, marks, _ = gpu
    epoch_us = np.int64(device.epoch_us)
    times = (
        *(now.origin, at.start, now.done, now.deadline, now.flip, at.start, at.update_end),
        *(at.render_start, at.render_end, at.present, at.graphics_start, at.graphics_end),
        *(at.compute_start, at.compute_end),
    )
    for column in range(len(times)):
        rows[frame, column] = epoch_us + as_index(times[column])
    rows[frame, len(times)] = (epoch_us + as_index(device.slot_start)) // as_index(setup.interval_us)
    figures = (latency_of(now, at), device.request_us, whole(now.flip > now.deadline), now.missed, at.torn)
    for column in range(len(figures)):
        rows[frame, len(times) + 1 + column] = as_index(figures[column])
    for number in range(program.marks_a_frame):
        reached = lane(mark(program, marks, frame, 0, number), 0).time
        rows[frame, len(TRACE_COLUMNS) + len(loads) + number] = epoch_us + as_index(reached)
