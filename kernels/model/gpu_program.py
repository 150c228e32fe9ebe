"""Runs a planned GPU program for one frame (docs/gpu.md). Each operation is a pass over the lanes.

A mark is the time at which a queue got to some place in its list. Marks are kept for a few frames, in a
ring whose length is a power of two, after two that stand for "long ago" and "never".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler.jit import routine, rule
from ..compiler.lanes import LANES, Lane, Record, Records, lane
from ..compiler.whole import as_double, pick, truncate
from ..job import GpuOperation
from .state import LONG_AGO, NEVER

WORK, OFFER, RESUME = int(GpuOperation.WORK), int(GpuOperation.OFFER), int(GpuOperation.RESUME)
CONSTANT_MARKS = 2


class Program(NamedTuple):
    """A GpuPlan as arrays."""

    plan_of_frame: NDArray[np.int32]  # empty for the default pipeline
    plan_starts: NDArray[np.int64]
    steps: NDArray[np.int64]  # operation, result, source, then an age and an index for each of three marks
    shares: NDArray[np.float64]
    marks_a_frame: int
    ring_mask: int
    direct_end: int
    compute_end: int


@rule
def mark(program: Program, marks: Records, frame: int, age: int, index: int) -> Record:
    kept = CONSTANT_MARKS + ((frame - age) & program.ring_mask) * program.marks_a_frame + index
    return marks[np.uint64(pick(age < 0, index, kept))]


@rule
def met_at(device: Lane, arrival: int, since: int, until: int) -> int:
    """A value is seen if it outlasts both its own write and the wait's arrival."""
    return min(device.met, pick(until > max(arrival, since), since, NEVER))


@rule
def resume(device: Lane, cost: Lane, arrival: int, met: int) -> int:
    """A device that hangs carries on regardless, and is no longer counted."""
    device.hung |= met == NEVER
    device.met = NEVER
    refilled: int = pick((met > device.time_zero) & (met != NEVER), met + cost.refill_us, LONG_AGO)
    return max(arrival, refilled) + cost.flush_us  # type: ignore[no-any-return]


@routine
def run_program(
    program: Program, devices: Record, marks: Records, costs: Records, loads: Records, frame: int
) -> None:
    """Begins from marks 0 and 1, the times when the queues take up the frame."""
    plan, steps = program.plan_of_frame[frame], program.steps
    for number in range(program.plan_starts[plan], program.plan_starts[plan + 1]):
        operation, source = steps[number, 0], steps[number, 2]
        result = mark(program, marks, frame, 0, steps[number, 1])
        given = mark(program, marks, frame, steps[number, 3], steps[number, 4])
        if operation == WORK:
            share, work = program.shares[number], loads[source]
            for i in range(LANES):
                duration_us = truncate(as_double(lane(work, i).load_us) * share + 0.5)
                lane(result, i).time = lane(given, i).time + duration_us
            continue
        since = mark(program, marks, frame, steps[number, 5], steps[number, 6])
        until = mark(program, marks, frame, steps[number, 7], steps[number, 8])
        if operation == RESUME:
            cost = costs[source]
            for i in range(LANES):
                device, arrival = lane(devices, i), lane(given, i).time
                met = met_at(device, arrival, lane(since, i).time, lane(until, i).time)
                lane(result, i).time = resume(device, lane(cost, i), arrival, met)
        elif operation == OFFER:
            for i in range(LANES):
                device = lane(devices, i)
                device.met = met_at(device, lane(given, i).time, lane(since, i).time, lane(until, i).time)
        else:
            for i in range(LANES):
                cut = lane(given, i).time
                too_early = cut < lane(since, i).time + source
                lane(result, i).time = min(lane(until, i).time, pick(too_early, NEVER, cut))
