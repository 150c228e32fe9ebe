"""Confidence limits against closed forms, where frames are independent and where they are not."""

import math

import numpy as np
import pytest
from scipy import stats

import framepace
from framepace.sweeps.simulate.execution import evaluate
from framepace.sweeps.simulate.independence import independent_unit
from framepace.sweeps.study.grid import grids_of

INTERVAL_US, LOAD_US, VARIATION = 16_667, 7_000, 0.1
OFFSETS_US = [6_000, 7_000, 8_000, 9_000]
SEEDS = 100


def grid_of(workload, offset_us=OFFSETS_US, **run):
    study = framepace.Study(
        display={"lines": INTERVAL_US},
        workload={"gpu_graphics_ms": LOAD_US / 1000, **workload},
        policy={"fixed": {"offset_us": offset_us}},
        run={"frames": 400, "warmup": 1, **run},
    )
    return grids_of(study)["fixed"]


def figures_of(grid):
    return evaluate({"fixed": grid})["fixed"]


@pytest.mark.parametrize("devices", [1, 3, 64])
@pytest.mark.parametrize(
    "workload",
    [
        {"jitter": VARIATION},
        {"device_spread": VARIATION},
        {"jitter": VARIATION, "correlation": 0.99},
        {"jitter": VARIATION, "correlation": 1},
    ],
    ids=str,
)
def test_limits_hold_the_truth(workload, devices):
    sigma = math.sqrt(math.log1p(VARIATION**2))
    room_us = INTERVAL_US - np.array(OFFSETS_US)
    rate = stats.lognorm(sigma, scale=LOAD_US * math.exp(-(sigma**2) / 2)).sf(room_us)
    runs = [figures_of(grid_of(workload, devices=devices, seed=seed)) for seed in range(SEEDS)]
    for truth, low, high in [
        (rate, "miss_rate_low", "miss_rate_high"),
        (room_us + rate * INTERVAL_US, "latency_mean_low_us", "latency_mean_high_us"),
    ]:
        held = np.mean([(run[low] <= truth) & (truth <= run[high]) for run in runs], axis=0)
        assert held.min() >= 0.9
    assert min(run["latency_mean_low_us"].min() for run in runs) >= 0


def test_with_no_miss_the_limit_counts_the_independent_units():
    figures = figures_of(grid_of({"device_spread": [0, 0.1]}, offset_us=0, devices=1000))
    assert figures["miss_rate"].tolist() == [0, 0]
    assert figures["miss_rate_high"] == pytest.approx([3.69 / 400_000, 3.69 / 1000], rel=0.01)


def test_independent_frames_get_about_the_exact_binomial_limits():
    figures = figures_of(grid_of({"jitter": VARIATION}, offset_us=8_000, devices=1000))
    exact = stats.binomtest(round(float(figures["miss_rate"]) * 400_000), 400_000).proportion_ci()
    width = figures["miss_rate_high"] - figures["miss_rate_low"]
    assert width == pytest.approx(exact.high - exact.low, rel=0.1)


def test_a_cells_limits_do_not_depend_on_its_neighbours():
    workload = {"jitter": VARIATION, "device_spread": [0, 0.05], "correlation": [0, 0.9]}
    grid = grid_of(workload, offset_us=8_500, devices=3, frames=777)
    together = figures_of(grid)
    for number in range(grid.cells):
        for name, alone in figures_of(grid.with_values(**grid.cell(number))).items():
            assert alone == together[name].flat[number]


@pytest.mark.parametrize(
    ("workload", "unit"),
    [
        ({"jitter": 0.1}, "frames"),
        ({"jitter": 0.1, "correlation": 0.8}, "frames"),
        ({"jitter": 0.1, "correlation": 0.99999}, "devices"),
        ({"device_spread": [0, 0.1]}, "devices"),
        ({"jitter": 0.1, "device_spread": 0.1}, "devices"),
    ],
)
def test_the_independent_unit(workload, unit):
    assert independent_unit(grid_of(workload, frames=3600)) == unit


def test_a_grid_can_measure_a_few_metrics():
    grid = grid_of({"jitter": VARIATION}, devices=8)
    few, every = figures_of(grid.measuring("miss_rate", "latency_mean_us")), figures_of(grid)
    assert list(few) == ["miss_rate", "latency_mean_us"]
    assert all(np.array_equal(few[name], every[name]) for name in few)
