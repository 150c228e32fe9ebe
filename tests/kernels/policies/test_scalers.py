"""Each scaler against shares worked out from docs/scaling.md, and `auto` against what it promises."""

from types import SimpleNamespace

import numpy as np
import pytest

from framepace.kernels.policies.catalogue import SCALERS
from framepace.kernels.policies.policy import State
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study


def shares(kind, gpu_us, least=0.25):
    """What the scaler asks for after each GPU time, at a budget of 10 ms."""
    state, found = State(), [1.0]
    for count, each in enumerate(gpu_us, 1):
        frame = SimpleNamespace(
            gpu_us=each, count=count, last_share=found[-1], gpu_budget_us=10_000, min_pixel_share=least
        )
        found.append(min(max(SCALERS[kind](frame, state), least), 1.0))
    return found[1:]


def test_steps_falls_at_once_and_rises_after_five_calm_frames_in_a_row():
    found = shares("steps", [10_000, 10_001, *[8000] * 4, 8750, *[8749] * 5])
    assert [1024 * each for each in found] == [1024, *[912] * 10, 976]


def test_unity_shrinks_by_the_overrun_or_by_a_rise_that_threatens_one():
    sizes = [0.8, 0.8, 0.5]
    assert shares("unity", [12_000, 6000, 9000]) == pytest.approx([(0.5 + x / 2) ** 2 for x in sizes])


@pytest.mark.parametrize(("gpu_us", "growth"), [(4000, 0.035), (7000, 0.021875), (9200, 0.00875)])
def test_unity_grows_at_360_by_its_headroom(gpu_us, growth):
    found = shares("unity", [12_000, *[gpu_us] * 118])  # 10 for the fall, then 117 times 3
    assert found[-2:] == pytest.approx([0.81, (0.9 + growth / 2) ** 2])


@pytest.mark.parametrize(
    ("gpu_us", "levels"),
    [
        ([9001] * 6, [0, 0, 2, 2, 2, 4]),
        ([8000, 8000, 8000, 8600], [0, 0, 0, 2]),
        ([8600] * 5, [0] * 5),
        ([*[9001] * 3, *[6999] * 15], [0, 0, *[2] * 5, *[1] * 5, *[0] * 6]),
    ],
)
def test_valve_levels(gpu_us, levels):
    assert shares("valve", gpu_us) == pytest.approx([1.15**-each for each in levels])


def played(cpu_us, gpu_us, display=None, **scaling):
    loads_us = np.zeros((3000, 5), np.int32)
    loads_us[:, 0], loads_us[:, 3] = cpu_us, gpu_us
    tables = {
        "display": display or {},
        "workload": {"capture": Recording("loads", loads_us), "replay": "in_order"},
        "policy": {"auto": {"target_miss_rate": 0.01}},
        "scaling": {"kind": "auto", **scaling},
        "run": {"devices": 1, "warmup": 0, "frames": len(loads_us)},
    }
    columns = trace_columns(grids_of(validate_study(tables))["auto"])
    columns["pixel_share"] = columns["pixel_share"] / 1024
    return SimpleNamespace(**{name: each[300:] for name, each in columns.items()})


def noise(size, seed=1):
    return np.random.default_rng(seed).lognormal(0, size, 3000)


def test_auto_keeps_every_pixel_of_a_light_steady_load():
    assert played(2000 * noise(0.02), 6000 * noise(0.02, 2)).pixel_share.min() == 1


@pytest.mark.parametrize("display", [None, {"vrr_min_hz": 48}])
def test_auto_fits_a_heavy_load_to_the_period_without_flicker(display):
    run = played(3000 * noise(0.03), 16_000 * noise(0.02, 2), display)
    assert run.missed.mean() < 0.012
    assert 0.6 < run.pixel_share.mean() < 0.77  # 13.7 ms of GPU is a share of 0.77
    assert np.abs(np.diff(run.pixel_share)).mean() < 0.006


def test_auto_trades_pixels_for_frames_that_start_late_as_far_as_it_may():
    loads = 3000 * noise(0.25), 8000 * noise(0.02, 2)
    still, limited, free = (played(*loads, max_step=step, dead_zone=0) for step in (0, 0.02, 1))
    assert still.pixel_share.min() == 1
    assert 0.019 < np.abs(np.diff(limited.pixel_share)).max() <= 0.02
    assert free.latency_us.mean() < still.latency_us.mean() - 1000
    assert free.missed.mean() < 0.012 and free.pixel_share.mean() > 0.85


def test_auto_gives_up_few_pixels_for_a_hitch():
    cpu_us = 3000 * noise(0.03)
    cpu_us[1300] = 150_000
    share = played(cpu_us, 15_000 * noise(0.02, 2)).pixel_share
    assert share[1010:1070].mean() > share[900:1000].mean() - 0.03
