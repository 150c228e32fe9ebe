"""A sweep's figures are those of the same frames traced, whichever lane and block they fall in."""

from itertools import product

import numpy as np
import pytest
import xarray as xr

import framepace


def test_every_cell_of_an_odd_shaped_sweep():
    study = framepace.Study(
        frame={"fps": 30, "period": [1, 2], "tear_percent": [0, 40]},
        workload={"cpu_update_ms": 9, "cpu_render_ms": 8, "gpu_graphics_ms": 17, "jitter": [0.1, 0.4]},
        policy={"tracking": {"margin_us": [0, 3000, 9000]}},
        run={"devices": 3, "frames": 333, "warmup": 17},
    )
    swept = framepace.sweep(study)["tracking"].to_dataset()
    assert swept["tear_rate"].max() > 0
    for values in product(*(swept[key].values.tolist() for key in swept.dims)):
        setting = dict(zip(swept.dims, values, strict=True))
        cell = swept.sel(setting)
        frames = xr.concat([framepace.trace(study, device=n, **setting) for n in range(3)], "device")
        latency_us = frames["latency_us"].values
        for rate, flag in (("miss_rate", "missed"), ("late_rate", "late"), ("tear_rate", "torn")):
            assert cell[rate] == frames[flag].mean()
        assert (cell["latency_mean_us"], cell["latency_max_us"]) == (latency_us.mean(), latency_us.max())
        assert cell["latency_std_us"] == pytest.approx(latency_us.std())
        for percent in (50, 99):
            exact_us = np.percentile(latency_us, percent, method="inverted_cdf")
            assert exact_us <= cell[f"latency_p{percent}_us"] <= exact_us * 1.008


def test_times_stay_exact_over_days_of_the_longest_stages():
    stages = dict.fromkeys(["cpu_update_ms", "cpu_render_ms", "gpu_graphics_ms", "gpu_compute_ms"], 999.999)
    study = framepace.Study(workload=stages, run={"devices": 1, "frames": 100_000, "warmup": 0})
    frames = framepace.trace(study)
    # Each frame takes 3 * 999,999 us, which is just under 180 refreshes.
    np.testing.assert_array_equal(frames["flip_us"], (np.arange(100_000) + 1) * 180 * 16_667)
    assert frames["flip_us"][-1] > 2**38
    assert framepace.sweep(study)["fixed"]["latency_mean_us"] == 180 * 16_667
