"""Seeded sweeps against answers that can be worked out on paper."""

import numpy as np
import pytest
from scipy import stats

import framepace

INTERVAL_US = 10_000
OFFSETS_US = [0, 2000, 3000, 4000, 5000]


def sweep_one_stage(devices=512, frames=2000, seed=3, **workload):
    """One GPU stage at period 1, on a display whose lines are 10 us apart."""
    study = framepace.Study(
        display={"refresh_hz": 100, "lines": 1000},
        frame={"fps": 100},
        workload={"gpu_graphics_ms": 5, **workload},
        policy={"fixed": {"offset_us": OFFSETS_US}},
        run={"devices": devices, "frames": frames, "seed": seed},
    )
    return framepace.sweep(study)["fixed"].to_dataset()


def load_distribution(name, jitter, mean_us=5000):
    sigma = np.sqrt(np.log1p(jitter**2))
    return {
        "lognormal": stats.lognorm(sigma, scale=mean_us * np.exp(-(sigma**2) / 2)),
        "normal": stats.norm(mean_us, mean_us * jitter),
        "uniform": stats.uniform(mean_us * (1 - jitter * 3**0.5), mean_us * jitter * 12**0.5),
        "gamma": stats.gamma(jitter**-2, scale=mean_us * jitter**2),
    }[name]


def tail(distribution):
    return distribution.sf(INTERVAL_US - np.array(OFFSETS_US) + 0.5)


def assert_rates(measured, exact, frames=512 * 2000):
    assert np.all(np.abs(measured - exact) <= 4 * np.sqrt(exact * (1 - exact) / frames) + 2 / frames)


@pytest.mark.parametrize("name", ["lognormal", "normal", "uniform", "gamma"])
def test_the_miss_rate_is_the_tail_beyond_the_lead(name):
    swept = sweep_one_stage(jitter=0.2, distribution=name)
    assert_rates(swept["miss_rate"].values, tail(load_distribution(name, 0.2)))
    np.testing.assert_array_equal(swept["late_rate"], swept["miss_rate"])


def test_a_miss_costs_one_interval_of_latency_and_one_repeat():
    swept = sweep_one_stage(jitter=0.1)
    missed, lead_us = swept["miss_rate"].values, INTERVAL_US - np.array(OFFSETS_US)
    np.testing.assert_allclose(swept["latency_mean_us"], lead_us + missed * INTERVAL_US)
    np.testing.assert_allclose(swept["latency_std_us"], INTERVAL_US * np.sqrt(missed * (1 - missed)))
    np.testing.assert_allclose(swept["repeat_rate"], missed / (1 + missed))
    np.testing.assert_allclose(swept["achieved_fps"], 100 / (1 + missed))
    np.testing.assert_array_equal(swept["latency_p50_us"], lead_us + (missed > 0.5) * INTERVAL_US)
    np.testing.assert_array_equal(swept["latency_p99_us"], lead_us + (missed > 0.01) * INTERVAL_US)


def test_spikes_miss_at_their_own_rate():
    swept = sweep_one_stage(spike_rate="0.5%", spike_ms=2.5)
    assert_rates(swept["miss_rate"].values, np.array([0, 0, 0.005, 0.005, 0.005]))


def test_device_spread_makes_that_share_of_devices_miss():
    swept = sweep_one_stage(devices=20_000, frames=4, device_spread=0.2)
    assert_rates(swept["miss_rate"].values, tail(load_distribution("lognormal", 0.2)), frames=20_000)


@pytest.mark.parametrize(("devices", "frames"), [(64, 500), (1, 32_000)])
def test_confidence_limits_cover_the_truth_when_misses_come_in_bursts(devices, frames):
    exact = tail(load_distribution("lognormal", 0.2))[3]
    cells = [
        sweep_one_stage(devices, frames, seed, jitter=0.2, correlation=0.95).isel(offset_us=3)
        for seed in range(60)
    ]
    assert np.mean([cell["miss_rate_low"] <= exact <= cell["miss_rate_high"] for cell in cells]) >= 0.88
    widths = [cell["miss_rate_high"] - cell["miss_rate_low"] for cell in cells]
    assert np.mean(widths) < 6 * np.std([cell["miss_rate"] for cell in cells])
