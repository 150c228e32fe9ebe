"""One frame for a block of devices in lockstep. Sweeps and traces both go through `step`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.jit import routine, rule
from framepace.kernels.lanes import LANES, Lane, Record, Records, lane, scratch
from framepace.kernels.origin import frame_at, take_slot
from framepace.kernels.pipeline import run_cpu, run_gpu, show_frame
from framepace.kernels.state import LONG_AGO, STAGES
from framepace.kernels.whole import as_double, as_index, pick, whole

_new_stages = scratch(STAGES)

TRACE_COLUMNS = (
    *("origin_us", "start_us", "done_us", "deadline_us", "flip_us", "update_start_us", "update_end_us"),
    *("render_start_us", "render_end_us", "present_us", "graphics_start_us", "graphics_end_us"),
    *("compute_start_us", "compute_end_us", "slot", "latency_us", "request_us", "late", "missed", "torn"),
)


@rule
def _run_frame(setup: Lane, rows: Any, at: Lane, fresh_buffer: bool, i: int) -> None:
    devices, frames, last_frames, buffer_frames, update, render, kickoff, graphics, compute = rows
    device, now = lane(devices, i), lane(frames, i)
    run_cpu(
        setup, device, now, at, lane(update, i).load_us, lane(render, i).load_us, lane(kickoff, i).load_us
    )
    buffer_free = pick(fresh_buffer, LONG_AGO, lane(buffer_frames, i).flip)
    run_gpu(device, at, buffer_free, lane(graphics, i).load_us, lane(compute, i).load_us)
    show_frame(setup, device, now, lane(last_frames, i), at)


@routine
def step(
    setup: Lane, devices: Record, history: Records, loads: Records, stages: Record, frame: int, keep: bool
) -> None:
    """Runs frame number `frame`. With `keep`, its stage times are left in `stages`."""
    take_slot(setup, devices, history, frame)
    buffers = as_index(setup.buffers)
    frames = (frame_at(history, frame), frame_at(history, frame - 1), frame_at(history, frame - buffers + 1))
    rows = (devices, *frames, loads[0], loads[1], loads[2], loads[3], loads[4])
    if keep:
        for i in range(LANES):
            _run_frame(setup, rows, lane(stages, i), frame < buffers, i)
    else:
        for i in range(LANES):
            _run_frame(setup, rows, _new_stages(), frame < buffers, i)


@routine
def move_epoch(devices: Record, history: Records) -> None:
    """Counts every time from the current slot, so that 32 bits hold a run of any length."""
    for index in range(len(history)):
        for i in range(LANES):
            past, shift = lane(history[index], i), lane(devices, i).slot_start
            past.origin -= shift
            past.done -= shift
            past.deadline -= shift
            past.flip -= shift
            past.clear_slot_start -= shift
    for i in range(LANES):
        device = lane(devices, i)
        shift = device.slot_start
        device.epoch_us += as_double(shift)
        device.slot_start = 0
        device.free -= shift
        device.last_render_start -= shift
        device.last_present -= shift
        device.last_graphics_end -= shift
        device.last_compute_end -= shift
        device.next_vblank -= shift


@routine
def record_frame(
    setup: Lane, device: Lane, now: Lane, at: Lane, loads: Records, row: NDArray[np.int64]
) -> None:
    """Writes lane 0's TRACE_COLUMNS, then its loads."""
    epoch_us = np.int64(device.epoch_us)
    times = (
        *(now.origin, at.start, now.done, now.deadline, now.flip, at.start, at.update_end),
        *(at.render_start, at.render_end, at.present, at.graphics_start, at.graphics_end),
        *(at.compute_start, at.compute_end),
    )
    for column in range(len(times)):
        row[column] = epoch_us + as_index(times[column])
    row[len(times)] = (epoch_us + as_index(device.slot_start)) // as_index(setup.interval_us)
    figures = (device.latency_us, device.request_us, whole(now.flip > now.deadline), now.missed, at.torn)
    for column in range(len(figures)):
        row[len(times) + 1 + column] = as_index(figures[column])
    for channel in range(len(loads)):
        row[len(TRACE_COLUMNS) + channel] = as_index(lane(loads[channel], 0).load_us)
