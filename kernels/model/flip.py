"""When a finished frame reaches the screen (docs/model.md, Flip, and Variable refresh)."""

from typing import NamedTuple

from ..compiler.control import Variable, when
from ..compiler.vectors import Ints, Mask, maximum, pick
from .display import round_down, slot_start_of
from .state import Lanes


class Flip(NamedTuple):
    time: Ints
    missed: Mask
    torn: Mask | None = None
    shares_slot: Mask | None = None  # with the flip before it


def flip_on_slots(lanes: Lanes, ready: Ints, deadline: Ints) -> Flip:
    """At full rate with no tearing, a frame flips at the start of a slot."""
    interval_us = lanes.setup.interval_us
    next_vblank = lanes.frames[1].flip + interval_us
    earliest = maximum(deadline, next_vblank)
    # Few frames are more than a slot late, so the division is seldom needed.
    flip = Variable(pick(ready > earliest, earliest + interval_us, earliest))
    with when(ready > flip.value, rarely=True):
        flip.value = slot_start_of(lanes.setup, maximum(ready, earliest) + (interval_us - 1))
    return Flip(flip.value, missed=flip.value > next_vblank)


def flip_on_vblanks(lanes: Lanes, ready: Ints, deadline: Ints) -> Flip:
    """A frame flips at once on a vblank, or inside the tearing threshold; otherwise at the next vblank."""
    setup, device, last = lanes.setup, lanes.device, lanes.frames[1]
    earliest = maximum(ready, deadline, device.next_vblank)
    vblank = round_down(earliest, setup.refresh_us, setup.per_refresh)
    at_once = earliest - vblank <= lanes.setting.tear_us
    flip = pick(at_once, earliest, vblank + setup.refresh_us)
    device.next_vblank = pick(at_once, vblank, flip) + setup.refresh_us

    # The throttle lets go at the first tick from the flip, which may be in the flip's own slot.
    slot_start = slot_start_of(setup, flip)
    if lanes.structure.offset_varies:
        device.flip_slot_offset_us = pick(last.flip <= slot_start, last.offset_us, device.flip_slot_offset_us)
    has_ticked = slot_start + device.flip_slot_offset_us < flip
    lanes.frames[0].clear_slot_start = pick(has_ticked, slot_start + setup.interval_us, slot_start)
    return Flip(
        flip,
        missed=flip - last.flip > setup.interval_us,
        torn=at_once & (earliest != vblank),
        shares_slot=last.flip >= slot_start,
    )


def flip_on_variable_refresh(lanes: Lanes, ready: Ints, deadline: Ints) -> Flip:
    """The panel takes a frame when it comes, unless it has just begun to scan the last one again."""
    setup, last_flip = lanes.setup, lanes.frames[1].flip
    due = last_flip + setup.interval_us
    earliest = maximum(ready, deadline, due)
    last_planned_scan = last_flip + setup.last_scan_us
    waited_us = round_down(earliest - last_planned_scan - 1, setup.longest_wait_us, setup.per_longest_wait)
    flip = maximum(earliest, last_planned_scan + waited_us + setup.refresh_us)
    return Flip(flip, missed=flip - due > lanes.setting.tolerance_us)


def flip_frame(lanes: Lanes, done: Ints, deadline: Ints) -> Flip:
    rules = {"slots": flip_on_slots, "vblanks": flip_on_vblanks, "variable": flip_on_variable_refresh}
    return rules[lanes.structure.display](lanes, done + lanes.setting.flip_lead_us, deadline)
