"""The yardstick's frame step on whole arrays, for NumPy or jax.numpy as `xp`.

It is specialised as far as the yardstick allows: flips fall on slot starts, so they are kept as slot numbers,
and it counts only misses and latency.
"""

from typing import Any, NamedTuple

from benchmarks.speed.problem import INTERVAL_US, LINES, PERIOD, WINDOW


class Past(NamedTuple):
    slot: Any
    flip_slot: Any
    offset_us: Any
    duration_us: Any


class Carry(NamedTuple):
    free_us: Any
    render_start_us: Any
    present_us: Any
    graphics_end_us: Any
    compute_end_us: Any
    last: Past
    before_last: Past
    settled_offset_us: Any
    window_sum_us: Any
    missed: Any
    latency_sum_us: Any


def first_carry(xp: Any, shape: tuple[int, ...]) -> Carry:
    zero = xp.zeros(shape, xp.int32)
    return Carry(
        *[zero] * 5, Past(zero - 1, zero + 1, zero, zero), Past(zero - 2, zero, zero, zero), *[zero] * 4
    )


def step(
    xp: Any, carry: Carry, frame: Any, loads_us: Any, margins_us: Any, expired_us: Any, divide: Any
) -> Carry:
    """`expired_us` is the duration that leaves the window as `carry.before_last`'s joins it."""
    update_us, render_us, kickoff_us, graphics_us, compute_us = loads_us
    last, before_last = carry.last, carry.before_last

    def offset_in(slot: Any) -> Any:
        older_us = xp.where(before_last.flip_slot <= slot, before_last.offset_us, carry.settled_offset_us)
        return xp.where(last.flip_slot <= slot, last.offset_us, older_us)

    window_sum_us = carry.window_sum_us + before_last.duration_us - expired_us
    seen = xp.minimum(xp.maximum(frame - 1, 1), WINDOW)
    # A float division vectorises, and is exact for sums this small.
    measured_us = (window_sum_us.astype(xp.float32) / seen.astype(xp.float32)).astype(xp.int32)
    request_us = xp.minimum(xp.maximum(PERIOD * INTERVAL_US - measured_us - margins_us, 0), INTERVAL_US - 1)
    line = divide(xp.where(frame < PERIOD, 0, request_us) * LINES, INTERVAL_US)

    free_slot = divide(carry.free_us, INTERVAL_US)
    slot = xp.maximum(
        free_slot - (free_slot * INTERVAL_US + offset_in(free_slot) > carry.free_us), last.slot + 1
    )
    for past in (before_last, last):
        slot = xp.where(past.slot + PERIOD <= slot, xp.maximum(slot, past.flip_slot), slot)
    origin_us = slot * INTERVAL_US + offset_in(slot)

    update_end_us = xp.maximum(origin_us, carry.free_us) + update_us
    render_start_us = xp.maximum(update_end_us, carry.present_us)
    present_us = render_start_us + render_us
    buffer_free_us = xp.where(frame > PERIOD, before_last.flip_slot * INTERVAL_US, 0)
    kicked_us = render_start_us + xp.minimum(kickoff_us, render_us)
    gpu_start_us = xp.maximum(xp.maximum(kicked_us, carry.graphics_end_us), buffer_free_us)
    graphics_end_us = xp.maximum(gpu_start_us + graphics_us, present_us)
    done_us = xp.maximum(graphics_end_us, carry.compute_end_us) + compute_us
    done_slot = divide(done_us + (INTERVAL_US - 1), INTERVAL_US)
    flip_slot = xp.maximum(xp.maximum(done_slot, slot + PERIOD), last.flip_slot + 1)
    return Carry(
        xp.maximum(update_end_us, carry.render_start_us),
        render_start_us,
        present_us,
        graphics_end_us,
        done_us,
        Past(slot, flip_slot, divide(line * INTERVAL_US + (LINES - 1), LINES), done_us - origin_us),
        last,
        before_last.offset_us,
        window_sum_us,
        carry.missed + (flip_slot - last.flip_slot > 1),
        carry.latency_sum_us + flip_slot * INTERVAL_US - origin_us,
    )


def lognormal_loads_us(xp: Any, normals: Any, means_us: Any, sigmas: Any) -> Any:
    """From normals by (..., stage, device) to loads by (..., stage, device, jitter). Margins share them."""
    factors = xp.exp(normals[..., None] * sigmas - sigmas * sigmas / 2)
    return (factors * means_us[:, None, None] + 0.5).astype(xp.int32)
