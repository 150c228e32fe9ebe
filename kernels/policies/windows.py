"""Statistics of the last `window` durations, which the kernel keeps up for policies."""

import math

from ..compiler.jit import routine, rule
from ..compiler.lanes import LANES, Lane, Record, Records, lane
from ..compiler.whole import as_double, as_index, pick
from ..model.state import NEVER
from .policy import STATISTICS

EXPIRED = STATISTICS.index("expired_us")
MEAN = STATISTICS.index("window_mean_us")
QUANTILE = STATISTICS.index("window_quantile_us")
DESPIKED_MAXIMUM = STATISTICS.index("window_despiked_max_us")
SPARE_ROWS = 6  # past a window's end, so that a sorted window can be swept this many rows at a time


@routine
def clear_window(setup: Lane, rows: Records) -> None:
    for row in range(len(rows)):
        for i in range(LANES):
            held = lane(rows[row], i)
            held.sample_us = held.ordered_us = pick(setup.statistic == QUANTILE, NEVER, 0)


@rule
def replace_oldest(samples: Record, seen: Record, i: int) -> int:
    expired_us: int = lane(samples, i).sample_us
    lane(samples, i).sample_us = lane(seen, i).done - lane(seen, i).origin
    return expired_us


@rule
def despike(devices: Record, newest: Record, first: bool) -> None:
    """Replaces the newest sample with the median of it and the two durations before it."""
    for i in range(LANES):
        device, duration = lane(devices, i), lane(newest, i).sample_us
        one_back = pick(first, duration, device.one_back_us)
        two_back = pick(first, duration, device.two_back_us)
        lane(newest, i).sample_us = max(min(one_back, two_back), min(max(one_back, two_back), duration))
        device.one_back_us, device.two_back_us = duration, one_back


@rule
def slide_maximum(devices: Record, rows: Records, position: int, length: int) -> None:
    """The larger of this lap's running maximum and the maximum of what is left of the last lap."""
    newest, rest = rows[position], rows[position + 1]
    for i in range(LANES):
        device = lane(devices, i)
        device.window_carry = max(pick(position == 0, 0, device.window_carry), lane(newest, i).sample_us)
        device.window_us = max(device.window_carry, lane(rest, i).ordered_us)
    if position == length - 1:
        for row in range(length - 1, 0, -1):
            here, after = rows[row], rows[row + 1]
            for i in range(LANES):
                lane(here, i).ordered_us = max(lane(here, i).sample_us, lane(after, i).ordered_us)


@rule
def slide_quantile(setup: Lane, devices: Record, rows: Records, count: int) -> None:
    """Keeps the window sorted: one sweep closes the expired sample's gap and carries the new one in."""
    length = as_index(setup.window)
    for first in range(0, min(count, length), SPARE_ROWS):
        some = rows[first:]
        for i in range(LANES):
            device = lane(devices, i)
            carried = device.window_carry
            for row in range(SPARE_ROWS):
                held = lane(some[row], i).ordered_us
                kept = pick(held < device.expired_us, held, lane(some[row + 1], i).ordered_us)
                lane(some[row], i).ordered_us, carried = min(kept, carried), max(kept, carried)
            device.window_carry = carried
    # The allowance keeps 0.07 * 100 from rounding up to rank 8.
    ranked = rows[max(math.ceil(setup.quantile * min(count, length) - 1e-9), 1) - 1]
    for i in range(LANES):
        lane(devices, i).window_us = max(lane(ranked, i).ordered_us, 0)  # a bare copy would go scalar


@routine
def slide_window(setup: Lane, devices: Record, rows: Records, seen: Record, count: int) -> None:
    """Takes in the duration of `seen`, the policy's `count`th frame."""
    statistic = setup.statistic
    length = as_index(setup.window)
    if statistic == DESPIKED_MAXIMUM:
        length = max(length - 2, 1)
    position = (count - 1) % length
    newest = rows[position]
    if statistic == MEAN:
        for i in range(LANES):
            expired_us = replace_oldest(newest, seen, i)
            lane(devices, i).window_sum_us += as_double(lane(newest, i).sample_us - expired_us)
        return
    for i in range(LANES):
        lane(devices, i).expired_us = replace_oldest(newest, seen, i)
        if statistic == QUANTILE:
            lane(devices, i).window_carry = lane(newest, i).sample_us
    if statistic == QUANTILE:
        slide_quantile(setup, devices, rows, count)
    elif statistic != EXPIRED:
        if statistic == DESPIKED_MAXIMUM:
            despike(devices, newest, count == 1)
        slide_maximum(devices, rows, position, length)
