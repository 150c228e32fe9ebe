"""What the rules read and keep. Times are microseconds since a lane's epoch, which moves up as it runs."""

from dataclasses import dataclass
from typing import Literal

from ..compiler.records import Carried, Stored, per_lane, shared, time
from ..compiler.vectors import Doubles, Ints, Singles

LONG_AGO = -(2**30)
NEVER = 2**31 - 1


@dataclass(frozen=True)
class Structure:
    """Which rules apply. Each structure is compiled apart, so it holds no time, share or other quantity."""

    # `slots` is a fixed refresh at full rate with no tearing, where every flip is at the start of a slot.
    display: Literal["slots", "vblanks", "variable"]
    throttle: Literal["deadline", "in_flight"]
    max_period: int
    period_varies: bool
    offset_varies: bool
    early_starts: bool
    buffers: int | None  # None where there are too many for a frame ever to wait for one
    has_program: bool
    scales: bool
    # Whether cheaper arithmetic is exact, as it is at any usual frame rate and window.
    short_interval: bool
    short_window: bool

    @property
    def lag(self) -> int:
        """Frame n's request is made from frame n - lag."""
        return self.max_period + self.early_starts

    @property
    def remembered_frames(self) -> int:
        return max(self.max_period + 1, (self.buffers or 0) - 1)


class Setup(Stored):
    """What all the lanes of a run share. Each `per_` is a reciprocal."""

    refresh_us = shared(Ints)
    per_refresh = shared(Singles)
    interval_us = shared(Ints)
    per_interval = shared(Singles)
    lines = shared(Ints)
    lines_per_us = shared(Singles)
    per_line = shared(Singles)
    line_turn = shared(Ints)  # lines a microsecond, in 2**-31 of a line
    turn_us = shared(Singles)  # how long that part of a line lasts
    first_period = shared(Ints)
    longest_wait_us = shared(Ints)  # variable refresh: how long the panel holds a picture
    per_longest_wait = shared(Singles)
    last_scan_us = shared(Ints)  # variable refresh: from a flip to the last of its planned scans
    window = shared(Ints)
    quantile = shared(Doubles)


class Setting(Stored):
    """What each lane is asked to try. Shares are in 1024ths."""

    offset_us = per_lane(Ints)
    render_thread = per_lane(Ints)
    patience_us = per_lane(Ints)  # how long the game waits for an origin before it starts early
    tear_us = per_lane(Ints)  # how far into a refresh a flip may tear
    flip_lead_us = per_lane(Ints)
    tolerance_us = per_lane(Ints)
    first_share = per_lane(Ints)
    min_share = per_lane(Ints)
    fixed_cost_share = per_lane(Ints)
    gpu_budget_us = per_lane(Ints)


class Device(Carried):
    """Where each virtual device has got to."""

    epoch_us = per_lane(Doubles)
    time_zero = time()
    slot_start = time()
    free = time()  # when the game begins to wait for its next origin
    last_render_start = time()
    last_present = time()
    last_graphics_end = time()
    last_compute_end = time()
    next_vblank = time()  # the first one later than the last flip
    flip_slot_offset_us = per_lane(Ints)  # in force in the slot of the last flip
    request_us = per_lane(Ints)
    request_period = per_lane(Ints)
    lead_us = per_lane(Doubles)
    pixel_share = per_lane(Ints)
    hung = per_lane(Ints)


class Frame(Carried):
    """A frame, for as long as later frames depend on it."""

    deadline = time()
    flip = time()
    clear_slot_start = time()  # of the first slot that ticks at or after the flip
    offset_us = per_lane(Ints)  # its request, rounded to a scanline
    period = per_lane(Ints)  # as requested
    duration_us = per_lane(Ints)
    budget_us = per_lane(Ints)
    render_to_done_us = per_lane(Ints)
    gpu_us = per_lane(Ints)
    pixel_share = per_lane(Ints)
    missed = per_lane(Ints)


@dataclass(frozen=True)
class Lanes:
    """A block of devices in lockstep: everything that a rule may need."""

    structure: Structure
    setup: Setup
    setting: Setting
    device: Device
    frames: list[Frame]  # by age: the frame in hand, the one before it, and so on
