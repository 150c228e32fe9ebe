"""The counter-based draws against SciPy."""

import numpy as np
from scipy import special, stats

from framepace.kernels.compiler.control import loop
from framepace.kernels.compiler.jit import compile_kernel
from framepace.kernels.compiler.records import Stored, array_of, shared
from framepace.kernels.compiler.vectors import Ints, Longs, Singles
from framepace.kernels.loads import draws


class Columns(Stored):
    count = shared(Ints)
    key = shared(Ints)
    second_key = shared(Ints)
    given = array_of(Ints)
    found = array_of(Ints)


def apply_to_each(arguments, name):
    columns = Columns(arguments)
    for index in loop(0, columns.count):
        value = columns.given[index]
        if name == "random_bits":
            result = draws.random_bits(draws.counter_of(value), columns.key, columns.second_key)
        elif name == "standard_normal":
            result = draws.normal_at(draws.tail_depth(value), value)
        else:
            result = getattr(draws, name)(value.bits_as(Singles))
        columns.found[index] = result.bits_as(Ints)
    return Longs.of(0)


def compiled(name, given, dtype="f4", keys=(0, 0)):
    found = np.zeros(len(given), dtype)
    columns = Columns.pack(count=len(given), key=keys[0], second_key=keys[1], given=given, found=found)
    compile_kernel(apply_to_each, name, 1)(columns)
    return found


def normals_of(bits):
    return compiled("standard_normal", bits.astype("i4"))


def logs_and_powers(values, powers):
    return compiled("log2", values), compiled("exp2", powers)


def bits_of_stream(keys, frames):
    return compiled("random_bits", np.arange(frames, dtype="i4"), "i4", keys)


def test_the_inverse_normal_holds_into_the_far_tail():
    bits = np.unique(np.geomspace(1, 2**31, 20_000).astype(np.int64) - 1)
    exact = -special.ndtri((bits + 0.5) / 2**32)
    np.testing.assert_allclose(normals_of(bits), exact, atol=2e-5)
    np.testing.assert_allclose(normals_of(bits - 2**31), -exact, atol=2e-5)
    assert exact.max() > 6.3


def test_log2_and_exp2():
    values, powers = np.geomspace(1e-10, 1, 5000, dtype="f4"), np.linspace(-30, 30, 5000, dtype="f4")
    logs, raised = logs_and_powers(values, powers)
    np.testing.assert_allclose(logs, np.log2(values.astype(float)), atol=5e-6)
    np.testing.assert_allclose(raised, np.exp2(powers.astype(float)), rtol=1e-5)


def test_streams_are_uniform_and_unrelated():
    keys = [draws.stream_keys(seed, np.arange(8), purpose) for seed in (0, 1) for purpose in (3, 4)]
    frames = 100_000
    shares = np.array([bits_of_stream(each, frames) for each in np.concatenate(keys)]) / 2**32 + 0.5
    assert stats.kstest(shares.ravel(), "uniform").pvalue > 0.001
    lagged = np.concatenate([shares[:, lag : frames - 2 + lag] for lag in range(3)])
    assert np.abs(np.corrcoef(lagged) - np.eye(len(lagged))).max() < 5 / np.sqrt(frames)
