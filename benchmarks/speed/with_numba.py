"""Plain Numba: one device and one setting at a time, with draws shared by all settings."""

import numba
import numpy as np
from numpy.typing import NDArray

from benchmarks.speed.problem import INTERVAL_US, LINES, PERIOD, WINDOW, Problem, Totals
from benchmarks.speed.with_numpy import draw_loads_us


@numba.njit(nogil=True, error_model="numpy")
def _one_device(loads_us: NDArray[np.int32], margin_us: int) -> tuple[int, int]:
    ring = 16
    slots, flips, offsets_us, durations_us = np.zeros((4, ring), np.int64)
    slots[-1], slots[-2], flips[-1] = -1, -2, 1
    free_us = render_start_us = present_us = graphics_end_us = done_us = 0
    window_sum_us = missed = latency_sum_us = 0
    for frame in range(len(loads_us)):
        now, last, seen, settled = frame % ring, (frame - 1) % ring, (frame - 2) % ring, (frame - 3) % ring
        window_sum_us += durations_us[seen] - durations_us[(frame - 2 - WINDOW) % ring]
        if frame >= PERIOD:
            request_us = PERIOD * INTERVAL_US - window_sum_us // min(frame - 1, WINDOW) - margin_us
            line = min(max(request_us, 0), INTERVAL_US - 1) * LINES // INTERVAL_US
            offsets_us[now] = (line * INTERVAL_US + LINES - 1) // LINES

        slot = slots[last]
        while True:
            slot += 1
            following = last if flips[last] <= slot + 1 else seen if flips[seen] <= slot + 1 else settled
            withheld = (
                slots[seen] + PERIOD <= slot < flips[seen] or slots[last] + PERIOD <= slot < flips[last]
            )
            if not withheld and (slot + 1) * INTERVAL_US + offsets_us[following] > free_us:
                break
        newest = last if flips[last] <= slot else seen if flips[seen] <= slot else settled
        origin_us = slot * INTERVAL_US + offsets_us[newest]

        update_end_us = max(origin_us, free_us) + loads_us[frame, 0]
        free_us = max(update_end_us, render_start_us)
        render_start_us = max(update_end_us, present_us)
        present_us = render_start_us + loads_us[frame, 1]
        kicked_us = render_start_us + min(loads_us[frame, 2], loads_us[frame, 1])
        gpu_start_us = max(kicked_us, graphics_end_us, flips[seen] * INTERVAL_US if frame > PERIOD else 0)
        graphics_end_us = max(gpu_start_us + loads_us[frame, 3], present_us)
        done_us = max(graphics_end_us, done_us) + loads_us[frame, 4]
        flip = max((done_us + INTERVAL_US - 1) // INTERVAL_US, slot + PERIOD, flips[last] + 1)

        slots[now], flips[now], durations_us[now] = slot, flip, done_us - origin_us
        missed += flip - flips[last] > 1
        latency_sum_us += flip * INTERVAL_US - origin_us
    return missed, latency_sum_us


@numba.njit(nogil=True)
def _all_devices(loads_us: NDArray[np.int32], margins_us: NDArray[np.int64]) -> Totals:
    missed = np.zeros((*loads_us.shape[2:], len(margins_us)), np.int32)
    latency_sum_us = np.zeros_like(missed)
    for device, jitter in np.ndindex(loads_us.shape[2:]):
        own_us = np.ascontiguousarray(loads_us[:, :, device, jitter])
        for index, margin_us in enumerate(margins_us):
            missed[device, jitter, index], latency_sum_us[device, jitter, index] = _one_device(
                own_us, margin_us
            )
    return missed, latency_sum_us


def replay(problem: Problem, loads_us: NDArray[np.int32]) -> Totals:
    return _all_devices(loads_us, np.array(problem.margins_us))


def run_block(problem: Problem, devices: int, seed: int) -> Totals:
    return replay(problem, draw_loads_us(problem, devices, seed))
