"""Which slot a frame takes (docs/model.md, Origin). Each rule is a pass over a block's lanes.

Only the last `max_period` frames can still be in flight, so only they can withhold a tick or bring a new
schedule into force.
"""

import numpy as np

from ..compiler.jit import routine, rule
from ..compiler.lanes import LANES, Lane, Record, Records, lane
from ..compiler.whole import as_index, pick, whole
from .display import make_schedule, period_of, slot_start_of, tick_of


@rule
def frame_at(history: Records, frame: int) -> Record:
    """History is a ring whose length is a power of two."""
    return history[np.uint64(frame & (len(history) - 1))]


@rule
def attach_requests(setup: Lane, devices: Record, frames: Record) -> None:
    """A frame carries the policy's latest request, to apply once it has flipped."""
    for i in range(LANES):
        device = lane(devices, i)
        lane(frames, i).requested = make_schedule(setup, device.request_us, device.request_period)


@rule
def find_schedule(setup: Lane, devices: Record, history: Records, frame: int) -> None:
    """The schedule in force is the request of the newest frame that had flipped when the slot began."""
    depth = as_index(setup.max_period)
    settled, oldest = frame_at(history, frame - depth - 1), frame_at(history, frame - depth)
    # A loop that only copied the settled request would be unrolled into scalar code.
    for i in range(LANES):
        device, past = lane(devices, i), lane(oldest, i)
        device.schedule = pick(past.flip <= device.slot_start, past.requested, lane(settled, i).requested)
    for earlier in range(frame - depth + 1, frame):
        frames = frame_at(history, earlier)
        for i in range(LANES):
            device, past = lane(devices, i), lane(frames, i)
            device.schedule = pick(past.flip <= device.slot_start, past.requested, device.schedule)


@routine
def skip_expired_ticks(setup: Lane, devices: Record, history: Records, frame: int) -> None:
    """A signal lapses at the next tick, so a busy game takes the last tick before it is free."""
    for i in range(LANES):
        device = lane(devices, i)
        device.earliest_slot_start = device.slot_start
        device.slot_start = slot_start_of(setup, max(device.free, device.slot_start))
    find_schedule(setup, devices, history, frame)
    for i in range(LANES):
        device = lane(devices, i)
        yet_to_tick = tick_of(device.slot_start, device.schedule) > device.free
        pending = device.slot_start - pick(yet_to_tick, setup.interval_us, 0)
        device.slot_start = max(pending, device.earliest_slot_start)


@rule
def throttle_on_deadlines(setup: Lane, devices: Record, history: Records, frame: int) -> None:
    """Ticks are withheld from a frame's deadline until it flips."""
    for earlier in range(frame - as_index(setup.max_period), frame):
        frames = frame_at(history, earlier)
        for i in range(LANES):
            device, past = lane(devices, i), lane(frames, i)
            cleared = max(device.slot_start, past.clear_slot_start)
            device.slot_start = pick(past.deadline <= device.slot_start, cleared, device.slot_start)


@routine
def throttle_on_frames_in_flight(setup: Lane, devices: Record, history: Records, frame: int) -> None:
    """Ticks are withheld until the frame one period back has flipped."""
    depth = as_index(setup.max_period)
    oldest = frame_at(history, frame - depth)
    for i in range(LANES):
        device = lane(devices, i)
        device.slot_start = max(device.slot_start, lane(oldest, i).clear_slot_start)
    # A shorter period may be in force, and may change from slot to slot: try them in turn.
    moving = setup.period_varies
    while moving != 0:
        moving = whole(0)
        find_schedule(setup, devices, history, frame)
        for age in range(1, depth):
            frames = frame_at(history, frame - age)
            for i in range(LANES):
                device = lane(devices, i)
                in_flight = lane(frames, i).clear_slot_start > device.slot_start
                withheld = in_flight & (period_of(device.schedule) == age)
                device.slot_start += pick(withheld, setup.interval_us, 0)
                moving |= withheld


@rule
def take_slot(setup: Lane, devices: Record, history: Records, frame: int) -> None:
    """Moves each device to the slot of its next origin, and finds the schedule in force there."""
    busy = whole(0)
    for i in range(LANES):
        device = lane(devices, i)
        device.slot_start += setup.interval_us
        busy |= device.free - device.slot_start >= setup.interval_us
    if busy != 0:
        skip_expired_ticks(setup, devices, history, frame)
    if setup.in_flight != 0:
        throttle_on_frames_in_flight(setup, devices, history, frame)
    else:
        throttle_on_deadlines(setup, devices, history, frame)
    find_schedule(setup, devices, history, frame)
