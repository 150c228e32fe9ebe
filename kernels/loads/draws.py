"""Counter-based random numbers, in arithmetic that vectorises and rounds alike on every processor.

The polynomials are least-squares and Chebyshev fits; tests/test_draws.py checks them against SciPy.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiler.jit import rule
from ..compiler.whole import as_single, bits_of, pick, single_from_bits, truncate, whole

f32 = np.float32


def stream_keys(seed: int, devices: NDArray[np.int64], purpose: int) -> NDArray[np.int32]:
    """Two 32-bit keys, on the last axis, for each device and each use of randomness."""
    mixed = np.zeros(devices.shape, np.uint64)
    for part in (np.uint64(seed), np.uint64(purpose), devices.astype(np.uint64)):
        mixed = mixed + part + np.uint64(0x9E3779B97F4A7C15)
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    return np.stack([mixed, mixed >> np.uint64(32)], axis=-1).astype(np.uint32).view(np.int32)


@rule
def random_bits(counter: int, key: int, second_key: int) -> int:
    bits = counter + key
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B + second_key
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@rule
def counter_of(index: int) -> int:
    """Scrambles a frame or block number, so that no stream is another one shifted."""
    return random_bits(whole(index), whole(0x3C6EF372), whole(0x1B873593))


@rule
def log2(value: f32) -> f32:
    shifted = bits_of(value) + (0x3F800000 - 0x3F3504F3)  # puts the mantissa between 1/sqrt(2) and sqrt(2)
    x: f32 = single_from_bits((shifted & 0x7FFFFF) + 0x3F3504F3) - f32(1)
    high = f32(-0.359524455) + x * (f32(0.296119557) + x * (f32(-0.267963871) + x * f32(0.168186591)))
    exponent: f32 = as_single((shifted >> 23) - 127)
    return exponent + x * (f32(1.44269652) + x * (f32(-0.721360179) + x * (f32(0.480613125) + x * high)))


@rule
def exp2(power: f32) -> f32:
    """For powers from -126 to 127."""
    nearest = truncate(power + f32(127.5))
    x: f32 = power - as_single(nearest - 127)
    high = f32(0.0555038097) + x * (f32(0.00966636953) + x * f32(0.00133813314))
    scale: f32 = single_from_bits(nearest << 23)
    return scale * (f32(1) + x * (f32(0.693147181) + x * (f32(0.24022349) + x * high)))


@rule
def standard_normal(bits: int) -> f32:
    """The inverse normal distribution, within 2e-5 and out to 6.3 deviations."""
    tail = (as_single(bits & 0x7FFFFFFF) + f32(0.5)) * f32(2.0**-32)
    x = f32(math.sqrt(-log2(tail))) - f32(1)
    above = x * (f32(1.73726334) + x * (f32(1.48521108) + x * f32(0.273206176)))
    size = above / (f32(1) + x * (f32(1.04711877) + x * f32(0.231506968)))
    return pick(bits < 0, -size, size)
