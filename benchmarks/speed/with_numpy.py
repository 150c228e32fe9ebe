"""Lockstep NumPy."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from benchmarks.speed.lockstep import first_carry, lognormal_loads_us, step
from benchmarks.speed.problem import MEANS_US, WINDOW, Problem, Totals


def draw_loads_us(problem: Problem, devices: int, seed: int) -> NDArray[np.int32]:
    normals = np.random.default_rng(seed).standard_normal((problem.frames, 5, devices), np.float32)
    return lognormal_loads_us(np, normals, MEANS_US, problem.sigmas)


def replay(problem: Problem, loads_us: NDArray[np.int32]) -> Totals:
    margins_us = np.array(problem.margins_us, np.int32)
    carry = first_carry(np, (*loads_us.shape[2:], len(margins_us)))
    window = deque([0] * WINDOW)
    for frame, frame_loads_us in zip(np.arange(problem.frames, dtype=np.int32), loads_us, strict=True):
        window.append(carry.before_last.duration_us)
        carry = step(
            np, carry, frame, frame_loads_us[..., None], margins_us, window.popleft(), np.floor_divide
        )
    return carry.missed, carry.latency_sum_us


def run_block(problem: Problem, devices: int, seed: int) -> Totals:
    return replay(problem, draw_loads_us(problem, devices, seed))
