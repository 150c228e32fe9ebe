"""JAX's lax.scan, in 32 bits, with draws shared by all settings."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from benchmarks.speed.lockstep import first_carry, lognormal_loads_us, step
from benchmarks.speed.problem import MEANS_US, WINDOW, Problem, Totals


def _divide(dividend: Any, divisor: int) -> Any:
    return jax.lax.div(
        dividend, jnp.int32(divisor)
    )  # cheaper than //, and the same where nothing is negative


def _scan(loads_us: Any, margins_us: Any) -> Any:
    def advance(state: Any, given: Any) -> Any:
        (carry, window), (frame, frame_loads_us) = state, given
        row = frame % WINDOW
        after = step(jnp, carry, frame, frame_loads_us[..., None], margins_us, window[row], _divide)
        return (after, window.at[row].set(carry.before_last.duration_us)), None

    shape = (*loads_us.shape[2:], len(margins_us))
    first = (first_carry(jnp, shape), jnp.zeros((WINDOW, *shape), jnp.int32))
    (carry, _), _ = jax.lax.scan(advance, first, (jnp.arange(len(loads_us), dtype=jnp.int32), loads_us))
    return carry.missed, carry.latency_sum_us


@cache
def _compiled(frames: int, devices: int) -> Callable[..., Any]:
    def run(seed: Any, sigmas: Any, margins_us: Any) -> Any:
        normals = jax.random.normal(jax.random.key(seed), (frames, 5, devices))
        return _scan(lognormal_loads_us(jnp, normals, MEANS_US, sigmas), margins_us)

    return jax.jit(run)


def replay(problem: Problem, loads_us: NDArray[np.int32]) -> Totals:
    return jax.device_get(jax.jit(_scan)(loads_us, np.array(problem.margins_us, np.int32)))


def run_block(problem: Problem, devices: int, seed: int) -> Totals:
    margins_us = np.array(problem.margins_us, np.int32)
    return jax.device_get(_compiled(problem.frames, devices)(seed, problem.sigmas, margins_us))
