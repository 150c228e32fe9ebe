"""The display: vblanks, slots and scanlines (docs/model.md, Display)."""

import numpy as np

from framepace.kernels.jit import rule
from framepace.kernels.lanes import Lane
from framepace.kernels.state import OFFSET_MASK, PERIOD_SHIFT
from framepace.kernels.whole import as_double, as_single, pick, truncate


def reciprocal(divisor: int) -> np.float32:
    """Just under 1 / divisor: times below 2**31 us then give a quotient that is at most 1 too small."""
    return np.float32((1 - 2.0**-22) / divisor)


@rule
def round_down(time: int, step: int, per_step: float) -> int:
    multiple: int = truncate(as_single(time) * per_step) * step
    return pick(time - multiple >= step, multiple + step, multiple)


@rule
def slot_start_of(setup: Lane, time: int) -> int:
    return round_down(time, setup.interval_us, setup.per_interval)


@rule
def divide_down(dividend: float, divisor: float) -> float:
    """Exact floor division of whole numbers below 2**50, without a division in the loop."""
    quotient: float = np.floor((dividend + 0.5) * (1.0 / divisor))
    return quotient


@rule
def make_schedule(setup: Lane, offset_us: float, period: int) -> int:
    """An offset takes effect at the start of its scanline."""
    refresh_us, lines = as_double(setup.refresh_us), as_double(setup.lines)
    line = divide_down(offset_us * lines, refresh_us)
    offset: int = truncate(divide_down(line * refresh_us + (lines - 1.0), lines))
    return offset | (period << PERIOD_SHIFT)


@rule
def tick_of(slot_start: int, schedule: int) -> int:
    return slot_start + (schedule & OFFSET_MASK)


@rule
def period_of(schedule: int) -> int:
    return schedule >> PERIOD_SHIFT
