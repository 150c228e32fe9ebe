"""Which slot a frame takes (docs/model.md, Origin, and Variable refresh).

Only the last `max_period` frames can still be in flight, so only they can withhold a tick or bring a new
request into force.
"""

from typing import NamedTuple

from ..compiler.control import Variable, loop_while, when
from ..compiler.vectors import Ints, Mask, maximum, pick
from .display import slot_start_of, start_of_scanline
from .state import Lanes


class Schedule(NamedTuple):
    offset_us: Ints
    period: Ints


class Origin(NamedTuple):
    tick: Ints
    deadline: Ints


def throttle_release(lanes: Lanes, age: int) -> Ints:
    """The start of the first slot that a past frame does not withhold."""
    past = lanes.frames[age]
    return past.clear_slot_start if lanes.structure.display == "vblanks" else past.flip


def schedule_in_force(lanes: Lanes, slot_start: Ints) -> Schedule:
    """The request of the newest frame that had flipped when the slot began."""
    structure = lanes.structure
    offset_us = start_of_scanline(lanes, lanes.setting.offset_us)
    period = Ints.of(structure.max_period)
    if not structure.offset_varies:
        return Schedule(offset_us, period)
    # The throttle sees that frame n - max_period flips before the tick, but that may be inside the slot.
    settled = structure.max_period + (structure.display == "vblanks")
    for age in range(settled, 0, -1):
        past = lanes.frames[age]
        flipped = Mask.of(True) if age == settled else past.flip <= slot_start
        offset_us = pick(flipped, past.offset_us, offset_us)
        if structure.period_varies:
            period = pick(flipped, past.period, period)
    return Schedule(offset_us, period)


def skip_lapsed_ticks(lanes: Lanes) -> None:
    """A signal lapses at the next tick, so a busy game takes the last tick before it is free."""
    device, interval_us = lanes.device, lanes.setup.interval_us
    with when(device.free >= device.slot_start + interval_us, rarely=True):
        latest = slot_start_of(lanes.setup, maximum(device.free, device.slot_start))
        yet_to_tick = latest + schedule_in_force(lanes, latest).offset_us > device.free
        device.slot_start = maximum(pick(yet_to_tick, latest - interval_us, latest), device.slot_start)


def throttle_on_deadlines(lanes: Lanes) -> None:
    """Ticks are withheld from a frame's deadline until it flips."""
    device = lanes.device
    for age in range(lanes.structure.max_period - 1, 0, -1):
        released = maximum(device.slot_start, throttle_release(lanes, age))
        device.slot_start = pick(lanes.frames[age].deadline <= device.slot_start, released, device.slot_start)


def throttle_on_shorter_periods(lanes: Lanes) -> None:
    """Ticks are withheld until the frame one period back has flipped. The period may change at each slot."""
    device, moving = lanes.device, Variable(Mask.of(True))
    for _ in loop_while(lambda: moving.value):
        period, withheld = schedule_in_force(lanes, device.slot_start).period, Mask.of(False)
        for age in range(1, lanes.structure.max_period):
            withheld |= (period == age) & (throttle_release(lanes, age) > device.slot_start)
        device.slot_start += pick(withheld, lanes.setup.interval_us, 0)
        moving.value = withheld.any()


def wait_for_shorter_periods(lanes: Lanes) -> None:
    """Under variable refresh, a slot begins once fewer frames are unflipped than the period then in force."""
    device = lanes.device
    for age in range(lanes.structure.max_period - 1, 0, -1):
        newest_flipped = lanes.frames[age + 1]
        too_many = (newest_flipped.flip <= device.slot_start) & (newest_flipped.period <= age)
        device.slot_start = pick(
            too_many, maximum(device.slot_start, lanes.frames[age].flip), device.slot_start
        )


def take_slot(lanes: Lanes) -> Origin:
    """Moves each device to the slot of its next origin."""
    structure, device, interval_us = lanes.structure, lanes.device, lanes.setup.interval_us
    # Every reading of the throttle waits for the frame that is the longest period back.
    device.slot_start = maximum(
        device.slot_start + interval_us, throttle_release(lanes, structure.max_period)
    )
    if structure.display == "variable":
        if structure.period_varies:
            wait_for_shorter_periods(lanes)
    else:
        skip_lapsed_ticks(lanes)
        if structure.throttle == "deadline":
            throttle_on_deadlines(lanes)
        elif structure.period_varies:
            throttle_on_shorter_periods(lanes)
    schedule = schedule_in_force(lanes, device.slot_start)
    return Origin(device.slot_start + schedule.offset_us, device.slot_start + schedule.period * interval_us)
