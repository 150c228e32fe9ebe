"""The display: vblanks, slots and scanlines (docs/model.md, Display)."""

import numpy as np

from ..compiler.jit import rule
from ..compiler.lanes import Lane
from ..compiler.whole import as_single, pick, truncate
from .state import OFFSET_MASK, PERIOD_SHIFT


def just_under(ratio: float) -> np.float32:
    """Multiplying by this in 32-bit floats gives a quotient that is right, or 1 too small, below 2**21."""
    return np.float32((1 - 2.0**-22) * ratio)


@rule
def round_down(time: int, step: int, per_step: float) -> int:
    multiple: int = truncate(as_single(time) * per_step) * step
    return pick(time - multiple >= step, multiple + step, multiple)


@rule
def slot_start_of(setup: Lane, time: int) -> int:
    return round_down(time, setup.interval_us, setup.per_interval)


@rule
def make_schedule(setup: Lane, offset_us: int, period: int) -> int:
    """An offset takes effect at the start of its scanline: (offset * lines mod R) // lines earlier."""
    line = truncate(as_single(offset_us) * setup.lines_per_us)
    remainder = offset_us * setup.lines - line * setup.refresh_us  # the products may wrap; this does not
    remainder -= pick(remainder >= setup.refresh_us, setup.refresh_us, 0)
    into_line_us: int = truncate((as_single(remainder) + np.float32(0.5)) * setup.per_line)
    return (offset_us - into_line_us) | (period << PERIOD_SHIFT)


@rule
def tick_of(slot_start: int, schedule: int) -> int:
    return slot_start + (schedule & OFFSET_MASK)


@rule
def period_of(schedule: int) -> int:
    return schedule >> PERIOD_SHIFT
