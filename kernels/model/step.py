"""One frame for a block of devices in lockstep.

Sweeps and traces apply the same rules. Traces and GPU programs need the times between the rules, so they
take the frame in two halves.
"""

from typing import Any

from ..compiler.jit import long_pass, routine, rule
from ..compiler.lanes import LANES, Lane, Record, Records, lane, scratch
from ..compiler.whole import as_double, as_index, pick, whole
from .gpu_program import CONSTANT_MARKS, mark, run_program
from .origin import frame_at
from .pipeline import (
    end_compute,
    end_graphics,
    latency_of,
    run_cpu,
    run_gpu,
    show_frame,
    take_up,
)
from .state import LONG_AGO, NEVER, STAGES

_new_stages = scratch(STAGES)


@rule
def _submit(
    setup: Lane, device: Lane, history: Records, loads: Records, at: Lane, frame: int, i: int
) -> None:
    """From the origin until the queues take up the frame."""
    update, render, kickoff = lane(loads[0], i), lane(loads[1], i), lane(loads[2], i)
    run_cpu(
        setup, device, lane(frame_at(history, frame), i), at, update.load_us, render.load_us, kickoff.load_us
    )
    buffers = as_index(setup.buffers)
    buffer_free = lane(frame_at(history, frame - buffers + 1), i).flip
    take_up(device, at, min(buffer_free, pick(frame < buffers, LONG_AGO, NEVER)))  # buffers start free


@long_pass
def step(
    setup: Lane,
    devices: Record,
    history: Records,
    loads: Records,
    latencies: Record,
    frame: int,
    flips_on_slots: bool,
) -> None:
    """A whole frame in one pass, with its stage times in registers."""
    graphics, compute = loads[3], loads[4]
    frames, last_frames = frame_at(history, frame), frame_at(history, frame - 1)
    for i in range(LANES):
        device, at = lane(devices, i), _new_stages()
        _submit(setup, device, history, loads, at, frame, i)
        run_gpu(device, at, lane(graphics, i).load_us, lane(compute, i).load_us)
        show_frame(setup, device, lane(frames, i), lane(last_frames, i), at, flips_on_slots)
        lane(latencies, i).latency_us = latency_of(lane(frames, i), at)


@long_pass
def step_until_done(
    setup: Lane, devices: Record, history: Records, loads: Records, stages: Record, gpu: Any, frame: int
) -> bool:
    """The same frame up to its flip, leaving its stage times in `stages`. Returns whether a device hung."""
    program, marks, costs = gpu
    direct, compute = mark(program, marks, frame, 0, 0), mark(program, marks, frame, 0, 1)
    for i in range(LANES):
        at = lane(stages, i)
        _submit(setup, lane(devices, i), history, loads, at, frame, i)
        lane(direct, i).time, lane(compute, i).time = at.graphics_start, at.compute_start
    if len(program.plan_of_frame) == 0:
        for i in range(LANES):
            run_gpu(lane(devices, i), lane(stages, i), lane(loads[3], i).load_us, lane(loads[4], i).load_us)
        return False
    run_program(program, devices, marks, costs, loads, frame)
    direct = mark(program, marks, frame, 0, program.direct_end)
    compute = mark(program, marks, frame, 0, program.compute_end)
    hung = whole(0)
    for i in range(LANES):
        device, at = lane(devices, i), lane(stages, i)
        end_graphics(device, at, lane(direct, i).time)
        end_compute(device, at, lane(compute, i).time)
        hung |= (device.hung != 0) & (device.cell >= 0)
    return bool(hung != 0)


@long_pass
def step_flip(
    setup: Lane, devices: Record, history: Records, stages: Record, latencies: Record, frame: int
) -> None:
    frames, last_frames = frame_at(history, frame), frame_at(history, frame - 1)
    for i in range(LANES):
        device, at = lane(devices, i), lane(stages, i)
        show_frame(setup, device, lane(frames, i), lane(last_frames, i), at, False)
        lane(latencies, i).latency_us = latency_of(lane(frames, i), at)


@routine
def move_epoch(devices: Record, history: Records, marks: Records) -> None:
    """Counts every time from the current slot, so that 32 bits hold a run of any length."""
    for index in range(CONSTANT_MARKS, len(marks)):
        for i in range(LANES):
            reached = lane(marks[index], i)
            reached.time = max(reached.time - lane(devices, i).slot_start, LONG_AGO)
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
        device.time_zero = max(device.time_zero - shift, LONG_AGO)
        device.free -= shift
        device.last_render_start -= shift
        device.last_present -= shift
        device.last_graphics_end -= shift
        device.last_compute_end -= shift
        device.next_vblank -= shift
