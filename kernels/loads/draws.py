"""Counter-based random numbers, in arithmetic that vectorises and rounds alike on every processor.

The polynomials are least-squares and Chebyshev fits; tests/test_draws.py checks them against SciPy.
"""

import numpy as np
from numpy.typing import NDArray

from ..compiler.vectors import Ints, Singles


def stream_keys(seed: int, devices: NDArray[np.int64], purpose: NDArray[np.int64] | int) -> NDArray[np.int32]:
    """Two 32-bit keys, on the last axis, for each device and each use of randomness."""
    mixed = np.zeros(1, np.uint64)
    for part in (np.uint64(seed), np.asarray(purpose, np.uint64), devices.astype(np.uint64)):
        mixed = mixed + part + np.uint64(0x9E3779B97F4A7C15)
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    return np.stack([mixed, mixed >> np.uint64(32)], axis=-1).astype(np.uint32).view(np.int32)


def random_bits(counter: Ints, key: Ints | int, second_key: Ints | int) -> Ints:
    bits = counter + key
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B + second_key
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


def counter_of(index: Ints) -> Ints:
    """Scrambles a frame or block number, so that no stream is another one shifted."""
    return random_bits(index, 0x3C6EF372, 0x1B873593)


def _polynomial(x: Singles, *coefficients: float) -> Singles:
    """The constant term comes first."""
    constant, *higher = coefficients
    return constant + x * _polynomial(x, *higher) if higher else Singles.of(constant)


def log2(value: Singles) -> Singles:
    shifted = value.bits_as(Ints) + (
        0x3F800000 - 0x3F3504F3
    )  # puts the mantissa between 1/sqrt(2) and sqrt(2)
    x = ((shifted & 0x7FFFFF) + 0x3F3504F3).bits_as(Singles) - 1
    terms = (1.44269652, -0.721360179, 0.480613125, -0.359524455, 0.296119557, -0.267963871, 0.168186591)
    return ((shifted >> 23) - 127).to(Singles) + x * _polynomial(x, *terms)


def exp2(power: Singles) -> Singles:
    """For powers from -126 to 127."""
    nearest = (power + 127.5).to(Ints)
    x = power - (nearest - 127).to(Singles)
    terms = (1, 0.693147181, 0.24022349, 0.0555038097, 0.00966636953, 0.00133813314)
    return (nearest << 23).bits_as(Singles) * _polynomial(x, *terms)


def tail_depth(bits: Ints) -> Singles:
    """How far into a tail the low 31 bits lie, as a logarithm."""
    return -log2(((bits & 0x7FFFFFFF).to(Singles) + 0.5) * 2.0**-32)


def normal_at(depth: Singles, bits: Ints) -> Singles:
    """The inverse normal distribution, within 2e-5 and out to 6.3 deviations. The top bit is its sign."""
    x = depth.function("sqrt") - 1
    size = (
        x * _polynomial(x, 1.73726334, 1.48521108, 0.273206176) / _polynomial(x, 1, 1.04711877, 0.231506968)
    )
    return (size.bits_as(Ints) ^ (bits & 0x80000000)).bits_as(Singles)
