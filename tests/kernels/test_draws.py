"""The counter-based draws against SciPy."""

import numba
import numpy as np
from scipy import special, stats

from framepace.kernels.compiler.whole import as_index, whole
from framepace.kernels.loads import draws


@numba.njit
def normals_of(bits):
    return np.array([draws.standard_normal(whole(each)) for each in bits])


@numba.njit
def logs_and_powers(values, powers):
    return np.array([draws.log2(each) for each in values]), np.array([draws.exp2(each) for each in powers])


@numba.njit
def bits_of_stream(keys, frames):
    first, second = whole(keys[0]), whole(keys[1])
    return np.array([as_index(draws.random_bits(draws.counter_of(n), first, second)) for n in range(frames)])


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
